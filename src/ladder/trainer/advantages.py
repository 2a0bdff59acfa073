"""GRPO's advantages, which the loss trains with and the stored rollouts show. It loads without torch."""

from statistics import fmean, stdev

from ladder.curriculum.groups import Group

# Keeps the advantages finite where a group's rewards nearly agree. It is TRL's value.
EPSILON = 1e-4


def advantages(group: Group, *, scale: bool) -> list[float]:
    """Return how much better than its group each rollout did. One without a reward has no advantage."""
    if not group.has_gradient:
        return [0.0] * len(group.rollouts)
    mean = fmean(group.rewards)
    spread = stdev(group.rewards) + EPSILON if scale else 1.0
    return [0.0 if rollout.reward is None else (rollout.reward - mean) / spread for rollout in group.rollouts]
