"""Files as data sets have them: usual names, nested columns, and problems in several columns."""

import json
import shlex

import pyarrow
import pyarrow.parquet
import pytest
import yaml

from ladder.config import load_config
from ladder.config.loading import to_yaml
from ladder.config.sections import ScreenConfig
from ladder.data import load_problems
from ladder.domain import load_domain
from ladder.errors import LadderError
from ladder.kubeflow.form import Form
from ladder.runs.plan import plan
from ladder.runs.screen_file import screen_file
from ladder.runs.verify_file import read_claims

STORY = {"Body": "Ann has 3 pears.", "Question": "How many?", "Answer": 3.0, "n": 2}
VERL = {
    "data_source": "sums",
    "prompt": [{"role": "user", "content": "Add 1 and 2."}],
    "reward_model": {"style": "rule", "ground_truth": "3"},
    "extra_info": {"index": 0, "solution": "1 + 2 = 3"},
}


def columns(mapping):
    return f"data.columns={json.dumps(mapping)}"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.jsonl", '{"Question": "Add.", "answer": 3, "examples": [{"input": "1"}]}'),
        ("a.json", '{"v": 1, "examples": [{"input": "Add.", "answer": 3}]}'),
        ("a.csv", "Question\n\nQuestion;Answer\nAdd.;3\n"),
        ("a.csv", "sep=;\r\nquestion;answer\r\nAdd.;3\r\n"),
        ("a", "prompt,answer\nAdd.,3\n"),
        ("a.jsonl", '{"problem": "Add.", "question": "No.", "prompt": "No.", "answer": 3}'),
    ],
)
def test_the_one_column_of_a_usual_name_is_the_problem(planned, name, content):
    assert [(root.problem, root.answer) for root in planned(content, name=name).roots] == [("Add.", "3")]


def test_a_usual_name_in_a_plain_list_is_a_problem(planned):
    roots = planned("text\npear, question, fig\n", name="a.txt").roots

    assert [root.problem for root in roots] == ["text", "pear, question, fig"]


@pytest.mark.parametrize(
    ("row", "settings", "message"),
    [
        ({"question": "a", "prompt": "b"}, [], "may be in 'question' or 'prompt'"),
        (STORY, [], r"""may be in 'body' or 'question'.*\{"\{body\} \{question\}": problem\}"""),
        (
            {"prompt": "a", "task": "b"},
            ["data.columns.tsak=problem"],
            "no 'problem' field. Found: prompt, task",
        ),
    ],
)
def test_the_problems_column_is_not_guessed_where_there_is_a_doubt(planned, row, settings, message):
    with pytest.raises(LadderError, match=message):
        planned([row], *settings)


@pytest.mark.parametrize(
    ("cells", "path"),
    [
        ({"Meta": {"Key": 3}}, "meta.key"),
        ({"meta": {"keys": [3, 4]}}, "meta.keys.0"),
        ({"meta": [{"key": 4}, {"key": 3}]}, "meta[-1].key"),
        ({"meta": '{"key": 3}'}, "meta.key"),
        ({"meta": {"key": 4}, "meta.key": 3}, "meta.key"),
        ({"meta.data": {"key": 3}, "answer": 4}, "meta.data.key"),
    ],
)
def test_a_nested_column_is_named_by_its_path(planned, cells, path):
    assert planned([{"problem": "Add.", **cells}], f"data.columns.{path}=answer").roots[0].answer == "3"


def test_a_column_may_be_called_key_but_a_template_may_hold_no_secret(planned):
    rows = [{"problem": "Add.", "key": 3}]

    assert planned(rows, "data.columns.key=answer").roots[0].answer == "3"
    with pytest.raises(LadderError, match=r"^data\.columns looks like a secret"):
        planned(rows, columns({"{problem} hf_" + "a" * 34: "problem"}))


def test_a_row_may_lack_a_nested_key_but_not_all_rows(planned):
    rows = [{"problem": "Add.", "meta": {"level": 1}}, {"problem": "Sum.", "meta": {"key": 3}}]

    assert [root.answer for root in planned(rows, "data.columns.meta.key=answer").roots] == [None, "3"]
    with pytest.raises(LadderError, match=r"no column 'meta\.kye'.* Found: problem, meta, meta\.level"):
        planned(rows, "data.columns.meta.kye=answer")


@pytest.mark.parametrize(
    ("template", "problem"),
    [
        ("{Body} {Question}", "Ann has 3 pears. How many?"),
        ("Story: {BODY}\nQ. {question}", "Story: Ann has 3 pears.\nQ. How many?"),
        (r"{Question} In \boxed{answer}, \frac{a}{n}.", r"How many? In \boxed{answer}, \frac{a}{n}."),
        (r"{Question} {} {1, 2} { n } \{n\} x^{k} {n!r}", r"How many? {} {1, 2} { n } \{n\} x^{k} {n!r}"),
        (r"{n}_{n} \times {n} \sqrt{{n}}", r"2_2 \times 2 \sqrt{2}"),
    ],
)
def test_a_template_joins_columns_and_keeps_its_own_text(planned, template, problem):
    assert planned([STORY], columns({template: "problem"})).roots[0].problem == problem


def test_a_template_may_make_any_column_and_leaves_braces_in_cells_alone(planned):
    content = 'set;n;Body;steps;key\nA;7;Is {key} odd?;"{""all"": [""One."", ""Two.""]}";0.50\n'
    mapping = {"{set}-{n}": "id", "Q: {body}": "problem", "{steps.all}": "solution", "{key} m": "answer"}

    [root] = planned(content, columns(mapping), name="a.csv").roots

    assert (root.id, root.problem, root.answer) == ("A-7", "Q: Is {key} odd?", "0.50 m")
    assert root.solution == "One.\nTwo."


@pytest.mark.parametrize("template", ["{Body} {Qestion}", "Q: {Qestion}", "{Body} {Body.__class__}"])
@pytest.mark.parametrize("content", [[STORY], "Body,Question,Answer,n\na,b,3,2\n"], ids=["JSON", "CSV"])
def test_a_name_that_the_file_lacks_is_refused_with_the_files_columns(planned, template, content):
    with pytest.raises(LadderError, match=r"Body, ?Question, ?Answer, ?n"):
        planned(content, columns({template: "problem"}), name="a.csv")


def test_a_file_with_none_of_a_templates_names_is_read_by_its_own_column(planned, caplog):
    [root] = planned([{"problem": "Add."}], columns({"{Body} {Question}": "problem"})).roots

    assert root.problem == "Add."
    assert "read by its own column 'problem'" in caplog.text


def test_a_template_applies_to_a_plain_list(planned):
    assert planned("1+2\n", columns({"What is {problem}?": "problem"})).roots[0].problem == "What is 1+2?"


def test_a_template_stays_as_typed_through_set_a_form_and_a_stored_config(tmp_path):
    template = r"Dr. X: {Body}... Let N = \frac{1}{2}. {Question}"
    override = f"data.columns.{template}=Problem"
    config = load_config("smoke", [override])
    (tmp_path / "config.yaml").write_text(to_yaml(config.replace({"seed": 1})))
    forms = [
        Form("smoke", overrides=shlex.quote(override)),
        Form("smoke", overrides=shlex.quote(columns({"problem": template}))),
        Form(config.model_dump_json()),
    ]

    configs = [config, load_config(tmp_path / "config.yaml")]
    configs += [load_config(form.source(), form.settings()) for form in forms]

    assert [it.data.columns for it in configs] == [{template: "problem"}] * 5


def test_verls_parquet_needs_no_mapping(tmp_path):
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist([VERL]), tmp_path / "a.parquet")

    def load(**options):
        return load_problems(str(tmp_path / "a.parquet"), load_domain("math"), role="train", **options)[0]

    assert (load().problem, load().answer, load().solution) == ("Add 1 and 2.", "3", "1 + 2 = 3")
    assert load(columns={"extra_info.solution": None}).solution is None
    assert load(columns={"extra_info.index": "answer"}).answer == "0"


def test_verify_reads_the_same_layouts_and_an_answer_that_is_code_as_written(tmp_path):
    code = "    total = 1 + 2\n    return total\n"
    rows = [VERL | {"answer": code}, {"question": "Add.", "answer": 3, "reference": "1 + 2\n#### 3"}]
    (tmp_path / "a.json").write_text(json.dumps(rows))

    claims = [claim for _, claim in read_claims(tmp_path / "a.json", load_domain("math"))]

    assert [(it.problem, it.answer, it.reference) for it in claims] == [
        ("Add 1 and 2.", code, "3"),
        ("Add.", "3", "3"),
    ]


@pytest.mark.slow
def test_screen_reads_the_same_layouts_and_returns_the_rows_as_they_came(tmp_path):
    (tmp_path / "a.json").write_text(json.dumps([VERL, VERL]))

    rows = screen_file(tmp_path / "a.json", test=None, domain="math", settings=ScreenConfig())

    assert rows == [VERL | {"id": "1", "status": "kept"}, VERL | {"id": "2", "status": "duplicate"}]


def test_a_set_like_mbpp_keeps_its_tests_as_a_list_and_can_show_them(planned):
    tests = ["assert add(1, 2) == 3", "assert add(0, 0) == 0"]
    row = {"task_id": 0, "text": "Add.", "code": "def add(a, b):\r\n\treturn a + b", "test_list": tests}
    shown = columns({"{text}\n{test_list}": "problem", "code": "solution", "task_id": "id"})

    [plain], [root] = planned([row], domain="tested").roots, planned([row], shown, domain="tested").roots

    assert (plain.id, plain.problem, plain.columns) == ("0", "Add.", {"test_list": tests})
    assert (root.id, root.problem, root.solution) == ("0", "\n".join(["Add.", *tests]), row["code"])


def test_a_set_like_humaneval_gives_the_checker_its_code_as_written(planned, caplog):
    code = {"prompt": '\n\ndef add(a, b):\n    """Add."""\n', "test": "\ndef check(f):\n    assert f(1, 2)\n"}
    row = {"task_id": "Sums/0", "entry_point": "add", "canonical_solution": "    return a + b\n", **code}

    [problem] = planned([row], domain="completed").test

    assert (problem.id, problem.columns) == ("Sums/0", code | {"entry_point": "add"})
    assert not caplog.text


def test_an_indented_block_in_a_csv_keeps_its_first_lines_indentation(planned):
    block = "    a = 1\n    return a\n"

    [root] = planned(f'problem,answer,test_list\nAdd.,"{block}","{block}"\n', domain="tested").test

    assert (root.answer, root.columns) == (block, {"test_list": block})


@pytest.mark.parametrize(
    ("row", "mapping"),
    [
        ({"input": "30,100,93", "output": "23"}, {}),
        ({"input": "30,100,93", "output": "23"}, {"{input} -> {output}": "problem"}),
        ({"nums": [30, 100, 93], "target": 23}, {"{nums}": "problem"}),
    ],
)
def test_countdown_takes_its_target_from_a_column_which_is_no_answer(planned, caplog, row, mapping):
    [puzzle] = planned([row], "domain=countdown", columns(mapping)).test

    assert (puzzle.problem, puzzle.answer) == ("23 from 100 93 30", None)
    assert not caplog.text


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "domain", "mapping", "counts", "first"),
    [
        ("gsm8k-train.jsonl", "math", {}, (7473, 7473, 7473), ("clips did Natalia sell", "72")),
        ("gsm8k-test.jsonl", "math", {}, (1319, 1319, 1319), ("ducks lay 16 eggs", "18")),
        ("svamp.json", "math", {"{Body} {Question}": "problem"}, (1000, 1000, 0), ("pack How much", "51")),
        ("math500.jsonl", "math", {}, (500, 500, 500), ("Convert the point", r"\left( 3,")),
        ("math500-verl.parquet", "math", {}, (500, 500, 500), ("Convert the point", r"\left( 3,")),
        ("countdown-d1.jsonl", "countdown", {}, (256, 0, 0), ("23 from 100 93 30", "")),
    ],
)
def test_a_run_is_planned_on_each_public_set_as_its_source_has_it(
    shared, tmp_path, caplog, name, domain, mapping, counts, first
):
    file = str(shared / "tasks" / name)
    data = {"train": file, "test": file, "columns": mapping}
    (tmp_path / "run.yaml").write_text(yaml.safe_dump({"extends": "smoke", "domain": domain, "data": data}))

    made = plan(load_config(tmp_path / "run.yaml"))

    keys, solutions = (sum(bool(getattr(it, part)) for it in made.roots) for part in ("answer", "solution"))
    assert (len(made.roots), keys, solutions) == counts
    assert first[0] in made.roots[0].problem
    assert (made.roots[0].answer or "").startswith(first[1])
    assert made.test == [root.without_solution() for root in made.roots]
    assert not caplog.text
