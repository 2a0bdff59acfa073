"""Attention over a token tree on a CPU, which skips most of the pairs of nodes that its mask hides.

Under a mask SDPA scores every pair of nodes, though a node sees only its ancestors. Neighbours in the row
have nearly the same ancestors, so each block of nodes attends to a copy of just the keys that it sees.

Importing this module wraps transformers' `sdpa`, which stays as it was for a call without `blocks`.
"""

from typing import Any

import torch
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface

# The nodes in a block. Those of a tree that is read whole are mostly each other's ancestors. The newest nodes
# of growing sequences each bring their own.
WHOLE_TREE, NEWEST_NODES = 96, 16
# With more keys a block's copies of them, and the weights that plain products keep, take too much memory.
MOST_KEYS = 1024
# With these arguments a model changes attention's scores.
BIASES = ("softcap", "position_bias")

_sdpa = AttentionInterface()["sdpa"]


class Blocks:
    """Splits a mask of the shape (1, 1, nodes, keys). A model hands it down to each layer's attention."""

    def __init__(self, mask: torch.Tensor, size: int) -> None:
        self.whole_mask = mask
        nodes = mask.size(2)
        count = -(-nodes // size)
        size = -(-nodes // count)
        # The last node fills up the last block.
        self.nodes = torch.arange(count * size).clamp(max=nodes - 1).view(count, size)
        visible = mask[0, 0, self.nodes]
        is_seen = visible.any(dim=1)
        self.keys = is_seen.argsort(dim=1, descending=True, stable=True)[:, : int(is_seen.sum(dim=1).max())]
        is_visible = visible.gather(2, self.keys[:, None].expand(-1, size, -1))
        self.bias = torch.where(is_visible, 0.0, -torch.inf)

    @property
    def are_small(self) -> bool:
        return self.keys.size(1) <= MOST_KEYS

    def attend(
        self, query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, scaling: float
    ) -> torch.Tensor:
        """From states of the shape (1, heads, nodes, width), return (1, nodes, heads, width)."""
        _, heads, nodes, _ = query.shape
        count, size = self.nodes.shape
        groups = key.size(1)
        # The heads that share their keys are stacked, which gives all the shape (groups, count, rows, width).
        query = _select(query, self.nodes).unflatten(0, (groups, -1)).transpose(1, 2).flatten(2, 3)
        key, value = _select(key, self.keys), _select(value, self.keys)
        bias = self.bias.to(query.dtype).repeat(1, heads // groups, 1)[None]
        if query.dtype == torch.bfloat16 and self.are_small:
            # SDPA gains nothing from a processor's bfloat16 instructions.
            output = ((query * scaling) @ key.mT).add_(bias).softmax(dim=-1) @ value
        else:
            output = scaled_dot_product_attention(query, key, value, attn_mask=bias, scale=scaling)
        by_node: torch.Tensor = output.unflatten(2, (-1, size)).permute(1, 3, 0, 2, 4)
        return by_node.reshape(1, count * size, heads, -1)[:, :nodes]


def whole_tree_blocks(mask: torch.Tensor) -> Blocks | None:
    """Long sequences get none, as each of their many blocks would copy nearly all of the keys."""
    blocks = Blocks(mask, WHOLE_TREE)
    return blocks if blocks.are_small else None


def _select(states: torch.Tensor, places: torch.Tensor) -> torch.Tensor:
    return torch.unflatten(states[0].index_select(1, places.flatten()), 1, places.shape)


def attend(
    module: torch.nn.Module,
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    attention_mask: torch.Tensor | None,
    *arguments: Any,
    blocks: Blocks | None = None,
    **options: Any,
) -> Any:
    """A layer that has made its own mask, or that changes the scores, is left to SDPA."""
    is_plain = options.get("scaling") and all(options.get(name) is None for name in BIASES)
    if blocks and attention_mask is blocks.whole_mask and is_plain:
        return blocks.attend(query, key, value, options["scaling"]), None
    return _sdpa(module, query, key, value, attention_mask, *arguments, **options)


AttentionInterface.register("sdpa", attend)
