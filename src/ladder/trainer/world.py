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
        from accelerate.utils import gather_object

        return list(gather_object(list(items)))

    def wait(self) -> None:
        from accelerate import PartialState

        PartialState().wait_for_everyone()

    def places(self, count: int) -> list[int]:
        """Return this rank's positions among `count` items.

        All ranks get equally many, as vLLM's call is collective: one with none left repeats the last.
        """
        share = -(-count // self.size)
        return [min(place, count - 1) for place in range(self.rank * share, (self.rank + 1) * share)]

    def spread(
        self, work: Callable[[Sequence[Item]], Iterable[Result]], items: Sequence[Item]
    ) -> list[Result]:
        """Have each rank work on a slice of the items, and give every rank all the results."""
        share = -(-len(items) // self.size)
        return self.gather(work(items[self.rank * share :][:share]))

    def share(self, items: Sequence[Item]) -> Sequence[Item]:
        """Return this rank's items, dealt in turn so that runs of long ones are split. It may get none."""
        return items[self.rank :: self.size]


def in_order(shares: Sequence[Sequence[Result]]) -> list[Result]:
    """Undo `World.share`, given what each rank made of its items."""
    return [shares[place % len(shares)][place // len(shares)] for place in range(sum(map(len, shares)))]
