"""Layouts of the KV cache, for a batch of sequences that split and end as they grow.

`prefill` takes the fastest one with which the model's miniature computes what plain transformers does.
"""

from collections.abc import Callable, Sequence
from copy import copy, deepcopy
from functools import partial
from inspect import signature
from typing import Any, Protocol

import torch
from transformers import DynamicCache, PreTrainedConfig, PreTrainedModel

from ladder.sampling.miniature import agree, miniature, passes, plain_logits, random_tokens, trial
from ladder.sampling.token_tree import TokenTree, reads_trees
from ladder.sampling.tree_attention import NEWEST_NODES, Blocks, whole_tree_blocks

# In a tree every token attends over every node, if only to mask it. Past this size that costs more
# than sharing saves. On a CPU, new tokens attend in blocks, which mask less.
MAX_TREE_NODES, MAX_TREE_NODES_ON_CPU = 6144, 12288


class KVCache(Protocol):
    logits: torch.Tensor
    """For the next token of each sequence."""

    def extend(self, parents: Sequence[int], tokens: Sequence[int]) -> None:
        """Replace the sequences by `parents[i]` followed by `tokens[i]`."""


Prompts = Sequence[Sequence[int]]
Split = Callable[[torch.Tensor], Blocks | None]
Layout = Callable[[PreTrainedModel, Prompts], KVCache]


def prefill(model: PreTrainedModel, prompts: Prompts, new_tokens: int) -> KVCache:
    """Run the model on the prompts, one sequence each. Together they may grow by `new_tokens`."""
    tree: TokenTree[int] = TokenTree()
    for prompt in prompts:
        tree.add(prompt)
    layouts: list[Layout] = [_PaddedCache, _SeparateCaches]
    most = MAX_TREE_NODES_ON_CPU if model.device.type == "cpu" else MAX_TREE_NODES
    if len(tree) <= MAX_TREE_NODES and len(tree) + new_tokens <= most and reads_trees(model):
        layouts.insert(0, _TreeCache)
    for layout in layouts:
        if _suits(model.config, layout):
            return layout(model, prompts)
    return _NoCache(model, prompts)


@trial
def _suits(config: PreTrainedConfig, layout: Layout) -> bool:
    model = miniature(config)
    return model is None or passes(_follows_sequences, model, layout)


def _follows_sequences(model: Any, layout: Layout) -> bool:
    """Let prompts of unequal length split, change places and end, and compare the logits that come last."""
    sequences = [random_tokens(model, length, seed=length) for length in (10, 2)]
    cache = layout(model, sequences)
    for step, parents in enumerate([(0, 1, 1), (2, 0, 1), (0, 1)]):
        tokens = random_tokens(model, len(parents), seed=step)
        cache.extend(parents, tokens)
        sequences = [(*sequences[parent], token) for parent, token in zip(parents, tokens, strict=True)]
    return agree(cache.logits, torch.stack([plain_logits(model, tokens)[-1] for tokens in sequences]))


class _TreeCache:
    """All sequences in one cache row, where a shared prefix is stored and computed once."""

    def __init__(self, model: PreTrainedModel, prompts: Prompts) -> None:
        tree: TokenTree[int] = TokenTree()
        ends = [tree.add(prompt)[-1] for prompt in prompts]
        self._model = model
        self._cache: Any = DynamicCache(config=model.config)
        self._visible = tree.ancestry().to(model.device)
        self._forward(tree.items, whole_tree_blocks, logits_to_keep=torch.tensor(ends, device=model.device))
        self._visible = self._visible[ends]

    def extend(self, parents: Sequence[int], tokens: Sequence[int]) -> None:
        self._visible = self._visible[list(parents)]
        self._evict_ended()
        own = torch.eye(len(tokens), dtype=torch.bool, device=self._model.device)
        self._visible = torch.cat([self._visible, own], dim=1)
        self._forward(tokens, partial(Blocks, size=NEWEST_NODES), logits_to_keep=0)

    def _forward(self, tokens: Sequence[int], split: Split, logits_to_keep: torch.Tensor | int) -> None:
        mask = self._visible[None, None]
        blocks = {"blocks": split(mask)} if mask.is_cpu else {}
        self.logits: torch.Tensor = self._model(
            input_ids=torch.tensor([tokens], device=self._model.device),
            attention_mask=mask,
            position_ids=self._visible.sum(dim=1)[None] - 1,
            cache=self._cache,
            use_cache=True,
            logits_to_keep=logits_to_keep,
            **blocks,
        ).logits[0]

    def _evict_ended(self) -> None:
        needed = self._visible.any(dim=0)
        # Dropping nodes copies the cache, so wait until enough of them are dead.
        if needed.float().mean() < 0.75:
            self._visible = self._visible[:, needed]
            for layer in self._cache.layers:
                layer.keys, layer.values = layer.keys[:, :, needed], layer.values[:, :, needed]


class _PaddedCache:
    """One left-padded cache row for each sequence. The model prepares its inputs, as in `generate`."""

    def __init__(self, model: PreTrainedModel, prompts: Prompts) -> None:
        # PEFT's wrapper hides which arguments the model takes. The adapted layers are inside.
        self._model: Any = getattr(model, "get_base_model", lambda: model)()
        self._arguments = signature(type(self._model).forward).parameters
        # RWKV has a name of its own for it.
        self._cache_name = "state" if "state" in self._arguments else "cache"
        self._cache: Any = None
        width = max(map(len, prompts))
        lengths = torch.tensor([len(prompt) for prompt in prompts])
        self._mask = (torch.arange(width) >= width - lengths[:, None]).long().to(model.device)
        padded = [[0] * (width - len(prompt)) + list(prompt) for prompt in prompts]
        self._tokens = torch.tensor(padded, device=model.device)
        self._forward()

    def extend(self, parents: Sequence[int], tokens: Sequence[int]) -> None:
        if list(parents) != list(range(len(self._mask))):
            rows = torch.tensor(parents, device=self._model.device)
            self._cache.reorder_cache(rows)
            self._mask, self._tokens = self._mask[rows], self._tokens[rows]
        self._mask = torch.nn.functional.pad(self._mask, (0, 1), value=1)
        self._tokens = torch.cat([self._tokens, self._tokens.new_tensor(tokens)[:, None]], dim=1)
        self._forward()

    def fork(self) -> "_PaddedCache":
        """Return a copy that grows on its own."""
        twin = copy(self)
        twin._cache = deepcopy(self._cache)
        return twin

    def _forward(self) -> None:
        is_first = self._cache is None
        options: dict[str, Any] = {self._cache_name: self._cache}
        if "position_ids" in self._arguments:
            options["position_ids"] = (self._mask.cumsum(dim=1) - 1).clamp(min=0)
        if "logits_to_keep" in self._arguments:
            options["logits_to_keep"] = 1
        inputs = self._model.prepare_inputs_for_generation(
            self._tokens,
            next_sequence_length=None if is_first else 1,
            is_first_iteration=is_first,
            attention_mask=self._mask,
            use_cache=True,
            **options,
        )
        output = self._model(**inputs)
        self._cache = output.get(self._cache_name)
        self.logits: torch.Tensor = output.logits[:, -1]


class _SeparateCaches:
    """A cache and a pass for each sequence, for a model that reads padding or cannot reorder its cache."""

    def __init__(self, model: PreTrainedModel, prompts: Prompts) -> None:
        self._rows = [_PaddedCache(model, [prompt]) for prompt in prompts]
        self.logits = torch.cat([row.logits for row in self._rows])

    def extend(self, parents: Sequence[int], tokens: Sequence[int]) -> None:
        rows = []
        for number, parent in enumerate(parents):
            rows.append(self._rows[parent].fork() if parent in parents[:number] else self._rows[parent])
        for row, token in zip(rows, tokens, strict=True):
            row.extend([0], [token])
        self._rows = rows
        self.logits = torch.cat([row.logits for row in rows])


class _NoCache:
    """Reads each sequence anew for every token, for a model whose cache changes its results."""

    def __init__(self, model: PreTrainedModel, prompts: Prompts) -> None:
        self._model = model
        self._read(prompts)

    def extend(self, parents: Sequence[int], tokens: Sequence[int]) -> None:
        self._read([(*self._sequences[parent], token) for parent, token in zip(parents, tokens, strict=True)])

    def _read(self, sequences: Prompts) -> None:
        self._sequences: Prompts = sequences
        # A view of the last logits would keep them all.
        self.logits = torch.stack([plain_logits(self._model, tokens)[-1].clone() for tokens in sequences])
