"""Shows training's progress, and sends its steps to MLflow."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext

from ladder.config import Config
from ladder.process.output import progress
from ladder.results.steps import TEST_ACCURACY, VALIDATION_ACCURACY, Step, training_seconds
from ladder.results.tracker import Tracker, sending_steps
from ladder.trainer.world import World

log = logging.getLogger(__name__)


@contextmanager
def reporting(
    config: Config, *, done: int = 0, tracker: Tracker | None = None, seconds: float | None = None
) -> Iterator[Callable[[Sequence[Step]], None]]:
    """Yield what to call with all the steps so far. Only the first process shows progress."""
    total = config.train.steps if seconds is None else None
    is_first = World.of(config.train).is_first
    with (
        sending_steps(tracker if is_first else None) as send,
        progress("Training", total, done) if is_first else nullcontext() as advance,
    ):

        def report(steps: Sequence[Step]) -> None:
            metrics = steps[-1].metrics
            note = f"{metrics['reward/accuracy']:.0%} correct, {metrics['seconds/step']:.1f} s a step"
            if seconds:
                note += f", {training_seconds(steps) / seconds:.0%} of its time"
            if advance:
                advance(note=note)
            for kind, metric in (("test", TEST_ACCURACY), ("validation", VALIDATION_ACCURACY)):
                if metric in metrics:
                    log.info("Step %d: %.0f%% of the %s problems", len(steps), 100 * metrics[metric], kind)
            send(steps)

        yield report
