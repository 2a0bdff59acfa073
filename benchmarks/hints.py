"""Counts the groups that mix right and wrong answers: on bare roots, and on the forms that ladder picks.

    python -m benchmarks.hints gsm8k-train.jsonl [--problems 24] [--min-steps 5] [--set KEY=VALUE]...

It takes the first problems whose solutions have that many lines. Each is posed with the hint that training
gives it after its first group with no right answer, and then bare. The weights never change.
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

from ladder.config import Config, load_config
from ladder.curriculum.generation import generate
from ladder.curriculum.hint_draws import HintSampler
from ladder.data import Problem, Variant, load_problems
from ladder.grading.solver import Solver
from ladder.sampling.local import LocalSampler
from ladder.storage.files import read_records, write_records

FORMS = ("picked", "bare")
SETTINGS = {
    "model": "HuggingFaceTB/SmolLM2-1.7B-Instruct",
    "domain": "math",
    "prompt": {"max_new_tokens": 256},
    "verifier": {"needs": ["reference"]},
    "train": {"group_size": 4, "temperature": 0.7},
}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("file")
    parser.add_argument("--problems", type=int, default=24)
    parser.add_argument("--min-steps", type=int, default=5)
    parser.add_argument("--forms", nargs="+", choices=FORMS, default=FORMS)
    parser.add_argument("--replies", type=Path, help="a folder for the graded replies")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    options = parser.parse_args()

    config = load_config(SETTINGS, options.set)
    problems = load_problems(options.file, config.load_domain(), role="train", columns=config.data.columns)
    long = [it for it in problems if len((it.solution or "").splitlines()) >= options.min_steps]
    variants = trees_of(config, long[: options.problems])
    roots = [variant for variant in variants if variant.depth == 0]
    with_hints = dict.fromkeys(variant.root for variant in variants if variant.hint)
    picked = {variant.root: variant for variant in HintSampler(variants).pick(list(with_hints), tallies={})}
    forms = {"picked": [picked.get(root.id, root) for root in roots], "bare": roots}

    sampler, train = LocalSampler.load(config.model, batch_size=config.sampler.batch_size), config.train
    settings = {"count": train.group_size, "temperature": train.temperature, "seed": config.seed}
    print("| Form | With a hint | Right | Cut off | Mixed groups |")
    with Solver(config) as solver:
        for form in options.forms:
            drawn = forms[form]
            texts = sampler.sample([solver.request(it.problem, hint=it.hint, **settings) for it in drawn])
            groups = solver.grade([variant.as_problem() for variant in drawn], texts)
            attempts = [attempt for group in groups for attempt in group]
            mixed = sum(len({attempt.is_correct for attempt in group}) > 1 for group in groups)
            figures = (
                form,
                sum(variant.hint is not None for variant in drawn),
                f"{sum(attempt.is_correct for attempt in attempts)} of {len(attempts)}",
                sum(attempt.truncated for attempt in attempts),
                f"{mixed} of {len(groups)}",
            )
            print("|", " | ".join(map(str, figures)), "|", flush=True)
            if options.replies:
                write_records(options.replies / f"{form}.jsonl", attempts)


def trees_of(config: Config, roots: list[Problem]) -> list[Variant]:
    with TemporaryDirectory() as scratch:
        given, test, written = (Path(scratch, f"{name}.jsonl") for name in ("roots", "test", "variants"))
        write_records(given, roots)
        write_records(test, [])
        generate(config, roots=given, test=test, out=written, work=Path(scratch))
        return read_records(written, Variant)


if __name__ == "__main__":
    main()
