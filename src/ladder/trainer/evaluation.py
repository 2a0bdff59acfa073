"""What is put to the policy between steps: held-out problems, or the target of test-time RL."""

import math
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
from ladder.trainer.ttrl.budget import SEARCH_TOKENS, Budget, most_for_a_try, pays_for_a_step
from ladder.trainer.ttrl.outage import CheckerWatch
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


class TargetTries:
    """Test-time RL's tries at its target: a greedy one, then sampled ones. A right one ends training.

    It charges every reply to a budget of `tokens`, and ends training while that still pays for a last try.
    """

    def __init__(
        self, config: Config, policy: Policy, solver: Solver, target: Problem, tokens: float = math.inf
    ) -> None:
        self.config, self.policy, self.solver, self.target = config, policy, solver, target
        self.is_last = False
        """Whether the latest step is to be the last."""
        self._budget = Budget(tokens)
        self._watch = CheckerWatch(config)

    def add_to(self, step: Step, groups: Sequence[Group], *, is_last: bool) -> Step:
        config, budget = self.config, self._budget
        graded = self._charge_rollouts(groups)
        is_due = step.step % config.ttrl.every == 0
        left = budget.left - (most_for_a_try(config) if is_due else 0)
        self.is_last = is_last or not pays_for_a_step(config, left)

        tries = []
        if budget.solution:  # Its tokens are counted with the step's.
            tries = [budget.solution.model_copy(update={"id": self.target.id, "tokens": 0})]
        elif is_due or self.is_last:
            tries = self._try(step.step)
        if not budget.solution and World.of(config.train).is_first:
            self._watch.check([*graded, *((self.target, attempt) for attempt in tries)])
        metrics = {**step.metrics, SEARCH_TOKENS: budget.spent}
        return step.model_copy(update={"tries": tuple(tries), "metrics": metrics})

    def _charge_rollouts(self, groups: Sequence[Group]) -> list[tuple[Problem, Attempt]]:
        """The target is the root of its tree, so a rollout may solve it.

        One on a simpler form of the target does not, though its answer would fit. It was asked an easier
        question than best-of-n ever is, and would put a model that has learnt nothing ahead.
        """
        graded = []
        for group in groups:
            problem = group.variant.as_problem()
            is_at_target = problem.problem == self.target.problem and group.variant.hint is None
            for rollout in group.rollouts:
                self._budget.charge(rollout.attempt, is_at_target=is_at_target)
                graded.append((problem, rollout.attempt))
        return graded

    def _try(self, step: int) -> list[Attempt]:
        tries = _attempt(self, [self.target], step, temperature=0.0)
        if self.config.ttrl.samples and not tries[0].is_correct:
            targets = [self.target] * self.config.ttrl.samples
            tries += _attempt(self, targets, step, temperature=self.config.train.temperature)
        for attempt in tries:
            self._budget.charge(attempt)
        return tries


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
