import pytest

from ladder.config import load_config
from ladder.config.sections import ScreenConfig
from ladder.curriculum.findings import Findings
from ladder.curriculum.forest import Forest
from ladder.curriculum.funnel import funnel
from ladder.curriculum.gate import Candidate, open_gate
from ladder.curriculum.proposals import Proposal, child_of
from ladder.curriculum.screening import screen
from ladder.data import GIVEN, RULES, Problem, Variant
from ladder.storage.files import read_records, write_records

PARENT = "x**2*exp(3*x) + 1"
DIVERGENT = "integrate(1/x, (x, 0, 1))"
TEST = [Problem(id="1", problem="x*log(x)"), Problem(id="2", problem="integrate(tan(x), (x, 0, 1))")]

pytestmark = pytest.mark.slow


def statuses(rows, target=None, **settings):
    with open_gate("integration", ScreenConfig(**{"seconds": 60} | settings), TEST, target=target) as gate:
        return gate.statuses(rows)


def test_a_row_gets_the_first_status_that_applies():
    expected = [
        (Candidate("a*x + b"), "unparsable"),
        (Candidate("a*x + b"), "unparsable"),
        (Candidate("sin(x) - sin(x)", PARENT), "trivial"),
        (Candidate("0"), "trivial"),
        (Candidate("-3*t*log(t)", PARENT), "leak"),
        (Candidate("-3*t*log(t)"), "leak"),
        (Candidate("sin(x)/cos(x)"), "leak"),
        (Candidate("x*exp(x)", PARENT), "kept"),
        (Candidate("E**u*u", PARENT), "duplicate"),
        (Candidate("u*(cosh(u) + sinh(u))", PARENT), "unrelated"),
        (Candidate("u/(cosh(u) - sinh(u))", "x*exp(x)"), "kept"),
        (Candidate("2*x*exp(x)", PARENT), "kept"),
        (Candidate("integrate(x*exp(x), (x, 0, 1))", PARENT), "kept"),
        (Candidate("integrate(cot(x), (x, 0, 1))", PARENT), "unrelated"),
        (Candidate("cos(x)", "not a problem"), "kept"),
        (Candidate(DIVERGENT, PARENT), "unsolvable"),
        (Candidate(DIVERGENT), "duplicate"),
    ]
    assert statuses([row for row, _ in expected]) == [status for _, status in expected]


def test_a_proposal_is_a_duplicate_of_what_is_known_or_admitted_but_not_of_what_was_turned_down(sums):
    with open_gate("sums", ScreenConfig(), []) as gate:
        [known] = gate.admit([Candidate("1 + 2")])
        proposed = [Candidate("2 + 1"), Candidate("3 + 4", "7"), Candidate("3 + 4"), Candidate("4 + 3")]
        rulings = gate.admit(proposed, known={known.identity})
    assert [ruling.status for ruling in rulings] == ["duplicate", "unrelated", "kept", "duplicate"]


def test_giveaways_are_trivial_and_hide_neither_a_leak_nor_an_honest_spelling():
    test = [Problem(id="odd", problem="integrate(x*cos(x), (x, -1, 1))")]
    expected = {
        "diff(x*sin(x), x)": "trivial",
        "sin(x) + x*cos(x)": "kept",
        "integrate(x**3, (x, -2, 2))": "trivial",
        "5": "trivial",
        "2*x*cos(x)": "leak",
    }
    with open_gate("integration", ScreenConfig(unsolvable="keep"), test) as gate:
        assert gate.statuses([Candidate(text) for text in expected]) == list(expected.values())
        (root,) = gate.inspect([Candidate("integrate(x**3, (x, -2, 2))")])
    assert root.identity, "a tree still grows under such a root"


@pytest.mark.parametrize(
    ("rule", "expected"),
    [("drop", ["unrelated"] * 2), ("keep_equivalent", ["unrelated", "kept"]), ("keep", ["kept"] * 2)],
)
def test_the_config_relaxes_relatedness(rule, expected):
    rows = [Candidate("sin(x)", PARENT), Candidate("cos(x)", PARENT, is_equivalent=True)]
    assert statuses(rows, unrelated=rule, unsolvable="keep") == expected


def test_a_search_that_runs_out_of_time_drops_a_row_unless_the_policy_solved_it_or_the_config_keeps_it():
    hard = "sqrt(tan(x**3 + sin(x)))*log(x + cos(x))**5"
    rows = [Candidate(hard), Candidate(f"2*{hard}"), Candidate(f"{hard}*2", is_solved=True)]
    assert statuses(rows, seconds=0.01) == ["unsolvable", "kept", "duplicate"]
    assert statuses(rows, seconds=0.01, unsolvable="keep") == ["kept", "kept", "duplicate"]


def test_the_target_is_no_leak_but_the_other_test_problems_still_are():
    rows = [Candidate("x*log(x)"), Candidate("2*x*log(x)"), Candidate("tan(x)")]
    assert statuses(rows, target="x*log(x)", unsolvable="keep") == ["kept", "kept", "leak"]


def test_a_row_that_stalls_the_evaluator_is_dropped_and_the_rest_go_on(monkeypatch):
    monkeypatch.setattr("ladder.curriculum.leaks.INSPECTION_SECONDS", 2.0)
    endless = "Sum(Sum(Sum(sin(i*j*k*x), (i, 1, 9999)), (j, 1, 9999)), (k, 1, 9999))"
    assert statuses([Candidate(endless), Candidate("x")], unsolvable="keep") == ["unparsable", "kept"]


def test_screening_a_file_gives_each_row_its_status(configure, problem_file, tmp_path):
    config = configure()
    texts = ["1 + 2", "?", "2 + 1", "0", "9 + 8", "1 + 2 + 3 + 4", "7", "0 + 7", "1 + 2"]
    rows = [Variant(id="root", problem="1 + 2 + 3", root="root")]
    rows += [
        Variant(
            id=str(n), problem=text, root="root", parent="root", depth=1, writer="rules" if n else "pupil"
        )
        for n, text in enumerate(texts)
    ]
    paths = {"variants": tmp_path / "variants.jsonl", "test": problem_file("test", "8 + 9")}
    write_records(paths["variants"], rows)
    screen(config, **paths, out=tmp_path / "whole.jsonl")

    counts = funnel(read_records(tmp_path / "whole.jsonl", Variant))
    assert counts.statuses == {
        **{"kept": 3, "unparsable": 1, "trivial": 1, "leak": 1},
        **{"duplicate": 3, "unrelated": 1, "unsolvable": 0},
    }
    assert counts.writers == {"pupil": 1, "rules": 1}


def test_the_users_roots_and_variants_are_kept_though_no_solution_is_found(problem_file, tmp_path):
    hard = "sqrt(tan(x**3 + sin(x)))*log(x + cos(x))**{}".format
    below = {"root": "root", "parent": "root", "depth": 1}
    rows = [
        Variant(id="root", problem=hard(5), root="root"),
        Variant(id="given", problem=hard(4), writer=GIVEN, **below),
        Variant(id="alone", problem=hard(3), writer=GIVEN, root="alone", depth=1),
        Variant(id="written", problem=hard(2), writer=RULES, **below),
    ]
    write_records(tmp_path / "variants.jsonl", rows)
    config = load_config({"model": "-"}, ["screen.seconds=0.01"])

    screen(config, variants=tmp_path / "variants.jsonl", test=problem_file("test", "x"), out=tmp_path / "out")

    assert [row.status for row in read_records(tmp_path / "out", Variant)] == ["kept"] * 3 + ["unsolvable"]


def test_what_one_proposal_has_no_room_for_is_still_there_for_the_next(sums):
    root = Variant(id="r", root="r", problem="1 + 2 + 3 + 4")
    offered = [child_of(root, problem) for problem in ("1 + 2", "1 + 3", "1 + 4", "2 + 3")]

    with open_gate("sums", ScreenConfig(), []) as gate:
        forest = Forest(gate, [root], Findings(), with_reasoning=False)
        grown = forest.admit_variants([Proposal(offered, limit=2), Proposal(offered, limit=2)])

    assert [node.problem for node in grown] == ["1 + 2", "1 + 3", "1 + 4", "2 + 3"]


def test_a_source_cannot_bring_one_problem_twice_under_other_columns(tmp_path):
    (tmp_path / "keyed.py").write_text("def check(problem, answer, key): return answer == key")
    config = load_config({"model": "-"}, [f"domain={tmp_path}/keyed.py:check"])

    with open_gate(config.load_domain(), config.screen, []) as gate:
        rulings = gate.admit([Candidate("half of one", columns={"key": key}) for key in ("1/2", "0.5")])

    assert [ruling.status for ruling in rulings] == ["kept", "duplicate"]
