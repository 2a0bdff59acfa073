"""Lays sequences out as a tree, so that a model reads each shared prefix once."""

from collections.abc import Hashable, Iterable
from typing import Generic, TypeVar

import torch
from transformers import DynamicCache, DynamicLayer, PreTrainedModel

T = TypeVar("T", bound=Hashable)


class TokenTree(Generic[T]):
    """A trie whose nodes stand in one row, parents first.

    A transformer that is given the row, with `depths` as positions and `ancestry` as its attention mask,
    computes at each node just what it would compute for that node's sequence alone.
    """

    def __init__(self) -> None:
        self.items: list[T] = []
        self.depths: list[int] = []
        self._nodes: dict[tuple[int, T], int] = {}

    def __len__(self) -> int:
        return len(self.items)

    def add(self, sequence: Iterable[T]) -> list[int]:
        """Return the node of each item."""
        path: list[int] = []
        for item in sequence:
            node = self._nodes.setdefault((path[-1] if path else -1, item), len(self))
            if node == len(self):
                self.items.append(item)
                self.depths.append(len(path))
            path.append(node)
        return path

    def ancestry(self) -> torch.Tensor:
        """Return a square matrix that is true where the column's node is on the path to the row's."""
        matrix = torch.eye(len(self), dtype=torch.bool).numpy()
        for (parent, _), node in self._nodes.items():
            if parent >= 0:
                matrix[node] |= matrix[parent]
        return torch.from_numpy(matrix)


def reads_trees(model: PreTrainedModel) -> bool:
    """Whether a mask and positions are all that order the model's input.

    They are not where it has sliding windows, recurrent layers or an attention of its own, such as ALiBi.
    """
    return (
        model.is_backend_compatible()
        and model.config._attn_implementation == "sdpa"
        and all(type(layer) is DynamicLayer for layer in DynamicCache(config=model.config).layers)
    )
