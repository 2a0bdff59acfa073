"""No command but `ladder clean` loses a model, or anything of the user's."""

import json
import shutil
from contextlib import suppress
from pathlib import Path

import pytest
import torch
from transformers import AutoModelForCausalLM

import ladder
from ladder.errors import LadderError
from ladder.storage.s3 import Prefix
from tests.fixtures.run_files import Outputs, command, outputs, snapshot

pytestmark = pytest.mark.slow

OTHER_RATE = ["--set", "train.learning_rate=0.02"]


@pytest.fixture(params=["on disk", "in S3"])
def runs(request, tmp_path, monkeypatch):
    """Where a test's runs go."""
    monkeypatch.chdir(tmp_path)
    return request.getfixturevalue("s3").uri if request.param == "in S3" else str(tmp_path / "runs")


@pytest.fixture
def run(finished_run, tmp_path):
    return finished_run(tmp_path / "run")


def test_from_does_not_replace_the_model_in_out_without_redo(tiny_config, tmp_path):
    branch = ["run", tiny_config, "--from", tmp_path / "variants", "--out", tmp_path / "branch"]
    command("generate", tiny_config, "--out", tmp_path / "variants")
    command(*branch)
    before = snapshot(tmp_path / "branch")

    for dry_run in ([], ["--dry-run"]):
        with pytest.raises(LadderError, match="Add --redo"):
            command(*branch, *OTHER_RATE, *dry_run)

    assert snapshot(tmp_path / "branch") == before


@pytest.mark.parametrize(
    ("limit", "redo"), [({"verifier.seconds": 30}, True), ({"prompt.max_new_tokens": 60}, False)], ids=str
)
def test_evaluating_with_a_longer_limit_scores_the_same_model_again(run, tiny_config, limit, redo):
    model, scored_at = outputs(run), (run / "evaluation/ladder.jsonl").stat().st_mtime_ns

    summary = ladder.evaluate(run, overrides=limit, redo=redo)

    assert "ladder" in summary.scores
    assert (run / "evaluation/ladder.jsonl").stat().st_mtime_ns > scored_at
    assert any(f"Training began with {next(iter(limit))}=" in note for note in summary.notes)
    assert not any("Training began with" in note for note in ladder.run(tiny_config, out=run).notes)
    assert outputs(run / "model") == model


@pytest.mark.parametrize("name", ["evaluate", "ttrl", "generate"])
def test_a_command_that_does_not_train_refuses_what_would_take_a_new_model(run, name):
    before = snapshot(run)

    with pytest.raises(LadderError, match="this command does not train"):
        command(name, run, *OTHER_RATE, "--redo")

    assert snapshot(run) == before


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ("train.lora.target_modules=[qproj]", "'qproj', which the model lacks"),
        ("train.lora.target_modules=[q_proj, v_prj]", "'v_prj', which the model lacks"),
        ("train.lora.target_modules=[norm]", "train.lora does not fit"),
        ("train.frozen_layers=2", "leaves none"),
    ],
)
def test_redo_with_settings_that_cannot_train_changes_nothing(run, setting, cause):
    before = snapshot(run)

    with pytest.raises(LadderError, match=cause):
        command("run", run, "--set", setting, "--redo")

    assert snapshot(run) == before


def test_redo_with_an_unusable_mlflow_store_changes_nothing(run, tmp_path):
    before = snapshot(run)
    (tmp_path / "mlflow.db").unlink()
    (tmp_path / "mlflow.db").mkdir()

    with pytest.raises(LadderError, match="MLflow"):
        command("run", run, *OTHER_RATE, "--redo")

    assert snapshot(run) == before


def test_redo_keeps_the_earlier_run_whole_until_clean_lists_it(tiny_config, runs, tmp_path):
    run, earlier = f"{runs}/run", f"{runs}/run/earlier/1"
    first = ladder.run(tiny_config, out=run, overrides={"prompt.solve": "First: {problem} ="})
    place, model = ladder.load(run).model, outputs(run)

    ladder.run(tiny_config, out=run, redo=True)

    assert outputs(run) != model == outputs(earlier) == outputs(place)
    assert ladder.load(earlier).summary == first
    command("export", place, "--out", tmp_path / "export")
    assert "First: {problem}" in (tmp_path / "export/config.yaml").read_text()
    assert ladder.run(earlier, from_run=earlier, out=f"{runs}/restored").scores == first.scores
    assert outputs(f"{runs}/restored") == model

    current = outputs(run)
    assert {earlier, place} <= set(command("clean", run, "--dry-run").stdout.split())
    assert outputs(place) == model
    assert {earlier, place} <= set(command("clean", run).stdout.split())
    assert command("clean", run).stdout == "There is nothing to delete.\n"
    assert outputs(run) == outputs(f"{run}/model") == current
    assert outputs(f"{runs}/restored") == model


def test_redo_of_an_unfinished_training_keeps_its_checkpoints(tiny_config, runs, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("ladder.runs.train.conclude", lambda *_, **__: pytest.fail("stopped"))
        with pytest.raises(pytest.fail.Exception):
            ladder.run(tiny_config, out=f"{runs}/run")
    checkpoint = outputs(f"{runs}/run/checkpoints/step-2")

    command("run", f"{runs}/run", *OTHER_RATE, "--redo")

    assert outputs(f"{runs}/run/earlier/1/checkpoints/step-2") == checkpoint != outputs(f"{runs}/run")


def test_a_users_own_files_in_the_folder_stay(tiny_config, tmp_path):
    out = tmp_path / "run"
    (out / "progress").mkdir(parents=True)
    mine = [out / "progress/plot.png"]
    mine[0].write_text("mine")
    ladder.run(tiny_config, out=out, overrides={"controls.roots_only": True})
    for name in ("checkpoints/best/x", "evaluation/x", "controls/notes/x", "earlier/notes/x", "weights/y/x"):
        mine.append(out / name)
        mine[-1].parent.mkdir(parents=True, exist_ok=True)
        mine[-1].write_text("mine")

    ladder.run(out, overrides={"seed": 1}, redo=True)
    assert [path.read_text() for path in mine] == ["mine"] * len(mine)
    command("clean", out)
    assert [path.read_text() for path in mine] == ["mine"] * len(mine)


@pytest.mark.parametrize("name", ["plan/state.json", "weights/mine.bin", "jobs/a.json", "seeds.json"])
def test_a_file_of_the_users_under_one_of_our_names_is_refused(tiny_config, tmp_path, name):
    mine = tmp_path / "out" / name
    mine.parent.mkdir(parents=True)
    mine.write_text("{}")
    seeds = ["--seeds=0"] if name == "seeds.json" else []

    with pytest.raises(LadderError, match="Change --out"):
        command("run", tiny_config, "--out", tmp_path / "out", *seeds)

    assert snapshot(tmp_path / "out") == {mine: b"{}"}


def test_a_users_own_objects_in_s3_stay_and_are_not_downloaded(tiny_config, s3, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    mine, downloaded, download = ["progress/plot.png", "data/huge.parquet"], [], Prefix.download
    for name in mine:
        s3.put(name, b"mine")
    monkeypatch.setattr(Prefix, "download", lambda s, n, p: downloaded.append(n) or download(s, n, p))

    ladder.run(tiny_config, out=s3.uri)
    s3.put("model/README.md", b"mine")
    ladder.run(s3.uri, overrides={"train.lora": None}, redo=True)

    assert [s3.get(name) for name in [*mine, "model/README.md"]] == [b"mine"] * 3
    assert "model/adapter_config.json" not in s3.names()
    assert not set(mine) & set(downloaded)


def test_weights_of_the_users_in_s3_are_not_written_over(tiny_config, s3, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    s3.put("model/weights.bin")

    with pytest.raises(LadderError, match="not a run's folder, yet has model"):
        ladder.run(tiny_config, out=s3.uri)


@pytest.mark.parametrize(
    ("runs", "first_kind"),
    [("on disk", {}), ("in S3", {"train.lora": None})],
    ids=["an adapter on disk", "full weights in S3"],
    indirect=["runs"],
)
def test_a_run_that_starts_from_another_stays_itself_whatever_becomes_of_that(tiny_config, runs, first_kind):
    first, second = f"{runs}/first", f"{runs}/second"
    ladder.run(tiny_config, out=first, overrides=first_kind)
    ladder.run(tiny_config, out=second, overrides={"model": first})
    model = outputs(second)

    ladder.run(first, overrides={"train.steps": 3})
    assert outputs(second) == model
    assert ladder.run(second, overrides={"train.steps": 2}).training.steps == 2
    command("run", first, *OTHER_RATE, "--redo")
    assert outputs(second) == model
    ladder.run(second, from_run=second, out=f"{runs}/copy")
    assert ladder.run(f"{runs}/copy", overrides={"train.steps": 3}).training.steps == 3
    command("clean", first)
    assert outputs(second) == model
    with pytest.raises(LadderError, match="no longer has the model"):
        ladder.evaluate(second, test=["x*atan(x)"])


def test_a_model_trained_on_an_adapter_is_the_same_without_ladder(run, tiny_config, tmp_path):
    ladder.run(tiny_config, out=tmp_path / "second", overrides={"model": run})

    plain = AutoModelForCausalLM.from_pretrained(tmp_path / "second/model")

    logits = plain(torch.tensor([[5, 6, 7]])).logits[0, -1].tolist()
    assert Outputs(logits) == outputs(tmp_path / "second/checkpoints/step-2")


def test_a_run_keeps_the_commit_of_its_model_when_the_hub_moves_on(tiny_config, tiny_model, hub, tmp_path):
    commit, out = hub.push("me/moving", tiny_model), tmp_path / "run"
    ladder.run(tiny_config, out=out, overrides={"model": "me/moving"})
    model = outputs(out)
    moved = AutoModelForCausalLM.from_config(AutoModelForCausalLM.from_pretrained(tiny_model).config)
    moved.save_pretrained(shutil.copytree(tiny_model, tmp_path / "moved"))
    hub.push("me/moving", tmp_path / "moved")

    assert outputs(out) == model
    again = ladder.run(tiny_config, out=out, overrides={"model": "me/moving"})
    assert again.base_model == f"me/moving@{commit}"


def test_more_steps_keep_the_optimizer_by_default(run, finished_run, tmp_path):
    longer = finished_run(tmp_path / "other/longer", {"train.steps": 4})

    ladder.run(run, overrides={"train.steps": 4})

    weights = "model/adapter_model.safetensors"
    assert (run / weights).read_bytes() == (longer / weights).read_bytes()


def test_clean_takes_the_spare_checkpoints_and_leaves_the_last(tiny_config, tmp_path):
    out = tmp_path / "runs"
    kept = ["train.checkpoint_every=1", "train.keep_after_training=true"]
    command("run", tiny_config, "--seeds=0", "--out", out, *(f"--set={setting}" for setting in kept))

    assert f"{out}/seed-0/checkpoints/step-1  (a spare checkpoint)" in command("clean", out).stdout

    assert [path.name for path in out.glob("seed-0/checkpoints/*")] == ["step-2"]


def test_a_registered_model_outlasts_its_run_in_s3(tiny_config, s3, tracking, tmp_path):
    name = f"kept-{s3.key}"
    ladder.run(tiny_config, out=f"{s3.uri}/runs/mine", overrides={"tracking.register_as": name})
    model = outputs(f"{s3.uri}/runs/mine")

    for key in [key for key in s3.names() if key.startswith("runs/")]:
        s3.client.delete_object(Bucket=s3.uri.split("/")[2], Key=f"{s3.key}/{key}")

    assert outputs(f"models:/{name}/1") == model


def test_a_kill_at_any_rename_of_a_new_plan_leaves_a_run(run, monkeypatch, tmp_path):
    class Killed(BaseException):
        pass

    replace = Path.replace
    for name in ("plan", "held_out.jsonl", "test.jsonl", "settings.json"):

        def die_or_replace(path, target, name=name):
            if Path(target).name == name and "earlier" not in str(target):
                raise Killed
            return replace(path, target)

        with monkeypatch.context() as patch, suppress(Killed):
            patch.setattr(Path, "replace", die_or_replace)
            ladder.evaluate(run, test=[f"x**{len(name)}*log(x)"])

        assert "ladder" in ladder.evaluate(run, test=["x*atan(x)"]).scores


def test_a_models_own_folder_is_refused_as_out(tiny_config, tiny_model, tmp_path):
    model = shutil.copytree(tiny_model, tmp_path / "model")

    with pytest.raises(LadderError, match="is a model's folder"):
        ladder.run(tiny_config, out=model, overrides={"model": model})


def test_the_starting_model_may_stand_inside_out(tiny_config, tiny_model, tmp_path):
    model = shutil.copytree(tiny_model, tmp_path / "run/base")
    first = ladder.run(tiny_config, out=tmp_path / "run", overrides={"model": model})

    assert ladder.run(tmp_path / "run") == first


def test_a_copy_of_a_run_that_has_followed_or_dropped_the_link_resumes(run, tmp_path):
    followed, dropped = (shutil.copytree(run, tmp_path / name) for name in ("followed", "dropped"))
    shutil.rmtree(dropped / "model")
    (followed / "model/README.md").write_text("mine")

    command("report", dropped)
    ladder.run(followed, overrides={"train.steps": 3})

    assert outputs(dropped / "model") == outputs(run) == outputs(followed / "earlier/1/model")
    assert json.loads((followed / "model.json").read_text())["weights"].startswith("weights/ladder-step-3")
    assert [path.read_text() for path in followed.glob("weights/*/README.md")] == ["mine"]
