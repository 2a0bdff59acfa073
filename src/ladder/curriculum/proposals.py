"""What a source is, and what it hands to the gate. `sources/` has the sources themselves."""

from collections.abc import Container, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

from ladder.curriculum.findings import SftExample
from ladder.data import Variant

Occasion = TypeVar("Occasion", contravariant=True)


@dataclass(frozen=True)
class Cost:
    """What the models generated. Prompts' tokens are not counted."""

    writing_tokens: int = 0
    probing_tokens: int = 0
    replies_cut_off: int = 0

    @property
    def tokens(self) -> int:
        return self.writing_tokens + self.probing_tokens

    def __add__(self, other: "Cost") -> "Cost":
        return Cost(
            self.writing_tokens + other.writing_tokens,
            self.probing_tokens + other.probing_tokens,
            self.replies_cut_off + other.replies_cut_off,
        )


@dataclass(frozen=True)
class Proposal:
    """Problems and answers that a source puts forward. It need not check them, as the gate will."""

    variants: Sequence[Variant] = ()
    """New nodes, each made by `child_of`."""
    answers: Sequence[SftExample] = ()
    """In training: answers for the replay buffer, to any problem."""
    limit: int | None = None
    """In training: how many of the variants are wanted. The first that pass are taken."""
    spent: int = 0
    """Before training: how much of its level's budget this took."""
    cost: Cost = Cost()


class Source(Protocol[Occasion]):
    """Proposes on some occasion: the next `Level` of some trees, or in training a `GradedStep`."""

    def propose(self, occasion: Occasion, /) -> list[Proposal]: ...


@dataclass(frozen=True)
class Level:
    """A tree's next level: the nodes that it may go under, best first, and how many variants to ask for."""

    parents: Sequence[Variant]
    budget: int
    temperatures: Sequence[float]
    seed: int
    tried: Container[str] = ()
    """Problems that need not be proposed, as the tree has had them."""
    taken: Container[str] = ()
    """In a top-up, likewise those that other trees have."""


Writer = Source[Sequence[Level]]
"""A source before training. It makes one proposal for each level."""


def child_of(parent: Variant, problem: str, **fields: Any) -> Variant:
    """Return a variant to propose under that parent. It gets its id when it has been through the gate."""
    return Variant(
        id="", problem=problem, root=parent.root, parent=parent.id, depth=parent.depth + 1, **fields
    )
