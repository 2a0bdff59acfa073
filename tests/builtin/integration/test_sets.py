import re

import pytest

from ladder.config import load_config
from ladder.data import load_problems
from ladder.domain import load_domain

DOMAIN = load_domain("integration")
TRAIN, TEST = (load_problems(f"undergraduate-{role}", DOMAIN) for role in ("train", "test"))
CONTEST = [load_problems(f"contest-{role}", DOMAIN) for role in ("train", "tune", "test")]


def test_the_undergraduate_set_has_the_papers_size_and_no_problem_gives_away_another():
    families = {DOMAIN.fingerprint(problem.problem).family for problem in TRAIN + TEST}

    assert (len(TRAIN), len(TEST), len(families)) == (10, 100, 110)


def test_no_term_of_demo_ttrls_test_problems_stands_in_its_prompts_or_its_tuning_set():
    def terms(text):
        return set(re.findall(r"\d\*(?:cos|exp)\(.*?\)", text))

    test, tune = (terms(DOMAIN.problem_sets[f"demo-ttrl-{role}"].read_text()) for role in ("test", "tune"))

    assert len(test) == 30
    assert test.isdisjoint(tune | terms(load_config("demo-ttrl").model_dump_json()))


def test_no_contest_problem_gives_away_another():
    families = {DOMAIN.fingerprint(p.problem).family for problems in CONTEST for p in problems}

    assert [*map(len, CONTEST), len(families)] == [60, 40, 100, 200]


@pytest.mark.parametrize("sets", [(TRAIN, TEST), CONTEST], ids=["undergraduate", "contest"])
def test_the_verifier_accepts_every_shipped_answer_without_a_reference(sets):
    verdicts = {
        p.id: DOMAIN.verify(p.problem, p.answer, reference=None, protocol="exact", seed=0)
        for problems in sets
        for p in problems
    }

    assert {name: verdict for name, verdict in verdicts.items() if not verdict} == {}


def test_the_calculus_sets_are_large_enough_and_no_problem_gives_away_another():
    train, test = (load_problems(f"calculus-{role}", DOMAIN) for role in ("train", "test"))
    families = {DOMAIN.fingerprint(problem.problem).family for problem in train + test}

    assert len(train) >= 300
    assert (len(test), len(families)) == (100, len(train) + 100)
