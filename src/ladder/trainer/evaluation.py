"""What is put to the policy between steps: held-out problems, or the target of test-time RL."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Protocol

from ladder.config import Config
from ladder.curriculum.groups import Group
from ladder.data import Problem
from ladder.grading.attempts import Attempt
from ladder.grading.solver import Solver
from ladder.results.steps import TEST_ACCURACY, VALIDATION_ACCURACY, Step
from ladder.seeds import derive_seed
from ladder.trainer.policy import Policy
from ladder.trainer.world import World

# Well inside the 30 minutes for which the other ranks wait at a collective.
MAX_GRADING_SECONDS = 600


class Evaluation(Protocol):
    def add_to(self, step: Step, groups: Sequence[Group], *, is_last: bool) -> Step:
        """Return the record of a step with the results that are due after it. `groups` are the step's."""


@dataclass(frozen=True)
class HeldOutScores:
    """Greedy accuracy on the test problems of the learning curve, and on the validation problems."""

    config: Config
    policy: Policy
    solver: Solver
    curve: Sequence[Problem] = ()
    validation: Sequence[Problem] = ()

    def add_to(self, step: Step, groups: Sequence[Group], *, is_last: bool) -> Step:
        metrics = dict(step.metrics)
        for name, problems, every in (
            (TEST_ACCURACY, self.curve, self.config.evaluation.every),
            (VALIDATION_ACCURACY, self.validation, self.config.validation.every),
        ):
            if problems and every and (is_last or step.step % every == 0):
                attempts = _attempt(self, problems, step.step, temperature=0.0)
                metrics[name] = fmean(attempt.is_correct for attempt in attempts)
        return step.model_copy(update={"metrics": metrics})


@dataclass(frozen=True)
class TargetTries:
    """Test-time RL's tries at its target: a greedy one, then sampled ones. A right one ends training."""

    config: Config
    policy: Policy
    solver: Solver
    target: Problem

    def add_to(self, step: Step, groups: Sequence[Group], *, is_last: bool) -> Step:
        ttrl, target = self.config.ttrl, self.target
        tries = self._solved_by_rollout(groups)
        if not tries and (is_last or step.step % ttrl.every == 0):
            tries = _attempt(self, [target], step.step, temperature=0.0)
            if ttrl.samples and not tries[0].is_correct:
                temperature = self.config.train.temperature
                tries += _attempt(self, [target] * ttrl.samples, step.step, temperature=temperature)
        return step.model_copy(update={"tries": tuple(tries)})

    def _solved_by_rollout(self, groups: Sequence[Group]) -> list[Attempt]:
        """The target is the root of its tree, so the step's own rollouts may have solved it."""
        for group in groups:
            for rollout in group.rollouts:
                if rollout.attempt.is_correct and group.variant.problem == self.target.problem:
                    # Its tokens are counted with the step's.
                    return [rollout.attempt.model_copy(update={"id": self.target.id, "tokens": 0})]
        return []


def _attempt(
    evaluation: HeldOutScores | TargetTries, problems: Sequence[Problem], step: int, *, temperature: float
) -> list[Attempt]:
    """Return one graded attempt at each problem. The ranks share the work, and all get every result."""
    config, solver = evaluation.config, evaluation.solver
    world = World.of(config.train)
    requests = []
    for place, problem in enumerate(problems):
        seed = derive_seed(config.seed, "exam", step, place)
        requests.append(solver.request(problem.problem, temperature=temperature, seed=seed))
    samples = evaluation.policy.sample(world.share(requests))
    completions = [[sample.completion] for [sample] in samples]
    graded = solver.grade(world.share(problems), completions, seconds=MAX_GRADING_SECONDS)
    return world.collect([attempt for [attempt] in graded])
