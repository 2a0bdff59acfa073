"""`seeds.json`: how the scores spread in a sweep over the seed alone."""

from collections import defaultdict
from collections.abc import Mapping
from statistics import fmean, stdev
from typing import Self

from pydantic import BaseModel, ConfigDict, Field

from ladder.results.scores import Score
from ladder.storage.files import Record

REPEATS = "seeds.json"


class Spread(BaseModel):
    model_config = ConfigDict(frozen=True)

    accuracy: dict[int, float]
    """By seed."""
    mean: float
    deviation: float | None
    """The sample standard deviation, which one seed does not have."""

    @classmethod
    def of(cls, by_seed: Mapping[int, float]) -> Self:
        values = list(by_seed.values())
        deviation = stdev(values) if len(values) > 1 else None
        return cls(accuracy=dict(by_seed), mean=fmean(values), deviation=deviation)


class ArmSpread(Spread):
    """The spread of an arm's final answers, and of its pass@k."""

    pass_at: dict[int, Spread] = Field(default_factory=dict)


class Repeats(Record):
    """The content of `seeds.json`."""

    scores: dict[str, ArmSpread]

    @classmethod
    def of(cls, by_seed: Mapping[int, Mapping[str, Score]]) -> Self:
        """Take each seed's scores by arm."""
        by_arm: dict[str, dict[int, Score]] = defaultdict(dict)
        for seed, scores in by_seed.items():
            for arm, score in scores.items():
                by_arm[arm][seed] = score
        return cls(scores={arm: _arm_spread(scores) for arm, scores in by_arm.items()})

    @property
    def seeds(self) -> list[int]:
        return list(dict.fromkeys(seed for spread in self.scores.values() for seed in spread.accuracy))


def _arm_spread(by_seed: Mapping[int, Score]) -> ArmSpread:
    by_k: dict[int, dict[int, float]] = defaultdict(dict)
    for seed, score in by_seed.items():
        for k, estimate in score.pass_at.items():
            by_k[k][seed] = estimate.value
    final = ArmSpread.of({seed: score.accuracy for seed, score in by_seed.items()})
    return final.model_copy(update={"pass_at": {k: Spread.of(values) for k, values in by_k.items()}})
