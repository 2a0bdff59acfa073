import json
import resource

import pytest

pytestmark = pytest.mark.slow

HOSTILE = [
    "7**7**7**7**7",
    "x*factorial(factorial(25))",
    "x*1e99999999",
    "9" * 9000,
    "(" * 4000 + "x" + ")" * 4000,
    "-" * 9000 + "x",
    "*".join(["sin(x)"] * 1400),
    "Sum(Sum(Sum(sin(j*k*n*x), (j, 1, 9999)), (k, 1, 9999)), (n, 1, 9999))",
    "polylog(10**9, x) + zeta(I*10**30)",
    "x**2 + 0*open('written', 'w').write('x')",
    "x+" * 2_000_000 + "x",
]


def write(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def lines(done):
    assert (done.returncode, done.stderr) == (0, "")
    return [json.loads(line) for line in done.stdout.splitlines()]


def test_each_row_gets_a_line_in_order(ladder_cli, tmp_path):
    rows = [
        {"id": "a", "problem": "integrate(2*x, x)", "answer": "x^2"},
        {"id": "b", "problem": "integrate(2*x, x)", "answer": None},
        {"problem": "integrate(2*x", "answer": "x^2"},
        {"id": "d", "problem": "integrate(frac(10**6*x), (x, 0, 1))", "answer": "1/2", "reference": "1/2"},
    ]
    graded = lines(ladder_cli("verify", write(tmp_path / "rows.jsonl", rows)))
    assert [(line["id"], line["verdict"]) for line in graded] == [
        ("a", "correct"),
        ("b", "wrong"),
        ("3", "unverifiable"),
        ("d", "correct"),
    ]
    assert list(graded[2]) == ["id", "verdict", "reason", "seconds"]
    assert "the problem cannot be read" in graded[2]["reason"]


def test_unusable_references_are_set_aside_with_one_warning(ladder_cli, tmp_path):
    row = {"problem": "integrate(x**2, (x, 0, 1))", "answer": "1/3"}
    rows = [row | {"reference": reference} for reference in ("0.333", "N/A", "0.333", "1/3", float("nan"))]

    done = ladder_cli("verify", write(tmp_path / "rows.jsonl", rows))

    assert [json.loads(line)["verdict"] for line in done.stdout.splitlines()] == ["correct"] * len(rows)
    assert done.stderr.count("Warning") == 1
    assert "'1' (its value, 0.333" in done.stderr


@pytest.mark.parametrize(("protocol", "verdict"), [("exact", "wrong"), ("paper", "correct")])
def test_one_pair_is_graded_by_the_chosen_protocol(ladder_cli, protocol, verdict):
    pair = ("--problem", "-2*x", "--answer", "-1.005*x^2")
    (line,) = lines(ladder_cli("verify", *pair, "--protocol", protocol, "--seconds", 60))
    assert line["verdict"] == verdict


@pytest.mark.cold
def test_hostile_answers_are_refused_in_bounded_memory_and_harm_no_other_row(ladder_cli, tmp_path):
    answers = [answer for at, bad in enumerate(HOSTILE) for answer in (bad, f"x^2 + {at}")]
    file = write(tmp_path / "rows.jsonl", [{"problem": "2*x", "answer": answer} for answer in answers])
    done = ladder_cli(
        *("verify", file, "--seconds", 5),
        cwd=tmp_path,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (4 << 30, 4 << 30)),
    )
    assert [line["verdict"] == "correct" for line in lines(done)] == [False, True] * len(HOSTILE)
    assert list(tmp_path.iterdir()) == [file]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--problem", "x"], "either a file, or both"),
        (["absent.jsonl"], "Cannot read absent.jsonl"),
        (["rows.jsonl"], "line 1: no 'answer' field"),
    ],
)
def test_misuse_is_explained_without_a_traceback(ladder_cli, tmp_path, arguments, message):
    write(tmp_path / "rows.jsonl", [{"problem": "x"}])
    done = ladder_cli("verify", *arguments, cwd=tmp_path)
    assert done.returncode == 1
    assert message in done.stderr
    assert "Traceback" not in done.stderr


@pytest.mark.parametrize("content", ["", "problem,answer\n"])
def test_a_file_without_rows_is_an_error(ladder_cli, tmp_path, content):
    (tmp_path / "answers.csv").write_text(content)

    done = ladder_cli("verify", tmp_path / "answers.csv")

    assert done.returncode == 1
    assert "holds no answers" in " ".join(done.stderr.split())
