"""The processes that train together, as one of them sees it. Every rank must make the same calls."""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Self, TypeVar

from ladder.config.train import TrainConfig

Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass(frozen=True)
class World:
    rank: int = 0
    size: int = 1

    @classmethod
    def of(cls, train: TrainConfig) -> Self:
        """A lone process may have inherited a `RANK` that has nothing to do with it."""
        return cls(int(os.environ["RANK"]), train.processes) if train.processes > 1 else cls()

    @property
    def is_first(self) -> bool:
        return self.rank == 0

    def gather(self, items: Iterable[Item]) -> list[Item]:
        """Return the items of all ranks, in the order of the ranks."""
        if self.size == 1:
            return list(items)
        from accelerate.utils import gather_object

        return list(gather_object(list(items)))

    def first(self, value: Item) -> Item:
        """Return the first rank's value."""
        return self.gather([value])[0]

    def wait(self) -> None:
        """Return once all ranks have got here."""
        self.gather([None])

    def share(self, items: Sequence[Item]) -> Sequence[Item]:
        """Return this rank's items, taken in turn so that runs of long ones are split. It may get none."""
        return items[self.rank :: self.size]

    def collect(self, results: Iterable[Result]) -> list[Result]:
        """Given what this rank made of its `share`, return the results of all ranks in the items' order."""
        return in_order(self.gather([list(results)]))

    def spread(
        self, work: Callable[[Sequence[Item]], Iterable[Result]], items: Sequence[Item]
    ) -> list[Result]:
        """Have each rank work on its share of the items, and give every rank all the results."""
        return self.collect(work(self.share(items)))


def in_order(shares: Sequence[Sequence[Result]]) -> list[Result]:
    """Undo `World.share`, given what each rank made of its items."""
    ranks = len(shares)
    return [shares[place % ranks][place // ranks] for place in range(sum(map(len, shares)))]
