"""What to practise on: a growing forest of problems, each with a pass rate and perhaps a verified answer."""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field

from ladder.config import Config
from ladder.curriculum import draws
from ladder.curriculum.bench import Bench, Spread, open_bench
from ladder.curriculum.groups import Group
from ladder.curriculum.learner import Learner
from ladder.curriculum.pass_rates import Tally
from ladder.curriculum.records import Findings, Outcome, Reply, Solved
from ladder.data import Problem, Variant


@dataclass(frozen=True)
class CurriculumState:
    """What a checkpoint stores of the curriculum."""

    tallies: Mapping[str, Tally] = field(default_factory=dict)
    solved_roots: Mapping[str, int] = field(default_factory=dict)
    answered_roots: tuple[str, ...] = ()
    findings: Findings | None = None


class Curriculum:
    def __init__(
        self, config: Config, variants: Sequence[Variant], state: CurriculumState, bench: Bench | None
    ) -> None:
        findings = state.findings or Findings()
        self._learner = Learner(config, bench, variants, findings) if bench else None
        self._draws = draws.Curriculum(
            [*variants, *findings.grown],
            problems_per_step=config.train.problems_per_step,
            seed=config.seed,
            live=config.train.curriculum == "live",
            tallies=state.tallies,
            size=config.load_domain().size,
        )
        self._solved_roots = dict(state.solved_roots)
        self._examples: Sequence[Solved] = ()
        self._metrics: dict[str, float] = {}

    def survey(self) -> list[Variant]:
        """Return the roots to attempt before the first update."""
        return self._learner.survey() if self._learner else []

    def draw(self, step: int) -> list[Variant]:
        """Return the problems of a step, counted from 1."""
        explored = self._learner.explore(step) if self._learner else []
        drawn = self._draws.draw(step)
        # The draws may hold one of those roots already.
        others = sorted(drawn, key=explored.__contains__)
        return [*others[: len(drawn) - len(explored)], *explored]

    def observe(self, step: int, groups: Sequence[Group]) -> None:
        """Update the pass rates, and let the sources propose problems."""
        for group in groups:
            # A group with no graded rollout counts as failed, or its variant would be drawn for ever.
            attempts = len(group.rewards) or len(group.rollouts)
            self._draws.observe(step, group.variant, solved=group.solved, attempts=attempts)
            if group.solved and not group.variant.depth:
                self._solved_roots.setdefault(group.variant.id, step)
        self._metrics = {"roots/solved": len(self._solved_roots)}
        if self._learner:
            started = time.perf_counter()
            lesson = self._learner.observe(step, [_outcome(group) for group in groups])
            self._draws.add(lesson.variants)
            self._examples = lesson.pairs
            self._metrics |= lesson.metrics | {"seconds/hindsight": time.perf_counter() - started}

    def sft_examples(self) -> Sequence[Solved]:
        """Return the verified answers that the supervised loss takes in the step just observed."""
        return self._examples

    def metrics(self) -> dict[str, float]:
        return self._metrics

    def state_dict(self) -> CurriculumState:
        return CurriculumState(
            tallies=dict(self._draws.tallies),
            solved_roots=dict(self._solved_roots),
            answered_roots=self._learner.answered_roots() if self._learner else (),
            findings=self._learner.findings() if self._learner else None,
        )


@contextmanager
def open_curriculum(
    config: Config,
    variants: Sequence[Variant],
    *,
    held_out: Sequence[Problem],
    state: CurriculumState,
    spread: Spread,
) -> Iterator[Curriculum]:
    """Yield a curriculum over the kept variants. It admits no form of a `held_out` problem."""
    has_sources = config.train.hindsight or config.train.growth
    with open_bench(config, held_out, spread) if has_sources else nullcontext() as bench:
        yield Curriculum(config, variants, state, bench)


def _outcome(group: Group) -> Outcome:
    replies = (
        Reply(rollout.attempt.answer, rollout.attempt.is_correct, rollout.completion)
        for rollout in group.rollouts
        if rollout.attempt.answer is not None
    )
    return Outcome(group.variant, tuple(replies), group.pass_rate)
