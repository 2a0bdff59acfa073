"""GRPO's loss and the supervised loss, one sequence at a time.

A step's loss is a weighted sum over rows, so any rank can compute any row in any pack, and a row without a
gradient can be skipped. tests/trainer/test_grpo.py holds the sum to the gradient of TRL's own trainer.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, stdev

import torch

from ladder.config.train import TrainConfig
from ladder.curriculum.groups import Group

CISPO_CAP = 5.0
# Keeps the advantages finite where a group's rewards nearly agree. It is TRL's value.
EPSILON = 1e-4
SFT_LOSS, KL, CLIPPED, SAMPLER_GAP = "loss/supervised", "kl", "share/clipped", "sampler_gap"


@dataclass(eq=False)
class RolloutRow:
    prompt: tuple[int, ...]
    completion: tuple[int, ...]
    mask: tuple[bool, ...]
    """Which tokens of the completion the loss covers."""
    advantage: float
    has_kl: bool
    sampler_logprobs: tuple[float, ...]
    weight: float = 0.0
    """What each token's loss counts for in its mini-batch."""
    old_logprobs: torch.Tensor | None = None
    """Under the weights that the step began with. None while those are still the current ones."""
    reference_logprobs: torch.Tensor | None = None

    @property
    def has_gradient(self) -> bool:
        return bool(self.advantage) or self.has_kl


@dataclass(frozen=True)
class SftRow:
    """Its loss is the completion's cross-entropy, as a mean over the tokens of a mini-batch's examples."""

    prompt: tuple[int, ...]
    completion: tuple[int, ...]
    has_gradient = True


Row = RolloutRow | SftRow


def advantages(group: Group, *, scale: bool) -> list[float]:
    """Return how much better than its group each rollout did. One without a reward has no advantage."""
    if not group.has_gradient:
        return [0.0] * len(group.rollouts)
    mean = fmean(group.rewards)
    spread = stdev(group.rewards) + EPSILON if scale else 1.0
    return [0.0 if rollout.reward is None else (rollout.reward - mean) / spread for rollout in group.rollouts]


def rollout_minibatches(
    groups: Sequence[Group], train: TrainConfig, *, max_new_tokens: int
) -> list[list[RolloutRow]]:
    """Return the weighted rows of each update. Updates take rows in turn, so each sees every group."""
    rows = []
    for group in groups:
        has_kl = train.kl > 0 and (group.has_gradient or train.kl_on_equal_groups)
        own = advantages(group, scale=train.scale_advantages)
        for rollout, advantage in zip(group.rollouts, own, strict=True):
            mask = rollout.mask or (True,) * len(rollout.completion)
            rows.append(
                RolloutRow(rollout.prompt, rollout.completion, mask, advantage, has_kl, rollout.logprobs)
            )

    updates = train.updates_per_step
    rows_per_update = len(rows) / updates
    tokens_per_update = max(sum(sum(row.mask) for row in rows), 1) / updates
    for row in rows:
        if train.loss == "grpo":
            row.weight = 1 / (rows_per_update * max(sum(row.mask), 1))
        elif train.loss == "dr_grpo":
            row.weight = 1 / (rows_per_update * max_new_tokens)
        else:
            row.weight = 1 / tokens_per_update
    return [rows[update::updates] for update in range(updates)]


def grpo_terms(logprobs: torch.Tensor, row: RolloutRow, train: TrainConfig) -> dict[str, torch.Tensor]:
    """From the policy's log-probabilities of a rollout, return its weighted `loss`, and sums for metrics."""
    old = logprobs.detach() if row.old_logprobs is None else row.old_logprobs
    ratio = (logprobs - old).exp()
    if train.loss == "cispo":
        cap = train.clip_high or CISPO_CAP
        losses = -ratio.clamp(max=cap).detach() * row.advantage * logprobs
        is_clipped = (ratio > cap) & (row.advantage > 0)
    else:
        unclipped = ratio * row.advantage
        clipped = ratio.clamp(1 - train.clip, 1 + (train.clip_high or train.clip)) * row.advantage
        losses = -torch.minimum(unclipped, clipped)
        is_clipped = clipped < unclipped

    kl = torch.zeros_like(logprobs)
    if row.reference_logprobs is not None:
        # Schulman's k3 estimator, which is never negative.
        difference = row.reference_logprobs - logprobs
        kl = difference.exp() - difference - 1
        losses = losses + train.kl * kl

    mask = logprobs.new_tensor(row.mask)
    terms = {"loss": row.weight * losses, KL: kl, CLIPPED: is_clipped}
    if row.advantage:  # for the other rows, `old` may be that of later weights
        terms[SAMPLER_GAP] = (old - logprobs.new_tensor(row.sampler_logprobs)).abs()
    return {name: (per_token * mask).sum() for name, per_token in terms.items()}


def tokens_by_metric(minibatch: Sequence[Row]) -> dict[str, int]:
    """Return how many tokens each metric is a mean over."""
    tokens = dict.fromkeys((SFT_LOSS, KL, CLIPPED, SAMPLER_GAP), 0)
    for row in minibatch:
        if isinstance(row, SftRow):
            tokens[SFT_LOSS] += len(row.completion)
        else:
            covered = sum(row.mask)
            tokens[CLIPPED] += covered
            tokens[KL] += covered if row.has_kl else 0
            tokens[SAMPLER_GAP] += covered if row.advantage else 0
    return tokens
