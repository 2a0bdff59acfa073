"""The curriculum as the trainer sees it: it draws each step's problems, and observes their rollouts."""

import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from random import Random

from ladder.config import Config
from ladder.curriculum.domain_pool import DomainPool, Spread
from ladder.curriculum.draws import ProblemSampler
from ladder.curriculum.findings import FOUND_BY, Findings, SftExample
from ladder.curriculum.forest import Forest
from ladder.curriculum.gate import open_gate
from ladder.curriculum.groups import Group
from ladder.curriculum.pass_rates import Tally
from ladder.curriculum.sources import TRAINING_SOURCES
from ladder.curriculum.sources.base import GradedStep, TrainingSource
from ladder.data import Problem, Variant
from ladder.grading.grader import Grader
from ladder.seeds import derive_seed


@dataclass(frozen=True)
class CurriculumState:
    """What a checkpoint stores of the curriculum."""

    tallies: Mapping[str, Tally] = field(default_factory=dict)
    solved_roots: Mapping[str, int] = field(default_factory=dict)
    """The step at which a rollout first solved each root."""
    answered_roots: tuple[str, ...] = ()
    """The roots that have a verified answer from any source."""
    findings: Findings | None = None
    """None if no source is enabled."""


class Curriculum:
    """Chooses what each step trains on.

        with open_curriculum(config, variants, held_out=test, state=CurriculumState(), spread=spread) as c:
            for step in range(1, config.train.steps + 1):
                groups = sample_and_grade(c.draw(step))
                c.observe(step, groups)
                update(groups, c.sft_examples())

    Every rank makes the same calls, with the groups of all ranks. The results depend only on the seed, the
    step and the state, so the ranks agree, and so does a resumed run.
    """

    def __init__(
        self,
        config: Config,
        variants: Sequence[Variant],
        state: CurriculumState,
        forest: Forest | None = None,
        sources: Sequence[TrainingSource] = (),
    ) -> None:
        """The `sources` propose to the `forest`. Without them, the problems stay the given ones."""
        self._seed, self._train = config.seed, config.train
        self._forest, self._sources = forest, sources
        self._sampler = ProblemSampler(
            [*variants, *(state.findings.grown if state.findings else ())],
            problems_per_step=config.train.problems_per_step,
            seed=config.seed,
            live=config.train.curriculum == "live",
            tallies=state.tallies,
            size=config.load_domain().size,
        )
        self._solved_roots = dict(state.solved_roots)
        self._examples: list[SftExample] = []
        self._metrics: dict[str, float] = {}

    def survey(self) -> list[Variant]:
        """Return the roots to attempt before the first update."""
        hindsight = self._train.hindsight
        return self._explore(hindsight.survey if hindsight else 0, step=0)

    def draw(self, step: int) -> list[Variant]:
        """Return the problems of a step, counted from 1."""
        share = self._train.hindsight.explore if self._train.hindsight else 0
        explored = self._explore(round(share * self._train.problems_per_step), step)
        drawn = self._sampler.draw(step)
        # The explored roots take the place of as many draws, and first of those that would repeat them.
        drawn.sort(key=lambda variant: variant in explored)
        return [*drawn[: len(drawn) - len(explored)], *explored]

    def observe(self, step: int, groups: Sequence[Group]) -> None:
        """Update the pass rates, admit what the sources propose, and choose the step's SFT examples."""
        for group in groups:
            # A group with no graded rollout counts as failed, or its variant would be drawn for ever.
            attempts = len(group.rewards) or len(group.rollouts)
            self._sampler.observe(step, group.variant, solved=group.solved, attempts=attempts)
            if group.solved and group.variant.depth == 0:
                self._solved_roots.setdefault(group.variant.id, step)
        self._metrics = {"roots/solved": len(self._solved_roots)}
        if self._forest is None:
            return

        started, forest = time.perf_counter(), self._forest
        random = Random(derive_seed(self._seed, "hindsight", step))
        answers: dict[str, SftExample] = {}
        for source in self._sources:
            proposals = source.propose(GradedStep(step, groups, answers, random))
            self._sampler.add(forest.admit_variants(proposals))
            answers |= forest.admit_answers(proposals)

        if self._train.hindsight:
            self._examples = forest.buffer.draw_to_train(self._train.hindsight.pairs_per_step, random)
            found_by = Counter(example.source for example in answers.values())
            self._metrics |= {f"pairs/new_{name}": found_by[name] for name in FOUND_BY}
            self._metrics["pairs/known"] = len(forest.buffer.examples)
            self._metrics["pairs/trained"] = len(self._examples)
            self._metrics["roots/answered"] = len(forest.answered_roots())
        self._metrics["variants/grown"] = len(forest.grown)
        self._metrics["seconds/hindsight"] = time.perf_counter() - started

    def sft_examples(self) -> Sequence[SftExample]:
        """Return the verified answers that the supervised loss takes in the step just observed."""
        return self._examples

    def metrics(self) -> dict[str, float]:
        """Return the figures of the step just observed."""
        return self._metrics

    def state_dict(self) -> CurriculumState:
        return CurriculumState(
            tallies=dict(self._sampler.tallies),
            solved_roots=dict(self._solved_roots),
            answered_roots=self._forest.answered_roots() if self._forest else (),
            findings=self._forest.findings() if self._forest else None,
        )

    def _explore(self, count: int, step: int) -> list[Variant]:
        """Draw roots that have no answer yet. Hindsight makes SFT examples even of their wrong rollouts."""
        if self._forest is None or count == 0:
            return []
        random = Random(derive_seed(self._seed, "explore", step))
        return self._forest.explored.draw(self._forest.unanswered_roots(), count, random)


@contextmanager
def open_curriculum(
    config: Config,
    variants: Sequence[Variant],
    *,
    held_out: Sequence[Problem],
    state: CurriculumState,
    spread: Spread,
) -> Iterator[Curriculum]:
    """Yield a curriculum over the kept variants. It admits no form of a `held_out` problem.

    It starts workers only if the config enables a source.
    """
    enabled = [source for source in TRAINING_SOURCES if source.is_enabled(config)]
    if not enabled:
        yield Curriculum(config, variants, state)
        return

    domain, verifier = config.load_domain(), config.verifier
    with (
        DomainPool(domain, workers=verifier.workers, spread=spread) as pool,
        Grader.of(config) as grader,
        open_gate(
            domain, config.screen, held_out, needs=verifier.needs, grader=grader, spread=spread
        ) as gate,
    ):
        findings = state.findings or Findings()
        forest = Forest(gate, variants, findings, with_reasoning=config.prompt.style == "chat")
        sources = [source(config, forest, pool) for source in enabled]
        yield Curriculum(config, variants, state, forest, sources)
