"""Each command refuses what a config may not hold, and a stored run that holds it still opens."""

import json
import shutil

import pytest
import yaml

import ladder
from ladder.config import load_config
from ladder.errors import LadderError
from ladder.runs.location import locate
from ladder.runs.plan import plan


@pytest.mark.parametrize("command", [["run", "--dry-run", "smoke"], ["check", "smoke"], ["solve", "x"]])
@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("prompt.solve={Body} {problem}", "prompt.solve has {Body}"),
        ("data.test=https://localhost/test.csv?token=hunter2", "data.test looks like a secret"),
    ],
)
def test_a_command_refuses_in_one_line(ladder_cli, tmp_path, command, setting, message):
    result = ladder_cli(*command, "--set", setting, cwd=tmp_path)

    [line] = result.stderr.splitlines()
    assert message in line
    assert "hunter2" not in line
    assert (result.returncode, result.stdout) == (1, "")


@pytest.mark.slow
def test_a_stored_run_that_would_now_be_refused_is_loaded_and_reported(tiny_config, tmp_path, ladder_cli):
    ladder.evaluate(tiny_config, out=(run := tmp_path / "run"))
    stored = json.loads((run / "plan/settings.json").read_text())
    stored["config"]["prompt"]["solve"] = "{Body} {problem}"
    stored["config"]["tracking"]["tags"] = {"judge_key": "hunter2"}
    (run / "plan/settings.json").write_text(json.dumps(stored))
    (run / "config.yaml").write_text(yaml.safe_dump(stored["config"]))

    assert ladder.load(run).summary.scores
    assert ladder_cli("report", run).returncode == 0


def test_a_runs_folder_names_its_servers_key_and_a_copy_of_it_does_not(tiny_config, tmp_path, ladder_cli):
    sampler = {"backend": "openai", "url": "http://127.0.0.1:9/v1", "key_variable": "MY_KEY"}
    config, _ = locate(yaml.safe_load(tiny_config.read_text()) | {"sampler": sampler}, [], tmp_path / "own")
    plan(config).write(tmp_path / "own/plan")
    (tmp_path / "own/config.yaml").write_text(config.model_dump_json())
    shutil.copytree(tmp_path / "own", tmp_path / "download")

    own, download = (ladder_cli("check", tmp_path / name, "--no-live") for name in ("own", "download"))

    assert "would send" not in own.stdout
    assert "Error: The stored config would send $MY_KEY" in download.stdout


def test_roots_in_memory_are_not_validated_on_the_presets_problems(monkeypatch, tmp_path):
    def refuse(config, *_):
        raise LadderError(f"validation: {config.data.validation}")

    monkeypatch.setattr("ladder.api.run_stages", refuse)

    with pytest.raises(LadderError, match="validation: None"):
        ladder.run("single-gpu", out=tmp_path / "run", train=["x*exp(x)"])


def test_a_plan_gives_a_model_that_reasons_room(thinking_model, tmp_path):
    model = shutil.copytree(thinking_model, tmp_path / "model")
    (model / "config.json").write_text('{"max_position_embeddings": 32768}')

    assert plan(load_config({"model": str(model)})).config.prompt.max_new_tokens == 8192
