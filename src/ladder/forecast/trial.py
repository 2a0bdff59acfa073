"""The live part of a check: a few trees, attempted as the first step of training would.

Held-out problems serve only the screen for leaks, so that none of them is attempted under another name.
"""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext
from dataclasses import dataclass
from functools import cache
from math import ceil
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from ladder.config import Config
from ladder.grading.checker_errors import CheckerErrors
from ladder.grading.records import Attempt
from ladder.grading.solver import Solver
from ladder.problems import Status, Variant
from ladder.process.progress import progress
from ladder.runs.plan import Plan
from ladder.sampling.backends import open_sampler
from ladder.sampling.sampler import Sampler
from ladder.seeds import derive_seed
from ladder.storage.files import read_records, write_records
from ladder.variants.generation import generate
from ladder.variants.statuses import screen

TREES, VARIANTS_A_LEVEL, GROUPS = 6, 6, 32


@dataclass(frozen=True)
class Group:
    """The attempts at one variant, with the rewards that training would give them."""

    depth: int
    attempts: Sequence[Attempt]
    rewards: Sequence[float]
    unformatted: int
    """Attempts that ended in time, without an answer in the form that was asked for."""


@dataclass(frozen=True)
class Tally:
    """Shares of the attempts in some groups, except `with_gradient`, which is a share of the groups."""

    groups: int
    attempts: int
    correct: float
    with_gradient: float
    unformatted: float
    cut_off: float
    unverifiable: float

    @classmethod
    def of(cls, groups: Sequence[Group]) -> "Tally":
        attempts = [attempt for group in groups for attempt in group.attempts]
        return cls(
            groups=len(groups),
            attempts=len(attempts),
            correct=sum(attempt.is_correct for attempt in attempts) / len(attempts),
            with_gradient=sum(len(set(group.rewards)) > 1 for group in groups) / len(groups),
            unformatted=sum(group.unformatted for group in groups) / len(attempts),
            cut_off=sum(attempt.truncated for attempt in attempts) / len(attempts),
            unverifiable=sum(attempt.verdict == "unverifiable" for attempt in attempts) / len(attempts),
        )


@dataclass(frozen=True)
class Trial:
    statuses: Mapping[Status | None, int]
    """Of the variants, without the roots."""
    is_stored: bool
    """The variants are the run's own, and were not written for the trial."""
    replies_cut_off: int
    groups: Sequence[Group]

    def by_depth(self) -> dict[int, Tally]:
        depths = sorted({group.depth for group in self.groups})
        return {depth: Tally.of([g for g in self.groups if g.depth == depth]) for depth in depths}

    def checker_errors(self) -> CheckerErrors | None:
        return CheckerErrors.of(attempt.traceback for group in self.groups for attempt in group.attempts)

    def undecided(self) -> Counter[str]:
        """Return why the checker gave no verdict where it did not raise, and how often."""
        attempts = (a for group in self.groups for a in group.attempts if not a.traceback)
        return Counter(attempt.reason for attempt in attempts if attempt.verdict == "unverifiable")


def small_config(config: Config) -> Config:
    settings = config.variants
    return config.replace({"variants.per_root": min(settings.per_root, VARIANTS_A_LEVEL * settings.depth)})


def run_trial(plan: Plan, stored: Sequence[Variant] | None = None) -> Trial:
    """Attempt a sample of the `stored` variants, or else of a few trees that are written for it."""
    config = plan.config
    random = Random(derive_seed(config.seed, "trial"))
    with ExitStack() as stack:
        # It loads once, and after a writer of another model has gone.
        policy = cache(lambda: stack.enter_context(open_sampler(config.model, config.sampler)))
        variants, cut_off = stored, 0
        if variants is None:
            variants, cut_off = _write_trees(plan, random, lambda: nullcontext(policy()))
        sample = _sample([variant for variant in variants if variant.status == "kept"], random)
        groups = _attempt(config, policy(), sample) if sample else []
    statuses = Counter(variant.status for variant in variants if variant.depth)
    return Trial(statuses, stored is not None, cut_off, groups)


def _write_trees(
    plan: Plan, random: Random, open_policy: Callable[[], AbstractContextManager[Sampler]]
) -> tuple[list[Variant], int]:
    config = small_config(plan.config)
    with TemporaryDirectory() as scratch:
        roots, test, variants, screened = (Path(scratch, f"{number}.jsonl") for number in range(4))
        write_records(roots, random.sample(plan.roots, min(TREES, len(plan.roots))))
        write_records(test, (problem.without_answer() for problem in (*plan.test, *plan.validation)))
        given = random.sample(plan.variants, min(GROUPS, len(plan.variants)))
        cost = generate(
            config,
            roots=roots,
            test=test,
            out=variants,
            work=Path(scratch),
            open_policy=open_policy,
            given=given,
        )
        screen(config, variants=variants, test=test, out=screened)
        return read_records(screened, Variant), cost.replies_cut_off


def _sample(kept: Sequence[Variant], random: Random) -> list[Variant]:
    """Each depth gets an equal share of the groups."""
    levels = [[v for v in kept if v.depth == depth] for depth in sorted({v.depth for v in kept})]
    return [v for level in levels for v in random.sample(level, min(len(level), ceil(GROUPS / len(levels))))]


def _attempt(config: Config, sampler: Sampler, variants: Sequence[Variant]) -> list[Group]:
    train = config.train
    problems, seed = [variant.as_problem() for variant in variants], derive_seed(config.seed, "trial")
    # The other samplers are quickest when they have all the work at once.
    is_batched = config.sampler.backend == "transformers"
    size = max(1, config.sampler.batch_size // train.group_size) if is_batched else len(problems)
    graded: list[list[Attempt]] = []
    with Solver(config) as solver, progress("Attempting", len(problems)) as advance:
        for start in range(0, len(problems), size):
            batch = problems[start : start + size]
            graded += solver.attempt(
                sampler, batch, count=train.group_size, temperature=train.temperature, seed=seed
            )
            advance(len(batch))
        return [
            Group(
                variant.depth,
                attempts,
                rewards=[reward for reward in map(solver.reward, attempts) if reward is not None],
                unformatted=sum(not (a.truncated or solver.is_well_formed(a)) for a in attempts),
            )
            for variant, attempts in zip(variants, graded, strict=True)
        ]
