import socket
import subprocess
from pathlib import Path

import pytest
from mlflow import MlflowClient
from mlflow.tracking._tracking_service.utils import _artifact_repos_cache

from ladder.config import load_config
from ladder.errors import LadderError
from ladder.results.live import sending_steps
from ladder.results.steps import Step
from ladder.results.tracker import Tracker, running, start
from ladder.storage.mlflow_store import connected, ui_hint

pytestmark = pytest.mark.slow

STEPS = [Step(step=step, metrics={"reward/total": step / 10, "seconds/step": 1}) for step in (1, 2, 3)]


def tracked(home):
    tracker = start(load_config("smoke"), home=home, name="run", link=home / "mlflow.json", tags={})
    tracker.link(home / "mlflow.json")
    return running(tracker)


def client(home):
    return MlflowClient(f"sqlite:///{home}/mlflow.db")


@pytest.fixture
def server_is_down(monkeypatch):
    """A loopback port that is ours, and on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://me:hunter2@127.0.0.1:{held.getsockname()[1]}")
        monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
        yield


def test_a_run_that_goes_on_logs_each_step_once(tmp_path):
    with pytest.raises(KeyboardInterrupt), tracked(tmp_path) as first:  # noqa: PT012
        first.log_steps(STEPS[:2])
        raise KeyboardInterrupt
    assert client(tmp_path).get_run(first.run_id).info.status == "KILLED"

    with tracked(tmp_path) as second:
        second.log_steps(STEPS)

    assert second == first
    assert [point.step for point in client(tmp_path).get_metric_history(first.run_id, "reward/total")] == [
        1,
        2,
        3,
    ]


def test_a_point_of_a_curve_is_logged_once(tmp_path):
    with tracked(tmp_path) as tracker:
        for step in (4, 0, 0):
            tracker.log_point("test/accuracy", step / 8, step=step)

    curve = client(tmp_path).get_metric_history(tracker.run_id, "test/accuracy")
    assert sorted((point.step, point.value) for point in curve) == [(0, 0), (4, 0.5)]


@pytest.mark.cold
def test_runs_that_start_together_share_a_new_store(ladder_command, tiny_config, tmp_path):
    runs = [
        subprocess.Popen([ladder_command, "generate", tiny_config, "--out", tmp_path / name]) for name in "ab"
    ]

    assert [run.wait() for run in runs] == [0, 0]
    experiment = client(tmp_path).get_experiment_by_name("ladder").experiment_id
    assert {run.info.run_name for run in client(tmp_path).search_runs([experiment])} == {"a", "b"}


def test_a_failing_artifact_store_is_a_warning_during_training(tmp_path, monkeypatch, caplog):
    def refuse(*_):
        raise RuntimeError("403 for https://bucket/key?signature=hunter2")

    monkeypatch.setattr(MlflowClient, "log_dict", refuse)
    with tracked(tmp_path) as tracker, sending_steps(tracker) as offer:
        offer(STEPS)

    assert "403 for https://bucket/key" in caplog.text
    assert "hunter2" not in caplog.text


def test_a_run_deleted_in_mlflow_is_started_anew(tmp_path):
    with tracked(tmp_path) as first:
        client(tmp_path).delete_run(first.run_id)

    with tracked(tmp_path) as second:
        assert second.run_id != first.run_id


@pytest.mark.usefixtures("server_is_down")
def test_a_server_that_is_down_at_the_start_is_named_without_its_password(tmp_path):
    with (
        pytest.raises(LadderError, match=r"Cannot log to MLflow at http://127\.0\.0\.1") as error,
        tracked(tmp_path),
    ):
        pass

    assert "hunter2" not in str(error.value) + ui_hint(tmp_path)


@pytest.mark.usefixtures("server_is_down")
def test_an_outage_during_training_is_a_warning(tmp_path, caplog):
    with sending_steps(Tracker(tmp_path, "0" * 32)) as offer:
        offer(STEPS)

    assert "Cannot log to MLflow" in caplog.text
    assert "hunter2" not in caplog.text


def test_a_deleted_experiment_blocks_no_run(tmp_path, caplog):
    with tracked(tmp_path):
        client(tmp_path).delete_experiment(client(tmp_path).get_experiment_by_name("ladder").experiment_id)

    with tracked(tmp_path) as second:
        experiment = client(tmp_path).get_run(second.run_id).info.experiment_id

    assert client(tmp_path).get_experiment(experiment).name == "ladder-2"
    assert "mlflow experiments restore" in caplog.text


def test_a_store_with_any_name_keeps_its_artifacts_beside_it_after_a_move(tmp_path):
    old, new = tmp_path / "why? 100%41 #1", tmp_path / "moved"
    with tracked(old) as first:
        source = first.log_folder(Path(__file__).parent, "weights")
        with connected(old) as store:
            store.create_registered_model("model")
            store.create_model_version("model", source, first.run_id)
    old.rename(new)
    _artifact_repos_cache.clear()  # as in a new process

    with tracked(new) as same:
        same.log_steps(STEPS)
    (new / "mlflow.json").unlink()
    with tracked(new) as later:
        later.log_steps(STEPS)

    assert list(tmp_path.iterdir()) == [new]
    assert {path.parents[1].name for path in new.rglob("samples.json")} == {first.run_id, later.run_id}
    weights = new / "mlflow-artifacts" / first.run_id / "artifacts/weights"
    assert client(new).get_model_version_download_uri("model", "1") == weights.as_uri()
    assert (weights / Path(__file__).name).exists()


def test_the_users_tags_reach_the_run_and_its_arms_also_when_they_change(tmp_path):
    for sweep in (1, 2):
        config = load_config("smoke", ["tracking.tags={team: maths}", f"tracking.tags.sweep={sweep}"])
        tracker = start(config, home=tmp_path, name="run", link=tmp_path / "mlflow.json", tags={})
        tracker.link(tmp_path / "mlflow.json")

        for run in (tracker, tracker.arm("base")):
            tags = client(tmp_path).get_run(run.run_id).data.tags
            assert (tags["team"], tags["sweep"]) == ("maths", str(sweep))


@pytest.mark.parametrize(
    "tags", ["{api_key: hunter2}", "{mlflow.runName: x}", "{'a=b': x}", "{a: [hunter2]}", "hunter2"]
)
def test_a_tag_that_is_a_secret_or_that_mlflow_would_refuse_is_refused_at_once(tags):
    with pytest.raises(LadderError, match=r"tracking\.tags") as error:
        load_config("smoke", [f"tracking.tags={tags}"])

    assert "hunter2" not in str(error.value)
