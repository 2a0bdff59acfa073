"""Counts the groups that mix right and wrong answers: on bare roots, and on the forms that ladder picks.

    python -m benchmarks.hints gsm8k-train.jsonl [--problems 24] [--min-steps 5] [--set KEY=VALUE]...

It takes the first problems whose solutions have that many lines. The first round is bare. In each later one,
a root whose bare group had no right answer is posed as training would pose it. The weights never change.
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

from ladder.config import Config, load_config
from ladder.curriculum.draws import ProblemSampler
from ladder.curriculum.generation import generate
from ladder.curriculum.hint_draws import HintSampler, beyond_chance
from ladder.data import Problem, Variant, load_problems
from ladder.grading.solver import Solver
from ladder.sampling.local import LocalSampler
from ladder.storage.files import read_records, write_records

SETTINGS = {
    "model": "HuggingFaceTB/SmolLM2-1.7B-Instruct",
    "domain": "math",
    "data": {"columns": {"question": "problem"}},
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
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--replies", type=Path, help="a file for the graded replies")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    options = parser.parse_args()

    config = load_config(SETTINGS, options.set)
    problems = load_problems(options.file, config.load_domain(), role="train", columns=config.data.columns)
    long = [it for it in problems if len((it.solution or "").splitlines()) >= options.min_steps]
    variants = trees_of(config, long[: options.problems])
    roots = [variant for variant in variants if variant.depth == 0]
    rates, hints = ProblemSampler(roots, problems_per_step=len(roots), seed=0), HintSampler(variants)
    with_hints = {variant.root for variant in variants if variant.hint}

    sampler, train = LocalSampler.load(config.model, batch_size=config.sampler.batch_size), config.train
    replies, drawn = [], roots
    print("| Round | Groups | With a hint | Right | Cut off | Mixed groups |")
    with Solver(config) as solver:
        for step in range(1, options.rounds + 1):
            settings = {"count": train.group_size, "temperature": train.temperature, "seed": step}
            texts = sampler.sample([solver.request(it.problem, hint=it.hint, **settings) for it in drawn])
            groups = solver.grade([variant.as_problem() for variant in drawn], texts)

            solved = [sum(attempt.is_correct for attempt in group) for group in groups]
            for variant, right in zip(drawn, solved, strict=True):
                counted = beyond_chance(variant.hint, right, train.group_size)
                rates.observe(step, variant, solved=counted, attempts=train.group_size)
            attempts = [attempt for group in groups for attempt in group]
            figures = (
                step,
                len(drawn),
                sum(variant.hint is not None for variant in drawn),
                f"{sum(solved)} of {len(attempts)}",
                sum(attempt.truncated for attempt in attempts),
                sum(0 < right < train.group_size for right in solved),
            )
            print("|", " | ".join(map(str, figures)), "|", flush=True)
            replies += attempts
            if options.replies:
                write_records(options.replies, replies)
            failing = [root.id for root in roots if rates.tallies[root.id].misses and root.id in with_hints]
            drawn = hints.pick(failing, rates.tallies)


def trees_of(config: Config, roots: list[Problem]) -> list[Variant]:
    with TemporaryDirectory() as scratch:
        given, test, written = (Path(scratch, f"{name}.jsonl") for name in ("roots", "test", "variants"))
        write_records(given, roots)
        write_records(test, [])
        generate(config, roots=given, test=test, out=written, work=Path(scratch))
        return read_records(written, Variant)


if __name__ == "__main__":
    main()
