import json
from contextlib import nullcontext
from itertools import pairwise

import pytest

from ladder.config import load_config
from ladder.config.sections import ScreenConfig
from ladder.curriculum.findings import Findings, SftExample
from ladder.curriculum.forest import Forest
from ladder.curriculum.gate import Candidate, open_gate
from ladder.curriculum.generation import generate
from ladder.curriculum.proposals import Proposal, child_of
from ladder.curriculum.screening import screen
from ladder.data import Problem, Variant
from ladder.data.variant_files import load_variants
from ladder.domain import load_domain
from ladder.grading.grader import Grader
from ladder.sampling.sampler import Completion
from ladder.storage.files import read_records

pytestmark = pytest.mark.slow

read = load_domain("integration").read

PAPERS_PATH = ["(x**2+1)/(x**4+2*x**2+1)", "x**2/(x**4+1)", "1/(x**2+1)", "1/x**2"]
RESPELLED = [PAPERS_PATH[0], r"\int \frac{t^2}{1+t^4} dt", "(1 + x^2)^(-1)", "x**-2"]
# By the number of a problem of the 2025 exam, the same integrand after the main step of its solution.
MAIN_STEPS = {
    1: "sqrt(x)",
    2: "E*exp(x)/(exp(x) + 1)",
    4: "integrate(log(x)**2/x, (x, 1, exp(E)))",
    10: "integrate(x**3 - 3*x**2/2 + x/2, (x, 0, 10))",
    12: "x",
    14: "2*sec(x)**2 - 1",
    16: "2 + 2*cos(2*x)",
    18: "integrate((sin(pi/3) + sin(2*x - pi/3))/2, (x, 0, pi/3))",
    20: "integrate(-x**2/(1 + x**2), (x, 0, 1))",
}


class Writer:
    """Writes the same variants under a parent each time, and nothing under one that it does not know."""

    def __init__(self, script):
        self._script = {read(parent): variants for parent, variants in script.items()}

    def sample(self, requests):
        replies = []
        for request in requests:
            text = "".join(f"<variant>{it}</variant>" for it in self._script.get(request.prompt, ()))
            replies.append([Completion(text, False, len(text))])
        return replies


@pytest.fixture
def screened(problem_file, tmp_path):
    """Grows a tree with a scripted writer, as a run does, and returns its screened rows."""

    def grow(script, *, test="x*log(x)", target=None, given=None, unsolvable="keep"):
        variants = {"per_root": 30, "depth": 3, "rule_share": 0, "equivalent_share": 0, "growth": "blind"}
        settings = {"variants": variants | {"writer": {"prompt": "{problem}"}}}
        config = load_config({"model": "-", "screen": {"unsolvable": unsolvable, "seconds": 60}} | settings)
        roots, test = problem_file("root", read(next(iter(script)))), problem_file("test", *test.split(";"))
        own = load_variants(str(given), config.load_domain(), read_records(roots, Problem)) if given else ()
        written, out = tmp_path / "variants.jsonl", tmp_path / "screened.jsonl"
        generate(
            config,
            roots=roots,
            test=test,
            out=written,
            work=tmp_path / "work",
            target=target,
            open_policy=lambda: nullcontext(Writer(script)),
            given=own,
        )
        screen(config, variants=written, test=test, out=out, target=target)
        return read_records(out, Variant)

    return grow


def kept(rows):
    return [row.problem for row in rows if row.status == "kept"]


@pytest.mark.parametrize(("path", "unsolvable"), [(PAPERS_PATH, "drop"), (RESPELLED, "keep")])
def test_the_papers_path_from_root_to_leaf_is_kept_whole(screened, path, unsolvable):
    script = {parent: [child] for parent, child in pairwise(path)}
    script[path[1]] += ["1/(1 + u*u)", "(1 + x**2)/(1 + 2*x**2 + x**4)"]

    rows = screened(script, unsolvable=unsolvable)

    nodes = [row for row in rows if row.status == "kept"]
    assert [(node.depth, node.problem) for node in nodes] == list(enumerate(map(read, path)))
    assert [node.parent for node in nodes[1:]] == [node.id for node in nodes[:-1]]
    assert {row.status for row in rows} == {"kept", "duplicate"}


def test_the_forms_of_a_target_are_kept_but_no_form_of_another_test_problem(screened, tmp_path):
    target, forms = "sec(x)**4 - tan(x)**4", ["sec(x)**2 + tan(x)**2", "2*sec(x)**2 - 1", "2/cos(x)**2 - 1"]
    script = {target: [*forms, "tan(t)**2 + sec(t)**2", "sec(x)**2 - 1"]}

    rows = screened(script, test=f"{target};tan(x)**2", target=target)

    assert kept(rows) == list(map(read, [target, *forms]))
    assert {row.problem for row in rows if row.status == "leak"} == {read("sec(x)**2 - 1")}


def test_a_users_simpler_form_is_kept_unless_it_is_one_of_a_test_problem(screened, tmp_path):
    own = tmp_path / "own.csv"
    own.write_text("problem,parent\n1/(x**2+1),root1\n1/(1+t^2),root1\n(1 - cos(2*x))/2,root1\n")

    rows = screened({PAPERS_PATH[0]: []}, test="sin(x)**2", given=own)

    assert [row.status for row in rows] == ["kept", "kept", "duplicate", "leak"]


def test_the_main_steps_of_the_exam_are_kept_under_their_target_and_are_leaks_elsewhere(shared):
    lines = (shared / "integrals/mit-bee/2025.jsonl").read_text().splitlines()
    exam = [Problem(**json.loads(line)) for line in lines]
    settings = ScreenConfig(unsolvable="keep")
    for number, step in MAIN_STEPS.items():
        target = exam[number - 1]
        with open_gate("integration", settings, [target], target=target.problem) as gate:
            rows = [Candidate(target.problem), Candidate(step, target.problem, under=0)]
            assert gate.statuses(rows) == ["kept", "kept"], number

    # The series of problem 20 diverges beyond its bounds, so its sum is another function.
    others = [Candidate(step) for number, step in MAIN_STEPS.items() if number not in (14, 20)]
    with open_gate("integration", settings, exam, target=exam[14 - 1].problem) as gate:
        assert gate.statuses([Candidate(MAIN_STEPS[14]), *others]) == ["kept"] + ["leak"] * len(others)


def test_the_forms_of_one_function_are_bounded_and_a_shorter_one_still_gets_in():
    padded = [f"(x**2 + {n})/((x**2 + {n})*(x**2 + 1))" for n in range(20, 60)]
    ever_shorter = [f"(x + {16**n})*x/(x + {16**n})" for n in range(30, 0, -1)]
    with open_gate("integration", ScreenConfig(unsolvable="keep"), []) as gate:
        rows = [Candidate(text) for text in (*padded, "1/(x**2 + 1)")]
        statuses = gate.statuses(rows)
        assert statuses == ["kept"] * 8 + ["duplicate"] * 32 + ["kept"]
        assert [ruling.status for ruling in gate.admit(rows)] == statuses
        assert gate.statuses([Candidate(text) for text in ever_shorter]).count("kept") == 12


def test_a_node_that_was_stored_without_its_form_is_not_admitted_again():
    stored = load_domain("integration").fingerprint("x*exp(x)").identity
    with open_gate("integration", ScreenConfig(), []) as gate:
        rulings = gate.admit([Candidate("x*exp(x)"), Candidate("exp(x)")], known={stored})
    assert [ruling.status for ruling in rulings] == ["duplicate", "kept"]


def test_a_form_is_solvable_if_the_policy_solved_another():
    hard = "sqrt(tan(x**3 + sin(x)))*log(x + cos(x))**5"
    rows = [Candidate(f"{hard}*(x + 1)/(x + 1)"), Candidate(hard, is_solved=True)]
    with open_gate("integration", ScreenConfig(seconds=0.01), []) as gate:
        assert gate.statuses(rows) == ["kept", "kept"]


def test_training_grows_a_simpler_form_and_its_answer_is_one_to_the_root():
    config = load_config({"model": "-", "verifier": {"workers": 1}})
    root = Variant(id="r", root="r", problem=read(PAPERS_PATH[0]))
    padded = [f"(x**2 + {n})/((x**2 + {n})*(x**2 + 1))" for n in range(20, 40)]
    offered = [[child_of(root, text)] for text in ("1/(x**2 + 1)", "1/(1 + t**2)", *padded)]

    with Grader.of(config) as grader, open_gate("integration", config.screen, [], grader=grader) as gate:
        forest = Forest(gate, [root], Findings(), with_reasoning=False)
        grown = forest.admit_variants([Proposal(variants) for variants in offered])
        assert [node.problem for node in grown] == list(map(read, ["1/(x**2 + 1)", *padded[:6]]))

        resumed = Forest(gate, [root], forest.findings(), with_reasoning=False)
        assert resumed.admit_variants([Proposal(variants) for variants in offered]) == []
        found = {"source": "attempt", "root": "r", "variant": grown[0].id, "step": 1}
        resumed.admit_answers(
            [Proposal(answers=[SftExample(problem="1/(x**2+1)", answer="atan(x)", **found)])]
        )
        assert resumed.answered_roots() == ("r",)


def test_a_users_domain_can_tell_the_forms_of_a_problem_apart(tmp_path):
    (tmp_path / "mine.py").write_text(
        "import ladder\nclass Sums(ladder.Domain):\n"
        "    def verify(self, problem, answer): return True\n"
        "    def fingerprint(self, problem):\n"
        "        terms = sorted(map(int, problem.split('+')))\n"
        "        return ladder.Fingerprint(str(sum(terms)), str(sum(terms)), form=str(terms))\n"
    )
    config = load_config({"model": "-"}, [f"domain={tmp_path}/mine.py:Sums"])
    with open_gate(config.load_domain(), config.screen, [Problem(id="1", problem="4+5")]) as gate:
        statuses = gate.statuses([Candidate(text) for text in ("1+2+3", "3+3", "3+2+1", "1+8")])
    assert statuses == ["kept", "kept", "duplicate", "leak"]


@pytest.mark.parametrize("test", ["x", PAPERS_PATH[0]], ids=["variant", "root"])
def test_a_leak_is_marked_as_one_before_screening_too(screened, tmp_path, test):
    rows = screened({PAPERS_PATH[0]: ["x**2", "3*x"]}, test=test)

    written = read_records(tmp_path / "variants.jsonl", Variant)
    assert [row.status == "leak" for row in written] == [row.status == "leak" for row in rows]
    assert len({row.problem for row in written if row.status == "leak"}) == 1
