import json
import os
import subprocess
import time
from types import SimpleNamespace

import pytest
from mlflow import MlflowClient

import ladder
from ladder.config import load_config
from ladder.config.dependencies import Result
from ladder.errors import LadderError
from ladder.runs.clean import leftovers
from ladder.runs.layout import RunFolder
from ladder.runs.location import open_folder
from ladder.runs.plan import plan
from ladder.runs.sharing import SHARED, in_common
from ladder.runs.stages import Options, plan_run
from ladder.runs.sweep import leading_other_nodes, run_sweep
from ladder.runs.sweep_folder import SweptRun, read_sweep, run_name
from ladder.runs.sweep_layout import lay_out
from ladder.runs.sweep_results import choose_best
from ladder.storage.files import write_records
from tests.fixtures.run_files import snapshot
from tests.fixtures.written_runs import write_run

SHORT = {"train.steps": 1, "ttrl.enabled": False}


def stored(path):
    return json.loads(path.read_text())


@pytest.mark.slow
def test_two_rates_and_two_seeds_write_variants_once_a_seed_resume_after_a_kill_and_have_one_champion(
    digits_config, ladder_command, ladder_cli, tmp_path
):
    out, validation = tmp_path / "rates", tmp_path / "validation.txt"
    validation.write_text("01\n02\n04\n")
    settings = ["train.steps=3", "train.checkpoint_every=1", f"data.validation={validation}"]
    settings += [
        "ttrl.enabled=false",
        "tracking.register_as=digits",
        "tracking.champion_must_beat_base=false",
    ]
    arguments = ["run", digits_config, "--out", out, "--sweep=train.learning_rate=1e-2,0.03", "--seeds=0,1"]
    arguments += [f"--set={setting}" for setting in settings]
    names = [f"learning_rate={rate},seed={seed}" for rate in (0.01, 0.03) for seed in (0, 1)]

    with (tmp_path / "log").open("w") as log:
        process = subprocess.Popen([ladder_command, *map(str, arguments)], stdout=log, stderr=log)
    while process.poll() is None and not (out / names[2] / "checkpoints/step-1").exists():
        time.sleep(0.01)
    process.kill()
    process.wait()
    client = MlflowClient(f"sqlite:///{out}/mlflow.db")
    assert not (out / names[2] / "summary.json").exists(), (tmp_path / "log").read_text()
    assert client.get_registered_model("digits").aliases == {}
    done = ladder_cli(*arguments)

    assert done.returncode == 0, done.stderr
    assert f"Training resumes from {out / names[2]}" in done.stderr
    said = (tmp_path / "log").read_text() + done.stderr
    assert said.count("Writing variants 4/4") == said.count("Evaluating base 2/2") == 2
    for first, later in zip(names[:2], names[2:], strict=True):
        assert (
            f"Taking from {out / first}: the variants"
            in said.split(f": {later}\n", 1)[1].partition("Run ")[0]
        )
    alone = tmp_path / "alone"
    ladder.run(digits_config, out=alone, overrides=[*settings, "train.learning_rate=0.03"])
    for file in ("screened.jsonl", "model/adapter_model.safetensors", "evaluation/base.jsonl"):
        assert (out / names[2] / file).read_bytes() == (alone / file).read_bytes()

    sweep = stored(out / "sweep.json")
    parent = client.get_run(sweep["mlflow_run"]).info
    children = client.search_runs([parent.experiment_id], f"tags.mlflow.parentRunId = '{parent.run_id}'")
    children.sort(key=lambda child: child.info.run_name)
    assert parent.status == "FINISHED"
    assert [child.info.run_name for child in children] == names
    for child, run in zip(children, sweep["runs"], strict=True):
        assert {key: json.loads(child.data.params[key]) for key in run["settings"]} == run["settings"]
        assert child.data.metrics["ladder/validation_accuracy"] == run["validation"]
        assert child.info.run_id in done.stdout.splitlines()[-1]
    [best] = [child.info for child in children if child.data.tags["ladder.is_best"] == "true"]
    assert best.run_name == sweep["best"]
    assert f"Best:     {out / best.run_name}\n" in done.stdout
    assert len(client.search_model_versions()) == 4
    assert client.get_model_version_by_alias("digits", "champion").run_id == best.run_id
    assert (out / "compare.html").exists()

    (out / names[3] / "earlier/1").mkdir(parents=True)
    (out / names[3] / "earlier/1/summary.json").touch()
    assert [leftover.run.name for leftover in leftovers(RunFolder(out))] == [names[3]]


@pytest.mark.slow
def test_in_s3_a_later_seed_joins_the_earlier_ones_unless_their_settings_differ(
    digits_config, s3, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)

    def seeds_after(seeds, **changes):
        swept = ladder.sweep(digits_config, seeds=seeds, out=s3.uri, overrides=SHORT | changes)
        return swept, list(json.loads(s3.get("seeds.json"))["scores"]["ladder"]["accuracy"])

    first, _ = seeds_after([3])
    joined, seeds = seeds_after([4])

    assert seeds == ["3", "4"]
    assert joined.mlflow_run == first.mlflow_run
    assert joined.best is None
    assert joined.notes == (
        "No best run is chosen: that takes data.validation, as the test set must not choose.",
    )
    assert {"seed-3/summary.json", "seed-4/summary.json", "compare.html"} <= s3.names()

    with pytest.raises(LadderError, match=r"seed-3 was made with another train\.learning_rate"):
        seeds_after([5], **{"train.learning_rate": 0.02})


@pytest.mark.slow
def test_a_failed_run_leaves_the_others_and_runs_that_are_graded_differently_have_no_best(
    digits_config, tmp_path
):
    out = tmp_path / "limits"

    def sweep(*seconds):
        grid = {"verifier.seconds": seconds}
        return ladder.sweep(digits_config, grid, out=out, overrides=SHORT, validation=iter(["4", "5"]))

    busy = RunFolder(out / "seconds=5.0,seed=0")
    with busy.lock(), pytest.raises(LadderError, match=r"1 of 2 runs failed.*\nseconds=5.0,seed=0: Another"):
        sweep(5, 6)
    incomplete = stored(out / "sweep.json")
    assert [run["validation"] is not None for run in incomplete["runs"]] == [False, True]
    assert incomplete["best"] is None

    swept = sweep(5)
    assert [(bool(run.test), run.error) for run in swept.runs] == [(True, None)] * 2
    assert swept.best is None
    assert "another verifier.seconds do not compare" in swept.notes[0]

    with pytest.raises(LadderError, match=f"is a sweep over verifier.seconds, seed.*--from {out}"):
        ladder.sweep(digits_config, {"train.kl": [0]}, out=out)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("grid", "cause"),
    [
        ({"train.steps": [1, -1]}, "With train.steps=-1: Config key train.steps"),
        ({"train.stepz": [1]}, "Did you mean 'train.steps'"),
        ({"data.validation": [None, "missing.csv"]}, "With validation=missing.csv,seed=0: .*missing.csv"),
        ({"train.gpus": [0, 2]}, "With gpus=2,seed=0: .*GPU"),
    ],
)
def test_a_fault_in_the_last_combination_stops_the_sweep_before_any_work(tiny_config, tmp_path, grid, cause):
    with pytest.raises(LadderError, match=cause):
        ladder.sweep(tiny_config, grid, out=tmp_path / "sweep")

    assert not (tmp_path / "sweep").exists()


@pytest.mark.slow
def test_from_a_run_only_its_own_seed_takes_results(finished_run, tiny_config, tmp_path):
    source, options = finished_run(tmp_path / "run"), {"out": tmp_path / "sweep"}

    laid_out = lay_out(
        tiny_config, (), {"train.kl": [0.5], "seed": [0, 1]}, **options, options=Options(str(source))
    )

    assert [member.options.source for member in laid_out.members] == [str(source), None]
    with pytest.raises(LadderError, match="--from has nothing to take"):
        ladder.sweep(tiny_config, seeds=[1], from_run=source, **options)


@pytest.mark.parametrize(
    ("change", "shared"),
    [
        ({"train.steps": 9}, SHARED),
        ({"seed": 1}, ()),
        ({"data.test": "demo-test"}, ()),
        ({"variants.per_root": 3}, (Result.BASE_SCORE, Result.SAMPLES)),
        ({"screen.unsolvable": "drop"}, (Result.VARIANTS, Result.BASE_SCORE, Result.SAMPLES)),
        ({"evaluation.samples": 3}, (Result.VARIANTS, Result.SCREENING, Result.BASE_SCORE)),
    ],
)
def test_runs_share_only_what_they_would_make_alike(change, shared):
    config = load_config("smoke", {"screen.unsolvable": "keep"})

    assert in_common(plan(config), plan(config.replace(change))) == list(shared)


def test_the_best_is_of_the_best_combination_on_validation_whatever_the_test_scores_and_one_lucky_seed():
    def run(rate, seed, validation, test):
        settings = {"rate": rate, "seed": seed}
        return SweptRun(
            name=run_name(settings), settings=settings, validation=validation, test={"ladder": test}
        )

    runs = [run(1, 0, 0.9, 1), run(1, 1, 0.1, 1), run(2, 0, 0.6, 0.5), run(2, 1, 0.7, 0)]

    assert choose_best(runs) == ("rate=2,seed=1", [])
    assert "different seeds" in choose_best(runs[1:])[1][0]
    assert "ties on validation" in choose_best([runs[0], run(3, 0, 0.9, 0)])[1][0]


def test_every_value_has_a_plain_folder_of_its_own_and_equal_values_share_one(tmp_path):
    texts = ["../up", "a b", "a-b", "a/b", "é", "x" * 300, "x" * 301]
    grid = {"train.learning_rate": ["1e-4", 0.0001], "data.description": texts}

    names = [member.name for member in lay_out("smoke", (), grid, tmp_path).members]

    assert len(names) == len(texts)
    assert "description=a-b,learning_rate=0.0001,seed=0" in names
    assert all(name.isascii() and len(name) < 80 and not {"/", " "} & set(name) for name in names)


@pytest.mark.parametrize("has_scores", [True, False])
def test_the_seeds_of_a_folder_without_a_sweeps_record_are_joined(tmp_path, has_scores):
    for seed in (2, 7, 10):
        write_run(tmp_path / f"seed-{seed}", {"seed": seed})
    (tmp_path / "seed-3").mkdir()
    if has_scores:  # of the last command alone
        spread = {"accuracy": {"7": 0.5}, "mean": 0.5, "deviation": None}
        (tmp_path / "seeds.json").write_text(json.dumps({"format": 1, "scores": {"ladder": spread}}))

    assert [run.name for run in read_sweep(str(tmp_path)).runs] == ["seed-2", "seed-7", "seed-10"]


@pytest.mark.slow
def test_in_s3_the_seeds_in_a_runs_folder_are_joined_compared_and_cleaned(tmp_path, s3):
    write_run(tmp_path / "run")
    for seed in (1, 2):
        write_run(tmp_path / f"run/seed-{seed}", {"seed": seed})
    for path, content in snapshot(tmp_path / "run").items():
        s3.put(path.relative_to(tmp_path / "run"), content)
    s3.put("seed-2/earlier/1/summary.json", b"{}")

    assert [run.name for run in read_sweep(s3.uri).runs] == ["seed-1", "seed-2"]
    assert [list(group.runs) for group in ladder.compare(s3.uri).groups] == [[1, 2, 0]]
    with open_folder(s3.uri, writing=False) as folder:
        assert [leftover.run.name for leftover in leftovers(folder)] == ["seed-2"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("gets_to", "error", "hours"),
    [("training", "On each node set", 4), ("nothing", "The first node has not begun", 4.5)],
)
def test_another_node_waits_for_a_runs_training_as_long_as_the_first_is_at_work(
    tiny_config, tmp_path, monkeypatch, gets_to, error, hours
):
    """The first node begins the run after two hours, and after four it trains or has died."""
    monkeypatch.setenv("PET_NODE_RANK", "1")
    monkeypatch.delenv("PET_MASTER_ADDR", raising=False)  # So this node stops where it would join.
    sweep = lay_out(tiny_config, {"train.nodes": 2}, {"seed": [0]}, tmp_path)
    folder, beat = RunFolder(tmp_path / "seed-0"), tmp_path / ".first-node"
    clock = SimpleNamespace(hours=0)

    def be_the_first_node(_):
        clock.hours += 0.5
        if clock.hours <= 4:
            beat.touch()
            os.utime(beat, (clock.time(), clock.time()))
        if clock.hours == 2:
            plan_run(sweep.members[0].config, folder, pin=True).write(folder.plan)
        if clock.hours == 4 and gets_to == "training":
            write_records(folder.screened, [])
            write_records(folder.arm("base"), [])

    clock.time = clock.monotonic = lambda: clock.hours * 3600
    clock.sleep = be_the_first_node
    monkeypatch.setattr("ladder.runs.stages.time", clock)

    with pytest.raises(LadderError, match=error):
        run_sweep(sweep)

    assert clock.hours == hours


def test_the_first_node_shows_the_others_that_it_is_at_work(tmp_path, monkeypatch):
    monkeypatch.setattr("ladder.results.status.SECONDS_BETWEEN_BEATS", 0.01)
    sweep = lay_out("smoke", {"train.nodes": 2, "train.problems_per_step": 2}, {"seed": [0]}, tmp_path)

    with leading_other_nodes(sweep):
        (tmp_path / ".first-node").unlink()
        for _ in range(3000):
            if (tmp_path / ".first-node").exists():
                break
            time.sleep(0.01)

    assert (tmp_path / ".first-node").exists()
