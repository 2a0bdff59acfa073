"""A seeded simulation of every comparison that ladder prints, on scripted policies whose skill is known.

The answers go through the functions that `summarize` and `ladder compare` call once they have read a run.
"""

from collections import Counter
from math import comb, hypot
from statistics import NormalDist

import numpy as np
import pytest

from ladder.data import Problem
from ladder.grading.attempts import Attempt
from ladder.results.scores import attempts_at, compare_arms
from ladder.runs.compare import compare_results
from ladder.runs.compared_run import ComparedRun, contents_of, outcomes_of
from ladder.runs.scored import problems_to_score
from ladder.runs.settings import Setting

pytestmark = pytest.mark.slow

TRIALS, PROBLEMS, MOST_ALARMS = 1000, 40, 70


class Exam:
    """A test set, in which each problem stands between 1 and `most_copies` times."""

    def __init__(self, most_copies):
        self.rng = np.random.default_rng(0)
        self.numbers = [number for number in range(PROBLEMS) for _ in range(1 + number % most_copies)]
        test = [Problem(id=str(place), problem=f"x**{number}") for place, number in enumerate(self.numbers)]
        self.scored, self.contents = problems_to_score(test, ()), contents_of(test, ())
        reply = {"completion": "", "answer": "x", "reason": "", "truncated": False, "tokens": 1}
        self.attempts = [
            [Attempt(id=row.id, problem=row.problem, verdict=it, **reply) for it in ("wrong", "correct")]
            for row in test
        ]

    def draw(self):
        """Draw new problems."""
        self.ease = self.rng.normal(0, 1, PROBLEMS)

    def train(self, seeds, *, luck=0.0, skill=0.4):
        """Return which problems each seed of a new method solves. On average that is the share `skill`.

        The method has a knack for some problems, and a seed's `luck` helps or hurts it at all of them.
        """
        knack = self.rng.normal(0, 1, PROBLEMS)
        chance = self.rng.normal(0, luck, (seeds, 1)) + self.rng.normal(0, 0.5, (seeds, PROBLEMS))
        bar = NormalDist(0, hypot(1, 1, luck, 0.5)).inv_cdf(1 - skill)
        return self.ease + knack + chance > bar

    def search(self, start, *, skill=0.4):
        return start | (self.rng.random(PROBLEMS) < skill)

    def rows(self, solved):
        """The copies of a problem get one reply."""
        solved = solved.tolist()
        return [both[solved[number]] for both, number in zip(self.attempts, self.numbers, strict=True)]

    def one_run(self, *, skill=0.4):
        self.draw()
        [base], [control], [trained] = self.train(1), self.train(1), self.train(1, skill=skill)
        searches = {"best_of_n": self.search(trained), "ttrl": self.search(trained, skill=skill)}
        arms = {"base": base, "roots_only": control, "ladder": trained, **searches}
        return {arm: self.rows(solved) for arm, solved in arms.items()}

    def p_values(self, rows):
        comparisons = compare_arms({arm: attempts_at(self.scored, own) for arm, own in rows.items()}, {})
        return {(pair.arm, pair.against): pair.p_value for pair in comparisons}

    def compare(self, seeds, *, luck, with_base, skill=0.4):
        """Compare as many combinations as `seeds` has numbers. The last one has that `skill`."""
        self.draw()
        [base] = self.train(1)
        shared = {"base": outcomes_of(self.contents, self.rows(base))} if with_base else {}
        runs = []
        for rate, count in enumerate(seeds):
            settings = {"train.learning_rate": Setting(str(rate), str(rate))}
            trained = self.train(count, luck=luck, skill=skill if rate == len(seeds) - 1 else 0.4)
            for seed, solved in enumerate(trained):
                outcomes = shared | {"ladder": outcomes_of(self.contents, self.rows(solved))}
                unused = {"untestable": {}, "budget": None, "steps": 0, "curves": {}, "notes": ()}
                place = f"rate={rate},seed={seed}"
                runs.append(ComparedRun(place, seed, settings, outcomes, releases=(), **unused))
        tests = compare_results(runs).differences
        return {(test.group, test.against_group, test.against_arm): test.p_value for test in tests}


def alarms(trials):
    """Count, by comparison, the trials with p < 0.05. One that never gets a p-value is not in the count."""
    counts = Counter()
    for p_values in trials:
        for pair, p_value in p_values.items():
            if p_value is not None:
                counts[pair] += p_value < 0.05
    print(dict(counts))  # for `pytest -s`
    return counts


def p_by_rows(ours, theirs):
    """Release b6b9be6 gave McNemar's test every row, for every pair of arms."""
    differences = [our.is_correct - their.is_correct for our, their in zip(ours, theirs, strict=True)]
    gained, lost = differences.count(1), differences.count(-1)
    return (
        2 * sum(comb(gained + lost, count) for count in range(min(gained, lost) + 1)) / 2 ** (gained + lost)
    )


@pytest.mark.parametrize("most_copies", [1, 8])
def test_equal_arms_of_a_run_seldom_differ_and_did_by_the_rule_of_b6b9be6(most_copies):
    exam = Exam(most_copies)
    runs = [exam.one_run() for _ in range(TRIALS)]
    tested = [("ladder", "base"), ("ladder", "roots_only"), ("ttrl", "best_of_n")]
    keeping = [("ttrl", "ladder"), ("best_of_n", "ladder")]

    now = alarms(map(exam.p_values, runs))
    then = alarms({(a, b): p_by_rows(rows[a], rows[b]) for a, b in tested + keeping} for rows in runs)

    assert list(now) == tested
    assert max(now.values()) <= MOST_ALARMS
    too_often = [pair for pair, count in then.items() if count > MOST_ALARMS]
    assert too_often == (keeping if most_copies == 1 else tested + keeping)


@pytest.mark.parametrize(
    ("seeds", "luck", "with_base", "comparisons"),
    [
        pytest.param((1, 1), 0.0, False, 1, id="two runs"),
        pytest.param((1, 4), 0.6, False, 1, id="one seed against four"),
        pytest.param((8, 8), 0.6, False, 1, id="many seeds"),
        pytest.param((2, 5), 0.6, True, 3, id="a sweep"),
    ],
)
def test_equal_runs_with_repeated_problems_seldom_differ(seeds, luck, with_base, comparisons):
    exam = Exam(most_copies=3)

    counts = alarms(exam.compare(seeds, luck=luck, with_base=with_base) for _ in range(TRIALS))

    assert len(counts) == comparisons
    assert max(counts.values()) <= MOST_ALARMS


def test_a_real_gain_is_found_in_most_trials():
    exam, trials = Exam(most_copies=3), range(50)

    in_a_run = alarms(exam.p_values(exam.one_run(skill=0.8)) for _ in trials)
    searches = alarms(
        exam.p_values({arm: exam.rows(exam.search(False, skill=it)) for arm, it in skills.items()})
        for skills in [{"best_of_n": 0.4, "ttrl": 0.8}] * len(trials)
    )
    pooled = alarms(exam.compare((5, 5), luck=0.3, with_base=False, skill=0.8) for _ in trials)

    found = [in_a_run["ladder", "base"], searches["ttrl", "best_of_n"], *pooled.values()]
    assert min(found) >= 0.8 * len(trials)
