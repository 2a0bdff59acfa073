"""`seeds.json`: how the scores spread in a sweep over the seed alone."""

from collections import defaultdict
from collections.abc import Mapping
from statistics import fmean, stdev
from typing import Self

from pydantic import BaseModel, ConfigDict

from ladder.storage.files import Record

REPEATS = "seeds.json"


class Spread(BaseModel):
    model_config = ConfigDict(frozen=True)

    accuracy: dict[int, float]
    """By seed."""
    mean: float
    deviation: float | None
    """The sample standard deviation, which one seed does not have."""


class Repeats(Record):
    """The content of `seeds.json`."""

    scores: dict[str, Spread]

    @classmethod
    def of(cls, by_seed: Mapping[int, Mapping[str, float]]) -> Self:
        """Take each seed's accuracies by arm."""
        by_arm: dict[str, dict[int, float]] = defaultdict(dict)
        for seed, accuracies in by_seed.items():
            for arm, accuracy in accuracies.items():
                by_arm[arm][seed] = accuracy
        return cls(scores={arm: _spread(accuracy) for arm, accuracy in by_arm.items()})

    @property
    def seeds(self) -> list[int]:
        return list(dict.fromkeys(seed for spread in self.scores.values() for seed in spread.accuracy))


def _spread(accuracy: Mapping[int, float]) -> Spread:
    values = list(accuracy.values())
    return Spread(
        accuracy=dict(accuracy), mean=fmean(values), deviation=stdev(values) if len(values) > 1 else None
    )
