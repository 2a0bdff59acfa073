import numpy as np
import pytest
from scipy.stats import binomtest, ttest_ind

from ladder.results.significance import p_over_problems, p_over_seeds, paired_test

TRIALS, PROBLEMS = 1000, 60


@pytest.mark.parametrize(("gained", "lost"), [(1, 0), (0, 6), (3, 3), (2, 9), (96, 0), (700, 650)])
def test_with_one_seed_a_side_the_test_over_problems_is_mcnemars(gained, lost):
    expected = binomtest(gained, gained + lost).pvalue

    assert p_over_problems([1] * gained + [-1] * lost + [0] * 5) == pytest.approx(expected, rel=1e-9, abs=0)


def test_arms_that_agree_do_not_differ():
    assert p_over_problems([0, 0]) == 1


def test_with_pooled_seeds_it_is_the_chance_that_random_weights_undo_the_difference():
    differences = np.array([1, 2 / 3, 1 / 3, 1 / 3, 1, 0.5, -1 / 3, -0.2, 0, 1, 0.75])
    weights = np.random.default_rng(0).exponential(size=(100_000, len(differences) + 1))

    undone = np.mean(weights @ np.append(differences, -1) <= 0)

    assert p_over_problems(differences.tolist()) == pytest.approx(2 * undone, abs=0.004)


def test_where_only_the_seeds_vary_the_test_over_seeds_is_scipys_welch_test():
    ours, theirs = [0.31, 0.36, 0.42], [0.22, 0.25, 0.23]
    tables = (np.tile(accuracies, (10, 1)).T for accuracies in (ours, theirs))

    assert p_over_seeds(*tables) == pytest.approx(ttest_ind(ours, theirs, equal_var=False).pvalue)


def test_the_variation_of_problems_and_that_of_seeds_are_added():
    by_problem, by_seed = np.linspace(-0.5, 0.5, 40), np.linspace(-0.2, 0.2, 10)[:, None]
    flat = np.zeros((10, 40))

    problems, seeds, both = (
        p_over_seeds(flat + 0.12 + it, flat) for it in (by_problem, by_seed, by_problem + by_seed)
    )

    assert max(problems, seeds) < 0.05 < both


def seeds_of(verdicts):
    return [dict(enumerate(row)) for row in verdicts.tolist()]


def trial(rng, seeds, *, mean=0.4, luck=0.0, alike=(), copies=1, gain=0.0):
    """Each side has its own strengths, with the same mean. `alike` are the sides whose seeds all agree."""
    sides = []
    for side, count in enumerate(seeds):
        skill = rng.beta(mean, 1 - mean, PROBLEMS) if luck == 0 else np.full(PROBLEMS, mean)
        chances = skill + rng.normal(0, luck, (count, 1)) + (gain if side == 0 else 0)
        draws = rng.random((copies, 1 if side in alike else count, PROBLEMS))
        sides.append(seeds_of((draws < chances).mean(axis=0)))
    return paired_test(*sides, range(PROBLEMS)).p_value


@pytest.mark.slow
@pytest.mark.parametrize(
    "world",
    [
        {"seeds": (1, 1)},
        {"seeds": (1, 1), "copies": 4},
        {"seeds": (1, 5), "mean": 0.03},
        {"seeds": (5, 5), "alike": (0, 1)},
        {"seeds": (3, 3), "alike": (1,), "mean": 0.05, "copies": 2},
        {"seeds": (2, 2), "luck": 0.12},
        {"seeds": (2, 5), "luck": 0.12},
    ],
    ids=str,
)
def test_at_equal_skill_p_is_under_5_percent_in_at_most_7_percent_of_trials(world):
    rng = np.random.default_rng(0)

    alarms = sum(trial(rng, **world) < 0.05 for _ in range(TRIALS))

    assert alarms <= 0.07 * TRIALS


def test_more_seeds_find_a_real_gain_more_often():
    rng = np.random.default_rng(0)

    one, five = (sum(trial(rng, (n, n), luck=0.01, gain=0.15) < 0.05 for _ in range(50)) for n in (1, 5))

    assert one < 25 < five
