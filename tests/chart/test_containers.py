"""Each rendered container as a local process, with its own command, environment, files and probes."""

import base64
import os
import re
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

        command = [*(self._local(component, word) for word in container["command"]), *more]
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
            env |= self._data(kind, reference["name"])
        for entry in container.get("env", ()):
            key = entry.get("valueFrom", {}).get("secretKeyRef")
            env[entry["name"]] = self._data("secretRef", key["name"])[key["key"]] if key else entry["value"]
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

    def _data(self, kind, name):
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
    grpc = [f"-{name}.port.grpc={node.ports[port + 10000]}" for name, port in SEAWEEDFS_PORTS.items()]
    return node.server("seaweedfs", *grpc)


def test_the_stores_pass_helm_test_turn_strangers_away_and_keep_their_data(render, tool, tmp_path):
    tool("weed")
    node = Node(render("mlflow.ui=https://mlflow.example.com"), tmp_path)
    mlflow = node.url("mlflow")
    file = f"{mlflow}/api/2.0/mlflow-artifacts/artifacts/report.html"

    with seaweedfs(node).running() as store:
        assert "MLflow" in node.run("test").stderr
        with node.server("mlflow").running():
            test = node.run("test")
            assert test.returncode == 0, test.stderr

            hosts = ["ladder-mlflow.team.svc:5000", "mlflow.example.com", "localhost:5000", "other.example"]
            assert [requests.get(f"{mlflow}/", headers={"Host": host}).ok for host in hosts] == [
                *[True] * 3,
                False,
            ]

            requests.put(file, data=b"kept").raise_for_status()
            store.stop()
            store.start()
            assert requests.get(file).content == b"kept"

        stranger = boto3.client(
            "s3", endpoint_url=node.url("seaweedfs"), config=Config(signature_version=UNSIGNED)
        )
        with pytest.raises(ClientError, match="AccessDenied"):
            stranger.get_object(Bucket="ladder", Key="mlflow/report.html")
    assert (node.mount("mlflow", "/data") / "mlflow.db").exists()


@pytest.mark.parametrize("multi_user", [False, True])
def test_the_hook_adds_a_version_only_when_the_content_changed(render, kubeflow, tmp_path, multi_user):
    kubeflow.token = "projected" if multi_user else None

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
    assert {pipeline.get("namespace") for pipeline in kubeflow.pipelines} == {"team" if multi_user else None}
