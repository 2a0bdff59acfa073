import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import requests
import yaml
from typer.testing import CliRunner

from ladder.cli.app import app
from ladder.config import load_config
from ladder.errors import LadderError
from ladder.kubeflow import client
from ladder.kubeflow.form import Form
from ladder.storage import retry
from pipelines.compile import COMPILED
from pipelines.servers import LOOPBACK

pytestmark = pytest.mark.slow

SMALL = COMPILED / "ladder-evaluate.yaml"


@pytest.fixture
def cli(kubeflow, monkeypatch):
    monkeypatch.setattr(client, "SECONDS_BETWEEN_POLLS", 0)
    monkeypatch.setattr(retry, "PAUSE_SECONDS", 0)

    def invoke(*arguments):
        line = [*map(str, arguments), "--host", kubeflow.url]
        return CliRunner().invoke(app, line, catch_exceptions=False).stdout

    return invoke


def with_image(tmp_path, tag):
    (path := tmp_path / f"{tag}.yaml").write_text(
        SMALL.read_text().replace("ladder-cpu:", f"ladder-cpu:{tag}")
    )
    return path


def test_the_stand_in_refuses_what_the_api_does_not_define(kubeflow):
    answer = requests.post(f"{kubeflow.url}/apis/v2beta1/runs", json={"displayname": "x"}, timeout=10)

    assert answer.status_code == 400
    assert "displayname" in str(kubeflow.faults.pop())


def test_the_stand_in_words_the_errors_of_an_upload_and_of_other_calls_as_kfp_does(kubeflow):
    kubeflow.token, api = "unknown", f"{kubeflow.url}/apis/v2beta1"

    upload = requests.post(f"{api}/pipelines/upload_version", files={"uploadfile": b"a"}, timeout=10)
    listing = requests.get(f"{api}/pipelines", timeout=10)

    assert upload.json().keys() == {"error_message", "error_details"}
    assert listing.json() == {"code": 16, "message": "User identity is empty", "details": []}


@pytest.mark.parametrize(
    ("body", "said"),
    [(b"The name is too long\n", ": The name is too long"), (b"<html>Bad Request</html>", ""), (b"", "")],
)
def test_an_error_in_plain_text_is_shown_and_a_page_is_not(body, said):
    class Refusing(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(400)
            self.end_headers()
            self.wfile.write(body)

    with HTTPServer((LOOPBACK, 0), Refusing) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        url = f"http://{LOOPBACK}:{server.server_port}"
        with pytest.raises(LadderError) as refusal:
            client.Server(url, "team").upload(client.Package.read(SMALL))
        server.shutdown()

    assert str(refusal.value) == f"{url} answers 400 Bad Request{said}."


def test_a_refused_upload_shows_the_servers_reason(cli, tmp_path):
    (odd := tmp_path / "odd.yaml").write_text(SMALL.read_text().replace("sdkVersion", "sdkRelease"))

    with pytest.raises(LadderError, match=r"500.*unknown template format\.$"):
        cli("upload", odd)


def test_an_old_server_takes_the_compiled_files_and_once_upgraded_gets_the_retry_policy(cli, kubeflow):
    kubeflow.version = (2, 16)
    assert ["added" in cli("upload", SMALL) for _ in range(2)] == [True, False]
    kubeflow.version = (2, 18)
    assert ["added" in cli("upload", SMALL) for _ in range(2)] == [True, False]

    old, new = (version["pipeline_spec"]["pipeline_spec"] for version in kubeflow.versions)
    assert old == next(yaml.safe_load_all(SMALL.read_text()))
    assert {task["retryPolicy"]["policy"] for task in new["root"]["dag"]["tasks"].values()} == {
        "POLICY_ALWAYS"
    }


def test_a_refused_service_account_names_what_allows_it(cli, kubeflow):
    cli("upload", SMALL)
    submit = ["submit", "demo", "--pipeline", "ladder-evaluate", "--service-account", "ladder"]

    with pytest.raises(LadderError, match=r"is not allowed.*ALLOWEDSERVICEACCOUNTS"):
        cli(*submit)
    kubeflow.allowed_accounts = ["ladder"]
    cli(*submit)
    assert kubeflow.runs[0]["service_account"] == "ladder"


def test_a_second_upload_adds_nothing_even_if_a_comment_changed(cli, kubeflow, tmp_path):
    files = sorted(COMPILED.glob("*.yaml"))
    (commented := tmp_path / "commented.yaml").write_text(f"# mine\n{SMALL.read_text()}")

    assert cli("upload", *files).count("added") == 5
    assert cli("upload", *files, commented).count("has the version") == 6
    assert {p["display_name"] for p in kubeflow.pipelines} == {file.stem for file in files}
    assert len(kubeflow.versions) == 5


def test_going_back_to_old_content_makes_it_the_newest_version(cli, kubeflow, tmp_path):
    for tag in "abcaa":
        cli("upload", with_image(tmp_path, tag))

    first, _, _, last = kubeflow.versions
    assert (last["name"], last["pipeline_spec"]) == (first["name"] + "-2", first["pipeline_spec"])


@pytest.mark.parametrize(
    ("text", "cause"), [("image: x\n", "a compiled pipeline"), ("a:\n\tb: 1\n", "valid YAML.*line 2")]
)
def test_a_file_that_is_no_pipeline_stops_the_upload_of_every_file(cli, kubeflow, tmp_path, text, cause):
    (tmp_path / "values.yaml").write_text(text)

    with pytest.raises(LadderError, match=rf"values\.yaml is not {cause}"):
        cli("upload", SMALL, tmp_path / "values.yaml")
    assert not kubeflow.pipelines


def test_submit_runs_the_newest_version_and_prints_its_page(cli, kubeflow, tmp_path):
    cli("upload", with_image(tmp_path, "old"), SMALL)
    settings = ["seed=3", "prompt.solve=It's {problem}; $HOME ="]

    page = cli("submit", "demo", "--pipeline", "ladder-evaluate", *(f"--set={pair}" for pair in settings))

    [run], [experiment] = kubeflow.runs, kubeflow.experiments
    assert page == f"{kubeflow.url}/#/runs/details/{run['run_id']}\n"
    assert run["experiment_id"] == experiment["experiment_id"]
    assert (
        run["pipeline_version_reference"]["pipeline_version_id"]
        == kubeflow.versions[1]["pipeline_version_id"]
    )
    assert Form(**run["runtime_config"]["parameters"]).settings() == settings


def test_submit_starts_the_sweeps_pipeline_with_only_the_seeds_that_were_given(cli, kubeflow):
    cli("upload", COMPILED / "ladder-sweep.yaml")

    cli("submit", "demo", "--sweep=train.kl=0,0.1", "--sweep=controls.variants=[1, 2],[]")

    fields = kubeflow.runs[0]["runtime_config"]["parameters"]
    assert Form(**fields).grid() == {"train.kl": [0, 0.1], "controls.variants": [[1, 2], []]}
    assert fields["seeds"] == ""  # The form's own default is two.


def test_a_config_on_this_machine_reaches_the_pods_whole(cli, kubeflow, tmp_path):
    (mine := tmp_path / "mine.yaml").write_text("extends: demo\ndata: {train: 's3://bucket/roots.csv'}\n")
    cli("upload", COMPILED / "ladder.yaml")

    cli("submit", mine, "--set", "train.lora=null", "--shards", "3", "--from", "s3://bucket/run", "--redo")

    fields = kubeflow.runs[0]["runtime_config"]["parameters"]
    assert load_config(json.loads(fields["preset"])) == load_config(mine, ["train.lora=null"])
    assert (fields["shards"], fields["from"], fields["redo"]) == (3, "s3://bucket/run", True)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--set", "data.train=roots.csv"], "pods cannot read"),
        (["--set", "train.step=1"], "train.steps"),
        (["--set", "data.validation=tune.csv"], "pods cannot read"),
        (["--from", "runs/mine"], "Give an s3:// URI"),
        (["--out", "runs/mine"], "Give an s3:// URI"),
        (["--pipeline", "ladder-evaluate", "--shards", "2"], "no parameter 'shards'"),
        ([], "has no pipeline named 'ladder'"),
    ],
)
def test_a_run_that_could_not_work_is_not_started(cli, kubeflow, arguments, cause):
    cli("upload", SMALL)

    with pytest.raises(LadderError, match=cause):
        cli("submit", "demo", *arguments)
    assert not kubeflow.runs


def test_wait_outlasts_a_restart_of_the_server_and_fails_with_the_run(cli, kubeflow):
    cli("upload", SMALL)
    kubeflow.states = ["PENDING", "RUNNING", 503, "SUCCEEDED", "RUNNING", "FAILED"]

    cli("submit", "demo", "--pipeline", "ladder-evaluate", "--wait")
    assert kubeflow.states == ["RUNNING", "FAILED"]
    with pytest.raises(LadderError, match="ended as FAILED"):
        cli("submit", "demo", "--pipeline", "ladder-evaluate", "--wait")


def test_a_multi_user_server_gets_the_token_and_the_namespace(cli, kubeflow, tmp_path, monkeypatch):
    kubeflow.token = "hunter2"
    with pytest.raises(LadderError, match=r"401.*KF_PIPELINES_SA_TOKEN_PATH"):
        cli("upload", SMALL, "--namespace", "team")
    (tmp_path / "token").write_text("hunter2\n")
    monkeypatch.setenv("KF_PIPELINES_SA_TOKEN_PATH", str(tmp_path / "token"))

    cli("upload", SMALL, "--namespace", "team")
    cli("submit", "demo", "--pipeline", "ladder-evaluate", "--namespace", "team")

    assert kubeflow.pipelines[0]["namespace"] == kubeflow.experiments[0]["namespace"] == "team"


def test_a_server_that_is_down_is_one_line(ladder_cli):
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        result = ladder_cli("upload", SMALL, "--host", f"http://127.0.0.1:{held.getsockname()[1]}")

    assert result.returncode == 1
    [line] = result.stderr.splitlines()
    assert line.startswith("Error: No Kubeflow Pipelines server answers at")
