import pytest

from ladder.data import load_problems
from ladder.domain import load_domain
from ladder.errors import LadderError

CLEAN = "integrate(x*exp(x), x)\nintegrate(x**2, (x, 0, 1))\n"
SAVED = {
    "typed.txt": "# Week 3\n\n  x*exp(x)\n\nintegrate(x^2, (x, 0, 1))",
    "windows.txt": "\ufeffx*exp(x)\r\n\r\nintegrate(x**2, (x, 0, 1))\r\n",
    "rows.jsonl": '\ufeff{"Problem": "x*exp(x)"}\r\n\r\n{"problem": "integrate(x^2,(x,0,1))", "id": null}',
    "commas.csv": 'id,problem\n1,x*exp(x)\n,\n2,"integrate(x**2, (x, 0, 1))"\n',
    "excel.csv": "\ufeffID; Problem ;\r\n1;x*exp(x);\r\n;;\r\n2;integrate(x**2, (x, 0, 1));\r\n",
    "titled.csv": 'Homework;\n\nPROBLEM;note\nx*exp(x);"two\nlines"\nintegrate(x**2, (x, 0, 1))\n',
    "one-column.csv": 'problem\n"integrate(x*exp(x), x)"\nintegrate(x**2, (x, 0, 1))\n',
    "tabs.tsv": "note\tproblem\n\tx*exp(x)\nb\tintegrate(x**2, (x, 0, 1))\n",
    "table.md": "| id | problem |\n|---|:---|\n| 1 | x*exp(x) |\n| 2 | integrate(x**2, (x, 0, 1)) |\n",
    "dated.csv": "Quiz 3\n2019\nDate;2024-01-02\nid;problem\n1;x*exp(x)\n2;integrate(x**2, (x, 0, 1))\n",
    "array.json": '[{"problem": "x*exp(x)", "id": NaN}, {"problem": "integrate(x^2,(x,0,1))"}]',
    "indented.txt": '[\n  {\n    "Problem": "x*exp(x)"\n  },\n  "integrate(x^2,(x,0,1))"\n]\n',
    "wrapped.json": '{\n"v": 1, "data": [{"problem": "x*exp(x)"}, {"problem": "integrate(x^2,(x,0,1))"}]}',
    "one-line.json": '{"data": [{"problem": "x*exp(x)"}, {"problem": "integrate(x^2,(x,0,1))"}]}',
    "joined.csv": "id;problem\n1;x*exp(x)\nid;problem\n2;integrate(x**2, (x, 0, 1))\n",
}


@pytest.mark.parametrize("name", SAVED)
def test_a_file_as_people_save_it_reads_like_a_clean_one(load, name):
    assert load(name, SAVED[name]) == load("clean.txt", CLEAN)


@pytest.mark.parametrize("header", ["integrand", '"Integrand"', "\n# mine\nf_of_x\n"])
def test_the_only_column_of_a_csv_may_have_any_name_that_is_no_problem(load, header):
    rows = '\n"integrate(x, (x, 0, 1))"\n\nsin(x)\n'

    assert load("one.csv", header + rows) == load("clean.csv", "problem" + rows)


def test_ids_and_answers_stay_as_typed(load):
    [problem] = load("one.jsonl", '{"id": 7, "problem": "integrate(x, (x, 0, 1))", "answer": 0.50}')

    assert (problem.id, problem.answer) == ("7", "0.50")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", "x\n\nsin(x\n", r"a\.txt, line 3: cannot read 'sin\(x'"),
        ("a.txt", "\n# nothing\n", "holds no problems"),
        ("a.csv", "id,problem\n1,\n", "line 2: cannot read '': it is empty"),
        ("a.csv", "id,problem\n", "holds no problems"),
        ("a.csv", "id,task\n1,x\n", "no header row with a column named 'problem'"),
        ("a.csv", "x\nsin(x)\n", "no header row with a column named 'problem'"),
        ("a.csv", "integrand\nsin(x\nx\n", "line 2: cannot read"),
        ("a.csv", "Quiz\nid,task\n1,x\n", "no header row with a column named 'problem'"),
        ("a.csv", "id,problem\n1,integrate(x, x)\n", "line 2: 3 cells under 2 columns"),
        ("a.csv", 'id,problem\n1,x\n2,"x\n', "line 3: check the double quotes"),
        ("a.csv", "id,problem\n1,x\n1,x**2\n", "line 3: the id '1' is taken by line 2"),
        ("a.csv", "problem,Problem\nx,x\n", "two columns are named 'problem'"),
        ("a.jsonl", '{"problem": "x"}\n{"problem": \n', "line 2: not a JSON object"),
        ("a.jsonl", '{"task": "x"}\n', "line 1: no 'problem' field. Found: task"),
        ("a.json", '[\n{"problem": "x"},\n{"problem" "x"}]', "line 3: not a JSON object or array"),
        ("a.json", '[{"problem": "x"}, {"problem": "sin("}]', r"a\.json, item 2: cannot read"),
        ("a.json", '[["a", "x"]]', "item 1: not an object"),
        ("a.json", '{"problem": {"0": "x"}}', "a list or an object.*a row of its own"),
        ("a.json", "[" * 100_000, "nested too deeply"),
        ("a.jsonl", '{"problem": "x", "Problem": "1"}', "two columns are named 'problem'"),
        ("a.jsonl", r'{"id": "a\ud83d", "problem": "x"}', r"line 1: the id 'a\\ud83d' .* lone surrogate"),
        ("a.jsonl", r'{"problem": "x", "answer": "\udc00"}', "the answer .* lone surrogate"),
        ("a.txt", "x**2\nsin(x)\nProblem\ncos(x)\n", "line 1: 'x\\*\\*2' stands above the header on line 3"),
        ("a.csv", "Quiz\n1,sin(x)\nid,problem\n2,x\n", "line 2: .* stands above the header"),
        ("a.txt", "x²".encode("utf-16"), "not UTF-8"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_bad_file_is_reported_with_its_line_and_cause(load, name, content, message):
    with pytest.raises(LadderError, match=message):
        load(name, content)


@pytest.mark.parametrize("first", ["[x+1]^2", "{x+1}^2", "[[x+1]]^2"])
def test_a_first_line_that_opens_with_a_bracket_is_no_json(read, first):
    assert read("a.txt", f"{first}\nx\n") == ["integrate((x + 1)**2, x)", "integrate(x, x)"]


def test_every_bad_row_is_reported_at_once(load):
    with pytest.raises(LadderError, match=r"line 1: .*\n.*line 3: "):
        load("a.txt", "sin(\nx\nx +* 2\n")


def test_a_pattern_reads_its_files_in_order_and_a_folder_is_told_to_be_one(load, tmp_path):
    domain = load_domain("integration")
    whole = load("whole.txt", CLEAN)
    for year, line in zip((2024, 2025), CLEAN.splitlines(), strict=True):
        (tmp_path / f"{year}.txt").write_text(line)

    assert load_problems(f"{tmp_path}/202?.txt", domain) == whole
    with pytest.raises(LadderError, match=r"is a folder\. Name a file, or a pattern"):
        load_problems(str(tmp_path), domain)


def test_the_demos_sets_share_no_term():
    domain = load_domain("integration")
    train, tune, test = (
        {
            term
            for problem in load_problems(f"demo-{name}", domain)
            for term in problem.problem.removeprefix("integrate(").removesuffix(", x)").split(" + ")
        }
        for name in ("train", "tune", "test")
    )

    assert min(map(len, (train, tune, test))) > 20
    assert not train & test
    assert not tune & (train | test)
