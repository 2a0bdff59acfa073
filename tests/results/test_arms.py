from collections import Counter

from ladder.data import Variant
from ladder.results.arms import control_set, pairs

FOREST = [
    Variant(id=f"{root}#{n}", problem="p", root=root, depth=min(n, 1), status="leak" if n == 3 else "kept")
    for root, size in {"a": 30, "b": 6, "c": 2}.items()
    for n in range(size)
]


def test_control_sets_are_nested_and_shared_evenly_among_the_trees():
    none, few, more = (control_set(FOREST, size, seed=0) for size in (0, 7, 12))

    assert [variant.id for variant in none] == ["a#0", "b#0", "c#0"]
    assert Counter(variant.root for variant in few if variant.depth) == {"a": 3, "b": 3, "c": 1}
    assert set(none) < set(few) < set(more)
    assert {variant.status for variant in more} == {"kept"}
    assert control_set(FOREST, 7, seed=1) != few


def test_ladder_is_compared_with_its_controls_and_ttrl_with_its_start_and_baseline():
    assert pairs(["base", "roots_only", "ladder", "best_of_n", "ttrl"]) == [
        ("ladder", "base"),
        ("ladder", "roots_only"),
        ("ttrl", "ladder"),
        ("best_of_n", "ladder"),
        ("ttrl", "best_of_n"),
    ]
    assert pairs(["base", "best_of_n", "ttrl"])[0] == ("ttrl", "base")
    assert pairs(["base"]) == []
