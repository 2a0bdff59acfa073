"""What is stored of all that training finds.

Where a training's pairs came from and which roots it solved, for `ladder tree` and the report.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, get_args

from pydantic import Field

from ladder.data import Variant
from ladder.data.problems import StoredColumns
from ladder.storage.files import Record

HINDSIGHT = "hindsight"
"""The writer of a variant that came with its answer."""

Source = Literal["attempt", "relabelled", "varied", "combined"]


class Solved(Record):
    """A verified pair, and how it was found."""

    problem: str
    answer: str
    source: Source
    root: str
    """The root of the tree in which it was found."""
    variant: str
    """The node of that tree at which it was found."""
    origin: str | None = None
    """The wrong answer that was relabelled, or the right one that was varied."""
    step: int
    uses: int = 0
    """The steps that have trained on it."""
    completion: tuple[int, ...] = ()
    """Where the model reasons, the tokens of its own attempt."""
    columns: StoredColumns = Field(default_factory=dict)
    """What the checker verified it with."""


class Findings(Record):
    """The state in a checkpoint. The order of every part matters to what is drawn next."""

    pairs: dict[str, Solved] = Field(default_factory=dict)
    """By the identity of the problem's fingerprint."""
    grown: tuple[Variant, ...] = ()
    written: tuple[str, ...] = ()
    """Every answer that was relabelled or varied, even where its problem was not kept."""
    tries: dict[str, int] = Field(default_factory=dict)
    """How often combining has been tried at each problem."""
    parents: dict[str, int] = Field(default_factory=dict)
    """How often each pair's problem has been the start of new ones."""
    explored: dict[str, int] = Field(default_factory=dict)
    """How often each root has been drawn because it had no answer yet."""


@dataclass(frozen=True)
class Reply:
    """An attempt that gave a final answer."""

    answer: str
    is_right: bool
    tokens: tuple[int, ...]


@dataclass(frozen=True)
class Outcome:
    """A group's answers and its pass rate."""

    variant: Variant
    replies: tuple[Reply, ...]
    pass_rate: float


@dataclass(frozen=True)
class Account:
    pairs: Sequence[Solved]
    grown: Sequence[Variant]
    solved_roots: Mapping[str, int]
    answered_roots: Collection[str]

    def by_source(self) -> dict[Source, list[Solved]]:
        return {source: [pair for pair in self.pairs if pair.source == source] for source in get_args(Source)}

    def notes(self, node: Variant) -> list[str]:
        """Say what training made of a node, in a few words each."""
        notes = ["grown"] if node.id in self._grown else []
        if node.id in self.solved_roots:
            notes.append(f"solved at step {self.solved_roots[node.id]}")
        elif node.id in self.answered_roots:
            notes.append("answered in hindsight")
        if found := self._found_at.get(node.id):
            notes.append("pairs: " + ", ".join(f"{found[s]} {s}" for s in get_args(Source) if found[s]))
        return notes

    @cached_property
    def _grown(self) -> set[str]:
        return {variant.id for variant in self.grown}

    @cached_property
    def _found_at(self) -> dict[str, Counter[str]]:
        found: dict[str, Counter[str]] = defaultdict(Counter)
        for pair in self.pairs:
            found[pair.variant][pair.source] += 1
        return found
