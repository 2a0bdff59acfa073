"""Extrapolates a run's time from what the live trial measured, in proportion to the work of each part."""

from collections.abc import Iterator
from dataclasses import dataclass

from ladder.check.timed_step import TimedStep
from ladder.check.trial import Trial
from ladder.check.work import Scope, Work, count_work


@dataclass(frozen=True)
class Duration:
    name: str
    seconds: float
    basis: str
    """The measurement that it is a multiple of."""


def extrapolate(scope: Scope, trial: Trial, step: TimedStep | None) -> list[Duration]:
    """Return the time of each part that is left to do, or nothing if one of them was not measured."""
    if not trial.groups or (scope.trainings and not step):
        return []
    durations = []
    if "generate" in scope.stages:
        asked = scope.seeds * len(scope.plan.roots) * (1 + scope.config.variants.per_root)
        times = asked / trial.pace.asked
        seconds = scope.seeds * trial.pace.loading + times * trial.pace.writing
        basis = f"{times:,.1f} times the trial's writing and screening"
        durations.append(Duration("variants", seconds, basis))
    for work in count_work(scope):
        durations += _duration(work, scope, trial, step)
    return durations


def _duration(work: Work, scope: Scope, trial: Trial, step: TimedStep | None) -> Iterator[Duration]:
    rollouts = work.rollouts
    if rollouts is None:
        if step:
            yield _search_duration(work, scope, step)
    elif work.pace == "sampler":
        attempts = sum(len(group.attempts) for group in trial.groups)
        # Each model that is scored has to be loaded.
        loading = scope.seeds * (2 + len(scope.controls)) * trial.pace.loading
        seconds = loading + rollouts / attempts * trial.pace.attempting
        yield Duration(work.name, seconds, "at the pace of the trial's groups")
    elif step and work.pace == "rollouts":
        seconds = rollouts / step.rollouts * step.attempting_seconds
        yield Duration(work.name, seconds, "at the pace of the step's rollouts")
    elif step and work.pace == "steps":
        steps = rollouts / step.rollouts
        seconds = scope.seeds * step.starting_seconds + steps * step.seconds
        yield Duration(work.name, seconds, work.note or f"the start, and {steps:,.0f} times the step")


def _search_duration(work: Work, scope: Scope, step: TimedStep) -> Duration:
    """A search that finds nothing spends its whole budget, so shorter replies only make more of them."""
    rollouts = work.tokens / step.metrics["completion_length"]
    trained = min(work.trained, rollouts)
    seconds = (trained * step.seconds + (rollouts - trained) * step.attempting_seconds) / step.rollouts
    return Duration(work.name, seconds + (scope.seeds * step.starting_seconds if trained else 0), work.note)
