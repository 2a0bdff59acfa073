"""Tells the user how training goes: a line for each step, a warning if it cannot be learning, and MLflow."""

import logging
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from statistics import fmean
from time import monotonic

from ladder.config.train import TrainConfig
from ladder.process.output import duration, progress
from ladder.results.arms import LADDER
from ladder.results.live import sending_steps
from ladder.results.rollouts import RolloutWriter
from ladder.results.steps import STEP_SECONDS, TEST_ACCURACY, VALIDATION_ACCURACY, Step, training_seconds
from ladder.results.tracker import Tracker
from ladder.trainer.schedule import why_not_learning
from ladder.trainer.world import World

# The time left goes by this many of the latest steps, since replies change in length.
STEPS_TIMED = 20
STEPS_RECALLED = 200
# What a step's line shows of each metric that the step has.
SHOWN = {
    "reward/accuracy": "{:.0%} correct",
    "hints/accuracy": "{:.0%} with a hint",
    "groups": "{}",
    "share/truncated": "{:.0%} cut off",
    "loss": "loss {:z.4f}",
    "loss/supervised": "SFT loss {:.3g}",
    "kl": "KL {:.2g}",
    STEP_SECONDS: "{:.1f} s a step",
}

log = logging.getLogger(__name__)


@contextmanager
def reporting(
    train: TrainConfig,
    *,
    done: int = 0,
    tracker: Tracker | None = None,
    time_budget: float | None = None,
    rollouts: RolloutWriter | None = None,
    told: set[str] | None = None,
) -> Iterator[Callable[[Sequence[Step]], None]]:
    """Yield what to call with all the steps so far. Only the first rank reports.

    Trainings that share `told` warn of each cause once between them.
    """
    if not World.of(train).is_first:
        yield lambda steps: None
        return
    total = train.steps if time_budget is None else None
    clock = _Clock(train, time_budget)
    warner = _Warner(train, time_budget, rollouts.arm if rollouts else LADDER, told)
    with (
        sending_steps(tracker, rollouts.places if rollouts else ()) as send,
        progress("Training", total, done, log_each=True) as advance,
    ):

        def report(steps: Sequence[Step]) -> None:
            metrics, left = steps[-1].metrics, clock.seconds_left(steps)
            advance(note=_step_line(metrics, train) + (f", {duration(left)} left" if left > 0 else ""))
            for kind, metric in (("test", TEST_ACCURACY), ("validation", VALIDATION_ACCURACY)):
                if metric in metrics:
                    log.info("Step %d: %.0f%% of the %s problems", len(steps), 100 * metrics[metric], kind)
            if len(steps) == done + 1:
                warner.recall(steps[:done])
            warner.warn(steps)
            send(steps)

        yield report


def _step_line(metrics: Mapping[str, float], train: TrainConfig) -> str:
    values: dict[str, object] = dict(metrics)
    if train.grpo and "share/no_gradient_groups" in metrics:
        count = round((1 - metrics["share/no_gradient_groups"]) * train.problems_per_step)
        values["groups"] = f"{count}/{train.problems_per_step} groups with a gradient"
    return ", ".join(form.format(values[name]) for name, form in SHOWN.items() if name in values)


class _Clock:
    """Estimates the time left by the wall clock, which counts evaluation and checkpoints too."""

    def __init__(self, train: TrainConfig, time_budget: float | None) -> None:
        self._train, self._budget = train, time_budget
        self._seconds: deque[float] = deque(maxlen=STEPS_TIMED)
        self._last: float | None = None

    def seconds_left(self, steps: Sequence[Step]) -> float:
        """Call it once after each step. It returns 0 if there is nothing to go by."""
        if self._budget is not None:
            return self._budget - training_seconds(steps)
        before, self._last = self._last, monotonic()
        hindsight = self._train.hindsight
        if len(steps) == 1 and hindsight and hindsight.survey:
            return 0
        self._seconds.append(steps[-1].metrics[STEP_SECONDS] if before is None else self._last - before)
        return (self._train.steps - len(steps)) * fmean(self._seconds)


class _Warner:
    """Warns of each cause once."""

    def __init__(
        self, train: TrainConfig, time_budget: float | None, arm: str, told: set[str] | None
    ) -> None:
        self._train, self._budget, self._arm = train, time_budget, arm
        self._told = set() if told is None else told

    def recall(self, steps: Sequence[Step]) -> None:
        """Note what was said before a resume. Of a long history, a sample of the steps is looked at."""
        for end in range(len(steps), 0, -(1 + len(steps) // STEPS_RECALLED)):
            self._news(steps[:end])

    def warn(self, steps: Sequence[Step]) -> None:
        """A diagnosis reads the whole history, so a long training gets one less often."""
        text = self._news(steps) if len(steps) % (1 + len(steps) // STEPS_RECALLED) == 0 else None
        if text:
            log.warning("%s", text)

    def _news(self, steps: Sequence[Step]) -> str | None:
        found = why_not_learning(steps, self._train, self._budget, self._arm)
        if not found or found.cause in self._told:
            return None
        self._told.add(found.cause)
        return found.text
