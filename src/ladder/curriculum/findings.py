"""What training finds, as checkpoints store it and as `ladder tree` and the report tell it."""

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

FoundBy = Literal["attempt", "relabelled", "varied", "combined"]
FOUND_BY: tuple[FoundBy, ...] = get_args(FoundBy)


class SftExample(Record):
    """A problem with a verified answer, for the supervised loss, and how the answer was found."""

    problem: str
    answer: str
    source: FoundBy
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
    """Where the model reasons, the tokens of its own rollout."""
    columns: StoredColumns = Field(default_factory=dict)
    """What the checker verified it with."""


class Findings(Record):
    """The forest in a checkpoint. The order of every part matters to what is drawn next."""

    pairs: dict[str, SftExample] = Field(default_factory=dict)
    """The replay buffer, by the identity of each problem's fingerprint."""
    grown: tuple[Variant, ...] = ()
    written: tuple[str, ...] = ()
    """Every answer that was relabelled or varied, even where its problem was not kept."""
    tries: dict[str, int] = Field(default_factory=dict)
    """How often combining has been tried at each problem."""
    parents: dict[str, int] = Field(default_factory=dict)
    """How often each example's problem has been the start of new ones."""
    explored: dict[str, int] = Field(default_factory=dict)
    """How often each root has been drawn because it had no answer yet."""


@dataclass(frozen=True)
class Account:
    """Where a training's SFT examples came from, and which roots it solved."""

    pairs: Sequence[SftExample]
    grown: Sequence[Variant]
    solved_roots: Mapping[str, int]
    answered_roots: Collection[str]

    def by_source(self) -> dict[FoundBy, list[SftExample]]:
        return {source: [pair for pair in self.pairs if pair.source == source] for source in FOUND_BY}

    def notes(self, node: Variant) -> list[str]:
        """Say what training made of a node, in a few words each."""
        notes = ["grown"] if node.id in self._grown else []
        if node.id in self.solved_roots:
            notes.append(f"solved at step {self.solved_roots[node.id]}")
        elif node.id in self.answered_roots:
            notes.append("answered in hindsight")
        found = self._found_at.get(node.id)
        if found:
            notes.append("pairs: " + ", ".join(f"{found[s]} {s}" for s in FOUND_BY if found[s]))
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
