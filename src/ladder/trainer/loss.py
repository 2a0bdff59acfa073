"""GRPO's loss and the supervised loss.

A step's loss is a weighted sum over rows, so any rank can compute any row in any pack, and a row without a
gradient can be skipped. tests/trainer/test_grpo.py holds the sum to the gradient of TRL's own trainer.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import torch

from ladder.config.train import TrainConfig
from ladder.curriculum.groups import Group
from ladder.trainer.advantages import advantages

CISPO_CAP = 5.0
GRPO_LOSS, SFT_LOSS = "loss", "loss/supervised"
KL, CLIPPED = "kl", "share/clipped"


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


@dataclass(frozen=True, eq=False)
class SftRow:
    """Its loss is the completion's cross-entropy, as a mean over the tokens of a mini-batch's examples."""

    prompt: tuple[int, ...]
    completion: tuple[int, ...]
    weight: float = 1.0
    has_gradient = True


Row = RolloutRow | SftRow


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


def pack_loss(
    rows: Sequence[Row], scores: Sequence[torch.Tensor], train: TrainConfig, *, sft_tokens: int
) -> tuple[torch.Tensor | float, dict[str, torch.Tensor]]:
    """Return a pack's part of the loss, and of the sums behind the metrics.

    `scores` are the policy's log-probabilities of each row's completion. The whole mini-batch has
    `sft_tokens` in its SFT examples.
    """
    rollouts, rollout_scores, sft_weights, sft_sums = [], [], [], []
    for row, logprobs in zip(rows, scores, strict=True):
        if isinstance(row, SftRow):
            sft_weights.append(row.weight)
            sft_sums.append(-logprobs.sum())
        else:
            rollouts.append(row)
            rollout_scores.append(logprobs)

    sums = grpo_sums(rollouts, rollout_scores, train) if rollouts else {}
    loss = sums.get(GRPO_LOSS, 0.0)
    if sft_sums:
        by_example = torch.stack(sft_sums)
        sums[SFT_LOSS] = by_example.sum()
        loss = loss + (by_example.new_tensor(sft_weights) * by_example).sum() / sft_tokens
    return loss, sums


def grpo_sums(
    rows: Sequence[RolloutRow], scores: Sequence[torch.Tensor], train: TrainConfig
) -> dict[str, torch.Tensor]:
    """Return GRPO's weighted loss and the metrics, each summed over the tokens that the masks leave."""
    # Lay the rows end to end. Where a row has no old or reference scores, its own make that term vanish.
    olds, references, per_token = [], [], []
    for row, own in zip(rows, scores, strict=True):
        olds.append(own if row.old_logprobs is None else row.old_logprobs)
        references.append(own if row.reference_logprobs is None else row.reference_logprobs)
        for is_covered, sampled in zip(row.mask, row.sampler_logprobs, strict=True):
            per_token.append((row.advantage, row.weight, is_covered, sampled))
    logprobs, old, reference = (
        torch.cat(list(scores)),
        torch.cat(olds).detach(),
        torch.cat(references).detach(),
    )
    advantage, weight, mask, sampler = logprobs.new_tensor(per_token).T

    ratio = (logprobs - old).exp()
    if train.loss == "cispo":
        cap = train.clip_high or CISPO_CAP
        losses = -ratio.clamp(max=cap).detach() * advantage * logprobs
        is_clipped = (ratio > cap) & (advantage > 0)
    else:
        unclipped = ratio * advantage
        clipped = ratio.clamp(1 - train.clip, 1 + (train.clip_high or train.clip)) * advantage
        losses = -torch.minimum(unclipped, clipped)
        is_clipped = clipped < unclipped
    if train.rollouts.backend == "vllm" and train.rollouts.importance_cap:
        # Truncated importance sampling. A product over a long rollout would be mostly noise, so each token
        # has its own weight, as in TRL's mode `token_truncate`.
        losses = losses * (old - sampler).exp().clamp(max=train.rollouts.importance_cap)
    # Schulman's k3 estimator, which is never negative.
    kl = (reference - logprobs).exp() - (reference - logprobs) - 1

    terms = {GRPO_LOSS: weight * (losses + train.kl * kl), KL: kl, CLIPPED: is_clipped}
    return {name: (term * mask).sum() for name, term in terms.items()}


def tokens_by_metric(minibatch: Sequence[Row]) -> dict[str, int]:
    """Return how many tokens each metric is a mean over."""
    tokens = dict.fromkeys((SFT_LOSS, KL, CLIPPED), 0)
    for row in minibatch:
        if isinstance(row, SftRow):
            tokens[SFT_LOSS] += len(row.completion)
        else:
            covered = sum(row.mask)
            tokens[CLIPPED] += covered
            tokens[KL] += covered if row.has_kl else 0
    return tokens
