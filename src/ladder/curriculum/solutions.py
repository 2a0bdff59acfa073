"""Worked solutions: turns each into a verified reply, and chooses those that the supervised loss takes."""

import logging
from collections.abc import Mapping, Sequence
from random import Random

from ladder.config import Config
from ladder.curriculum.draws import ProblemSampler
from ladder.curriculum.pass_rates import Tally
from ladder.data import Variant
from ladder.domain import REFERENCE
from ladder.grading.answers import extract_answer
from ladder.grading.attempts import Attempt
from ladder.grading.solver import Solver
from ladder.sampling.sampler import Completion

# Of a step's problems, while the model fails all that it tries. Solutions teach faster than hints do.
MAX_SHARE_TRIED = 0.75

log = logging.getLogger(__name__)


def with_verified_solutions(config: Config, roots: Sequence[Variant]) -> list[Variant]:
    """Rewrite each root's solution as a reply that the checker accepts, with tags if it can, or drop it."""
    pending = {root.id: root for root in roots if root.solution}
    if not pending:
        return list(roots)
    forms = {name: _reply_forms(config, root) for name, root in pending.items()}
    replies: dict[str, str] = {}
    rejected: list[Attempt] = []
    with Solver(config) as solver:
        while pending:
            problems = [root.as_problem() for root in pending.values()]
            tried = [[Completion(forms[name].pop(0), truncated=False, tokens=0)] for name in pending]
            for [attempt] in solver.grade(problems, tried):
                name = attempt.id
                if attempt.is_correct:
                    replies[name] = attempt.completion
                is_final = attempt.is_correct and solver.is_well_formed(attempt)
                if is_final or not forms[name] or _states_a_wrong_answer(attempt):
                    del pending[name]
                    if name not in replies:
                        rejected.append(attempt)
    if rejected:
        _warn_of(config, rejected, total=len(forms))
    return [root.model_copy(update={"solution": replies.get(root.id)}) for root in roots]


class SolutionSampler:
    """Trains on a root's solution only in the few steps after a group in which the model failed that root.

    A model that can solve a root thus keeps its own way of working, however terse the solution is. All
    follows from the tallies, which checkpoints store.
    """

    def __init__(self, config: Config, variants: Sequence[Variant]) -> None:
        train = config.train
        self._settings, self._per_step = train.solutions, train.problems_per_step
        self._roots = {root.id: root for root in variants if root.solution and train.solutions}
        self._all_roots = {root.id for root in variants if root.depth == 0}
        self._shuffle = None
        if self._roots and train.solutions and not train.grpo:
            count = min(self._per_step * train.solutions.repeats, len(self._roots))
            roots = list(self._roots.values())
            self._shuffle = ProblemSampler(roots, problems_per_step=count, seed=config.seed, live=False)

    def __bool__(self) -> bool:
        return bool(self._roots)

    def to_try(self, step: int, tallies: Mapping[str, Tally], random: Random) -> list[Variant]:
        """Return roots whose solutions wait for a try: new ones, then those that failed longest ago.

        The more the model fails, the more of a step they take. A few among many roots are thus found early.
        """
        if not (self._roots and self._settings) or self._shuffle:
            return []
        since = max(step - self._settings.repeats, 0)
        recent = [it for name, it in tallies.items() if it.step >= max(since, 1) and name in self._all_roots]
        failing = sum(tally.misses > 0 for tally in recent) / len(recent) if recent else 1.0
        count = int(self._per_step * MAX_SHARE_TRIED * failing + random.random())

        new = [name for name in self._roots if name not in tallies or tallies[name].step == 0]
        due = [name for name, it in tallies.items() if name in self._roots and it.misses and it.step <= since]
        due.sort(key=lambda name: (tallies[name].step, name))
        names = [*random.sample(new, min(count, len(new))), *due][:count]
        return [self._roots[name] for name in names]

    def to_train(self, step: int, tallies: Mapping[str, Tally]) -> tuple[list[Variant], float]:
        """Return the roots whose solutions a step trains on, and the weight of their loss.

        The weight is full only if every recent problem failed, so that a few solutions do not drown GRPO.
        """
        if not (self._roots and self._settings):
            return [], 0.0
        if self._shuffle:
            return self._shuffle.draw(step), self._settings.weight
        repeats = self._settings.repeats
        failed = sorted(name for name, it in tallies.items() if it.misses and it.step > step - repeats)
        roots = [self._roots[name] for name in failed if name in self._roots]
        return roots, self._settings.weight * min(len(roots) / (self._per_step * repeats), 1.0)


def _reply_forms(config: Config, root: Variant) -> list[str]:
    """Return the replies that a solution may stand for: itself, working towards the key, or a bare answer."""
    solution, key = root.solution or "", root.columns.get(REFERENCE)
    if config.prompt.style == "completion":
        return [" ".join(line.strip() for line in solution.splitlines())]
    as_answer = f"<answer>\n{solution}\n</answer>" if "\n" in solution else f"<answer>{solution}</answer>"
    if key is None or key == solution:
        return [solution, as_answer]
    return [solution, f"{solution}\n<answer>{key}</answer>", as_answer]


def _states_a_wrong_answer(attempt: Attempt) -> bool:
    """The right key after a wrong box would pass the checker, and teach the model to contradict itself."""
    is_stated = attempt.answer is not None and extract_answer(attempt.completion) is not None
    return is_stated and not attempt.is_correct and "<answer>" not in attempt.completion


def _warn_of(config: Config, rejected: Sequence[Attempt], *, total: int) -> None:
    first = rejected[0]
    advice = ""
    if config.prompt.style == "completion":
        advice = " In the completion style a reply is the answer alone, so working needs prompt.style=chat."
    log.warning(
        "%d of %d solutions are not used, as the checker does not accept them. That of %a is %s.%s",
        *(len(rejected), total, first.id, f"{first.verdict} ({first.reason})".removesuffix(" ()"), advice),
    )
