"""Sums up a step, shows it as progress, and sends it to MLflow. docs/runs.md defines each metric."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from statistics import fmean

from ladder.config.train import TrainConfig
from ladder.curriculum.groups import Group
from ladder.grading.attempts import CheckerErrors
from ladder.grading.further_rewards import has_partial_credit
from ladder.process.output import progress
from ladder.results.steps import (
    PASS_RATE_AT_DEPTH,
    STEP_SECONDS,
    TEST_ACCURACY,
    VALIDATION_ACCURACY,
    LoggedAttempt,
    Step,
    training_seconds,
)
from ladder.results.tracker import Tracker, sending_steps
from ladder.trainer.world import World

GROUPS_SAMPLED = 2

log = logging.getLogger(__name__)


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
    """Return the record of a step: the metrics of its rollouts, the `others`, and a few rollouts to read."""
    metrics = {**(_of_rollouts(groups, others[STEP_SECONDS]) if groups else {}), **others}
    if survey:
        metrics["survey/tokens"] = _tokens(survey)
    attempts = [rollout.attempt for group in groups for rollout in group.rollouts]
    samples = [sample for group in groups[:GROUPS_SAMPLED] for sample in _worst_and_best(group)]
    errors = CheckerErrors.of(attempt.traceback for attempt in attempts)
    return Step(step=step, metrics=metrics, samples=tuple(samples), checker_errors=errors)


@contextmanager
def reporting(
    train: TrainConfig, *, done: int = 0, tracker: Tracker | None = None, time_budget: float | None = None
) -> Iterator[Callable[[Sequence[Step]], None]]:
    """Yield what to call with all the steps so far. Only the first rank reports."""
    if not World.of(train).is_first:
        yield lambda steps: None
        return
    total = train.steps if time_budget is None else None
    with sending_steps(tracker) as send, progress("Training", total, done) as advance:

        def report(steps: Sequence[Step]) -> None:
            metrics = steps[-1].metrics
            note = f"{metrics.get('reward/accuracy', 0):.0%} correct, {metrics[STEP_SECONDS]:.1f} s a step"
            if time_budget:
                note += f", {training_seconds(steps) / time_budget:.0%} of its time"
            advance(note=note)
            for kind, metric in (("test", TEST_ACCURACY), ("validation", VALIDATION_ACCURACY)):
                if metric in metrics:
                    log.info("Step %d: %.0f%% of the %s problems", len(steps), 100 * metrics[metric], kind)
            send(steps)

        yield report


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
        "share/ungraded": fmean(attempt.is_ungraded for attempt in attempts),
        "share/no_gradient_groups": fmean(not group.has_gradient for group in groups),
        "tokens": tokens,
        "tokens_per_second": tokens / seconds,
    }
    bare = [group for group in groups if group.variant.hint is None]
    hinted = [group for group in groups if group.variant.hint]
    metrics["reward/accuracy"] = fmean(group.pass_rate for group in bare) if bare else 0.0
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
        ranked.append(group.has_gradient and has_partial_credit(rewards))
        for parts in rewards:
            for name in parts.keys() - {"format"}:
                values["reward/score" if name == "accuracy" else f"reward/{name}"].append(parts[name])
    if ranked:
        values["share/ranked_groups"] += ranked
    return {name: fmean(values[name]) for name in sorted(values)}


def _tokens(groups: Sequence[Group]) -> int:
    return sum(rollout.attempt.tokens for group in groups for rollout in group.rollouts)


def _worst_and_best(group: Group) -> list[LoggedAttempt]:
    if not group.rewards:
        return []
    logged = []
    for reward in sorted({min(group.rewards), max(group.rewards)}):
        attempt = next(rollout.attempt for rollout in group.rollouts if rollout.reward == reward)
        logged.append(
            LoggedAttempt(
                problem=group.variant.problem,
                depth=group.variant.depth,
                completion=attempt.completion,
                verdict=attempt.verdict,
                reason=attempt.reason,
                reward=reward,
            )
        )
    return logged
