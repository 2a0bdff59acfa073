"""The end of a sweep, on runs that are written by hand. test_sweep.py trains them."""

import json

import pytest
from mlflow import MlflowClient

import ladder
from ladder.config import load_config
from ladder.data import Variant
from ladder.results.scores import score
from ladder.results.tracker import start
from ladder.runs import register as stage
from ladder.runs.plan import Plan
from ladder.runs.summary import Summary
from ladder.runs.sweep import enter, report_sweep
from ladder.runs.sweep_folder import note_failure
from ladder.runs.sweep_layout import lay_out
from ladder.runs.sweep_results import conclude
from ladder.storage.files import write_record, write_records, write_text
from tests.fixtures.written_runs import attempts, problems, write_run

pytestmark = pytest.mark.slow

RATE = "train.learning_rate"
FAILS, FAILS_TO_BEGIN, IS_UNTRAINED = "fails", "fails to begin", "is untrained"


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return f"sqlite:///{tmp_path_factory.mktemp('store')}/mlflow.db"


@pytest.fixture
def command(store, tmp_path, monkeypatch):
    """Return a function that does a command's runs. Each solves so many of 20 problems, or fails."""
    monkeypatch.setenv("MLFLOW_TRACKING_URI", store)
    monkeypatch.chdir(tmp_path)
    # Packaging has its own test, with a real model.
    monkeypatch.setattr(stage, "_store", lambda _, folder, *__: (folder.path / "model").as_uri())

    def do(grid, results, settings=None):
        common = {"tracking.register_as": tmp_path.name, **(settings or {})}
        sweep = lay_out("smoke", common, grid, tmp_path / "sweep")
        parent = enter(sweep)
        for member, result in zip(sweep.members, results, strict=True):
            if result != FAILS_TO_BEGIN:
                write_member(tmp_path / "sweep" / member.name, common | member.entry.settings, result)
            if result in (FAILS, FAILS_TO_BEGIN):
                note_failure(sweep.location, member.name, "Out of memory.")
        return conclude(sweep.location, [member.name for member in sweep.members], parent)

    return do


@pytest.fixture
def champion(store, tmp_path):
    def name_of_its_run():
        client = MlflowClient(store)
        number = client.get_registered_model(tmp_path.name).aliases.get("champion")
        return number and client.get_run(client.get_model_version(tmp_path.name, number).run_id).info.run_name

    return name_of_its_run


def write_member(path, settings, solved):
    folder, config = write_run(path), load_config("smoke", settings)
    [root] = problems([40])
    Plan(config, [root], problems(range(20)), problems(range(20, 40))).write(folder.plan)
    if solved == FAILS:
        return
    rows = {"base": attempts(range(20), ())}
    if solved != IS_UNTRAINED:
        rows["ladder"] = attempts(range(20), range(solved))
        write_text(folder.path / "model/config.json", "{}")
        write_text(folder.path / "model/model.safetensors", path.name)
        kept = Variant(id=root.id, problem=root.problem, root=root.id, depth=0, status="kept")
        write_records(folder.screened, [kept])
        folder.training("ladder").write_record(folder.path / "model")
    for arm, own in rows.items():
        write_records(folder.arm(arm), own)
        write_records(folder.validated(arm), own)
    scores = {arm: score(own) for arm, own in rows.items()}
    write_record(folder.summary, Summary(model="m", scores=scores, funnel=None, training=None, notes=()))
    tracker = start(config, home=folder.parent, name=folder.name, link=folder.tracking, tags={})
    tracker.link(folder.tracking)
    stage.register(config, folder, tracker)


def test_a_sweep_with_a_failed_run_has_no_best_and_no_champion_until_it_is_resumed(command, champion):
    grid = {RATE: [0.1, 0.2], "seed": [0, 1]}

    incomplete = command(grid, [10, FAILS, 9, 9]).summary

    assert (incomplete.best, champion()) == (None, None)
    assert "learning_rate=0.1,seed=1" in incomplete.notes[-1]
    assert command(grid, [10, 4, 9, 9]).summary.best == champion() == "learning_rate=0.2,seed=0"


def test_a_sweep_has_no_best_while_a_run_is_only_scored(command):
    summary = command({"seed": [0, 1]}, [10, IS_UNTRAINED]).summary

    assert summary.best is None
    assert "without seed-1" in summary.notes[-1]


def test_the_best_replaces_a_champion_that_it_was_chosen_over_and_no_other(command, champion):
    command({RATE: [0.1, 0.2], "seed": [0]}, [10, 9])
    assert champion() == "learning_rate=0.1,seed=0"

    later = command({RATE: [0.1, 0.2], "seed": [1]}, [4, 8])
    assert later.summary.best == champion() == "learning_rate=0.2,seed=0"

    other_settings = command({RATE: [0.1], "seed": [2]}, [3], {"train.steps": 500})
    assert other_settings.summary.best == "learning_rate=0.1,seed=2"
    assert champion() == "learning_rate=0.2,seed=0"


@pytest.mark.parametrize(
    ("failure", "settings", "counted"),
    [(FAILS, {"train.steps": 500}, "1"), (FAILS, {}, "0"), (FAILS_TO_BEGIN, {"train.steps": 500}, "1")],
)
def test_a_command_whose_runs_all_fail_pools_no_runs_of_different_settings(
    command, tmp_path, failure, settings, counted
):
    command({"seed": [0]}, [5])
    command({"seed": [1]}, [9], {"train.steps": 500})

    command({"seed": [2]}, [failure], settings)

    repeats = json.loads((tmp_path / "sweep/seeds.json").read_text())
    assert list(repeats["scores"]["ladder"]["accuracy"]) == [counted]


def test_seeds_inside_one_of_its_runs_are_not_in_a_sweeps_comparison(command, tmp_path):
    write_run(tmp_path / "sweep/seed-0/seed-5", {"seed": 5}, ladder=())

    compared = command({"seed": [0]}, [5]).compared

    assert [list(group.runs) for group in compared.groups] == [[0]]


def test_a_report_pools_no_seed_that_was_changed_by_itself(command, tmp_path):
    command({"seed": [0, 1, 2]}, [5, 6, 7])
    write_member(tmp_path / "sweep/seed-0", {"seed": 0, "train.steps": 500}, 20)

    outcome = report_sweep(str(tmp_path / "sweep"), (), lambda *_: None)

    assert outcome.repeats.seeds == [1, 2]
    assert outcome.summary.best == "seed-2"
    assert "seed-0 is left out" in outcome.summary.notes[0]
    assert {row["seed"] for row in ladder.load(tmp_path / "sweep").scores} == {1, 2}


def test_a_report_counts_a_seed_that_failed_and_was_resumed_by_itself(command, tmp_path):
    command({"seed": [0, 1]}, [5, FAILS])
    write_member(tmp_path / "sweep/seed-1", {"seed": 1, "tracking.register_as": tmp_path.name}, 6)

    assert report_sweep(str(tmp_path / "sweep"), (), lambda *_: None).repeats.seeds == [0, 1]
