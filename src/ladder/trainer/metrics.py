"""Sums up a training step. docs/training.md defines each metric."""

from collections import defaultdict
from collections.abc import Mapping
from statistics import fmean

from ladder.grading.attempts import CheckerErrors
from ladder.results.steps import PASS_RATE_AT_DEPTH, LoggedAttempt, Step
from ladder.trainer.rollouts import Group, StepBatch

FROM_TRL = {
    "loss": "loss",
    "loss/supervised": "loss/supervised",
    "grad_norm": "grad_norm",
    "learning_rate": "learning_rate",
    "kl": "kl",
    "clip_ratio/region_mean": "share/clipped",
    "cispo_clip_ratio": "share/clipped",
}
GROUPS_SAMPLED = 2


def summarize(batch: StepBatch, logs: Mapping[str, float], *, now: float) -> Step:
    groups = batch.groups
    attempts = [attempt for group in groups for attempt in group.attempts]
    rewards = [reward for group in groups for reward in group.graded_rewards]
    tokens = sum(attempt.tokens for attempt in attempts)
    seconds = now - batch.started
    before_updates = (
        batch.sampling_seconds + batch.verifying_seconds + batch.found.get("seconds/hindsight", 0)
    )
    by_depth = defaultdict(list)
    for group in groups:
        by_depth[group.variant.depth].append(group.solved / len(group.attempts))

    metrics = {
        "reward/total": fmean(rewards) if rewards else 0.0,
        "reward/accuracy": fmean(attempt.is_correct for attempt in attempts),
        "reward/format": sum(group.well_formed for group in groups) / len(attempts),
        "entropy": -sum(group.logprob for group in groups) / tokens,
        "completion_length": tokens / len(attempts),
        "share/truncated": fmean(attempt.truncated for attempt in attempts),
        "share/unverifiable": fmean(attempt.verdict == "unverifiable" for attempt in attempts),
        "share/ungraded": fmean(attempt.is_ungraded for attempt in attempts),
        "share/no_gradient_groups": fmean(not group.has_gradient for group in groups),
        **{f"{PASS_RATE_AT_DEPTH}{depth}": fmean(rates) for depth, rates in sorted(by_depth.items())},
        "tokens": tokens,
        "tokens_per_second": tokens / seconds,
        "seconds/sampling": batch.sampling_seconds,
        "seconds/verifying": batch.verifying_seconds,
        "seconds/updating": seconds - before_updates,
        "seconds/step": seconds,
        **batch.found,
        **{name: logs[key] for key, name in FROM_TRL.items() if logs.get(key) is not None},
    }
    samples = tuple(sample for group in groups[:GROUPS_SAMPLED] for sample in _worst_and_best(group))
    errors = CheckerErrors.of(attempt.traceback for attempt in attempts)
    return Step(step=batch.step, metrics=metrics, samples=samples, checker_errors=errors)


def _worst_and_best(group: Group) -> list[LoggedAttempt]:
    rewards = group.graded_rewards
    if not rewards:
        return []
    return [
        LoggedAttempt(
            problem=group.variant.problem,
            depth=group.variant.depth,
            completion=attempt.completion,
            verdict=attempt.verdict,
            reason=attempt.reason,
            reward=reward,
        )
        for reward in sorted({min(rewards), max(rewards)})
        for attempt in [group.attempts[group.rewards.index(reward)]]
    ]
