"""Groups of graded rollouts that no model wrote, for a curriculum to observe."""

from ladder.curriculum.curriculum import CurriculumState, open_curriculum
from ladder.curriculum.domain_pool import on_one_rank
from ladder.curriculum.groups import Group, Rollout
from ladder.grading.attempts import Attempt


def curriculum_of(config, variants, held_out=(), state=None):
    state = state or CurriculumState()
    return open_curriculum(config, variants, held_out=held_out, state=state, spread=on_one_rank)


def rollout(node, answer, *, is_right=False, completion=(1,)):
    attempt = Attempt(
        id=node.id,
        problem=node.problem,
        completion=answer or "",
        answer=answer,
        verdict="correct" if is_right else "wrong",
        reason="",
        truncated=False,
        tokens=len(completion),
    )
    return Rollout(attempt, float(is_right), completion=completion)


def wrong(node, *answers):
    """A group with these wrong answers, and one rollout that gave none."""
    return Group(node, tuple(rollout(node, answer) for answer in (*answers, None)))


def right(node, answer):
    completions = (7, 8, 9), (7, 8)
    return Group(node, tuple(rollout(node, answer, is_right=True, completion=c) for c in completions))
