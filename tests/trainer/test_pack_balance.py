import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.scripted import WORKLOADS, count_work
from ladder.trainer.packing import Pack, assign_packs

sequences = st.lists(st.lists(st.integers(0, 2), min_size=2, max_size=9).map(tuple), max_size=24)


@given(sequences, st.sampled_from([(), (5, 5, 5)]), st.integers(1, 4), st.integers(0, 20))
def test_each_sequence_is_dealt_once_in_equally_many_packs_within_the_limit(ends, opening, ranks, limit):
    sequences = [opening + end for end in ends]

    dealt = assign_packs(sequences, ranks=ranks, max_tokens=limit, width=1)

    assert len(dealt) == ranks
    assert {len(packs) for packs in dealt} == {max(len(dealt[0]), 1)}
    assert sorted(index for packs in dealt for pack in packs for index in pack) == list(range(len(ends)))
    for own in ([sequences[index] for index in pack] for packs in dealt for pack in packs):
        assert len(Pack(own).tree) <= limit or len(set(own)) <= 1


@pytest.mark.parametrize("kl", [True, False], ids=["all groups", "half the groups"])
@pytest.mark.parametrize("preset", WORKLOADS)
def test_long_completions_waste_no_attention_and_keep_eight_ranks_equally_busy(preset, kl):
    counts = count_work(preset, kl=kl, updates=2)

    assert counts.attention <= 1.1
    assert counts.busiest <= counts.in_lockstep <= 1.1


def test_short_attempts_stay_with_the_prompt_that_they_share():
    draw = random.Random(0)
    prompts = [(*range(80), *draw.choices(range(99), k=20)) for _ in range(16)]
    sequences = [(*prompt, *draw.choices(range(99), k=8)) for prompt in prompts for _ in range(16)]

    dealt = assign_packs(sequences, ranks=2, max_tokens=4096, width=576)

    sizes = [len(Pack([sequences[index] for index in pack]).tree) for [pack] in dealt]
    assert sum(sizes) <= len(Pack(sequences).tree) + 80
    assert max(sizes) <= 1.1 * min(sizes)
