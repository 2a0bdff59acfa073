"""What is made of scripted attempts, with the real domain, verifier and screen."""

from dataclasses import replace

import pytest

from ladder.config import load_config
from ladder.curriculum.bench import Bench, open_bench
from ladder.curriculum.learner import Learner
from ladder.curriculum.records import Findings, Outcome, Reply
from ladder.data import Problem, Variant
from ladder.domain import Pair

INTEGRANDS = ["x*sin(2*x) + 1", "x*cos(x)", "exp(3*x)", "x**2/(x**3 + 4)", "sin(x)**2*cos(x)"]
ROOTS = [
    Variant(id=str(n), root=str(n), problem=f"integrate({integrand}, x)", status="kept")
    for n, integrand in enumerate(INTEGRANDS)
]
TEST = [Problem(id="held out", problem="integrate(5*cos(7*x), x)")]
RELABEL_ONLY = "train.hindsight={vary: 0, combine: 0}"


def config(*overrides):
    settings = {"model": "-", "prompt": {"style": "completion"}, "verifier": {"workers": 1}}
    return load_config(settings, overrides)


@pytest.fixture(scope="module")
def bench():
    with open_bench(config(), TEST, lambda work, items: list(work(items))) as bench:
        yield bench


@pytest.fixture
def learner(bench):
    return lambda *overrides, findings=None: Learner(config(*overrides), bench, ROOTS, findings or Findings())


def wrong(node, *answers):
    return Outcome(node, tuple(Reply(answer, False, (1,)) for answer in answers), 0)


def right(node, answer):
    return Outcome(node, (Reply(answer, True, (7, 8, 9)), Reply(answer, True, (7, 8))), 1)


def pairs(lesson):
    return {(pair.problem[10:-4], pair.answer, pair.source) for pair in lesson.pairs}


def test_wrong_and_right_answers_are_trained_on_in_the_same_step(learner):
    outcomes = [wrong(ROOTS[0], "7*sin(2*x)"), right(ROOTS[2], "(1/3)*e^(3x) + C")]

    lesson = learner(RELABEL_ONLY).observe(1, outcomes)

    assert pairs(lesson) == {("cos(2*x)", "sin(2*x)/2", "relabelled"), ("exp(3*x)", "exp(3*x)/3", "attempt")}
    [relabelled] = [pair for pair in lesson.pairs if pair.source == "relabelled"]
    assert (relabelled.root, relabelled.origin, relabelled.step, relabelled.uses) == ("0", "7*sin(2*x)", 1, 1)
    assert lesson.metrics.items() >= {"pairs/new_attempt": 1, "pairs/trained": 2, "roots/answered": 1}.items()


def test_leaks_duplicates_and_problems_unlike_the_roots_are_left_out(learner):
    answers = {
        "kept": "sin(2*x)",
        "the same problem": "sin(x)*cos(x)",
        "a test problem up to a factor": "sin(7*x)",
        "a function that no root has": "tan(x)",
        "long": "exp(x**2)*sin(3*x)**2",
        "a bare constant": "3*x",
    }

    lesson = learner(RELABEL_ONLY).observe(1, [wrong(ROOTS[0], *answers.values())])

    assert pairs(lesson) == {("cos(2*x)", "sin(2*x)/2", "relabelled")}


def test_a_domains_wrong_pair_does_not_pass_the_verifier(bench, monkeypatch):
    made = [Pair("integrate(sin(x), x)", "cos(x)"), Pair("integrate(cos(x), x)", "sin(x)")]
    monkeypatch.setattr(Bench, "call", lambda _, calls: [made] * len(calls))

    lesson = Learner(config(RELABEL_ONLY), bench, ROOTS, Findings()).observe(1, [wrong(ROOTS[0], "x")])

    assert pairs(lesson) == {("cos(x)", "sin(x)", "relabelled")}


def test_a_domain_with_none_of_the_methods_still_has_its_right_answers_replayed(bench):
    plain = Learner(
        config("train.hindsight={}", "train.growth={}"), replace(bench, domain=object()), ROOTS, Findings()
    )

    lesson = plain.observe(1, [wrong(ROOTS[0], "sin(2*x)"), right(ROOTS[2], "e^(3x)/3")])

    assert (pairs(lesson), lesson.variants) == ({("exp(3*x)", "e^(3x)/3", "attempt")}, [])


def test_combining_answers_a_root_which_is_then_explored_no_more(learner):
    own = learner("train.hindsight={vary: 0, combine: 1, explore: 1}", "train.problems_per_step=5")
    assert set(own.explore(1)) == set(ROOTS)

    lesson = own.observe(1, [wrong(ROOTS[1], "x*sin(x)", "3*cos(x)")])

    assert ("x*cos(x)", "x*sin(x) + cos(x)", "combined") in pairs(lesson)
    assert "1" in own.answered_roots()
    assert ROOTS[1] not in own.explore(2)


def test_easier_variants_grow_under_a_failure_and_others_beside_a_success_to_a_limit(learner):
    own = learner("train.growth={easier: 2, harder: 3, depth: 1}")
    mixed = Outcome(ROOTS[3], (), 0.5)

    grown = own.observe(1, [wrong(ROOTS[0]), right(ROOTS[2], "exp(3*x)/3"), mixed]).variants

    assert [(node.parent, node.effect == "easier") for node in grown] == [("0", True)] * 2 + [
        ("2", False)
    ] * 3
    assert len({node.id for node in grown}) == len({node.problem for node in grown}) == 5
    assert own.observe(2, [wrong(node) for node in grown]).variants == []


def test_no_variant_grows_twice_or_into_a_test_problem(bench):
    root = Variant(id="a", root="a", problem="integrate(cos(2*x), x)")
    own = Learner(config("train.growth={harder: 50}"), bench, [root], Findings())

    first, second = (own.observe(step, [right(root, "sin(2*x)/2")]).variants for step in (1, 2))

    grown = {node.problem[10:-4] for node in first}
    assert {"cos(6*x)", "cos(8*x)"} <= grown
    assert "cos(7*x)" not in grown
    assert second == []


def test_where_the_model_reasons_new_problems_join_the_tree_and_only_its_attempts_are_replayed(learner):
    own = learner(RELABEL_ONLY, "prompt.style=chat")

    first = own.observe(1, [wrong(ROOTS[0], "7*sin(2*x)")])
    [variant] = first.variants
    second = own.observe(2, [right(variant, "sin(2*x)/2")])

    assert (variant.problem, variant.parent, variant.writer) == ("integrate(cos(2*x), x)", "0", "hindsight")
    assert first.pairs == []
    assert [(pair.source, pair.completion) for pair in second.pairs] == [("attempt", (7, 8))]


def test_stored_findings_are_all_that_the_next_step_depends_on(learner):
    settings = ("train.hindsight={pairs_per_step: 6, vary: 4, combine: 6, explore: 0.1}", "train.growth={}")
    unbroken = learner(*settings)

    def step(own, number):
        return own.observe(
            number, [wrong(root, f"sin({number}*x) + x**3", "exp(x)") for root in own.explore(number)]
        )

    step(unbroken, 1)
    step(unbroken, 2)
    resumed = learner(*settings, findings=Findings.model_validate_json(unbroken.findings().model_dump_json()))

    assert step(resumed, 3) == step(unbroken, 3)
    assert resumed.findings() == unbroken.findings()
    assert {pair.source for pair in resumed.findings().pairs.values()} == {"relabelled", "varied", "combined"}
