"""A root's tree as generation grows it, and the files from which a killed run resumes."""

import hashlib
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Self

from pydantic import ConfigDict, Field

from ladder.curriculum.proposals import Cost
from ladder.data import Problem, Variant
from ladder.storage.files import Record, read_record, write_record


class Tree(Record):
    model_config = ConfigDict(serialize_by_alias=True)

    root: Variant
    nodes: tuple[Variant, ...] = ()
    """What may be a parent, the root first. There are none under a root that has no fingerprint or leaks."""
    rejects: tuple[Variant, ...] = ()
    identities: tuple[str, ...] = ()
    """The nodes' fingerprints."""
    levels: int = 0
    """The levels that have been written."""
    top_up_starts: tuple[int, ...] = ()
    """For each round of writing after those, how many nodes there were before it."""
    dropped: tuple[str, ...] = ()
    """The ids of the nodes that screening will drop: they have no solution, or repeat another tree's."""
    spent: int = 0
    """The variants that have been asked for."""
    temperature_index: int = Field(default=0, alias="heat")
    """In adaptive growth, which of the temperatures the next level gets, counted from the lowest."""
    cost: Cost = Cost()

    @property
    def top_ups(self) -> int:
        return len(self.top_up_starts)

    @property
    def rounds(self) -> int:
        return self.levels + self.top_ups

    @property
    def kept(self) -> int:
        """The variants that count towards the budget."""
        return len(self.nodes[1:]) - len(self.dropped)

    def dropping(self, ids: Iterable[str]) -> Self:
        return self.model_copy(update={"dropped": tuple(sorted({*self.dropped, *ids}))})

    @classmethod
    def bare(cls, root: Problem) -> Self:
        columns, solution = root.for_checker(), root.solution
        return cls(
            root=Variant(id=root.id, problem=root.problem, root=root.id, columns=columns, solution=solution)
        )


def flatten(trees: Sequence[Tree], given: Sequence[Variant] = ()) -> list[Variant]:
    """List the roots, then the user's variants, then the other nodes, then the rejects.

    Screening keeps the first of equal problems. In this order that is never a reject, or a copy of a root.
    """
    nodes = (trees[tree].nodes[node] for tree, node in screening_order(trees))
    rejects = (reject for tree in trees for reject in tree.rejects)
    return [*(tree.root for tree in trees), *given, *nodes, *rejects]


def screening_order(trees: Sequence[Tree]) -> list[tuple[int, int]]:
    """Return the position of the tree, and that within it, of each node below a root.

    The levels come by depth. The top-ups follow as they were admitted, so that none puts an earlier node out.
    """
    places = []
    for at, tree in enumerate(trees):
        for position, node in enumerate(tree.nodes[1:], start=1):
            top_up = bisect_right(tree.top_up_starts, position)
            places.append((top_up, 0 if top_up else node.depth, at, position))
    return [(at, position) for _, _, at, position in sorted(places)]


class TreeStore:
    """A tree is written to `trees/by-root/`, under a digest of its root, so a shard reads only its own.

    Earlier releases used the same names in a folder that was named for the settings, or other names in
    `trees/` itself. Those are read too.
    """

    def __init__(self, work: Path) -> None:
        self._folder = work / "trees"

    def write(self, tree: Tree) -> None:
        write_record(self._folder / "by-root" / _file_name(tree.root), tree)

    def read(self, roots: Sequence[Problem]) -> dict[str, Tree]:
        """Return the stored trees of these roots by id. Of two for one root, that is the further grown."""
        names = {_file_name(root) for root in roots}
        files = sorted(self._folder.glob("*.json"))
        files += sorted(file for file in self._folder.glob("*/*.json") if file.name in names)
        trees: dict[str, Tree] = {}
        for file in files:
            tree = read_record(file, Tree)
            other = trees.get(tree.root.id)
            if _file_name(tree.root) in names and (other is None or tree.rounds > other.rounds):
                trees[tree.root.id] = tree
        return trees


def _file_name(root: Problem | Variant) -> str:
    digest = hashlib.sha256(f"{root.id}\0{root.problem}".encode()).hexdigest()
    return f"{digest[:20]}.json"
