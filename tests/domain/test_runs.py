"""Whole runs, and the commands that take a run's folder, with a checker in a file."""

import json
import os
import runpy
import shutil
import sys
from pathlib import Path

import pytest
from mlflow import MlflowClient

import ladder
from ladder.data import Variant
from ladder.domain import code
from ladder.errors import LadderError
from ladder.kubeflow.submit import form_fields
from ladder.runs.location import locate, open_folder
from ladder.runs.plan import plan
from ladder.runs.preview import preview
from ladder.runs.stages import Options
from ladder.runs.stored import finish, report_again
from ladder.storage.files import read_records

pytestmark = pytest.mark.slow

EXAMPLES = Path(__file__).parents[2] / "examples"
SMALL = {"verifier.workers": 1, "train.steps": 1, "train.problems_per_step": 2, "train.group_size": 4}
CHECKER = """
from pathlib import Path

Path(__file__).with_name("imported").touch()

def check(problem, answer, **columns):
    with Path(__file__).with_name("calls").open("a") as calls:
        print(problem, columns["letters"], file=calls)
    if len(answer) % 2 and problem != "held out":
        raise ValueError("<odd>")
    return any(letter in answer for letter in columns["letters"])
"""


@pytest.fixture(scope="module")
def home(tmp_path_factory, tiny_model):
    """A finished run in `home/run`, whose checker needs a column and raises on some answers."""
    home = tmp_path_factory.mktemp("mine")
    (home / "mine.py").write_text(CHECKER)
    (home / "train.csv").write_text("id,problem,letters\na,first,aeiou\nb,second,0123\nc,bare,\n")
    (home / "variants.csv").write_text("parent,problem,letters\na,easier,abcdefghijk\nb,keyless,\n")
    (home / "test.csv").write_text("problem,letters\nheld out,SECRET\n")
    settings = {
        "model": str(tiny_model),
        "domain": f"{home / 'mine.py'}:check",
        "data": {role: str(home / f"{role}.csv") for role in ("train", "variants", "test")},
        "prompt": {"style": "completion", "solve": "{problem} =", "max_new_tokens": 200},
        "verifier": {"workers": 1},
        "train": {"steps": 1, "problems_per_step": 3, "group_size": 8, "lora": {"rank": 2}},
        "evaluation": {"every": 1, "samples": 4},
    }
    (home / "mine.yaml").write_text(json.dumps(settings))
    ladder.run(home / "mine.yaml", out=home / "run")
    return home


@pytest.fixture
def new_process(home, monkeypatch):
    """Forget what has been named and imported. Return the file that an import of the checker leaves."""
    monkeypatch.setattr(code, "_trusted", set())
    for name in [name for name in sys.modules if "_ladder_domain_" in name]:
        monkeypatch.delitem(sys.modules, name)
    (home / "imported").unlink(missing_ok=True)
    return home / "imported"


def test_training_has_the_columns_of_what_can_be_checked_and_never_those_of_the_test(home):
    rows = read_records(home / "run" / "screened.jsonl", Variant)
    assert {row.problem: row.status for row in rows} == {
        **dict.fromkeys(["first", "second", "easier"], "kept"),
        **dict.fromkeys(["bare", "keyless"], "uncheckable"),
    }
    calls = (home / "calls").read_text().splitlines()
    assert "easier abcdefghijk" in calls
    assert "held out SECRET" in calls
    [step] = json.loads((home / "run" / "training.json").read_text())["steps"]
    assert "test/accuracy" not in step["metrics"]
    holders = [
        path for path in (home / "run").rglob("*") if path.is_file() and b"SECRET" in path.read_bytes()
    ]
    assert holders == [home / "run" / "plan" / "test.jsonl"]


def test_without_a_learning_curve_the_base_score_starts_none(home):
    run_id = json.loads((home / "run" / "mlflow.json").read_text())["run_id"]

    metrics = MlflowClient(f"sqlite:///{home}/mlflow.db").get_run(run_id).data.metrics

    assert "base/accuracy" in metrics
    assert "test/accuracy" not in metrics


def test_the_users_own_variants_are_not_counted_as_the_models(home):
    metrics = ladder.load(home / "run").summary.metrics()

    assert (metrics["funnel/kept"], metrics["kept_by/model"]) == (3, 0)


def test_the_summary_and_the_report_tell_of_exceptions_and_of_needed_columns(home):
    summary, page = ladder.load(home / "run").summary, (home / "run" / "report.html").read_text()

    assert f"raised an exception on {summary.checker_errors.count} answer(s)" in summary.notes[0]
    assert "needs the column 'letters'" in summary.notes[1]
    assert "in check\n" in page
    assert "ValueError: &lt;odd&gt;" in page


def test_a_run_from_elsewhere_imports_nothing(home, new_process, tmp_path):
    theirs = shutil.copytree(home / "run", tmp_path / "theirs")
    with open_folder(str(theirs)) as folder:
        report_again(folder)
        attempts = [
            lambda: ladder.run(theirs),
            lambda: ladder.solve("first", model=theirs, columns={"letters": "a"}),
            lambda: ladder.solve("first", model=theirs / "model", columns={"letters": "a"}),
            lambda: finish(folder, None),
        ]
        for attempt in attempts:
            with pytest.raises(LadderError, match="name it yourself"):
                attempt()
    assert not new_process.exists()


@pytest.mark.usefixtures("new_process")
def test_the_users_own_run_solves_once_it_has_the_columns(home):
    with pytest.raises(LadderError, match="Add --column letters=VALUE"):
        ladder.solve("held out", model=home / "run")
    assert ladder.solve("held out", model=home / "run", columns={"letters": list("abcdefghijklmnop")})


def test_an_edit_of_the_checker_invalidates_the_run_and_a_move_does_not(home, tmp_path):
    def look():
        config, location = locate(home / "mine.yaml", [f"domain={tmp_path / 'moved.py'}:check"], home / "run")
        with open_folder(location) as folder:
            preview(config, folder, Options(), ["generate"])

    (tmp_path / "moved.py").write_text(CHECKER)
    look()
    (tmp_path / "moved.py").write_text(CHECKER.replace("any(", "all("))
    with pytest.raises(LadderError, match=r"(?s)domain: was .*the base model's score"):
        look()


@pytest.mark.parametrize(
    ("override", "message"),
    [("ttrl.enabled=true", "Test-time RL cannot tell"), ("data.test=bare.txt", "which data.test lacks")],
)
def test_what_could_not_be_checked_is_refused_before_any_work(home, tmp_path, monkeypatch, override, message):
    monkeypatch.chdir(tmp_path)
    Path("bare.txt").write_text("a problem without columns\n")
    with pytest.raises(LadderError, match=message):
        ladder.run(home / "mine.yaml", out="run", overrides=[override])
    assert not Path("run/variants.jsonl").exists()


def test_a_pipeline_is_sent_neither_a_file_nor_a_stored_configs_word(home, new_process, tmp_path):
    with pytest.raises(LadderError, match=r"only from its image.*name it mine:check"):
        form_fields(str(home / "mine.yaml"), [], None)

    (tmp_path / "config.yaml").write_text("model: a/b\ndomain: in_the_image:check\n")
    with pytest.raises(LadderError, match="name it yourself"):
        form_fields(str(tmp_path), [], None)
    assert "in_the_image:check" in form_fields(str(tmp_path / "config.yaml"), [], None)["preset"]


def test_the_quiz_example_runs(tiny_model, tmp_path, monkeypatch):
    monkeypatch.chdir(EXAMPLES / "quiz")
    summary = ladder.run("quiz.yaml", out=tmp_path / "run", overrides=SMALL | {"model": tiny_model})

    assert (summary.funnel.writers, summary.training.steps) == ({"hints": 12, "file": 6}, 1)
    assert summary.scores["ladder"].problems == 4
    kyiv = {"reference": "Kyiv", "columns": {"also": "Kiev"}, "domain": "quiz.py:check"}
    assert [bool(ladder.verify("?", a, **kyiv)) for a in ("kyiv.", "Kiev", "Odesa", ".")] == [1, 1, 0, 0]


def test_the_gym_example_runs_and_takes_no_partial_credit(tiny_model, tmp_path, monkeypatch):
    if os.environ.get("CI") != "true":
        pytest.importorskip("reasoning_gym", reason="needs reasoning-gym: run `make examples`")
    monkeypatch.chdir(shutil.copytree(EXAMPLES / "gym", tmp_path / "gym"))
    runpy.run_path("gym_task.py", run_name="__main__")
    summary = ladder.run("gym.yaml", out="run", overrides=SMALL | {"model": tiny_model})

    assert summary.funnel.writers["file"] > 150
    assert summary.training.steps == 1
    planned = plan(locate("gym.yaml", [], None)[0])
    root, settings = planned.roots[0], planned.config.model_dump(include={"domain", "domain_options"})
    verdicts = [
        ladder.verify(root.problem, answer, reference=root.answer, columns=root.columns, **settings).verdict
        for answer in (root.answer, f"{root.answer}.0", f"{root.answer} or 7")
    ]
    assert verdicts == ["correct", "correct", "wrong"]
