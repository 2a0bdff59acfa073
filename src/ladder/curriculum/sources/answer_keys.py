"""The sources of hints: a root's own solution and key before training, and the model's rollouts in it."""

from collections.abc import Sequence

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
        variants = []
        # A step may have several groups of one root.
        for group in {group.variant.id: group for group in step.groups if group.variant.depth == 0}.values():
            variants += [hinted(group.variant, hint) for hint in self._hints(group, step)]
        return [Proposal(variants)]

    def _hints(self, group: Group, step: GradedStep) -> list[Hint]:
        root, attempts = group.variant, [rollout.attempt for rollout in group.rollouts]
        kinds = {hint.kind for hint in self.forest.hints.get(root.id, ())}
        if "rollout" in kinds or group.pass_rate >= 1 / 2:
            return []
        if group.solved:
            shortest = min((it for it in attempts if it.is_correct), key=lambda attempt: attempt.tokens)
            return first_steps(shortest.completion, shortest.answer or "", is_own=True)
        if kinds & {"solution", "choices"} or REFERENCE not in root.columns:
            return []
        # An answer that the checker could not grade may be right.
        wrong = dict.fromkeys(it.answer for it in attempts if it.answer and it.verdict == "wrong")
        return choices(root.columns[REFERENCE], list(wrong), step.random)


def _first_steps_of_solution(root: Variant) -> list[Hint]:
    if not root.solution:
        return []
    answer = extract_answer(root.solution) or root.columns.get(REFERENCE) or root.solution
    return first_steps(root.solution, answer)


def _checker_uses_columns(config: Config) -> bool:
    """Whether roots are graded against a key or tests, which no written variant would have."""
    checker = config.load_domain().checker
    return bool(config.verifier.needs) or (REFERENCE in checker.named and checker.takes(REFERENCE))
