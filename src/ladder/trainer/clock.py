"""Lets a time budget take the place of `train.steps`, for a control that gets as long as LADDER took."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ladder.config.train import TrainConfig
from ladder.results.steps import Step, training_seconds
from ladder.trainer.world import World


@dataclass(frozen=True)
class Clock:
    """The first rank's times and budget hold for all."""

    seconds: float
    train: TrainConfig

    def is_up(self, steps: Sequence[Step]) -> bool:
        return self._share_spent(steps) >= 1

    def tick(self, steps: Sequence[Step], scheduler: Any) -> None:
        """Move the learning rate along its schedule."""
        share = min(self._share_spent(steps), 1)
        factors = {"constant": 1, "linear": 1 - share, "cosine": (1 + math.cos(math.pi * share)) / 2}
        rate = self.train.learning_rate * factors[self.train.schedule]
        scheduler.base_lrs = [rate for _ in scheduler.base_lrs]

    def _share_spent(self, steps: Sequence[Step]) -> float:
        return World.of(self.train).gather([training_seconds(steps) / self.seconds])[0]
