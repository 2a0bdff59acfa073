from contextlib import nullcontext

import pytest

from ladder.check import trial as trials
from ladder.check.trial import Group, Tally, Trial, advise, run_trial
from ladder.config import load_config
from ladder.grading.attempts import Attempt
from ladder.runs.plan import plan
from ladder.sampling.sampler import Completion


class Scripted:
    """Gives each group an answer of two digits, one with none, an empty line and one that is cut off."""

    def __init__(self):
        self.requests = []

    def sample(self, requests):
        self.requests += requests
        group = [
            Completion("12", False, 2),
            Completion("x", False, 1),
            Completion("", False, 1),
            Completion("123", True, 3),
        ]
        return [group for _ in requests]


def test_a_trial_grades_each_depth_as_training_would_and_attempts_no_test_problem(digits_config, monkeypatch):
    policy = Scripted()
    monkeypatch.setattr(trials, "open_sampler", lambda *_: nullcontext(policy))
    settings = ["train.group_size=4", "train.temperature=0.7", "train.rewards.format=0", "variants.depth=1"]

    trial = run_trial(plan(load_config(digits_config, settings)))

    # Rules write 1, 2 and 3 under each root, and 3 is a test problem.
    assert sorted(request.prompt for request in policy.requests) == ["1 =", "2 =", "30 =", "31 ="]
    assert {(request.count, request.temperature) for request in policy.requests} == {(4, 0.7)}
    assert trial.statuses == {"kept": 2, "duplicate": 2, "leak": 2}
    shared = {"groups": 2, "attempts": 8, "unformatted": 0.25, "cut_off": 0.25, "unverifiable": 0}
    assert trial.by_depth() == {
        0: Tally(correct=0, with_gradient=0, **shared),
        1: Tally(correct=0.25, with_gradient=1, **shared),
    }


def group(verdicts, *, depth=1, unformatted=0):
    """A letter is an attempt that is right, wrong, cut off or unverifiable."""
    names = {"r": "correct", "w": "wrong", "c": "wrong", "u": "unverifiable"}
    blank = {"id": "", "problem": "", "completion": "", "answer": "", "reason": "", "tokens": 1}
    attempts = [Attempt(verdict=names[letter], truncated=letter == "c", **blank) for letter in verdicts]
    return Group(depth, attempts, [attempt.is_correct for attempt in attempts], unformatted)


def trial(*groups, cut_off=0, statuses=(("kept", 10),)):
    return Trial(dict(statuses), False, cut_off, groups)


@pytest.mark.parametrize(
    ("found", "remedy"),
    [
        (trial(group("rwww")), None),
        (trial(group("wwww")), "GRPO cannot start"),
        (trial(group("rrrr", depth=0), group("rwww")), "harder ones"),
        (trial(group("rrrr"), group("wwww")), "train.group_size"),
        (trial(group("rwcc")), "prompt.max_new_tokens"),
        (trial(group("rwww", unformatted=2)), "prompt.solve"),
        (trial(group("rwuu")), "verifier.seconds"),
        (trial(group("rwww"), cut_off=11), "variants.writer.max_new_tokens"),
        (trial(group("rwww"), statuses={"kept": 1, "duplicate": 9}), "variants.temperatures"),
        (trial(group("rwww"), statuses={"kept": 1, "unparsable": 9}), "variants.writer.prompt"),
        (trial(group("rwww"), statuses={}), "No variant was written"),
        (trial(), "nothing to train on"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_advice_names_the_one_thing_to_change(found, remedy):
    concerns = advise(load_config("demo"), found)

    assert [remedy in concern.text for concern in concerns] == [True] * bool(remedy)
    assert not any(concern.is_fatal for concern in concerns)


def test_hindsight_needs_no_right_answer_to_start():
    assert advise(load_config("calculus"), trial(group("wwww"))) == []
