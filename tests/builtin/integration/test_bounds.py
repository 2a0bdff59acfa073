"""Whatever grades a row reads its columns `lower` and `upper` as a run does."""

import json

import pytest
from typer.testing import CliRunner

import ladder
from ladder.cli.app import app

pytestmark = pytest.mark.slow


def verdicts(*arguments):
    result = CliRunner().invoke(app, ["verify", "--workers", "1", *arguments], catch_exceptions=False)
    return [json.loads(line)["verdict"] for line in result.stdout.splitlines()]


@pytest.fixture
def table(tmp_path):
    def write(*lines):
        (tmp_path / "rows.csv").write_text("\n".join(lines))
        return str(tmp_path / "rows.csv")

    return write


def test_a_files_bounds_make_its_integrands_definite(table):
    file = table("problem,answer,Lower,upper limit", "2*x,9,0,3", "2*x,x^2,0,3", "2*x,x^2,,", "2*(,9,0,3")

    assert verdicts(file) == ["correct", "wrong", "correct", "unverifiable"]


def test_a_row_with_one_bound_is_refused_with_its_line(table):
    with pytest.raises(ladder.LadderError, match=r"line 2: .*only its lower bound"):
        verdicts(table("problem,answer,lower,upper", "2*x,9,0,"))


@pytest.mark.parametrize(
    "grade",
    [
        lambda table: verdicts(table("problem,answer,a,b", "2*x,9,0,3")),
        lambda _: verdicts("--problem", "2*x", "--answer", "9", "--column", "a=0", "--column", "b=3"),
        lambda _: ladder.verify("2*x", 9, columns={"A": 0, "B": 3}),
        lambda _: ladder.accuracy_reward(["No answer yet."], ["2*x"], a=[0], b=[3]),
    ],
    ids=["a file", "one problem", "Python", "the reward"],
)
def test_columns_that_may_be_bounds_are_refused(grade, table):
    with pytest.raises(ladder.LadderError, match=r"may be in 'a' and 'b'.* lower and upper"):
        grade(table)


def test_such_columns_pass_where_the_bounds_are_known():
    assert ladder.verify("integrate(2*x, (x, 0, 3))", 9, columns={"a": 1, "b": 2})
    assert ladder.verify("2*x", 9, columns={"a": 1, "b": 2, "lower": 0, "upper": 3})


def test_such_columns_pass_where_the_checker_names_them(tmp_path):
    (tmp_path / "mine.py").write_text("def check(problem, answer, a, b): return int(answer) == b - a")

    assert ladder.verify("integrate(1, x)", 3, columns={"a": 0, "b": 3}, domain=f"{tmp_path}/mine.py:check")


def test_another_domain_gets_lower_and_upper_as_plain_columns(tmp_path):
    (tmp_path / "mine.py").write_text("def check(problem, answer, **columns): return problem == answer")
    problem, bounds = "integrate(1, x)", {"lower": 0, "upper": 3}

    assert ladder.verify(problem, problem, columns=bounds, domain=f"{tmp_path}/mine.py:check")


def test_one_problem_takes_its_bounds_from_the_given_columns():
    bounds = ("--column", "lower=0", "--column", "upper=3")

    assert verdicts("--problem", "2*x", "--answer", "9", *bounds) == ["correct"]
    assert ladder.verify("2*x", 9, columns={"lower": 0, "upper": 3})


def test_the_reward_takes_its_bounds_from_the_dataset():
    completions = [f"<answer>{answer}</answer>" for answer in ("9", "x^2", "x^2", "pi^2")]
    problems = ["2*x", "2*x", "2*x", "integrate(2*x, (x, 0, pi))"]
    bounds = {"lower": [0, 0, None, 0], "upper": [3, 3, float("nan"), 3.14]}

    assert ladder.accuracy_reward(completions, problems, **bounds) == [1, 0, 1, 1]


def test_solving_takes_its_bounds_from_the_given_columns():
    with pytest.raises(ladder.LadderError, match="only its lower bound"):
        ladder.solve("2*x", model="./missing", columns={"lower": 0})
