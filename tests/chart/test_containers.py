"""Each rendered container as a local process, with its own command, environment, files and probes."""

import os
import re
import socket
import ssl
import subprocess
import sys
from pathlib import Path

import boto3
import psutil
import pytest
import requests
from botocore import UNSIGNED
from botocore.config import Config
from botocore.exceptions import ClientError
from playwright.sync_api import expect, sync_playwright

from ladder.errors import LadderError
from ladder.kubeflow.credentials import GENERATORS
from ladder.kubeflow.mlflow_login import create_app
from pipelines import servers

pytestmark = pytest.mark.slow

SEAWEEDFS_PORTS = {"s3": 8333, "master": 9333, "volume": 8080, "filer": 8888}
# It stands for the address at which other pods reach SeaweedFS's.
STORE_IP = "127.0.0.2"


class Node:
    """It moves addresses to loopback, ports to free ones, and mounts into a folder."""

    def __init__(self, rendered, folder):
        self._rendered, self._folder = rendered, folder
        self.secrets = {name: GENERATORS[kind]() for name, kind in rendered.generated_secrets().items()}
        ports = [5000, *SEAWEEDFS_PORTS.values(), *(port + 10000 for port in SEAWEEDFS_PORTS.values())]
        self.ports = dict(zip(ports, servers.free_ports(len(ports)), strict=True))

    def run(self, component, **options):
        return self._run(component, self._container(component)["command"], **options)

    def command(self, component):
        return [self._local(component, word) for word in self._container(component)["command"]]

    def server(self, component, *more):
        container = self._container(component)

        def ready():
            for probe in (container[f"{kind}Probe"] for kind in ("startup", "readiness", "liveness")):
                if "exec" in probe:
                    self._run(
                        component, probe["exec"]["command"], timeout=probe["timeoutSeconds"]
                    ).check_returncode()
                else:
                    requests.get(self.url(component) + probe["httpGet"]["path"], timeout=5).raise_for_status()

        command = [*self.command(component), *more]
        return servers.Server(
            command, log=self._folder / component / "log", ready=ready, env=self.env(component)
        )

    def url(self, component):
        port = self._container(component)["ports"][0]["containerPort"]
        return self._local(component, f"http://0.0.0.0:{port}")

    def env(self, component):
        container, env = self._container(component), {}
        for source in container.get("envFrom", ()):
            [(kind, reference)] = source.items()
            env |= self.data(kind, reference["name"])
        for entry in container.get("env", ()):
            for kind, key in entry.get("valueFrom", {}).items():
                data = self.data(kind.replace("Key", ""), key["name"])
                if key["key"] in data or not key.get("optional"):
                    env[entry["name"]] = data[key["key"]]
            if "value" in entry:
                env[entry["name"]] = entry["value"]
        path = os.pathsep.join([str(Path(sys.executable).parent), str(servers.TOOLS), os.environ["PATH"]])
        return {name: self._local(component, value) for name, value in env.items()} | {"PATH": path}

    def mount(self, component, path):
        (folder := self._folder / component / path.lstrip("/")).mkdir(parents=True, exist_ok=True)
        return folder

    def _run(self, component, command, **options):
        return subprocess.run(
            [self._local(component, word) for word in command],
            env=servers.QUIET | self.env(component),
            cwd=self.mount(component, "/tmp"),
            capture_output=True,
            text=True,
            **options,
        )

    def _container(self, component):
        return self._rendered.pods()[component]["spec"]["containers"][0]

    def data(self, kind, name):
        if kind == "configMapRef":
            return self._rendered.all("ConfigMap")[name]["data"]
        return self.secrets[name]

    def _local(self, component, text):
        text = text.replace("0.0.0.0", STORE_IP if component == "seaweedfs" else servers.LOOPBACK)
        text = text.replace("//ladder-seaweedfs.team.svc", f"//{STORE_IP}")
        text = text.replace("//ladder-mlflow.team.svc", f"//{servers.LOOPBACK}")
        text = re.sub(r"(?<=[=:])\d{4}\b", lambda port: str(self.ports.get(int(port[0]), port[0])), text)
        if "weed shell" in text:  # a gRPC port is 10000 above its HTTP port, unless it is named
            for port in SEAWEEDFS_PORTS.values():
                text = text.replace(f":{self.ports[port]}", f":{self.ports[port]}.{self.ports[port + 10000]}")
        for path in (mount["mountPath"] for mount in self._container(component)["volumeMounts"]):
            if path != "/tmp":
                text = re.sub(rf"(?<![\w.]){path}\b", str(self.mount(component, path)), text)
        return text


def seaweedfs(node):
    for name, text in node.data("secretRef", "ladder-seaweedfs-grpc").items():
        (node.mount("seaweedfs", "/grpc") / name).write_text(text)
    grpc = [f"-{name}.port.grpc={node.ports[port + 10000]}" for name, port in SEAWEEDFS_PORTS.items()]
    return node.server("seaweedfs", *grpc)


def assert_passes_helm_test_and_keeps_its_data(node, store):
    test = node.run("test")
    assert test.returncode == 0, test.stderr
    assert "s3://ladder/teams/ml/runs can be" in test.stdout

    file = f"{node.url('mlflow')}/api/2.0/mlflow-artifacts/artifacts/report.html"
    requests.put(file, data=b"kept", auth=login(node)).raise_for_status()
    store.stop()
    store.start()
    assert requests.get(file, auth=login(node)).content == b"kept"
    assert (node.mount("mlflow", "/data") / "mlflow.db").exists()


def login(node):
    secret = node.secrets["ladder-mlflow"]
    return secret["MLFLOW_TRACKING_USERNAME"], secret["MLFLOW_TRACKING_PASSWORD"]


def assert_mlflow_answers_only_to_its_names(node):
    services = [f"ladder-mlflow{rest}:5000" for rest in ("", ".team", ".team.svc", ".team.svc.cluster.local")]
    for host in [*services, "mlflow.example.com", "localhost:5000", "other.example"]:
        answer = requests.get(node.url("mlflow"), headers={"Host": host}, auth=login(node))
        assert answer.ok == (host != "other.example"), host


def assert_mlflow_turns_strangers_away(node):
    username, password = login(node)
    routes = [
        ("GET", "/"),
        ("GET", "/version"),
        ("GET", "/api/2.0/mlflow/experiments/get?experiment_id=0"),
        ("POST", "/ajax-api/2.0/mlflow/experiments/create"),
        ("GET", "/api/2.0/mlflow-artifacts/artifacts/report.html"),
        ("DELETE", "/api/2.0/mlflow-artifacts/artifacts/report.html"),
        ("POST", "/graphql"),
        ("POST", "/v1/traces"),
    ]
    for method, path in routes:
        for wrong in (None, (username, ""), (username, password[:-1]), ("admin", password)):
            assert requests.request(method, node.url("mlflow") + path, auth=wrong).status_code == 401, path

    node.secrets["ladder-mlflow"]["MLFLOW_TRACKING_PASSWORD"] = "outdated"
    test = node.run("test")
    node.secrets["ladder-mlflow"]["MLFLOW_TRACKING_PASSWORD"] = password
    assert test.returncode == 1
    assert "needs a login. Set MLFLOW_TRACKING_USERNAME and MLFLOW_TRACKING_PASSWORD" in test.stderr


def assert_a_browser_follows_the_notes_link(node, chromium, chart):
    [view] = re.findall(r"/#/\S+", (chart / "templates" / "NOTES.txt").read_text())
    username, password = login(node)
    only_loopback = f"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE {servers.LOOPBACK}"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=[only_loopback])
        page = browser.new_page(http_credentials={"username": username, "password": password})
        page.goto(node.url("mlflow") + view, timeout=120_000)
        expect(page.get_by_role("link", name="Default", exact=True)).to_be_visible(timeout=120_000)


def assert_the_store_turns_strangers_away(node):
    [weed] = [
        child for child in psutil.Process().children() if f"-s3.port={node.ports[8333]}" in child.cmdline()
    ]
    listening = [found.laddr for found in weed.net_connections() if found.status == psutil.CONN_LISTEN]
    reachable = {address.port for address in listening if address.ip != servers.LOOPBACK}
    assert reachable == {node.ports[8333], node.ports[18333]}

    stranger = boto3.client(
        "s3", endpoint_url=node.url("seaweedfs"), config=Config(signature_version=UNSIGNED)
    )
    with pytest.raises(ClientError, match="AccessDenied"):
        stranger.get_object(Bucket="ladder", Key="teams/ml/mlflow/report.html")
    with pytest.raises(ClientError, match="AccessDenied"):
        stranger.put_object(Bucket="ladder", Key="new", Body=b"")

    def list_users(secret_key, **options):
        """The same port serves an IAM API."""
        session = boto3.Session(keys["AWS_ACCESS_KEY_ID"], secret_key, region_name="us-east-1")
        return session.client(
            "iam", endpoint_url=node.url("seaweedfs"), config=Config(**options)
        ).list_users()

    keys = node.secrets["ladder-seaweedfs"]
    assert "Users" in list_users(keys["AWS_SECRET_ACCESS_KEY"])
    for options in ({}, {"signature_version": UNSIGNED}):
        with pytest.raises(ClientError):
            list_users("wrong", **options)

    context = ssl.create_default_context(cafile=node.mount("seaweedfs", "/grpc") / "tls.crt")
    context.check_hostname = False
    context.set_alpn_protocols(["h2"])
    with (
        context.wrap_socket(socket.create_connection((STORE_IP, node.ports[18333]), timeout=10)) as grpc,
        pytest.raises(ssl.SSLError, match="CERTIFICATE_REQUIRED"),
    ):
        grpc.recv(1)


def test_the_stores_admit_tasks_and_browsers_turn_strangers_away_and_keep_their_data(
    render, tool, chart, tmp_path
):
    """One test, so that the servers start once however the tests are spread over processes."""
    tool("weed")
    chromium = tool("chromium", "install it from your system's packages")
    node = Node(render("mlflow.ui=https://mlflow.example.com,s3.prefix=teams/ml"), tmp_path)

    with seaweedfs(node).running() as store:
        assert "MLflow" in node.run("test").stderr
        with node.server("mlflow").running():
            assert_passes_helm_test_and_keeps_its_data(node, store)
            assert_mlflow_answers_only_to_its_names(node)
            assert_mlflow_turns_strangers_away(node)
            assert_a_browser_follows_the_notes_link(node, chromium, chart)
        assert_the_store_turns_strangers_away(node)


@pytest.mark.parametrize("key", ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"])
def test_the_store_does_not_start_with_an_empty_key(render, tmp_path, key):
    node = Node(render(), tmp_path)
    node.secrets["ladder-seaweedfs"][key] = ""

    failed = node.run("seaweedfs", timeout=60)
    assert failed.returncode
    assert f"{key}: is empty in the Secret" in failed.stderr


def test_mlflow_does_not_start_with_an_empty_password(monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_USERNAME", "ladder")
    monkeypatch.setenv("MLFLOW_TRACKING_PASSWORD", "")

    with pytest.raises(LadderError, match="does not start without a login"):
        create_app()


def test_the_check_of_the_cache_fails_with_a_remedy_where_nothing_can_be_written(render, tmp_path):
    node = Node(render("cache.enabled=true"), tmp_path)
    assert node.run("cache").returncode == 0
    assert not list(node.mount("cache", "/cache").iterdir())

    # Root, who may run this test, can write to any folder that exists.
    command = node.command("cache")
    node.mount("cache", "/cache").rmdir()
    failed = subprocess.run(command, capture_output=True, text=True)
    assert failed.returncode == 1
    assert re.search("cannot write to the volume ladder-cache.*cache.enabled=false", failed.stderr)


@pytest.mark.parametrize(("multi_user", "version"), [(False, (2, 18)), (True, (2, 16))])
def test_the_hook_adds_a_version_only_when_the_content_changed(
    render, kubeflow, tmp_path, multi_user, version
):
    kubeflow.token, kubeflow.version = "projected" if multi_user else None, version

    def hook(*settings):
        rendered = render(f"kubeflow.url={kubeflow.url},kubeflow.multiUser={multi_user}", *settings)
        node = Node(rendered, tmp_path)
        for name, text in rendered.pipelines().items():
            (node.mount("register", "/pipelines") / name).write_text(text)
        (node.mount("register", "/kubeflow") / "token").write_text("projected")
        done = node.run("register")
        assert done.returncode == 0, done.stderr
        return len(kubeflow.versions)

    assert [hook(), hook("mlflow.persistence.size=1Gi"), hook("tasks.training.gpus=2")] == [5, 5, 9]
    assert {"POLICY_ALWAYS" in str(added) for added in kubeflow.versions} == {version == (2, 18)}
    assert {pipeline.get("namespace") for pipeline in kubeflow.pipelines} == {"team" if multi_user else None}
