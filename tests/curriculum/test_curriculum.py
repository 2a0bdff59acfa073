"""What the curriculum makes of scripted rollouts, with the real domain, verifier and gate."""

import subprocess
from contextlib import ExitStack
from dataclasses import replace

import pytest

from ladder.config import load_config
from ladder.curriculum.curriculum import Curriculum, CurriculumState
from ladder.curriculum.domain_pool import DomainPool, on_one_rank
from ladder.curriculum.findings import Findings, SftExample
from ladder.curriculum.forest import Forest
from ladder.curriculum.gate import open_gate
from ladder.curriculum.groups import Group
from ladder.curriculum.proposals import Proposal, child_of
from ladder.curriculum.sources import TRAINING_SOURCES
from ladder.curriculum.sources.base import TrainingSource
from ladder.data import Problem, Variant
from ladder.grading.grader import Grader
from tests.curriculum.scripted_groups import curriculum_of, right, rollout, wrong


def roots(*problems):
    return [Variant(id=str(n), root=str(n), problem=text, status="kept") for n, text in enumerate(problems)]


INTEGRANDS = ["x*sin(2*x) + 1", "x*cos(x)", "exp(3*x)", "x**2/(x**3 + 4)", "sin(x)**2*cos(x)"]
ROOTS = roots(*(f"integrate({integrand}, x)" for integrand in INTEGRANDS))
TEST = [Problem(id="held out", problem="integrate(5*cos(7*x), x)")]
RELABEL_ONLY = "train.hindsight={vary: 0, combine: 0}"


def configured(*overrides):
    settings = {"model": "-", "prompt": {"style": "completion"}, "verifier": {"workers": 1}}
    return load_config(settings, overrides)


@pytest.fixture(scope="module")
def opened():
    """Makes curricula of integrals as `open_curriculum` does, but they share their workers."""
    plain = configured()
    with (
        DomainPool(plain.load_domain(), workers=1, spread=on_one_rank) as pool,
        Grader.of(plain) as grader,
        open_gate(plain.load_domain(), plain.screen, TEST, grader=grader) as gate,
    ):

        def make(*overrides, variants=ROOTS, state=None):
            config, state = configured(*overrides), state or CurriculumState()
            with_reasoning = config.prompt.style == "chat"
            forest = Forest(gate, variants, state.findings or Findings(), with_reasoning=with_reasoning)
            sources = [
                source(config, forest, pool) for source in TRAINING_SOURCES if source.is_enabled(config)
            ]
            return Curriculum(config, variants, state, forest, sources)

        yield make


@pytest.fixture
def with_own_workers():
    with ExitStack() as stack:
        yield lambda *arguments: stack.enter_context(curriculum_of(*arguments))


def examples(curriculum):
    return {(example.problem[10:-4], example.answer, example.source) for example in curriculum.sft_examples()}


def grown(curriculum):
    return list(curriculum.state_dict().findings.grown)


def test_without_a_source_it_tracks_pass_rates_and_starts_no_worker(with_own_workers, monkeypatch):
    monkeypatch.setattr(subprocess, "Popen", None)
    curriculum = with_own_workers(configured("train.problems_per_step=5"), ROOTS, TEST)

    assert curriculum.survey() == []
    assert set(curriculum.draw(1)) == set(ROOTS)
    curriculum.observe(1, [wrong(ROOTS[0], "x"), right(ROOTS[2], "exp(3*x)/3")])

    state = curriculum.state_dict()
    assert (state.solved_roots, state.findings) == ({"2": 1}, None)
    assert {name: tally.mastered for name, tally in state.tallies.items()} == {"0": False, "2": True}
    assert (curriculum.sft_examples(), curriculum.metrics()) == ([], {"roots/solved": 1})


def test_wrong_and_right_answers_are_trained_on_in_the_same_step(opened):
    curriculum = opened(RELABEL_ONLY)

    curriculum.observe(1, [wrong(ROOTS[0], "7*sin(2*x)"), right(ROOTS[2], "(1/3)*e^(3x) + C")])

    assert examples(curriculum) == {
        ("cos(2*x)", "sin(2*x)/2", "relabelled"),
        ("exp(3*x)", "exp(3*x)/3", "attempt"),
    }
    [relabelled] = [example for example in curriculum.sft_examples() if example.source == "relabelled"]
    assert (relabelled.root, relabelled.origin, relabelled.step, relabelled.uses) == ("0", "7*sin(2*x)", 1, 1)
    expected = {"pairs/new_attempt": 1, "pairs/trained": 2, "roots/answered": 1}
    assert curriculum.metrics().items() >= expected.items()


def test_leaks_duplicates_and_problems_unlike_the_roots_are_left_out(opened):
    answers = {
        "kept": "sin(2*x)",
        "the same problem": "sin(x)*cos(x)",
        "a test problem up to a factor": "sin(7*x)",
        "a function that no root has": "tan(x)",
        "long": "exp(x**2)*sin(3*x)**2",
        "a bare constant": "3*x",
    }
    curriculum = opened(RELABEL_ONLY)

    curriculum.observe(1, [wrong(ROOTS[0], *answers.values())])

    assert examples(curriculum) == {("cos(2*x)", "sin(2*x)/2", "relabelled")}


class Careless(TrainingSource):
    @staticmethod
    def is_enabled(config):
        return True

    def propose(self, step):
        parent = step.groups[0].variant
        problems = ["?", "9+8", "3+2+1", "0", "1+2", "2+1"]
        place = {"source": "combined", "root": parent.root, "variant": parent.id, "step": step.number}
        pairs = [("4+5", "9"), ("4+6", "9"), ("8+9", "17")]
        answers = [SftExample(problem=problem, answer=answer, **place) for problem, answer in pairs]
        return [Proposal([child_of(parent, problem) for problem in problems], answers)]


def test_a_new_source_is_one_class_in_the_list_and_only_what_passes_the_gate_is_taken(
    with_own_workers, sums, monkeypatch
):
    monkeypatch.setattr("ladder.curriculum.curriculum.TRAINING_SOURCES", [Careless])
    [root], held_out = roots("1 + 2 + 3"), [Problem(id="test", problem="8 + 9")]
    curriculum = with_own_workers(configured("domain=sums", "train.problems_per_step=2"), [root], held_out)

    curriculum.observe(1, [wrong(root)])

    assert {variant.problem for variant in curriculum.draw(2)} == {"1 + 2 + 3", "1 + 2"}
    assert [(node.id, node.problem, node.status) for node in grown(curriculum)] == [("0#g1", "1 + 2", "kept")]
    answered = curriculum.state_dict().findings.pairs.values()
    assert [(example.problem, example.answer) for example in answered] == [("4 + 5", "9")]


def test_a_domain_with_none_of_the_methods_still_has_its_right_answers_replayed(with_own_workers, tmp_path):
    (tmp_path / "mine.py").write_text("def check(problem, answer): return answer == problem[::-1]")
    failed, solved = variants = roots("abc", "de")
    domain = f"domain={tmp_path / 'mine.py'}:check"
    curriculum = with_own_workers(configured(domain, "train.hindsight={}", "train.growth={}"), variants)

    curriculum.observe(1, [wrong(failed, "cb"), right(solved, "ed")])

    assert [(e.problem, e.answer, e.source) for e in curriculum.sft_examples()] == [("de", "ed", "attempt")]
    assert grown(curriculum) == []


def test_combining_answers_a_root_which_is_then_explored_no_more(opened):
    curriculum = opened(
        "train.hindsight={vary: 0, combine: 1, explore: 1, survey: 5}", "train.problems_per_step=5"
    )
    assert set(curriculum.survey()) == set(curriculum.draw(1)) == set(ROOTS)

    curriculum.observe(1, [wrong(ROOTS[1], "x*sin(x)", "3*cos(x)")])
    curriculum.draw(2)

    assert ("x*cos(x)", "x*sin(x) + cos(x)", "combined") in examples(curriculum)
    state = curriculum.state_dict()
    assert "1" in state.answered_roots
    assert (state.findings.explored[ROOTS[1].problem], state.findings.explored[ROOTS[0].problem]) == (2, 3)


def test_combining_tries_the_easier_neighbours_of_an_answered_problem(opened):
    variants = roots("integrate(x**2*exp(2*x), x)", "integrate(sin(x)**2*cos(x)*exp(x), x)")
    curriculum = opened("train.hindsight={vary: 0, combine: 99}", variants=variants)

    curriculum.observe(1, [right(variants[0], "x**2*exp(2*x)/2 - x*exp(2*x)/2 + exp(2*x)/4")])

    assert ("x*exp(2*x)", "x*exp(2*x)/2 - exp(2*x)/4", "combined") in examples(curriculum)


def test_one_answer_is_substituted_into_another(opened):
    variants = roots("integrate(cos(x), x)", "integrate(exp(x), x)", "integrate(x*sin(x)*exp(x)*cos(x), x)")
    curriculum = opened("train.hindsight={vary: 9, combine: 0}", variants=variants)

    for step in (1, 2, 3, 4):
        curriculum.observe(step, [right(variants[0], "sin(x)"), right(variants[1], "exp(x)")])

    composed = {
        ("exp(x)*cos(exp(x))", "sin(exp(x))", "varied"),
        ("exp(sin(x))*cos(x)", "exp(sin(x))", "varied"),
    }
    assert composed & examples(curriculum)


def test_easier_variants_grow_under_a_failure_and_others_beside_a_success_to_a_limit(opened):
    curriculum = opened("train.growth={easier: 2, harder: 3, depth: 1}")
    mixed = Group(ROOTS[3], (rollout(ROOTS[3], "x"), rollout(ROOTS[3], "log(x**3 + 4)/3", is_right=True)))

    curriculum.observe(1, [wrong(ROOTS[0]), right(ROOTS[2], "exp(3*x)/3"), mixed])
    nodes = grown(curriculum)
    curriculum.observe(2, [wrong(node) for node in nodes])

    places = [(node.parent, node.effect == "easier") for node in nodes]
    assert places == [("0", True)] * 2 + [("2", False)] * 3
    assert len({node.id for node in nodes}) == len({node.problem for node in nodes}) == 5
    assert grown(curriculum) == nodes


def test_no_variant_grows_twice_or_into_a_test_problem(opened):
    [root] = roots("integrate(cos(2*x), x)")
    curriculum = opened("train.growth={harder: 50}", variants=[root])

    curriculum.observe(1, [right(root, "sin(2*x)/2")])
    first = grown(curriculum)
    curriculum.observe(2, [right(root, "sin(2*x)/2")])

    integrands = {node.problem[10:-4] for node in first}
    assert {"cos(6*x)", "cos(8*x)"} <= integrands
    assert "cos(7*x)" not in integrands
    assert grown(curriculum) == first


def test_where_the_model_reasons_new_problems_join_the_tree_and_only_its_rollouts_are_replayed(
    with_own_workers,
):
    curriculum = with_own_workers(configured(RELABEL_ONLY, "prompt.style=chat"), ROOTS)

    curriculum.observe(1, [wrong(ROOTS[0], "7*sin(2*x)")])
    [variant] = grown(curriculum)
    assert (variant.problem, variant.parent, variant.writer) == ("integrate(cos(2*x), x)", "0", "hindsight")
    assert curriculum.sft_examples() == []

    curriculum.observe(2, [right(variant, "sin(2*x)/2")])
    assert [(e.source, e.completion) for e in curriculum.sft_examples()] == [("attempt", (7, 8))]


def test_the_stored_state_is_all_that_the_next_step_depends_on(opened):
    settings = (
        "train.hindsight={pairs_per_step: 6, vary: 4, combine: 6, explore: 0.5}",
        "train.growth={}",
        "train.problems_per_step=4",
    )

    def step(curriculum, number):
        drawn = curriculum.draw(number)
        curriculum.observe(number, [wrong(node, f"sin({number}*x) + x**3", "exp(x)") for node in drawn])
        return drawn, curriculum.sft_examples(), curriculum.state_dict()

    unbroken = opened(*settings)
    step(unbroken, 1)
    *_, state = step(unbroken, 2)
    stored = Findings.model_validate_json(state.findings.model_dump_json())
    resumed = opened(*settings, state=replace(state, findings=stored))

    assert step(resumed, 3) == step(unbroken, 3)
    found = resumed.state_dict().findings.pairs.values()
    assert {example.source for example in found} == {"relabelled", "varied", "combined"}
