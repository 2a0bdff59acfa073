"""The sources of hints: a root's own solution and key before training, and the model's rollouts in it."""

from collections.abc import Sequence
from itertools import compress
from random import Random

from ladder.config import Config
from ladder.curriculum.groups import Group
from ladder.curriculum.hints import choices, first_steps, hinted, masked_answers
from ladder.curriculum.proposals import Proposal
from ladder.curriculum.sources.base import GradedStep, TrainingSource
from ladder.data import Hint, Variant
from ladder.domain import REFERENCE
from ladder.grading.answers import extract_answer
from ladder.grading.grader import Claim, Grader


def write_hints(config: Config, roots: Sequence[Variant]) -> list[Variant]:
    """Return the first steps of each root's solution or, where that gives none, its partly masked key."""
    if not config.variants.hints:
        return []
    hints = {root.id: _first_steps_of_solution(root) for root in roots}
    if _checker_uses_columns(config):
        keys = {root.id: root.columns[REFERENCE] for root in roots if REFERENCE in root.columns}
        masked = masked_answers(keys)
        bare = [root for root in roots if masked.get(root.id) and not hints[root.id]]
        # The column may hold something other than an answer, such as tests.
        with Grader.of(config, quiet=True) as grader:
            verdicts = grader.grade(Claim.at(root.as_problem(), keys[root.id]) for root in bare)
            hints |= {
                root.id: masked[root.id] for root, is_right in zip(bare, verdicts, strict=True) if is_right
            }

    variants = []
    for root in roots:
        for number, hint in enumerate(hints[root.id][: config.variants.per_root], start=1):
            variants.append(hinted(root, hint).model_copy(update={"id": f"{root.id}#h{number}"}))
    return variants


class RolloutHints(TrainingSource):
    """Hints from a root's own group: the first steps of a rare right rollout, or choices if all are wrong."""

    @staticmethod
    def is_enabled(config: Config) -> bool:
        return config.variants.hints and config.variants.per_root > 0 and _checker_uses_columns(config)

    def propose(self, step: GradedStep) -> list[Proposal]:
        # A step may have several groups of one root.
        groups = {group.variant.id: group for group in step.groups if group.variant.depth == 0}.values()
        solved, failed = [], []
        for group in groups:
            kinds = {hint.kind for hint in self.forest.hints.get(group.variant.id, ())}
            if 0 < group.pass_rate < 1 / 2 and "rollout" not in kinds:
                solved.append(group)
            elif not group.solved and kinds <= {"masked"}:
                failed.append(group)
        return [Proposal([*self._first_steps(solved), *self._choices(failed, step.random)])]

    def _first_steps(self, groups: Sequence[Group]) -> list[Variant]:
        """The checker is asked about each, since the first part of an answer, such as a program, may do."""
        variants, answers_so_far = [], []
        for group in groups:
            right = [rollout.attempt for rollout in group.rollouts if rollout.attempt.is_correct]
            shortest = min(right, key=lambda attempt: attempt.tokens)
            reply, answer = shortest.completion, shortest.answer or ""
            start = max(reply.rfind(answer), 0)
            for hint in first_steps(reply, answer, group.variant.columns.get(REFERENCE, ""), is_own=True):
                variants.append(hinted(group.variant, hint))
                answers_so_far.append(hint.text[start:])
        accepted = self.forest.are_right(variants, answers_so_far)
        return [variant for variant, is_enough in zip(variants, accepted, strict=True) if not is_enough]

    def _choices(self, groups: Sequence[Group], random: Random) -> list[Variant]:
        variants, keys = [], []
        for group in groups:
            key = group.variant.columns.get(REFERENCE, "")
            attempts = [rollout.attempt for rollout in group.rollouts]
            # An answer that the checker could not grade may be right.
            wrong = [attempt.answer for attempt in attempts if attempt.answer and attempt.verdict == "wrong"]
            for hint in choices(key, wrong, random) if key else ():
                variants.append(hinted(group.variant, hint))
                keys.append(key)
        # The column may hold something other than an answer, such as tests.
        return list(compress(variants, self.forest.are_right(variants, keys)))


def _first_steps_of_solution(root: Variant) -> list[Hint]:
    if not root.solution:
        return []
    key = root.columns.get(REFERENCE, "")
    return first_steps(root.solution, extract_answer(root.solution) or key or root.solution, key)


def _checker_uses_columns(config: Config) -> bool:
    """Whether roots are graded against a key or tests, which no written variant would have."""
    checker = config.load_domain().checker
    return bool(config.verifier.needs) or (REFERENCE in checker.named and checker.takes(REFERENCE))
