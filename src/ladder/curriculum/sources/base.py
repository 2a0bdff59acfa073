"""What a source in training is given, and what it implements."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from random import Random

from ladder.config import Config
from ladder.curriculum.domain_pool import DomainPool
from ladder.curriculum.findings import SftExample
from ladder.curriculum.forest import Forest
from ladder.curriculum.groups import Group
from ladder.curriculum.proposals import Proposal


@dataclass(frozen=True)
class GradedStep:
    """A training step whose rollouts have been graded."""

    number: int
    groups: Sequence[Group]
    """Of all ranks."""
    new_answers: Mapping[str, SftExample]
    """By identity, the problems that got their first answer in this step, from the sources before."""
    random: Random
    """Seeded by the run's seed and the step. A source uses no other randomness."""


class TrainingSource(ABC):
    """A `Source` that proposes after each step. This one would put half of a failed problem under it:

        class Halve(TrainingSource):
            @staticmethod
            def is_enabled(config):
                return config.train.growth is not None

            def propose(self, step):
                failed = [group.variant for group in step.groups if group.solved == 0]
                halves = [child_of(v, v.problem[: len(v.problem) // 2], writer="halve") for v in failed]
                return [Proposal(variants=halves)]

    It runs on every rank, and must propose the same on each. Whatever it remembers between steps belongs in
    the `Forest`, which checkpoints store.
    """

    def __init__(self, config: Config, forest: Forest, pool: DomainPool) -> None:
        self.train, self.forest, self.pool = config.train, forest, pool

    @staticmethod
    @abstractmethod
    def is_enabled(config: Config) -> bool:
        """Whether the config asks for this source."""

    @abstractmethod
    def propose(self, step: GradedStep, /) -> list[Proposal]:
        """Return the variants and answers that the step's rollouts suggest."""
