"""Deals the sequences of all ranks out into packs, so that no rank waits long for another.

Under FSDP the ranks meet in every layer of every pass. So all make equally many passes, as few as hold the
sequences, and the packs of one pass cost about the same. Every rank works out the same deal for itself.
"""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import count
from math import ceil

from ladder.trainer.packing import Tokens, shared_nodes, split_into_packs

# A token's way through the weights takes about the arithmetic of attention on this many pairs of tokens,
# for each unit of the model's width.
PAIRS_A_WIDTH = 8
# A bundle that held more of a rank's tokens than this would leave too little to even the ranks out with.
LARGEST_BUNDLE = 0.25


@dataclass(order=True)
class _Load:
    """Some sequences, with their cost and their tokens beyond the opening that all have."""

    cost: int = 0
    tokens: int = 0
    indexes: list[int] = field(default_factory=list)

    def add(self, other: "_Load") -> None:
        self.cost += other.cost
        self.tokens += other.tokens
        self.indexes += other.indexes


def deal_packs(
    sequences: Sequence[Tokens], *, ranks: int, max_tokens: int, width: int
) -> list[list[list[int]]]:
    """Return for each rank the indexes in each of its packs. It has at least one, which may be empty."""
    if ranks == 1 or not sequences:
        return [split_into_packs(sequences, max_tokens) or [[]] for _ in range(ranks)]
    opening = shared_nodes(min(sequences), max(sequences))
    room = max(max_tokens - opening, 1)
    share = sum(len(tokens) - opening for tokens in sequences) / ranks
    bundles = _bundles(sequences, opening, min(room, LARGEST_BUNDLE * share), PAIRS_A_WIDTH * width)
    fewest = ceil(sum(min(bundle.tokens, room) for bundle in bundles) / room / ranks)
    packs = next(filter(None, (_fill(bundles, passes * ranks, room) for passes in count(fewest))))

    costs, dealt = [0] * ranks, [list[list[int]]() for _ in range(ranks)]
    for start in range(0, len(packs), ranks):
        for rank, pack in zip(sorted(range(ranks), key=costs.__getitem__), packs[start:], strict=False):
            costs[rank] += pack.cost
            dealt[rank].append(pack.indexes)
    return dealt


def _bundles(sequences: Sequence[Tokens], opening: int, most: float, pairs_a_token: int) -> list[_Load]:
    """Keep a sequence with the one that has most of its tokens already. The dearest bundle comes first."""
    bundles: list[_Load] = []
    previous: Tokens = ()
    for index in sorted(range(len(sequences)), key=sequences.__getitem__):
        sequence = sequences[index]
        whole = max(len(sequence) - 1 - opening, 1)
        added = len(sequence) - 1 - shared_nodes(previous, sequence)
        if not bundles or (added and (2 * added > whole or bundles[-1].tokens + added > most)):
            bundles.append(_Load())
            added = whole
        bundles[-1].add(_Load(added * pairs_a_token + bool(added) * len(sequence) ** 2 // 2, added, [index]))
        previous = sequence
    return sorted(bundles, reverse=True)


def _fill(bundles: Sequence[_Load], number: int, room: int) -> list[_Load]:
    """Put each bundle into the cheapest of that many packs. Return them, dearest first, if all fit."""
    packs = [_Load() for _ in range(number)]
    for bundle in bundles:
        pack = heapq.heappop(packs)
        if pack.indexes and pack.tokens + bundle.tokens > room:
            return []
        pack.add(bundle)
        heapq.heappush(packs, pack)
    return sorted(packs, reverse=True)
