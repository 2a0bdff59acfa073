import pytest
from hypothesis import given
from hypothesis import strategies as st

from ladder.curriculum.shards import Part, Shard, join
from ladder.errors import LadderError


def split(items, count):
    return [Part[int](shard=Shard(at, count), items=Shard(at, count).of(items)) for at in range(count)]


@given(st.lists(st.integers(), max_size=12), st.integers(1, 15))
def test_a_merge_restores_the_order_even_with_more_shards_than_items(items, count):
    assert join(split(items, count)[::-1]) == items


@pytest.mark.parametrize("given_shards", [[], [0, 1], [0, 1, 1], [0, 1, 2, 2]])
def test_a_missing_or_repeated_shard_is_an_error(given_shards):
    parts = split(range(9), 3)
    with pytest.raises(LadderError, match="needs every shard once"):
        join([parts[at] for at in given_shards])
