"""The budget and the rules for stopping, on scripted policies."""

import random
from types import SimpleNamespace

import pytest

from ladder.config import load_config
from ladder.curriculum.groups import Group, Rollout
from ladder.data import Problem, Variant
from ladder.grading.attempts import Attempt
from ladder.results.significance import p_over_problems
from ladder.results.steps import Step
from ladder.trainer.evaluation import TargetTries
from ladder.trainer.ttrl.best_of_n import best_of_n
from ladder.trainer.ttrl.budget import SEARCH_TOKENS, Budget, token_budget
from ladder.trainer.ttrl.search import ttrl_config

TARGET = Problem(id="t", problem="target")
ROOT = Variant(id="t", root="t", problem="target")
FORM = Variant(id="f", root="t", parent="t", depth=1, problem="a simpler form")
SETTINGS = {
    "model": "-",
    "prompt": {"max_new_tokens": 4},
    "variants": {"growth": "blind"},
    "train": {"problems_per_step": 1, "group_size": 5},
    "ttrl": {"variants": 0, "steps": 2, "every": 2},
}
CONFIG = ttrl_config(load_config(SETTINGS), model="-")


def attempt(verdict, tokens):
    texts = {"id": "t", "problem": "target", "completion": "", "answer": "", "reason": ""}
    return Attempt(**texts, verdict=verdict, truncated=False, tokens=tokens)


class Guesser:
    """Stands for the policy, its sampler and the solver. It learns nothing, and one reply in 7 is right."""

    def __init__(self, seed):
        self._random = random.Random(seed)
        self._replies = [attempt(verdict, n) for verdict in ["correct", *["wrong"] * 6] for n in (2, 3, 4)]

    def replies(self, count):
        return self._random.choices(self._replies, k=count)

    def request(self, problem, *, count=1, **_):
        return count

    def sample(self, counts):
        return [[SimpleNamespace(completion=None)] * count for count in counts]

    def grade(self, problems, groups, **_):
        return [self.replies(len(group)) for group in groups]


def by_steps(guesser, budget):
    """Return whether test-time RL's steps solve the target, and the tokens that they take."""
    tries = TargetTries(CONFIG, guesser, guesser, TARGET, budget)
    for number in range(1, CONFIG.train.steps + 1):
        group = Group(ROOT, tuple(Rollout(row, 0) for row in guesser.replies(CONFIG.train.group_size)))
        step = tries.add_to(Step(step=number, metrics={}), [group], is_last=number == CONFIG.train.steps)
        is_solved = any(row.is_correct for row in step.tries)
        if is_solved or tries.is_last:
            break
    return is_solved, step.metrics[SEARCH_TOKENS]


def by_sampling(guesser, tokens):
    return best_of_n(guesser, guesser, TARGET, tokens=tokens, temperature=1, seed=0).solution is not None


@pytest.mark.slow
def test_equal_skill_seldom_gives_a_small_p_with_one_budget_and_often_with_the_tokens_of_the_first_search():
    guesser, budget = Guesser(0), token_budget(CONFIG)
    false_alarms, leads = {"one budget": 0, "as spent": 0}, {"one budget": 0, "as spent": 0}
    for _ in range(1000):
        differences = {"one budget": [], "as spent": []}
        for _ in range(20):
            in_training, spent = by_steps(guesser, budget)
            in_all = in_training or by_sampling(guesser, budget - spent)
            differences["one budget"].append(in_all - by_sampling(guesser, budget))
            differences["as spent"].append(in_training - by_sampling(guesser, spent))
        for rule, own in differences.items():
            false_alarms[rule] += p_over_problems(own) < 0.05
            leads[rule] += sum(own) / 20_000

    assert false_alarms["one budget"] <= 70 < false_alarms["as spent"]
    # That is three standard errors.
    assert abs(leads["one budget"]) < 0.01


@pytest.mark.parametrize(("tokens", "spent", "is_solved"), [(6, 6, False), (7, 9, True), (99, 9, True)])
def test_a_reply_counts_whole_if_it_begins_within_the_budget(tokens, spent, is_solved):
    budget = Budget(tokens)

    for verdict in ("wrong", "wrong", "correct", "wrong"):
        budget.charge(attempt(verdict, 3))

    assert (budget.spent, bool(budget.solution)) == (spent, is_solved)


def test_a_right_answer_to_a_simpler_form_is_paid_for_and_does_not_solve_the_target():
    right, wrong = Rollout(attempt("correct", 3), 1), Rollout(attempt("wrong", 2), 0)

    def step(*groups):
        tries = TargetTries(CONFIG, None, None, TARGET)
        record = tries.add_to(Step(step=1, metrics={}), groups, is_last=False)
        return len(record.tries), record.metrics[SEARCH_TOKENS]

    assert step(Group(FORM, (right, right)), Group(ROOT, (wrong, wrong))) == (0, 10)
    assert step(Group(FORM, (right, right)), Group(ROOT, (right, wrong))) == (1, 9)
