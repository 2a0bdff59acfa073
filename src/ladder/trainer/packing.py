"""Scores a batch with each distinct token computed once, and with no padding.

A group shares its prompt, most prompts share their opening, and many rollouts start alike or are the
same. A pack holds such sequences as one tree. Autograd then adds up the gradients of all who share a token.

- `assign_packs` splits a batch into packs, and balances them over the ranks.
- `score_pack` runs one pack through a model.
- `Paths` keeps a pack's sequences apart in attention without a mask, so that SDPA can use its flash kernel.
  For that, importing this module wraps transformers' `sdpa`, which stays as it was for any other call.

TRL's asynchronous trainer has prefix trees and balanced batches too. Its attention needs a kernel that no CPU
runs, and its batcher drops long sequences, so neither is used.
"""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, pairwise
from math import ceil
from os.path import commonprefix
from typing import Any

import torch
from torch.nn.functional import cross_entropy
from transformers import AttentionInterface, PreTrainedConfig

from ladder.sampling.miniature import agree, miniature, passes, plain_logits, trial
from ladder.sampling.token_tree import TokenTree, branching_sequences
from ladder.sampling.tree_attention import attend, whole_tree_blocks

Tokens = tuple[int, ...]

# What it costs to copy a sequence out of a pack and start attention on it, in pairs of tokens.
PAIRS_A_CALL = 2**17
# The copies are kept for the backward pass, so there may be only this many for each token of the pack.
MOST_COPIES = 2
# A token's way through the weights takes about the arithmetic of attention on this many pairs of tokens,
# for each unit of the model's width.
PAIRS_A_WIDTH = 8
# A bundle that held more of a rank's tokens than this would leave too little to even the ranks out with.
LARGEST_BUNDLE = 0.25
# A CPU takes a softmax several times as fast on so few rows of logits that they stay in its cache.
ROWS_IN_CACHE = 16


def score_pack(
    model: Any,
    sequences: Sequence[Tokens],
    lengths: Sequence[int],
    device: torch.device,
    temperature: float | None = None,
) -> list[torch.Tensor]:
    """Return the log-probabilities of the last `lengths[i]` tokens of each sequence, in one forward pass.

    The model needs TRL's fused head, which never holds all the logits. On a CPU that head scores the prompts
    too, and everything twice. Given a `temperature`, the model's own head scores just what is wanted, once.
    """
    pack = Pack(sequences)
    bare = getattr(model, "module", model)
    tree, layout = pack.tree, pack.layout(bare.config, device)
    if device.type == "cpu" and bare.dtype == torch.bfloat16 and layout and "paths" not in layout:
        layout["blocks"] = whole_tree_blocks(layout["attention_mask"])
    scored = [nodes[-length:] for nodes, length in zip(pack.nodes, lengths, strict=True)]
    tokens, following = torch.tensor(tree.items, device=device).T
    wanted = torch.zeros_like(tokens, dtype=torch.bool)
    wanted[[node for nodes in scored for node in nodes]] = True
    forward = partial(model, input_ids=tokens[None], **layout)
    if temperature is None:
        labels = following.masked_fill(~wanted, -100)
        log_probs = forward(shift_labels=labels[None], fused_lm_head=True).log_probs[0]
    else:
        logits = forward(logits_to_keep=wanted.nonzero()[:, 0], use_cache=False).logits[0]
        if len(logits) == len(tree):
            # Not every model knows `logits_to_keep`.
            logits = logits[wanted]
        losses = _losses(logits, following[wanted], temperature)
        log_probs = losses.new_zeros(len(tree)).masked_scatter(wanted, -losses)
    # Unlike indexing, index_select adds up its gradient in a fixed order on a CPU, so a run repeats exactly.
    return [log_probs.index_select(0, torch.tensor(nodes, device=device)) for nodes in scored]


def _losses(logits: torch.Tensor, labels: torch.Tensor, temperature: float) -> torch.Tensor:
    rows = ROWS_IN_CACHE if logits.is_cpu else len(logits)
    losses = []
    for part, own_labels in zip(logits.split(rows), labels.split(rows), strict=True):
        scaled = part.float() if temperature == 1 else part.float() / temperature
        losses.append(cross_entropy(scaled, own_labels, reduction="none"))
    return torch.cat(losses)


class Pack:
    """A node is a token together with the token after it, as TRL's head scores one label a position."""

    def __init__(self, sequences: Sequence[Tokens]) -> None:
        self.tree: TokenTree[tuple[int, int]] = TokenTree()
        self.nodes: list[list[int]] = []
        """Of each sequence."""
        self.paths: list[list[int]] = []
        """The nodes of the sequences that added any."""
        for tokens in sequences:
            size = len(self.tree)
            self.nodes.append(self.tree.add(pairwise(tokens)))
            if len(self.tree) > size:
                self.paths.append(self.nodes[-1])

    @property
    def branches(self) -> bool:
        return self.tree.depths[-1] + 1 < len(self.tree)

    @property
    def takes_mask(self) -> bool:
        """Under a mask attention computes every pair of nodes. That pays for short or much shared paths."""
        size = len(self.tree)
        apart = sum(len(path) ** 2 // 2 + PAIRS_A_CALL for path in self.paths)
        return self.branches and (size**2 <= apart or sum(map(len, self.paths)) > MOST_COPIES * size)

    def layout(self, config: PreTrainedConfig, device: torch.device) -> dict[str, Any]:
        """Return what tells the model where each node is and which it sees. A plain chain needs nothing."""
        if not self.branches:
            return {}
        if self.takes_mask or not _reads_paths(config):
            mask = self.tree.ancestry().to(device)[None, None]
            return {"position_ids": torch.tensor([self.tree.depths], device=device), "attention_mask": mask}
        return self.layout_by_paths(device)

    def layout_by_paths(self, device: torch.device) -> dict[str, Any]:
        return {
            "position_ids": torch.tensor([self.tree.depths], device=device),
            # Without a padding mask, transformers would make a square one of the positions.
            "attention_mask": torch.ones(1, len(self.tree), dtype=torch.bool, device=device),
            "paths": Paths(self.paths, device),
        }


@trial
def _reads_paths(config: PreTrainedConfig) -> bool:
    """Some models make a mask of their own, or hand no further arguments down to their attention."""
    model = miniature(config)
    return model is not None and passes(_keeps_paths_apart, model)


def _keeps_paths_apart(model: Any) -> bool:
    sequences = branching_sequences(model)
    pack = Pack(sequences)
    tokens = torch.tensor([[token for token, _ in pack.tree.items]])
    logits = model(input_ids=tokens, use_cache=False, **pack.layout_by_paths(model.device)).logits[0]
    return agree(logits[pack.nodes[-1]], plain_logits(model, sequences[-1][:-1]))


class Paths:
    """The places in the pack of each sequence's tokens. A path ends in the places that follow the last's.

    It is no dataclass, as FSDP would rebuild one for every layer.
    """

    def __init__(self, paths: Sequence[Sequence[int]], device: torch.device) -> None:
        self.places = torch.tensor(list(chain.from_iterable(paths)), device=device)
        self.lengths = [len(path) for path in paths]
        self.added = [end - before for before, end in pairwise([-1, *(path[-1] for path in paths)])]

    def split(self, states: torch.Tensor) -> tuple[torch.Tensor, ...]:
        """From states of the shape (1, heads, places, width), return those of each path."""
        copies = states[0].transpose(0, 1).index_select(0, self.places)
        return tuple(part.transpose(0, 1)[None] for part in copies.split(self.lengths))


def _attend(
    module: torch.nn.Module,
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    attention_mask: torch.Tensor | None,
    *arguments: Any,
    paths: Paths | None = None,
    **options: Any,
) -> Any:
    if paths is None or attention_mask is not None:
        return attend(module, query, key, value, attention_mask, *arguments, **options)
    outputs = [
        attend(module, *states, None, *arguments, **options)[0][:, -added:]
        for added, *states in zip(paths.added, *map(paths.split, (query, key, value)), strict=True)
    ]
    return torch.cat(outputs, dim=1), None


AttentionInterface.register("sdpa", _attend)


def assign_packs(
    sequences: Sequence[Tokens], *, ranks: int, max_tokens: int, width: int
) -> list[list[list[int]]]:
    """Return for each rank the indexes in each of its packs. It has at least one, which may be empty.

    Under FSDP the ranks meet in every layer of every pass. So all make equally many passes, as few as hold
    the sequences, and the packs of one pass cost about the same. Every rank works this out for itself.
    """
    if ranks == 1 or not sequences:
        return [split_into_packs(sequences, max_tokens) or [[]] for _ in range(ranks)]
    opening = shared_nodes(min(sequences), max(sequences))
    room = max(max_tokens - opening, 1)
    tokens_per_rank = sum(len(tokens) - opening for tokens in sequences) / ranks
    bundles = _bundles(sequences, opening, min(room, LARGEST_BUNDLE * tokens_per_rank), PAIRS_A_WIDTH * width)
    count = ceil(sum(min(bundle.tokens, room) for bundle in bundles) / room / ranks)
    while not (packs := _fill(bundles, count * ranks, room)):
        count += 1

    costs = [0] * ranks
    assigned: list[list[list[int]]] = [[] for _ in range(ranks)]
    for start in range(0, len(packs), ranks):
        least_busy_first = sorted(range(ranks), key=lambda rank: costs[rank])
        for rank, pack in zip(least_busy_first, packs[start : start + ranks], strict=True):
            costs[rank] += pack.cost
            assigned[rank].append(pack.indexes)
    return assigned


def shared_nodes(first: Tokens, second: Tokens) -> int:
    return max(len(commonprefix([first, second])) - 1, 0)  # noqa: RUF071


def split_into_packs(sequences: Sequence[Tokens], max_tokens: int) -> list[list[int]]:
    """Return the indexes in each pack, so that a tree passes `max_tokens` only if it is one sequence."""
    packs: list[list[int]] = []
    previous: Tokens = ()
    size = 0
    # In sorted order a sequence shares the most with the one before it.
    for index in sorted(range(len(sequences)), key=sequences.__getitem__):
        sequence = sequences[index]
        added = len(sequence) - 1 - shared_nodes(previous, sequence)
        if packs and (added == 0 or size + added <= max_tokens):
            packs[-1].append(index)
            size += added
        else:
            packs.append([index])
            size = len(sequence) - 1
        previous = sequence
    return packs


@dataclass(order=True)
class _Bin:
    """Some sequences, with their cost and their tokens beyond the opening that all have."""

    cost: int = 0
    tokens: int = 0
    indexes: list[int] = field(default_factory=list)

    def add(self, other: "_Bin") -> None:
        self.cost += other.cost
        self.tokens += other.tokens
        self.indexes += other.indexes


def _bundles(sequences: Sequence[Tokens], opening: int, most: float, pairs_a_token: int) -> list[_Bin]:
    """Keep a sequence with the one that has most of its tokens already. The costliest bundle is first."""
    bundles: list[_Bin] = []
    previous: Tokens = ()
    for index in sorted(range(len(sequences)), key=sequences.__getitem__):
        sequence = sequences[index]
        whole = max(len(sequence) - 1 - opening, 1)
        added = len(sequence) - 1 - shared_nodes(previous, sequence)
        if not bundles or (added and (2 * added > whole or bundles[-1].tokens + added > most)):
            bundles.append(_Bin())
            added = whole
        attention = len(sequence) ** 2 // 2 if added else 0
        bundles[-1].add(_Bin(added * pairs_a_token + attention, added, [index]))
        previous = sequence
    return sorted(bundles, reverse=True)


def _fill(bundles: Sequence[_Bin], number: int, room: int) -> list[_Bin]:
    """Put each bundle into the cheapest of that many packs. Return them, costliest first, if all fit."""
    packs = [_Bin() for _ in range(number)]
    for bundle in bundles:
        pack = heapq.heappop(packs)
        if pack.indexes and pack.tokens + bundle.tokens > room:
            return []
        pack.add(bundle)
        heapq.heappush(packs, pack)
    return sorted(packs, reverse=True)
