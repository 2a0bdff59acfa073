"""Each rendered container as a local process, with its own command, environment, files and probes."""

import base64
import os
import re
import socket
import ssl
import subprocess
import sys
from pathlib import Path

import boto3
import pytest
import requests
from botocore import UNSIGNED
from botocore.config import Config
from botocore.exceptions import ClientError

from pipelines import servers

pytestmark = pytest.mark.slow

SEAWEEDFS_PORTS = {"s3": 8333, "master": 9333, "volume": 8080, "filer": 8888}


class Node:
    """It moves addresses to loopback, ports to free ones, and mounts into a folder."""

    def __init__(self, rendered, folder):
        self._rendered, self._folder = rendered, folder
        ports = [5000, *SEAWEEDFS_PORTS.values(), *(port + 10000 for port in SEAWEEDFS_PORTS.values())]
        self.ports = dict(zip(ports, servers.free_ports(len(ports)), strict=True))

    def run(self, component):
        return self._run(component, self._container(component)["command"])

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
        return (
            f"http://{servers.LOOPBACK}:{self.ports[self._container(component)['ports'][0]['containerPort']]}"
        )

    def env(self, component):
        container, env = self._container(component), {}
        for source in container.get("envFrom", ()):
            [(kind, reference)] = source.items()
            env |= self.data(kind, reference["name"])
        for entry in container.get("env", ()):
            for kind, key in entry.get("valueFrom", {}).items():
                env[entry["name"]] = self.data(kind.replace("Key", ""), key["name"])[key["key"]]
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
        data = self._rendered.all("Secret")[name]["data"]
        return {key: base64.b64decode(value).decode() for key, value in data.items()}

    def _local(self, component, text):
        text = re.sub(r"0\.0\.0\.0|(?<=//)ladder-\w+\.team\.svc", servers.LOOPBACK, text)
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


def assert_asks_for_a_certificate(port, authority):
    context = ssl.create_default_context(cafile=authority)
    context.check_hostname = False
    context.set_alpn_protocols(["h2"])
    with (
        context.wrap_socket(socket.create_connection((servers.LOOPBACK, port), timeout=10)) as connection,
        pytest.raises(ssl.SSLError, match="CERTIFICATE_REQUIRED"),
    ):
        connection.recv(1)


def test_the_stores_pass_helm_test_turn_strangers_away_and_keep_their_data(render, tool, tmp_path):
    tool("weed")
    node = Node(render("mlflow.ui=https://mlflow.example.com,s3.prefix=teams/ml"), tmp_path)
    mlflow = node.url("mlflow")
    file = f"{mlflow}/api/2.0/mlflow-artifacts/artifacts/report.html"

    with seaweedfs(node).running() as store:
        assert "MLflow" in node.run("test").stderr
        with node.server("mlflow").running():
            test = node.run("test")
            assert test.returncode == 0, test.stderr
            assert "s3://ladder/teams/ml/runs can be" in test.stdout

            services = [
                f"ladder-mlflow{rest}:5000" for rest in ("", ".team", ".team.svc", ".team.svc.cluster.local")
            ]
            hosts = [*services, "mlflow.example.com", "localhost:5000", "other.example"]
            refused = [host for host in hosts if not requests.get(f"{mlflow}/", headers={"Host": host}).ok]
            assert refused == ["other.example"]

            requests.put(file, data=b"kept").raise_for_status()
            store.stop()
            store.start()
            assert requests.get(file).content == b"kept"

        stranger = boto3.client(
            "s3", endpoint_url=node.url("seaweedfs"), config=Config(signature_version=UNSIGNED)
        )
        with pytest.raises(ClientError, match="AccessDenied"):
            stranger.get_object(Bucket="ladder", Key="teams/ml/mlflow/report.html")
        assert_asks_for_a_certificate(node.ports[18333], node.mount("seaweedfs", "/grpc") / "tls.crt")
    assert (node.mount("mlflow", "/data") / "mlflow.db").exists()


def test_the_check_of_the_cache_fails_with_a_remedy_where_nothing_can_be_written(render, tmp_path):
    node = Node(render(), tmp_path)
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

    assert [hook(), hook("mlflow.persistence.size=1Gi"), hook("tasks.training.gpus=2")] == [4, 4, 7]
    assert {"POLICY_ALWAYS" in str(added) for added in kubeflow.versions} == {version == (2, 18)}
    assert {pipeline.get("namespace") for pipeline in kubeflow.pipelines} == {"team" if multi_user else None}
