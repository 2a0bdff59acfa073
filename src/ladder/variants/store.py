"""Keeps each tree in a file as it grows, so that a killed run resumes."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

from ladder.problems import Problem, Variant
from ladder.storage.files import read_record, write_record
from ladder.variants.tree import Tree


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
            if _file_name(tree.root) in names and (other is None or tree.levels > other.levels):
                trees[tree.root.id] = tree
        return trees


def _file_name(root: Problem | Variant) -> str:
    digest = hashlib.sha256(f"{root.id}\0{root.problem}".encode()).hexdigest()
    return f"{digest[:20]}.json"
