from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from ladder.sampling.token_tree import TokenTree
from ladder.training.packing import split_into_packs

sequences = st.lists(st.lists(st.integers(0, 2), min_size=2, max_size=9).map(tuple), max_size=12)


@given(sequences, st.integers(0, 20))
def test_packs_hold_every_sequence_once_and_keep_to_the_limit(sequences, limit):
    packs = split_into_packs(sequences, limit)

    assert sorted(index for pack in packs for index in pack) == list(range(len(sequences)))
    for pack in packs:
        tree = TokenTree()
        for index in pack:
            tree.add(pairwise(sequences[index]))
        assert len(tree) <= limit or len({sequences[index] for index in pack}) == 1
