"""Puts problems to the policy between steps: for the learning curve, validation, or test-time RL's target."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from ladder.config import Config
from ladder.data import Problem
from ladder.grading.attempts import Attempt
from ladder.grading.solver import Solver
from ladder.results.steps import TEST_ACCURACY, VALIDATION_ACCURACY, Step
from ladder.sampling.codec import Codec
from ladder.seeds import derive_seed
from ladder.trainer.policy import sample_policy
from ladder.trainer.rollouts import MAX_GRADING_SECONDS, StepBatch
from ladder.trainer.world import World, in_order


@dataclass(frozen=True)
class PeriodicEvaluation:
    """Each rank takes its share of the attempts, and all ranks get all the results."""

    config: Config
    trainer: Any
    solver: Solver
    codec: Codec
    curve: Sequence[Problem] = ()
    validation: Sequence[Problem] = ()
    target: Problem | None = None

    def add_to(self, step: Step, batch: StepBatch, *, is_last: bool = False) -> Step:
        """Add to the step what is due after it. `is_last` marks the step at which a time budget ends."""
        if self.target:
            return step.model_copy(update={"tries": self._try(self.target, batch)})
        sets = (
            (TEST_ACCURACY, self.curve, self.config.evaluation.every),
            (VALIDATION_ACCURACY, self.validation, self.config.validation.every),
        )
        scores = {
            metric: fmean(row.is_correct for row in self._attempt(problems, 0.0, step.step))
            for metric, problems, every in sets
            if problems and every and (is_last or self._is_due(step.step, every))
        }
        return step.model_copy(update={"metrics": step.metrics | scores})

    def _try(self, target: Problem, batch: StepBatch) -> tuple[Attempt, ...]:
        """The target is the root of its tree, so the step's own rollouts may have solved it."""
        solved = [
            attempt.model_copy(update={"id": target.id})
            for group in batch.groups
            for attempt in group.attempts
            if attempt.is_correct and group.variant.problem == target.problem
        ]
        if solved or not self._is_due(batch.step, self.config.ttrl.every):
            # Their tokens are counted with the step's.
            return tuple(row.model_copy(update={"tokens": 0}) for row in solved[:1])
        rows = self._attempt([target], 0.0, batch.step)
        if not rows[0].is_correct and (samples := self.config.ttrl.samples):
            rows += self._attempt([target] * samples, self.config.train.temperature, batch.step)
        return tuple(rows)

    def _is_due(self, step: int, every: int | None) -> bool:
        return every is not None and (step % every == 0 or step == self.config.train.steps)

    def _attempt(self, problems: Sequence[Problem], temperature: float, step: int) -> list[Attempt]:
        world = World.of(self.config.train)
        places = world.share(range(len(problems)))
        own = [problems[place] for place in places]
        seeds = [derive_seed(self.config.seed, "exam", step, place) for place in places]
        decodings = [
            self.codec.encode(self.solver.request(problem.problem, temperature=temperature, seed=seed))[0]
            for problem, seed in zip(own, seeds, strict=True)
        ]
        decoded = sample_policy(self.trainer, decodings, batch_size=self.config.sampler.batch_size)
        completions = [
            [self.codec.completion(result.tokens, self.config.prompt.style, decoding.prompt)]
            for decoding, result in zip(decodings, decoded, strict=True)
        ]
        groups = self.solver.grade(own, completions, seconds=MAX_GRADING_SECONDS)
        return in_order(world.gather([[attempt for [attempt] in groups]]))
