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
from ladder.curriculum.hint_draws import HintSampler, beyond_guessing
from ladder.curriculum.pass_rates import Tally
from ladder.curriculum.solutions import SolutionSampler
from ladder.curriculum.sources import TRAINING_SOURCES
from ladder.curriculum.sources.base import GradedStep, TrainingSource
from ladder.data import Problem, Variant
from ladder.errors import LadderError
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
                update(groups, c.sft_examples(), c.solutions(step))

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
        variants = [*variants, *(state.findings.grown if state.findings else ())]
        self._hints = HintSampler(variants)
        self._solutions = SolutionSampler(config, variants)
        if not (config.train.grpo or config.train.hindsight or self._solutions):
            raise LadderError("No root has a usable solution, so the supervised loss cannot train alone.")
        self._sampler = ProblemSampler(
            [variant for variant in variants if variant.hint is None],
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
        train, tallies = self._train, self._sampler.tallies
        if not (train.grpo or train.hindsight):
            return []
        random = Random(derive_seed(self._seed, "help", step))
        count, share = train.problems_per_step, train.hindsight.explore if train.hindsight else 0
        chosen = self._explore(round(share * count), step)
        chosen += self._solutions.to_try(step, tallies, random)[: count - len(chosen)]
        chosen += self._hints.draw(step, tallies, count - len(chosen), random)
        # These take the place of as many draws, and first of those that would repeat them.
        drawn = sorted(self._sampler.draw(step), key=lambda variant: variant in chosen)
        return [*drawn[: count - len(chosen)], *chosen]

    def observe(self, step: int, groups: Sequence[Group]) -> None:
        """Update the pass rates, admit what the sources propose, and choose the step's SFT examples."""
        with_hints = []
        for group, solved in zip(groups, beyond_guessing(groups), strict=True):
            # A group with no graded rollout counts as failed, or its variant would be drawn for ever.
            attempts = len(group.rewards) or len(group.rollouts)
            self._sampler.observe(step, group.variant, solved=solved, attempts=attempts)
            if group.variant.hint:
                with_hints.append(solved)
            if group.solved and group.variant.depth == 0:
                self._solved_roots.setdefault(group.variant.id, step)
        self._metrics = {"roots/solved": len(self._solved_roots)}
        if with_hints:
            self._metrics["hints/solved"] = sum(with_hints)
        if self._solutions:
            self._metrics["solutions/trained"] = len(self.solutions(step)[0])
        if self._forest is None:
            return

        started, forest = time.perf_counter(), self._forest
        random = Random(derive_seed(self._seed, "hindsight", step))
        answers: dict[str, SftExample] = {}
        bare = [group for group in groups if group.variant.hint is None]
        for source in self._sources:
            proposals = source.propose(GradedStep(step, bare, answers, random))
            admitted = forest.admit_variants(proposals)
            self._sampler.add([variant for variant in admitted if variant.hint is None])
            self._hints.add(admitted)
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

    def solutions(self, step: int) -> tuple[list[Variant], float]:
        """Return the roots whose solutions the supervised loss takes in that step, and their weight."""
        return self._solutions.to_train(step, self._sampler.tallies)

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
