"""What each part of the preset `calculus` adds, in minutes where whole runs would take hours.

    python benchmarks/hindsight.py roots.jsonl tuning.jsonl

`sources` gives the same attempts of the untrained model to hindsight with one part left out, and counts what
it finds. `updates` trains on the pairs of the whole, for the same processor time under each setting, and
scores pairs that were held out. Give it problems for tuning, never a test set.
"""

import argparse
import random
import time
from collections.abc import Iterator, Sequence
from statistics import fmean

import peft
import torch

from ladder.config import Config, load_config
from ladder.curriculum.bench import Bench, open_bench
from ladder.curriculum.learner import Learner
from ladder.curriculum.records import Findings, Outcome, Reply, Solved
from ladder.data import Problem, Variant, load_problems
from ladder.domain import load_domain
from ladder.grading.solver import Solver
from ladder.sampling.backends import open_sampler
from ladder.sampling.models import load_model, load_tokenizer
from ladder.trainer.adapter import down_projections, whiten
from ladder.trainer.arguments import lora_arguments
from ladder.trainer.freezing import freeze
from ladder.trainer.packing import score_pack
from ladder.trainer.replay import Example, example

CPU = torch.device("cpu")
HELD_OUT = 72
SOURCES = {
    "relabelling alone": ["train.hindsight.vary=0", "train.hindsight.combine=0"],
    "without combining": ["train.hindsight.combine=0"],
    "without varying": ["train.hindsight.vary=0"],
    "calculus": [],
}
FULL_WEIGHTS = ["train.lora=null", "train.learning_rate=0.0004"]
UPDATES = {
    "calculus": [],
    "full weights": FULL_WEIGHTS,
    "full weights, no layer frozen": [*FULL_WEIGHTS, "train.frozen_layers=0"],
    "360M": ["model=HuggingFaceTB/SmolLM2-360M-Instruct", "train.frozen_layers=16"],
}


def survey(config: Config, roots: Sequence[Variant]) -> list[Outcome]:
    problems = [Problem(id=root.id, problem=root.problem) for root in roots]
    with Solver(config) as solver, open_sampler(config.model, config.sampler) as sampler:
        groups = solver.attempt(sampler, problems, count=config.train.group_size, temperature=1.0)
    return [
        Outcome(
            root,
            tuple(Reply(a.answer, a.is_correct, ()) for a in group if a.answer),
            fmean(a.is_correct for a in group),
        )
        for root, group in zip(roots, groups, strict=True)
    ]


def sources(bench: Bench, problems: Sequence[Problem], *, surveyed: int, steps: int) -> list[Solved]:
    """Print what each arm finds, and return the pairs that the last would train on."""
    findings = bench.inspect(problems)
    roots = [
        Variant(id=problem.id, root=problem.id, problem=problem.problem)
        for problem, found in zip(problems, findings, strict=True)
        if found.identity
    ]
    config = load_config("calculus", [f"train.hindsight.survey={surveyed}"])
    outcomes = survey(config, Learner(config, bench, roots, Findings()).survey())
    solved = sum(bool(outcome.pass_rate) for outcome in outcomes)
    print(f"The model solves {solved} of the {len(outcomes)} roots that it attempts, of {len(roots)} in all")
    for name, overrides in SOURCES.items():
        learner = Learner(
            load_config("calculus", ["train.growth=null", *overrides]), bench, roots, Findings()
        )
        lessons = [learner.observe(step, outcomes if step == 1 else []) for step in range(1, steps + 1)]
        found = lessons[-1].metrics
        print(f"{name}: {found['pairs/known']} pairs, {found['roots/answered']} roots answered", flush=True)
    return [pair for lesson in lessons for pair in lesson.pairs]


def updates(config: Config, pairs: Sequence[Solved], seconds: float) -> str:
    """The rate rises over the first tenth of the time, and falls over the rest."""
    train, tokenizer = config.train, load_tokenizer(config.model)
    size = train.hindsight.pairs_per_step // train.updates_per_step

    def encoded(pair: Solved) -> Example:
        return example(pair, tuple(tokenizer.encode(f"{pair.problem} =")), tokenizer)

    def batches(among: Sequence[Solved]) -> Iterator[list[torch.Tensor]]:
        for start in range(0, len(among), size):
            examples = [encoded(pair) for pair in among[start : start + size]]
            sequences = [e.prompt + e.completion for e in examples]
            yield score_pack(model, sequences, [len(e.completion) for e in examples], CPU, temperature=1.0)

    by_problem = {pair.problem: pair for pair in pairs}
    held = {problem: by_problem[problem] for problem in random.Random(0).sample(sorted(by_problem), HELD_OUT)}
    rest = [pair for pair in pairs if pair.problem not in held]
    torch.manual_seed(0)
    model = load_model(config.model, torch.float32)
    freeze(model, train.frozen_layers)
    if train.lora:
        model = peft.get_peft_model(model, lora_arguments(train))
        whiten(model, [e.prompt + e.completion for e in map(encoded, rest)], CPU)
        for weight in down_projections(model).values():
            weight.requires_grad_(False)
    weights = [weight for weight in model.parameters() if weight.requires_grad]
    optimizer = torch.optim.AdamW(weights, betas=train.adam_betas, weight_decay=0, fused=True)

    started, trained = time.process_time(), 0
    for scores in batches(rest):
        if (share := (time.process_time() - started) / seconds) >= 1:
            break
        optimizer.param_groups[0]["lr"] = train.learning_rate * min(10 * share, (1 - share) / 0.9)
        (-torch.cat(scores).mean()).backward()
        torch.nn.utils.clip_grad_norm_(weights, 1)
        optimizer.step()
        optimizer.zero_grad()
        trained += size
    with torch.no_grad():
        loss = -torch.cat([score for scores in batches(list(held.values())) for score in scores]).mean()
    return f"{trained} pairs trained, held-out loss {loss:.3f} a token"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("roots")
    parser.add_argument("tuning", help="problems to screen against")
    parser.add_argument("--survey", type=int, default=100, help="the roots that are attempted")
    parser.add_argument("--steps", type=int, default=3, help="of hindsight")
    parser.add_argument("--seconds", type=float, default=60, help="of processor time, for each setting")
    arguments = parser.parse_args()
    roots, tuning = (
        load_problems(path, load_domain("integration")) for path in (arguments.roots, arguments.tuning)
    )

    with open_bench(load_config("calculus"), tuning, lambda work, items: list(work(items))) as bench:
        pairs = sources(bench, roots, surveyed=arguments.survey, steps=arguments.steps)
    for name, overrides in UPDATES.items():
        print(f"{name}: {updates(load_config('calculus', overrides), pairs, arguments.seconds)}", flush=True)


if __name__ == "__main__":
    main()
