"""Graded rollouts, as the curriculum observes them and the policy learns from them."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from ladder.data import Variant
from ladder.grading.attempts import Attempt


@dataclass(frozen=True)
class Rollout:
    """One sampled reply to a problem, with its grade."""

    attempt: Attempt
    """The text, the final answer and the verdict."""
    reward: float | None
    """None if the verifier never decided. Such a rollout is neither rewarded nor punished."""
    is_well_formed: bool = True
    prompt: tuple[int, ...] = ()
    completion: tuple[int, ...] = ()
    logprobs: tuple[float, ...] = ()
    """The sampler's log-probability of each token of the completion."""
    mask: tuple[bool, ...] = ()
    """Which tokens of the completion get a policy gradient. If it is empty, all do."""
    rewards: Mapping[str, float] = field(default_factory=dict, hash=False)
    """Each part of `reward` by its name, before it is weighted."""


@dataclass(frozen=True)
class Group:
    """A step's rollouts of one problem, which GRPO compares with each other."""

    variant: Variant
    rollouts: tuple[Rollout, ...]

    @property
    def solved(self) -> int:
        """How many of the rollouts are correct."""
        return sum(rollout.attempt.is_correct for rollout in self.rollouts)

    @property
    def pass_rate(self) -> float:
        return self.solved / len(self.rollouts)

    @property
    def wrong_answers(self) -> tuple[str, ...]:
        """The distinct final answers that were not right."""
        wrong = (rollout.attempt.answer for rollout in self.rollouts if not rollout.attempt.is_correct)
        return tuple(dict.fromkeys(answer for answer in wrong if answer is not None))

    @property
    def rewards(self) -> list[float]:
        """The rewards of the rollouts that have one."""
        return [rollout.reward for rollout in self.rollouts if rollout.reward is not None]

    @property
    def has_gradient(self) -> bool:
        return len(set(self.rewards)) > 1
