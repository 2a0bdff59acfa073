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
    """Of all ranks. Those that had a hint are left out, as their right answers are not the model's own."""
    new_answers: Mapping[str, SftExample]
    """By identity, the problems that got their first answer in this step, from the sources before."""
    random: Random
    """Seeded by the run's seed and the step. A source uses no other randomness."""


class TrainingSource(ABC):
    """A `Source` that proposes after each step. This one would put half of a failed problem under it:

        from ladder.curriculum.proposals import Proposal, child_of

        class Halve(TrainingSource):
            @staticmethod
            def is_enabled(config):
                return config.train.halve  # a key of its own, which `results/arms.py` turns off for controls

            def propose(self, step):
                failed = [group.variant for group in step.groups if group.solved == 0]
                halves = [child_of(v, v.problem[: len(v.problem) // 2], writer="halve") for v in failed]
                return [Proposal(variants=halves)]

    A variant has one text, which the domain's `read` normalises, for both the prompt and the checker. It
    inherits no columns, as its parent's answer is seldom its own. If the checker needs some, pass
    `columns=` to `child_of`, or the gate drops the variant.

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
