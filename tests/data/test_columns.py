import pytest

from ladder.config import load_config
from ladder.config.loading import flatten
from ladder.data import Problem, load_problems
from ladder.errors import LadderError
from ladder.runs.plan import plan


@pytest.mark.parametrize(
    "settings",
    [
        ["data.columns={Question: problem, final: answer}"],
        ["data.columns.question=problem", "data.columns.final=answer"],
        ["data.columns={problem: question, answer: final}"],
    ],
    ids=["a mapping", "key by key", "the wrong way round"],
)
@pytest.mark.parametrize(
    "content",
    ["Exam\nQUESTION;Answer;Final\n2*x;Use the power rule;x**2\n", '[{"question": "2*x", "final": "x**2"}]'],
    ids=["CSV", "JSON"],
)
def test_data_columns_maps_a_files_columns_to_ours(tmp_path, settings, content):
    (tmp_path / "test").write_text(content)

    planned = plan(load_config("smoke", [f"data.test={tmp_path}/test", *settings]))

    assert planned.test == [Problem(id="1", problem="integrate(2*x, x)", answer="x**2")]
    assert planned.roots == plan(load_config("smoke")).roots


def test_a_column_under_another_name_is_told_of_data_columns(load):
    with pytest.raises(LadderError, match=r"Found: integrand\. .*--set data\.columns\.NAME=problem"):
        load("a.json", '[{"integrand": "x"}]')


def test_a_columns_name_is_never_part_of_a_parameters_name_which_mlflow_restricts():
    parameters = flatten(load_config("smoke", ["data.columns={'f(x)': problem}"]).model_dump())

    assert parameters["data.columns"] == {"f(x)": "problem"}


def test_a_mapping_to_a_column_that_we_lack_is_refused():
    with pytest.raises(LadderError, match="'question' is mapped to 'task'; map it to problem, answer"):
        load_config("smoke", ["data.columns.question=task"])


@pytest.mark.parametrize("name", ["reference", "solution", "final_answer"])
def test_answers_under_another_name_give_a_warning_until_they_are_mapped(load, caplog, name):
    content = f"problem,{name}\n2*x,x**2\n"

    assert load("a.csv", content, columns={name: "answer"})[0].answer == "x**2"
    assert load("a.csv", content, columns={name: None}) == [
        root.without_solution() for root in load("a.csv", content, role="train")
    ]
    assert not caplog.text
    assert load("a.csv", content)[0].answer is None
    assert f"data.columns.{name}=answer" in caplog.text


def test_a_misspelt_column_of_answers_gives_a_warning(load, caplog):
    load("a.csv", "problem,key\n2*x,x**2\n", columns={"kye": "answer"})

    assert "no answers in a column 'kye'" in caplog.text


@pytest.mark.parametrize(
    ("header", "columns"),
    [("lower;upper", {}), ("Lower limit;upper_bound", {}), ("a;b", {"a": "lower", "b": "upper"})],
)
def test_bounds_in_columns_make_definite_integrals(read, header, columns):
    rows = [
        r"t**2;-1;$\frac{\pi}{2}$",
        r"\int e^{-x} dx;0;∞",
        "x;;",
        "x;0.00E+00;2.5e-01",
        "integrate(x, (x, 0, 1));0;1",
    ]

    assert read("a.csv", "\n".join([f"problem;{header}", *rows]), columns=columns) == [
        "integrate(t**2, (t, -1, pi/2))",
        "integrate(exp(-x), (x, 0, oo))",
        "integrate(x, x)",
        "integrate(x, (x, 0, 0.25))",
        "integrate(x, (x, 0, 1))",
    ]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("problem;lower;upper\nx;0;", "only its lower bound is given"),
        ("problem;lower;upper\nx;0,5;1", "with the bounds '0,5' and '1'"),
        ("problem;lower;upper\nintegrate(x, (x, 0, 1));0;2", "its columns give other bounds"),
        ("problem;lower;upper\nx;(1.5);1", "may stand for a negative number"),
        ("problem;from;to\nx;0;1", r"may be in 'from' and 'to'.*data\.columns"),
        ("problem;limits\nx;[0, 1]", "may be in 'limits'"),
    ],
)
def test_bounds_are_never_dropped_or_guessed(read, content, cause):
    with pytest.raises(LadderError, match=f"line 2: .*{cause}"):
        read("a.csv", content)


def test_a_column_that_a_setting_would_hide_from_the_checker_is_refused(tmp_path):
    (tmp_path / "mine.py").write_text("def check(problem, answer, base): return False")
    (tmp_path / "a.csv").write_text("problem,base\n11,2\n")
    domain = load_config(
        "smoke", [f"domain={tmp_path}/mine.py:check", "domain_options.base=10"]
    ).load_domain()

    with pytest.raises(LadderError, match=r"'base' is a setting.*data\.columns\.base=null"):
        load_problems(str(tmp_path / "a.csv"), domain)
    assert load_problems(str(tmp_path / "a.csv"), domain, columns={"base": None})
