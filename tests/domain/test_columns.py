"""Columns from a file to a tree, and through what training finds."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

from ladder.config import load_config
from ladder.data import Problem, Variant, load_problems
from ladder.data.variant_files import load_variants
from ladder.domain import load_domain
from ladder.errors import LadderError
from ladder.grading.grader import Claim, Grader
from ladder.runs.plan import plan
from ladder.runs.preflight import check_checkable
from tests.curriculum.scripted_groups import curriculum_of, right, wrong

ANY_COLUMN = "def check(problem, answer, **columns): return False"
CHAINS = """
    import ladder

    class Chains(ladder.Domain):
        def verify(self, problem, answer, reference):
            return answer == reference

        def rewrite(self, problem, reference):
            shorter = ladder.Rewrite("cut", problem[1:], columns={"reference": reference[1:]})
            return [shorter, ladder.Rewrite("forgets the key", problem[:1])]

        def relabel(self, problem, answer):
            return [ladder.Pair(problem, answer), ladder.Pair("1 2", answer, {"reference": answer})]
"""


def test_a_problem_keeps_the_columns_that_its_domain_takes_with_their_types(mine, tmp_path):
    row = {"Question": "1 + x", "answer": 2, "Tests": [[1, 2.5]], "level": 0, "empty": None, "drop": "d"}
    (tmp_path / "set.jsonl").write_text(json.dumps(row))

    def read(domain):
        renamed = {"question": "problem", "drop": None}
        [problem] = load_problems(str(tmp_path / "set.jsonl"), domain, columns=renamed)
        return problem.for_training(domain)

    kept = read(mine(ANY_COLUMN).load_domain())
    assert kept.for_checker() == {"reference": "2", "tests": [[1, 2.5]], "level": 0}
    assert kept.without_answer().for_checker() == {}
    assert json.loads(read(load_domain("integration")).model_dump_json()) == {
        "format": 2,
        "id": "1",
        "problem": "integrate(1 + x, x)",
        "answer": None,
    }


@pytest.mark.parametrize("domain", ["integration", "digits"])
def test_answers_and_columns_that_training_does_not_take_change_no_plan(domain, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "fixtures" / "digits")
    config = load_config({"model": "a/b", "domain": domain, "data": {"train": str(tmp_path / "roots.csv")}})
    (tmp_path / "roots.csv").write_text("problem\n3\n")
    bare = plan(config)
    (tmp_path / "roots.csv").write_text("problem,answer,reference,seed,source\n3,a,b,7,book\n")

    assert plan(config) == bare


def test_a_users_variants_join_their_parents_by_id_or_in_full(mine, tmp_path):
    domain, file = mine(ANY_COLUMN).load_domain(), tmp_path / "variants.csv"
    roots = [Problem(id="1", problem="hard")]
    file.write_text("id,parent,problem,answer\na,1,less,A\nb,a,least,B\nc,hard,other,\nd,,alone,D\n")

    variants = load_variants(str(file), domain, roots)

    assert [(v.parent, v.root, v.depth, v.columns) for v in variants] == [
        ("1", "1", 1, {"reference": "A"}),
        ("file#a", "1", 2, {"reference": "B"}),
        ("1", "1", 1, {}),
        (None, "file#d", 1, {"reference": "D"}),
    ]
    file.write_text("parent,problem\n7,less\n")
    with pytest.raises(LadderError, match="the parent '7' of '1' is neither a root nor an earlier row"):
        load_variants(str(file), domain, roots)


def test_what_training_finds_has_columns_of_its_own_or_is_left_out(mine):
    config = mine(CHAINS, "prompt.style=completion", "train.hindsight={}", "train.growth={}", name="Chains")
    hard, easy = (
        Variant(id=text, problem=text, root=text, status="kept", columns={"reference": key})
        for text, key in (("1234", "abcd"), ("567", "efg"))
    )

    with curriculum_of(config, [hard, easy]) as curriculum:
        curriculum.observe(1, [wrong(hard, "no"), right(easy, "efg")])
    grown = curriculum.state_dict().findings.grown

    assert [(v.problem, v.columns) for v in grown] == [("234", {"reference": "bcd"})]
    assert {(pair.problem, pair.answer) for pair in curriculum.sft_examples()} == {
        ("567", "efg"),
        ("1 2", "no"),
    }


def planned(config, tmp_path, stored=None, **files):
    for role, text in files.items():
        (tmp_path / f"{role}.jsonl").write_text(json.dumps({"problem": role} | text))
    return plan(config.replace({f"data.{role}": str(tmp_path / f"{role}.jsonl") for role in files}), stored)


def test_tests_that_no_trial_answer_passes_are_needed_though_the_signature_does_not_name_them(mine, tmp_path):
    config = mine(
        "def check(problem, answer, **columns): return all(t in answer[9:] for t in columns.get('tests', []))"
    )

    assert planned(config, tmp_path, train={"tests": ["def f"]}).config.verifier.needs == ("tests",)


def test_a_key_that_the_roots_lack_is_found_in_the_variants_or_named_in_the_test_set(mine, tmp_path, caplog):
    config = mine("def check(problem, answer, **columns): return answer == columns['reference']")

    check_checkable(planned(config, tmp_path, train={}, test={"answer": "a"}), ["generate"])

    assert "Only the test problems have the official answer" in caplog.text
    assert planned(config, tmp_path, train={}, variants={"answer": "a"}).config.verifier.needs == (
        "reference",
    )


def test_what_an_edited_checker_needs_is_found_anew(mine, tmp_path):
    first = planned(
        mine("def check(problem, answer, key): return answer == key"), tmp_path, train={"key": "a"}
    )
    mine("def check(problem, answer): return answer == problem")

    assert (first.config.verifier.needs, plan(first.config, first).config.verifier.needs) == (("key",), None)


def test_what_an_earlier_release_found_holds_while_the_checker_is_the_same(mine, tmp_path):
    config = mine("def check(problem, answer, key=''): return answer == key")
    fresh = planned(config, tmp_path, train={"key": "a"})
    stored = replace(fresh, config=fresh.config.replace({"verifier.needs": ["key"]}))

    assert plan(fresh.config, stored).config == plan(stored.config, stored).config == stored.config


def test_what_an_earlier_release_found_holds_for_an_installed_domain(tiny_config):
    fresh = plan(load_config(tiny_config))
    stored = replace(fresh, config=fresh.config.replace({"verifier.needs": ["reference"]}))

    assert plan(stored.config, stored).config == stored.config


def test_the_setting_needs_cannot_waive_a_keyword_without_a_default(mine, tmp_path):
    config = mine("def check(problem, answer, key): return answer == key", "verifier.needs=[]")

    with pytest.raises(LadderError, match="the column 'key'"):
        check_checkable(planned(config, tmp_path, train={}), ["generate"])


def test_a_column_that_does_not_reach_the_checker_as_it_is_written_is_named(mine, tmp_path, caplog):
    source = "def check(problem, answer, reference=None): return False"

    planned(mine(source), tmp_path, train={"answer": ["Paris", "paris"]})

    assert "as text, though some are lists" in caplog.text


@pytest.mark.parametrize(("reference", "needs"), [("reference", ("reference",)), ("reference=None", None)])
def test_only_a_default_makes_the_official_answer_optional(mine, tmp_path, reference, needs):
    source = f"""
        import ladder

        class Mine(ladder.Domain):
            def verify(self, problem, answer, *, {reference}, protocol, seed): return answer == reference
    """

    assert planned(mine(source, name="Mine"), tmp_path, train={"answer": "a"}).config.verifier.needs == needs


def test_a_domain_that_trains_without_official_answers_gets_one_only_for_a_test_problem(mine, tmp_path):
    source = """
        import ladder

        class Mine(ladder.Domain):
            trains_with_reference = False
            def verify(self, problem, answer, reference=None): return answer == reference
    """
    config = mine(source, name="Mine")

    made = planned(config, tmp_path, train={"answer": "a"}, test={"answer": "b"})

    assert (made.roots[0].answer, made.test[0].answer) == (None, "b")
    with Grader.of(config) as grader:
        assert all(grader.grade([Claim.at(made.test[0], "b")]))


def test_a_checker_that_runs_out_of_memory_on_everything_stops_the_run(mine):
    with Grader.of(mine("def check(problem, answer): raise MemoryError")) as grader:
        list(grader.grade(Claim("problem", str(answer)) for answer in range(20)))
        with pytest.raises(LadderError, match="failed on every answer: out of memory"):
            grader.require_working()


@pytest.mark.parametrize("role", ["test", "validation"])
def test_a_scored_problem_that_lacks_a_needed_column_is_refused_and_a_root_is_not(mine, tmp_path, role):
    (tmp_path / "whole.csv").write_text("id,problem,answer\nfirst,p,a\n")
    (tmp_path / "gaps.csv").write_text("id,problem,answer\nfirst,q,a\nsecond,r,\n")
    config = mine("def check(problem, answer, reference): return answer == reference").replace(
        {"data.train": str(tmp_path / "gaps.csv"), "data.test": str(tmp_path / "whole.csv")}
    )
    check_checkable(plan(config), ["generate"])

    with pytest.raises(LadderError, match=f"1 problem.* data.{role} .*'second' lacks the official answer"):
        check_checkable(plan(config.replace({f"data.{role}": str(tmp_path / "gaps.csv")})), ["generate"])
