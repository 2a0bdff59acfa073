"""Sums up a step. docs/runs.md defines each metric."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from statistics import fmean

from ladder.curriculum.groups import Group
from ladder.grading.attempts import CheckerErrors
from ladder.grading.further_rewards import has_partial_credit
from ladder.results.steps import PASS_RATE_AT_DEPTH, STEP_SECONDS, Step


def time_spent(
    started: float, sampled: float, graded: float, observed: float, ended: float
) -> dict[str, float]:
    return {
        "seconds/sampling": sampled - started,
        "seconds/verifying": graded - sampled,
        "seconds/updating": ended - observed,
        STEP_SECONDS: ended - started,
    }


def summarize(
    step: int, groups: Sequence[Group], survey: Sequence[Group], others: Mapping[str, float]
) -> Step:
    """Return the record of a step: the metrics of its rollouts, if it has any, and the `others`."""
    metrics = {**(_of_rollouts(groups, others[STEP_SECONDS]) if groups else {}), **others}
    if survey:
        metrics["survey/tokens"] = _tokens(survey)
    errors = CheckerErrors.of(rollout.attempt.traceback for group in groups for rollout in group.rollouts)
    return Step(step=step, metrics=metrics, checker_errors=errors)


def _of_rollouts(groups: Sequence[Group], seconds: float) -> dict[str, float]:
    rollouts = [rollout for group in groups for rollout in group.rollouts]
    attempts = [rollout.attempt for rollout in rollouts]
    rewards = [reward for group in groups for reward in group.rewards]
    tokens = _tokens(groups)
    metrics = {
        "reward/total": fmean(rewards) if rewards else 0.0,
        "reward/format": fmean(rollout.is_well_formed for rollout in rollouts),
        "entropy": -sum(sum(rollout.logprobs) for rollout in rollouts) / tokens,
        "completion_length": tokens / len(attempts),
        "share/truncated": fmean(attempt.truncated for attempt in attempts),
        "share/unverifiable": fmean(attempt.verdict == "unverifiable" for attempt in attempts),
        "share/ungraded": fmean(it.attempt.is_ungraded or it.reward is None for it in rollouts),
        "share/no_gradient_groups": fmean(not group.has_gradient for group in groups),
        "tokens": tokens,
        "tokens_per_second": tokens / seconds,
    }
    bare = [group for group in groups if group.variant.hint is None]
    hinted = [group for group in groups if group.variant.hint]
    if bare:
        metrics["reward/accuracy"] = fmean(group.pass_rate for group in bare)
    if hinted:
        metrics["hints/groups"] = len(hinted)
        metrics["hints/accuracy"] = fmean(group.pass_rate for group in hinted)
        metrics["hints/mixed"] = sum(0 < group.pass_rate < 1 for group in hinted)

    by_depth = defaultdict(list)
    for group in bare:
        by_depth[group.variant.depth].append(group.pass_rate)
    for depth, rates in sorted(by_depth.items()):
        metrics[f"{PASS_RATE_AT_DEPTH}{depth}"] = fmean(rates)
    return metrics | _reward_metrics(groups)


def _reward_metrics(groups: Sequence[Group]) -> dict[str, float]:
    """Return the mean of the checker's score and of each further reward, where it applied."""
    values = defaultdict(list)
    ranked = []
    for group in groups:
        rewards = [rollout.rewards for rollout in group.rollouts if rollout.reward is not None]
        is_guessable = bool(group.variant.hint and group.variant.hint.chance)
        ranked.append(group.has_gradient and has_partial_credit(rewards) and not is_guessable)
        for parts in rewards:
            for name in parts.keys() - {"format"}:
                values["reward/score" if name == "accuracy" else f"reward/{name}"].append(parts[name])
    if ranked:
        values["share/ranked_groups"] += ranked
    return {name: fmean(values[name]) for name in sorted(values)}


def _tokens(groups: Sequence[Group]) -> int:
    return sum(rollout.attempt.tokens for group in groups for rollout in group.rollouts)
