"""The live part of a check: samples and grades a few trees as the first step of training would.

Held-out problems serve only to screen for leaks, so that none of them is attempted under another name.
"""

import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext
from dataclasses import dataclass, field
from functools import cache
from math import ceil
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from ladder.check.advice import Concern
from ladder.config import Config
from ladder.curriculum.generation import generate
from ladder.curriculum.screening import screen
from ladder.data import Status, Variant
from ladder.grading.attempts import Attempt, CheckerErrors
from ladder.grading.further_rewards import has_partial_credit
from ladder.grading.solver import Solver
from ladder.process.output import progress
from ladder.runs.plan import Plan
from ladder.sampling.backends import open_sampler
from ladder.sampling.sampler import Sampler
from ladder.seeds import derive_seed
from ladder.storage.files import read_records, write_records

TREES, VARIANTS_A_LEVEL, GROUPS = 6, 6, 32
# The shares at which advice is given.
FEW_KEPT, MANY_LOST, FEW_MIXED, NEARLY_ALL = 0.15, 0.3, 0.1, 0.9

BETTER_WRITER = "Put examples like your problems in variants.writer.prompt, or set variants.writer.model."
REMEDY_BY_STATUS: dict[Status | None, str] = {
    "duplicate": "Raise variants.temperatures, or let rules write some with variants.rule_share.",
    "unrelated": f"{BETTER_WRITER} screen.unrelated=keep keeps them.",
    "uncheckable": "Give the variants the columns in verifier.needs.",
    "unsolvable": "Raise screen.seconds, or set screen.unsolvable=keep.",
}


@dataclass(frozen=True)
class Group:
    """The rollouts of one variant, with the rewards that training would give them."""

    depth: int
    attempts: Sequence[Attempt]
    rewards: Sequence[float]
    unformatted: int
    """Rollouts that ended in time, without an answer in the form that was asked for."""
    is_ranked: bool = False
    """Whether partial credit or a further reward sets some of the rollouts above others."""


@dataclass(frozen=True)
class Tally:
    """Shares of the rollouts in some groups, except `with_gradient`, which is a share of the groups."""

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


@dataclass
class Pace:
    """The seconds that the trial's parts took."""

    loading: float = 0.0
    """Of the policy's sampler. The others leave it out."""
    writing: float = 0.0
    """With probing and screening."""
    asked: int = 0
    """The roots and the variants that writing was asked for."""
    attempting: float = 0.0


@dataclass(frozen=True)
class Trial:
    statuses: Mapping[Status | None, int]
    """Of the variants, without the roots."""
    is_stored: bool
    """The variants are the run's own, and were not written for the trial."""
    replies_cut_off: int
    groups: Sequence[Group]
    variants: Sequence[Variant] = ()
    pace: Pace = field(default_factory=Pace)

    @property
    def written(self) -> int:
        return sum(self.statuses.values())

    @property
    def kept(self) -> int:
        return self.statuses.get("kept", 0)

    def by_depth(self) -> dict[int, Tally]:
        depths = sorted({group.depth for group in self.groups})
        return {depth: Tally.of([g for g in self.groups if g.depth == depth]) for depth in depths}

    def checker_errors(self) -> CheckerErrors | None:
        return CheckerErrors.of(attempt.traceback for attempt in self._attempts)

    def undecided(self) -> Counter[str]:
        """Return why the checker gave no verdict where it did not raise, and how often."""
        return Counter(a.reason for a in self._attempts if a.verdict == "unverifiable" and not a.traceback)

    @property
    def _attempts(self) -> list[Attempt]:
        return [attempt for group in self.groups for attempt in group.attempts]


def small_config(config: Config) -> Config:
    """Return the config under which a trial writes its trees."""
    settings = config.variants
    return config.replace({"variants.per_root": min(settings.per_root, VARIANTS_A_LEVEL * settings.depth)})


def run_trial(plan: Plan, stored: Sequence[Variant] | None = None) -> Trial:
    """Attempt a sample of the `stored` variants, or else of a few trees that are written for it."""
    config = plan.config
    random = Random(derive_seed(config.seed, "trial"))
    pace = Pace()
    with ExitStack() as stack:

        @cache
        def policy() -> Sampler:
            """It loads once, and after a writer of another model has gone."""
            started = time.perf_counter()
            sampler = stack.enter_context(open_sampler(config.model, config.sampler))
            pace.loading = time.perf_counter() - started
            return sampler

        variants, cut_off = stored, 0
        if variants is None:
            started = time.perf_counter()
            variants, cut_off = _write_trees(plan, random, lambda: nullcontext(policy()))
            pace.writing = time.perf_counter() - started - pace.loading
            pace.asked = min(TREES, len(plan.roots)) * (1 + small_config(config).variants.per_root)
        groups = []
        # Training draws a hint only for a root that has failed, and so starts without any.
        bare = [variant for variant in variants if variant.status == "kept" and variant.hint is None]
        if sample := _sample(bare, random):
            sampler = policy()
            started = time.perf_counter()
            groups = _attempt(config, sampler, sample)
            pace.attempting = time.perf_counter() - started
    statuses = Counter(variant.status for variant in variants if variant.depth)
    return Trial(statuses, stored is not None, cut_off, groups, variants, pace)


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
    depths, sample = sorted({variant.depth for variant in kept}), []
    for depth in depths:
        level = [variant for variant in kept if variant.depth == depth]
        sample += random.sample(level, min(len(level), ceil(GROUPS / len(depths))))
    return sample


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
        # A sampler returns no tokens, so a reward that looks at them gets only their number right.
        token_ids = [[range(attempt.tokens) for attempt in attempts] for attempts in graded]
        paid = solver.rewards(problems, graded, token_ids)
        # A TRL function has its own idea of the form of an answer.
        wants_tags = not config.load_domain().checker.reads_completions
        groups = []
        for variant, attempts, own in zip(variants, graded, paid, strict=True):
            rewards = [reward.total for reward in own if reward.total is not None]
            parts = [reward.parts for reward in own if reward.total is not None]
            unformatted = sum(wants_tags and not (a.truncated or solver.is_well_formed(a)) for a in attempts)
            is_ranked = len(set(rewards)) > 1 and has_partial_credit(parts)
            groups.append(Group(variant.depth, attempts, rewards, unformatted, is_ranked))
    return groups


def advise(config: Config, trial: Trial) -> list[Concern]:
    """Say what to change. A trial is a small sample, so none of it is fatal."""
    advice = list(_variants(config, trial))
    if trial.groups:
        advice += [*_answers(config, trial), *_difficulty(config, trial)]
    return [Concern(text) for text in advice]


def _variants(config: Config, trial: Trial) -> Iterator[str]:
    written, kept = trial.written, trial.kept
    if not trial.groups:
        yield "Screening kept no root and no variant, so there is nothing to train on. Check data.train."
    elif config.variants.per_root and not written:
        remedy = "Lower variants.rule_share." if config.variants.rule_share == 1 else BETTER_WRITER
        if config.verifier.needs:
            remedy = "Give data.variants, or rules, with the columns that the checker needs."
        yield f"No variant was written, so training would have only the roots. {remedy}"
    elif kept < FEW_KEPT * written:
        dropped = [status for status in trial.statuses if status != "kept"]
        cause = max(dropped, key=lambda status: trial.statuses[status])
        remedy = REMEDY_BY_STATUS.get(cause, BETTER_WRITER)
        yield f"Screening kept {kept} of {written} variants, and most often found one {cause}. {remedy}"
    if trial.replies_cut_off > written:
        yield f"The writer was cut off {trial.replies_cut_off} times. Raise variants.writer.max_new_tokens."


def _answers(config: Config, trial: Trial) -> Iterator[str]:
    total = Tally.of(trial.groups)
    if total.cut_off > MANY_LOST:
        yield (
            f"{total.cut_off:.0%} of the rollouts were cut off, and earn nothing. Raise "
            f"prompt.max_new_tokens from {config.prompt.max_new_tokens}."
        )
    if total.unformatted > MANY_LOST:
        remedy = "Show worked examples in prompt.solve."
        if config.prompt.style == "chat":
            remedy = "Show the tags in prompt.solve; for a very small model, set prompt.style=completion."
        yield f"{total.unformatted:.0%} of the rollouts gave no answer in the form asked for. {remedy}"
    if errors := trial.checker_errors():
        yield f"{errors.note.rstrip('.')}. Have the checker turn down what it cannot read, without raising."
    elif total.unverifiable > MANY_LOST:
        yield (
            f"The checker gave no verdict on {total.unverifiable:.0%} of the rollouts, which earn nothing. "
            "If it ran out of time, raise verifier.seconds."
        )


def _difficulty(config: Config, trial: Trial) -> Iterator[str]:
    total, roots = Tally.of(trial.groups), trial.by_depth().get(0)
    mixed = 0
    for group in trial.groups:
        mixed += group.is_ranked or len({attempt.is_correct for attempt in group.attempts}) > 1
    has_solutions = config.train.solutions and any(variant.solution for variant in trial.variants)
    has_sft = config.train.hindsight or has_solutions
    if total.correct >= NEARLY_ALL or (roots and roots.correct >= NEARLY_ALL):
        yield (
            "The model already solves nearly all of the roots, so there is little to learn. Give harder "
            "ones in data.train, and see that the checker refuses a wrong answer."
        )
    # Hindsight learns from wrong answers too, and solutions need no rollout at all.
    elif not total.correct and not mixed and not has_sft:
        yield (
            f"None of {total.attempts} rollouts was right, and GRPO cannot start without one. Raise "
            "variants.depth or variants.rule_share, put examples in prompt.solve, or use a larger model."
        )
    elif mixed < FEW_MIXED * total.groups and not has_sft:
        remedy = "Raise train.group_size or variants.depth"
        if config.train.curriculum != "live":
            remedy += ", or set train.curriculum=live"
        yield f"Only {mixed} of {total.groups} groups had both right and wrong answers. {remedy}."
