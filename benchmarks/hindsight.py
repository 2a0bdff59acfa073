"""What each part of the preset `calculus` adds, in minutes where whole runs would take hours.

    python -m benchmarks.hindsight roots.jsonl tuning.jsonl

`sources` gives the same attempts of the untrained model to hindsight with one part left out, and counts what
it finds. `updates` trains on the pairs of the whole, for the same processor time under each setting, and
scores pairs that were held out. Give it problems for tuning, never a test set.
"""

import argparse
import random
import time
from collections.abc import Iterator, Sequence

import peft
import torch

from ladder.config import Config, load_config
from ladder.curriculum.curriculum import CurriculumState, open_curriculum
from ladder.curriculum.findings import SftExample
from ladder.curriculum.gate import Candidate, open_gate
from ladder.curriculum.groups import Group, Rollout
from ladder.data import Problem, Variant, load_problems
from ladder.domain import load_domain
from ladder.grading.solver import Solver
from ladder.sampling.backends import open_sampler
from ladder.sampling.codec import Codec
from ladder.sampling.models import load_model, load_tokenizer
from ladder.sampling.sampler import Request
from ladder.trainer.adapter import down_projections, prepare_for_training, whiten
from ladder.trainer.loss import SftRow
from ladder.trainer.packing import score_pack
from ladder.trainer.world import World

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


def curriculum_of(roots: Sequence[Variant], tuning: Sequence[Problem], overrides: Sequence[str]):
    config = load_config("calculus", ["train.growth=null", *overrides])
    return open_curriculum(config, roots, held_out=tuning, state=CurriculumState(), spread=World().spread)


def survey(config: Config, roots: Sequence[Variant]) -> list[Group]:
    problems = [root.as_problem() for root in roots]
    with Solver(config) as solver, open_sampler(config.model, config.sampler) as sampler:
        groups = solver.attempt(sampler, problems, count=config.train.group_size, temperature=1.0)
        return [
            Group(root, tuple(Rollout(attempt, solver.reward(attempt)) for attempt in attempts))
            for root, attempts in zip(roots, groups, strict=True)
        ]


def sources(
    roots: Sequence[Variant], tuning: Sequence[Problem], options: argparse.Namespace
) -> list[SftExample]:
    """Print what each arm finds, and return the SFT examples that the last would train on."""
    with curriculum_of(
        roots, tuning, [*options.set, f"train.hindsight.survey={options.survey}"]
    ) as curriculum:
        groups = survey(load_config("calculus", options.set), curriculum.survey())
    solved = sum(bool(group.solved) for group in groups)
    print(f"The model solves {solved} of the {len(groups)} roots that it attempts, of {len(roots)} in all")
    for name, overrides in SOURCES.items():
        examples = []
        with curriculum_of(roots, tuning, [*options.set, *overrides]) as curriculum:
            for step in range(1, options.steps + 1):
                curriculum.observe(step, groups if step == 1 else [])
                examples += curriculum.sft_examples()
            found = curriculum.metrics()
        print(f"{name}: {found['pairs/known']} pairs, {found['roots/answered']} roots answered", flush=True)
    return examples


def updates(config: Config, pairs: Sequence[SftExample], seconds: float) -> str:
    """The rate rises over the first tenth of the time, and falls over the rest."""
    train, model = config.train, load_model(config.model, torch.float32)
    codec = Codec(model, load_tokenizer(config.model))
    size = train.hindsight.pairs_per_step // train.updates_per_step

    def encoded(pair: SftExample) -> SftRow:
        request = Request(f"{pair.problem} =", "completion", config.prompt.max_new_tokens)
        return SftRow(*codec.demonstration(request, pair.answer))

    def batches(among: Sequence[SftExample]) -> Iterator[list[torch.Tensor]]:
        for start in range(0, len(among), size):
            examples = [encoded(pair) for pair in among[start : start + size]]
            sequences = [e.prompt + e.completion for e in examples]
            yield score_pack(model, sequences, [len(e.completion) for e in examples], CPU, temperature=1.0)

    by_problem = {pair.problem: pair for pair in pairs}
    chosen = random.Random(0).sample(sorted(by_problem), min(HELD_OUT, len(by_problem) // 2))
    held = {problem: by_problem[problem] for problem in chosen}
    rest = [pair for pair in pairs if pair.problem not in held]
    torch.manual_seed(0)
    adapter = prepare_for_training(model, train)
    if adapter:
        model = peft.get_peft_model(model, adapter)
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
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="for every arm")
    options = parser.parse_args()
    problems, tuning = (
        load_problems(path, load_domain("integration")) for path in (options.roots, options.tuning)
    )
    with open_gate("integration", load_config("calculus").screen, tuning) as screen:
        statuses = screen.statuses([Candidate(problem.problem, is_given=True) for problem in problems])
    roots = [
        Variant(id=problem.id, root=problem.id, problem=problem.problem)
        for problem, status in zip(problems, statuses, strict=True)
        if status == "kept"
    ]

    pairs = sources(roots, tuning, options)
    for name, overrides in UPDATES.items():
        config = load_config("calculus", [*overrides, *options.set])
        print(f"{name}: {updates(config, pairs, options.seconds)}", flush=True)


if __name__ == "__main__":
    main()
