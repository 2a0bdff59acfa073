"""Closes each step: reports it, and decides whether to checkpoint or to stop."""

import math
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from transformers import TrainerCallback

from ladder.config import Config
from ladder.errors import LadderError
from ladder.results.steps import Step
from ladder.trainer.checkpoints import Checkpoints
from ladder.trainer.clock import Clock
from ladder.trainer.history import History
from ladder.trainer.metrics import summarize
from ladder.trainer.periodic import PeriodicEvaluation
from ladder.trainer.rollouts import Rollouts
from ladder.trainer.stopping import best_step, is_over, why_early
from ladder.trainer.world import World


class StepCallback(TrainerCallback):
    """Every rank takes the same decisions from the same gathered data. Only the first reports and writes."""

    def __init__(
        self,
        config: Config,
        *,
        rollouts: Rollouts,
        evaluation: PeriodicEvaluation,
        checkpoints: Checkpoints | None,
        history: History,
        report: Callable[[Sequence[Step]], None],
        signalled: Callable[[], bool],
        clock: Clock | None = None,
    ) -> None:
        self._config = config
        self._world = World.of(config.train)
        self._rollouts = rollouts
        self._evaluation = evaluation
        self._checkpoints = checkpoints
        self._steps = list(history.steps)
        self._caveats = history.caveats
        self._report = report
        self._signalled = signalled
        self._clock = clock
        self._seconds = clock.seconds if clock else None
        self._saved_at = time.monotonic()

    def on_train_begin(self, args: Any, state: Any, control: Any, **context: Any) -> None:
        """A checkpoint may hold no rate, or that of a schedule which ended there."""
        if state.global_step:
            scheduler = context["lr_scheduler"]
            scheduler.last_epoch = state.global_step
            factors = (schedule(state.global_step) for schedule in scheduler.lr_lambdas)
            scheduler._last_lr = [peak * f for peak, f in zip(scheduler.base_lrs, factors, strict=True)]
            for group, rate in zip(scheduler.optimizer.param_groups, scheduler.get_last_lr(), strict=True):
                group["lr"] = rate

    def on_log(self, args: Any, state: Any, control: Any, **context: Any) -> None:
        if "loss" not in context["logs"]:  # the trainer's closing summary
            return
        train = self._config.train
        step = summarize(self._rollouts.latest, context["logs"], now=time.perf_counter())
        if not math.isfinite(step.metrics["grad_norm"]):
            raise LadderError(f"The gradient was not finite at step {step.step}. Lower train.learning_rate.")
        is_last = self._clock is not None and self._clock.is_up([*self._steps, step])
        self._steps.append(self._evaluation.add_to(step, self._rollouts.latest, is_last=is_last))
        if self._world.is_first:
            self._report(self._steps)
        if self._clock:
            self._clock.tick(self._steps, context["lr_scheduler"])

        # Times differ from rank to rank, so the first one's hold.
        is_late = time.monotonic() - self._saved_at >= 60 * (train.checkpoint_minutes or math.inf)
        is_done, is_late = self._world.gather(
            [(is_over(self.history(), self._config, self._seconds), is_late)]
        )[0]
        control.should_training_stop = any(self._world.gather([self._signalled()])) or is_done
        is_best = best_step(self._steps, self._config) == step.step
        is_due = control.should_training_stop or is_late or is_best or step.step % train.checkpoint_every == 0
        control.should_save = is_due and self._checkpoints is not None

    def on_save(self, args: Any, state: Any, control: Any, **context: Any) -> None:
        if self._checkpoints and self._world.is_first:
            replayer = self._rollouts.replayer
            self._checkpoints.commit(
                Path(args.output_dir) / f"checkpoint-{state.global_step}",
                self.history(),
                replayer.learner.findings() if replayer else None,
                best=best_step(self._steps, self._config),
            )
        self._world.wait()
        self._saved_at = time.monotonic()

    def history(self) -> History:
        rollouts = self._rollouts
        return History(
            steps=tuple(self._steps),
            tallies=rollouts.curriculum.tallies,
            solved_roots=rollouts.solved_roots,
            answered_roots=rollouts.replayer.learner.answered_roots() if rollouts.replayer else (),
            note=why_early(self._steps, self._config, self._seconds),
            caveats=self._caveats,
        )
