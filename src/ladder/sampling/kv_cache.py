"""Two layouts of the KV cache, for a batch of sequences that split and end as they grow."""

from collections.abc import Sequence
from typing import Any, Protocol

import torch
from transformers import DynamicCache, PreTrainedModel

from ladder.sampling.token_tree import TokenTree, reads_trees

# In a tree every token attends over every node, if only to mask it. Past this size that costs more
# than sharing saves.
MAX_TREE_NODES = 6144


class KVCache(Protocol):
    logits: torch.Tensor
    """For the next token of each sequence."""

    def extend(self, parents: Sequence[int], tokens: Sequence[int]) -> None:
        """Replace the sequences by `parents[i]` followed by `tokens[i]`."""


def prefill(model: PreTrainedModel, prompts: Sequence[Sequence[int]], new_tokens: int) -> KVCache:
    """Run the model on the prompts, one sequence each. Together they may grow by `new_tokens`."""
    tree: TokenTree[int] = TokenTree()
    ends = [tree.add(prompt)[-1] for prompt in prompts]
    if len(tree) + new_tokens <= MAX_TREE_NODES and reads_trees(model):
        return _TreeCache(model, tree, ends)
    return _PaddedCache(model, prompts)


class _TreeCache:
    """All sequences in one cache row, where a shared prefix is stored and computed once."""

    def __init__(self, model: PreTrainedModel, tree: TokenTree[int], ends: list[int]) -> None:
        self._model = model
        self._cache: Any = DynamicCache(config=model.config)
        self._visible = tree.ancestry().to(model.device)
        self._forward(tree.items, logits_to_keep=torch.tensor(ends, device=model.device))
        self._visible = self._visible[ends]

    def extend(self, parents: Sequence[int], tokens: Sequence[int]) -> None:
        self._visible = self._visible[list(parents)]
        self._evict_ended()
        own = torch.eye(len(tokens), dtype=torch.bool, device=self._model.device)
        self._visible = torch.cat([self._visible, own], dim=1)
        self._forward(tokens, logits_to_keep=0)

    def _forward(self, tokens: Sequence[int], logits_to_keep: torch.Tensor | int) -> None:
        self.logits: torch.Tensor = self._model(
            input_ids=torch.tensor([tokens], device=self._model.device),
            attention_mask=self._visible[None, None],
            position_ids=self._visible.sum(dim=1)[None] - 1,
            cache=self._cache,
            use_cache=True,
            logits_to_keep=logits_to_keep,
        ).logits[0]

    def _evict_ended(self) -> None:
        needed = self._visible.any(dim=0)
        # Dropping nodes copies the cache, so wait until enough of them are dead.
        if needed.float().mean() < 0.75:
            self._visible = self._visible[:, needed]
            for layer in self._cache.layers:
                layer.keys, layer.values = layer.keys[:, :, needed], layer.values[:, :, needed]


class _PaddedCache:
    """One left-padded cache row for each sequence, which every architecture accepts."""

    def __init__(self, model: PreTrainedModel, prompts: Sequence[Sequence[int]]) -> None:
        self._model = model
        self._cache: Any = None
        width = max(map(len, prompts))
        lengths = torch.tensor([len(prompt) for prompt in prompts])
        self._mask = (torch.arange(width) >= width - lengths[:, None]).long().to(model.device)
        self._forward([[0] * (width - len(prompt)) + list(prompt) for prompt in prompts])

    def extend(self, parents: Sequence[int], tokens: Sequence[int]) -> None:
        if list(parents) != list(range(len(self._mask))):
            rows = torch.tensor(parents, device=self._model.device)
            self._cache.reorder_cache(rows)
            self._mask = self._mask[rows]
        self._mask = torch.nn.functional.pad(self._mask, (0, 1), value=1)
        self._forward([[token] for token in tokens])

    def _forward(self, tokens: list[list[int]]) -> None:
        output = self._model(
            input_ids=torch.tensor(tokens, device=self._model.device),
            attention_mask=self._mask,
            position_ids=(self._mask.cumsum(dim=1) - 1).clamp(min=0)[:, -len(tokens[0]) :],
            cache=self._cache,
            use_cache=True,
            logits_to_keep=1,
        )
        self._cache = output.past_key_values
        self.logits: torch.Tensor = output.logits[:, -1]
