"""Rows that have one text, and differ in what the checker gets."""

import json

import pytest

from ladder.config import load_config
from ladder.config.sections import ScreenConfig
from ladder.curriculum.gate import Candidate, open_gate
from ladder.data import load_problems
from ladder.data.problem_files import read_in_memory
from ladder.data.variant_files import load_variants
from ladder.errors import LadderError
from ladder.runs.screen_file import screen_file

CHECKERS = """
def keyed(problem, answer, reference): return answer == reference
def any_column(problem, answer, **columns): return answer == columns["reference"]
def targeted(problem, answer, target): return answer == target
def tested(problem, answer, tests): return answer in tests
def by_id(completions, id, **kwargs): return [id == [7]]
"""
STORIES = [
    {"story": "Ann has 3 pears and eats 1.", "problem": "How many are left?", "answer": 2},
    {"story": "Bo has 4 figs.", "problem": "How many has he?", "answer": 4},
    {"story": "Cy has 9 plums and eats 2.", "problem": "How many are left?", "answer": 7},
]


@pytest.fixture
def domain(tmp_path):
    (tmp_path / "checkers.py").write_text(CHECKERS)
    return lambda name: load_config({"model": "-"}, [f"domain={tmp_path}/checkers.py:{name}"]).load_domain()


@pytest.fixture
def save(tmp_path):
    def write(*rows):
        (tmp_path / "rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
        return str(tmp_path / "rows.jsonl")

    return write


@pytest.mark.parametrize("role", ["train", "test", "validation"])
@pytest.mark.parametrize("checker", ["keyed", "any_column"])
def test_one_text_with_two_answers_is_refused_with_the_rows_and_the_column_that_differs(
    domain, save, checker, role
):
    message = r"(?s)line 3: 'How many are left\?' has the answer '7', but '2' in line 1.*column 'story'"

    with pytest.raises(LadderError, match=message):
        load_problems(save(*STORIES), domain(checker), role=role)


def test_problems_in_memory_and_a_screened_file_are_refused_alike(domain, save, tmp_path):
    with pytest.raises(LadderError, match=r"`train`, row 3: .* but '2' in row 1"):
        read_in_memory(STORIES, domain("keyed"), role="train", columns={})
    save(*STORIES)
    with pytest.raises(LadderError, match=r"line 3: .* but '2' in line 1"):
        screen_file(tmp_path / "rows.jsonl", test=None, domain=domain("keyed"), settings=ScreenConfig())


def test_a_given_variant_may_not_contradict_a_root(domain, save):
    keyed = domain("keyed")
    roots = load_problems(save(STORIES[0]), keyed, role="train")

    assert load_variants(save(STORIES[0]), keyed, roots)
    with pytest.raises(LadderError, match=r"the row '1': .* has the answer '7', but '2' in the root '1'"):
        load_variants(save(STORIES[2]), keyed, roots)


def test_a_key_under_another_name_counts_if_the_checker_takes_it(domain, save):
    source = save({"problem": "How many?", "target": "2"}, {"problem": "How many?", "target": "7"})

    with pytest.raises(LadderError, match="has the target '7', but '2'"):
        load_problems(source, domain("targeted"))


def test_a_repeat_with_the_same_answer_or_with_none_is_read(domain, save):
    rows = [{"problem": "How many?", "answer": answer} for answer in (27, 27.0, None, "27")]

    assert len(load_problems(save(*rows), domain("keyed"))) == 4


def test_a_checker_that_needs_no_key_allows_other_spellings_but_not_other_numbers(load):
    assert len(load("a.csv", "problem,answer\nx,x**2/2\nx,x^2/2 + C\n1/x,0.693\n1/x,0.69315\n")) == 4
    with pytest.raises(LadderError, match=r"(?s)has the answer '2', but '0.5'.*column 'top'"):
        load("a.csv", "problem,top,answer\nx,1,0.5\nx,2,2\n", role="train")


@pytest.mark.slow
def test_rows_that_the_checker_grades_differently_are_no_duplicates(domain, save):
    tested = domain("tested")
    source = save(*({"problem": "Name a prime.", "tests": tests} for tests in (["2"], ["3"], ["2"])))
    rows = [Candidate(row.problem, columns=row.for_checker()) for row in load_problems(source, tested)]

    with open_gate(tested, ScreenConfig(unsolvable="keep"), []) as screen:
        assert screen.statuses(rows) == ["kept", "kept", "duplicate"]


@pytest.mark.slow
def test_a_row_without_columns_is_a_duplicate_of_one_with_them(domain):
    rows = [Candidate("Reverse Ab", columns={"reference": "bA"}), Candidate("Reverse Ab")]
    rows.append(Candidate("Reverse ab", columns={"reference": "ba"}))

    with open_gate(domain("any_column"), ScreenConfig(unsolvable="keep"), []) as screen:
        assert screen.statuses(rows) == ["kept", "duplicate", "kept"]


def test_a_list_reaches_a_checker_of_your_own_as_its_text(domain, save):
    [problem] = load_problems(save({"problem": "How many?", "answer": ["2"]}), domain("keyed"))

    assert problem.answer == "['2']"


def test_a_function_gets_the_id_if_it_names_it(domain, save):
    source = save({"id": 7, "problem": "How many?"})
    [problem] = load_problems(source, domain("by_id"))
    judge = domain("by_id").checker.judge

    assert judge(problem.problem, "7", problem.for_checker(), tokens=1, context=None)
    assert load_problems(source, domain("any_column"))[0].columns == {}
