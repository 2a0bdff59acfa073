import json

import pytest

from ladder.runs.changes import changed_keys
from ladder.runs.plan import Plan

CODE = "    total = a + b\n\n    return total\n"


@pytest.mark.parametrize(
    ("content", "settings"),
    [
        ([{"problem": "add", "answer": "3", "Solution": CODE}], []),
        (f'problem,answer,solution\nadd,3,"{CODE}"\n', []),
        ([{"problem": "add", "answer": "3", "code": CODE}], ["data.columns.code=solution"]),
    ],
    ids=["JSON", "CSV", "mapped"],
)
def test_a_root_has_its_solution_as_written_and_a_held_out_problem_has_none(
    planned, caplog, content, settings
):
    made = planned(content, *settings)

    assert (made.roots[0].answer, made.roots[0].solution) == ("3", CODE)
    assert [problem.solution for problem in (*made.test, *made.validation)] == [None, None]
    assert not caplog.text


def test_a_checker_that_takes_the_solution_gets_it_for_held_out_problems_too(planned):
    made = planned([{"problem": "add", "solution": CODE}], domain="like_the_solution")

    assert made.roots[0].solution == CODE
    assert made.roots[0].columns == made.test[0].columns == {"solution": CODE}


@pytest.mark.parametrize(
    ("cells", "key", "solution"),
    [
        ({"answer": "1+2\n#### 3"}, "3", "1+2"),
        ({"solution": "1+2\n#### 3"}, "3", "1+2"),
        ({"answer": "2+1\n#### 3", "solution": "1+2\n#### 4"}, "3", "1+2"),
        ({"answer": "3", "solution": ["1+2", "is 3"]}, "3", "1+2\nis 3"),
        ({"answer": "3", "solution": " "}, "3", None),
    ],
)
def test_the_domain_tells_the_key_from_the_working_in_either_cell(planned, caplog, cells, key, solution):
    made = planned([{"problem": "add", **cells}], domain="Marked")

    assert (made.roots[0].answer, made.roots[0].solution) == (key, solution)
    assert made.test[0].answer == key
    assert not caplog.text


def test_a_solution_in_which_no_key_is_found_is_not_taken_for_one(planned, caplog):
    made = planned([{"problem": "add", "solution": "Just add them."}], domain="Marked")

    assert made.test[0].answer is None
    assert "data.columns.solution=answer" in caplog.text


def test_an_edited_solution_is_an_edited_root(planned, tmp_path):
    planned([{"problem": "add", "answer": "3"}]).write(tmp_path / "plan")
    stored = Plan.read(tmp_path / "plan")

    edited = planned([{"problem": "add", "answer": "3", "solution": "1+2"}], stored=stored)

    assert list(changed_keys(stored, edited)) == ["data.train"]
    assert edited.digests()["train"] != stored.digests()["train"]


def test_a_run_from_before_solutions_were_read_keeps_none_until_its_roots_change(planned, tmp_path):
    rows = [{"problem": "add", "answer": "3", "solution": "1+2"}]
    planned([{"problem": "add", "answer": "3"}]).write(tmp_path / "plan")
    settings = json.loads((tmp_path / "plan/settings.json").read_text())
    del settings["reads_solutions"]
    (tmp_path / "plan/settings.json").write_text(json.dumps(settings | {"format": 1}))

    for _ in range(2):
        stored = Plan.read(tmp_path / "plan")
        resumed = planned(rows, stored=stored)
        assert not changed_keys(stored, resumed)
        resumed.write(tmp_path / "plan")

    assert planned([*rows, {"problem": "more", "answer": "4"}], stored=stored).roots[0].solution == "1+2"
