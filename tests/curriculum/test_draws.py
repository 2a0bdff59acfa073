from collections import Counter

import pytest

from ladder.curriculum.draws import ProblemSampler
from ladder.data import Variant


def variant(name, *, root="r", parent=None, depth=0, length=20, pass_rate=None):
    return Variant(id=name, problem="x" * length, root=root, parent=parent, depth=depth, pass_rate=pass_rate)


def draws(sampler, steps):
    return Counter(drawn.id for step in steps for drawn in sampler.draw(step))


def shares_at(step, variants, tallies):
    """How often each variant is the one problem of that step, over many seeds."""
    drawn = Counter(
        ProblemSampler(variants, problems_per_step=1, seed=seed, tallies=tallies).draw(step)[0].id
        for seed in range(400)
    )
    return {each.id: drawn[each.id] / 400 for each in variants}


def observed(variants, **solved):
    sampler = ProblemSampler(variants, problems_per_step=1, seed=0)
    for each in variants:
        if each.id in solved:
            sampler.observe(1, each, solved=solved[each.id], attempts=8)
    return sampler.tallies


def test_draws_mostly_what_is_sometimes_solved_and_retires_what_is_mastered():
    variants = [variant("never"), variant("sometimes"), variant("always")]

    shares = shares_at(2, variants, observed(variants, never=0, sometimes=4, always=8))

    assert shares["sometimes"] > 0.7
    assert shares["always"] < 0.01


def test_a_variant_that_was_too_hard_comes_back():
    variants = [variant("hard"), variant("unseen")]
    tallies = observed(variants, hard=0)

    assert shares_at(2, variants, tallies)["hard"] < 0.2
    assert shares_at(60, variants, tallies)["hard"] > 0.4


def test_a_variant_that_is_never_solved_does_not_take_over_from_nearly_mastered_ones():
    variants = [variant("odd"), *(variant(f"usual{n}") for n in range(40))]
    sampler = ProblemSampler(variants, problems_per_step=1, seed=0)
    for step in (1, 2, 3):
        for each in variants:
            sampler.observe(step, each, solved=0 if each.id == "odd" else 7, attempts=8)

    rates = sampler.estimates(4)

    assert rates["odd"] < (1 - rates["usual0"]) / 2


def test_a_parent_is_drawn_once_its_children_are_mastered():
    variants = [
        variant("ready", length=60),
        variant("unready", length=60),
        variant("mastered", parent="ready", depth=1),
        variant("failed", parent="unready", depth=1),
        *(variant(f"long{n}", length=60) for n in range(3)),
    ]

    shares = shares_at(2, variants, observed(variants, mastered=8, failed=0, long0=0, long1=0, long2=0))

    assert shares["ready"] > 5 * shares["unready"]


def test_draws_start_with_short_variants_and_follow_the_evidence():
    variants = [variant(f"v{n}", length=length) for n, length in enumerate([16, 16, 22, 32, 45, 64, 64])]

    first = shares_at(1, variants, {})
    later = shares_at(2, variants, observed(variants, v0=0, v5=4))

    assert first["v1"] > 3 * first["v6"]
    assert later["v6"] > later["v1"]


def test_probed_pass_rates_guide_the_first_step():
    variants = [variant("half", pass_rate=0.5), *(variant(f"none{n}", pass_rate=0) for n in range(3))]

    assert shares_at(1, variants, {})["half"] > 0.45


def test_a_large_tree_does_not_crowd_out_a_small_one():
    variants = [variant(f"big{n}", root="big") for n in range(200)]
    variants += [variant(f"small{n}", root="small") for n in range(10)]

    drawn = draws(ProblemSampler(variants, problems_per_step=4, seed=0), range(1, 101))

    assert 160 < sum(count for name, count in drawn.items() if name.startswith("small")) < 240


@pytest.mark.parametrize("live", [True, False])
def test_a_step_repeats_a_variant_only_when_there_are_too_few(live):
    variants = [variant(f"v{n}") for n in range(5)]

    assert set(draws(ProblemSampler(variants, problems_per_step=5, seed=0, live=live), [1]).values()) == {1}
    assert set(draws(ProblemSampler(variants, problems_per_step=10, seed=0, live=live), [1]).values()) == {2}


def test_uniform_draws_see_each_variant_once_an_epoch_whatever_its_pass_rate():
    variants = [variant(f"v{n}", pass_rate=n / 8) for n in range(9)]

    drawn = draws(ProblemSampler(variants, problems_per_step=6, seed=0, live=False), [1, 2, 3])

    assert drawn == {each.id: 2 for each in variants}


def test_the_tallies_are_the_whole_state():
    variants = [variant(f"v{n}", root=str(n % 3), length=10 + n) for n in range(30)]
    unbroken = ProblemSampler(variants, problems_per_step=4, seed=3)
    for step in range(1, 6):
        for solved, drawn in enumerate(unbroken.draw(step)):
            unbroken.observe(step, drawn, solved=solved, attempts=3)

    resumed = ProblemSampler(variants, problems_per_step=4, seed=3, tallies=unbroken.tallies)

    assert resumed.draw(6) == unbroken.draw(6)
    assert ProblemSampler(variants, problems_per_step=4, seed=3).draw(6) != unbroken.draw(6)
