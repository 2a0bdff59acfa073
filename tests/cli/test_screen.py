import json

import pytest
import typer
from typer.testing import CliRunner

from ladder.cli.screen import screen as command
from ladder.errors import LadderError

pytestmark = pytest.mark.slow


@pytest.fixture
def screen(tmp_path):
    app = typer.Typer()
    app.command()(command)

    def run(name, text, *options):
        (tmp_path / name).write_text(text)
        done = CliRunner().invoke(app, [str(tmp_path / name), *map(str, options)], catch_exceptions=False)
        return [json.loads(line) for line in done.stdout.splitlines()]

    return run


def test_json_rows_come_back_as_they_were_with_a_status(screen, tmp_path, caplog):
    rows = [
        {"id": 7, "problem": "x*cos(x)", "tags": ["a"], "parent": None, "status": "kept"},
        {"id": 8, "problem": "exp(x)", "parent": 7},
        {"id": 9, "problem": "sin(x)", "parent": "x*cos(x)"},
        {"id": 10, "problem": "x**2", "parent": "lost-1"},
        {"id": 11, "problem": "integrate(1/x, (x, 0, 1))"},
        {"id": 12, "problem": "x**x", "pass_rate": 0.25},
        {"id": 13, "problem": ""},
    ]
    (tmp_path / "test.txt").write_text("2*t**2\n")
    printed = screen("rows.jsonl", "\n".join(map(json.dumps, rows)), "--test", tmp_path / "test.txt")
    statuses = ["kept", "unrelated", "unrelated", "leak", "unsolvable", "kept", "unparsable"]
    assert printed == [row | {"status": status} for row, status in zip(rows, statuses, strict=True)]
    assert "line 4: the parent 'lost-1' is neither" in caplog.text


def test_rows_without_ids_are_numbered_and_flags_relax_the_rules(screen):
    text = "problem;parent\nx**x;\nsin(x);1\nt^t;\n"
    printed = screen("rows.csv", text, "--keep-unrelated", "--keep-unsolvable")
    assert [(row["id"], row["status"]) for row in printed] == [
        ("1", "kept"),
        ("2", "kept"),
        ("3", "duplicate"),
    ]


def test_a_parents_id_is_never_taken_for_a_constant_integrand(screen, caplog):
    text = "id,problem,parent\n1,x*cos(x),\n2,cos(x),1.0\n3,exp(x),1.0\n4,x*sin(x),17\n"
    printed = screen("rows.csv", text, "--keep-unsolvable")
    assert [row["status"] for row in printed] == ["kept", "kept", "unrelated", "kept"]
    assert "line 5: the parent '17' is neither" in caplog.text


def test_rows_are_read_as_a_run_would_read_them(screen, caplog):
    rows = [
        {"problem": "1/x", "lower": 1, "upper": 2.5},
        {"problem": "1/x", "lower": 1, "upper": 3},
        {"problem": "2. sin(x)"},
    ]
    printed = screen("rows.json", json.dumps(rows, indent=1), "--keep-unsolvable")
    assert [row.pop("status") for row in printed] == ["kept", "kept", "unparsable"]
    assert printed == [{"id": str(number)} | row for number, row in enumerate(rows, start=1)]
    assert "item 3: cannot read '2. sin(x)': '2.' may be a list's marker" in caplog.text


def test_a_pass_rate_that_is_no_share_is_refused_with_its_line(screen):
    with pytest.raises(LadderError, match="line 2: pass_rate is '25%'"):
        screen("rows.csv", "problem,pass_rate\nx,25%\n")


def test_hostile_text_gets_a_status_like_any_other(screen, shared):
    lines = (shared / "integrals" / "hostile.jsonl").read_text().splitlines()
    rows = [json.dumps({"problem": json.loads(line)["answer"]}) for line in lines]
    printed = screen("rows.jsonl", "\n".join([*rows, '{"problem": "x*cos(7*x)"}']), "--keep-unsolvable")
    assert len(printed) == len(rows) + 1
    assert printed[-1]["status"] == "kept"


def test_rows_under_a_test_problem_are_leaks_however_they_name_it(screen, tmp_path):
    rows = [
        {"id": "grandchild", "problem": "x", "parent": "child"},
        {"id": "top", "problem": "x**2*exp(x)"},
        {"id": "child", "problem": "x*exp(x)", "parent": "top"},
        {"id": "in full", "problem": "x**2", "parent": "x*exp(x)"},
        {"id": "not in the file", "problem": "cos(x)", "parent": "x*cos(x)"},
        {"id": "below that", "problem": "cos(2*x)", "parent": "not in the file"},
        {"id": "by its root", "problem": "exp(x)", "root": "top"},
        {"id": "ring", "problem": "x**3", "parent": "ring"},
    ]
    (tmp_path / "test.txt").write_text("x**2*exp(x)\nx*cos(x)\n")
    text = "\n".join(map(json.dumps, rows))
    printed = screen("rows.jsonl", text, "--test", tmp_path / "test.txt", "--keep-unsolvable")
    assert [row["status"] for row in printed] == ["leak"] * 7 + ["kept"]


def test_no_solution_is_asked_of_a_root_or_of_a_runs_given_variant(screen):
    divergent = "integrate(1/x, (x, 0, {}))".format
    rows = [
        {"id": "has a variant", "problem": divergent(1)},
        {"id": "of a run", "problem": divergent(2), "depth": 0},
        {"id": "given", "problem": divergent(3), "parent": "of a run", "writer": "file"},
        {"id": "written", "problem": divergent(4), "parent": "has a variant"},
    ]
    printed = screen("rows.jsonl", "\n".join(map(json.dumps, rows)), "--keep-unrelated")
    assert [row["status"] for row in printed] == ["kept", "kept", "kept", "unsolvable"]
