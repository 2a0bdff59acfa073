import json
import subprocess
import time

import pytest

pytestmark = pytest.mark.slow

STEPS = 20


@pytest.mark.parametrize("stopped", ["s3_server", "mlflow_server"])
def test_a_server_that_is_stopped_in_mid_training_costs_nothing(
    stopped, request, s3, tracking, tiny_config, ladder_command, tmp_path, monkeypatch
):
    """The outage lasts until the run has got as far as it can without the server, and waits for it."""
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR", "0")
    server, _ = request.getfixturevalue(stopped)
    settings = [f"--set=train.steps={STEPS}", "--set=train.checkpoint_every=1"]
    with (tmp_path / "log").open("w") as log:
        command = [ladder_command, "run", tiny_config, "--out", f"{s3.uri}/run", *settings]
        run = subprocess.Popen(command, stdout=log, stderr=log, cwd=tmp_path)
    while run.poll() is None and not s3.checkpoints("run"):
        time.sleep(0.1)

    server.stop()
    while run.poll() is None and "Trying again" not in (tmp_path / "log").read_text():
        time.sleep(0.1)
    server.start()

    assert run.wait() == 0, (tmp_path / "log").read_text()
    assert "Warning: Cannot" in (tmp_path / "log").read_text()
    assert "Trying again" in (tmp_path / "log").read_text()
    assert {"run/report.html", "run/model/adapter_model.safetensors"} <= s3.names()
    assert not [name for name in s3.names() if name.endswith(".incomplete")]
    run_id = json.loads(s3.get("run/mlflow.json"))["run_id"]
    assert tracking.get_run(run_id).info.status == "FINISHED"
    assert sorted(point.step for point in tracking.get_metric_history(run_id, "loss")) == [
        *range(1, STEPS + 1)
    ]
