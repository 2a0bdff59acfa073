import subprocess

import pytest
import yaml

from pipelines.compile import COMPILED

CHART = COMPILED.parent


class Rendered:
    def __init__(self, text):
        self.resources = [document for document in yaml.load_all(text, yaml.CSafeLoader) if document]

    def all(self, kind):
        return {r["metadata"]["name"]: r for r in self.resources if r["kind"] == kind}

    def pods(self):
        """The metadata and spec of each pod, by its component."""
        owners = [r for r in self.resources if r["kind"] in ("Deployment", "Job")]
        pods = [*(owner["spec"]["template"] for owner in owners), *self.all("Pod").values()]
        return {pod["metadata"]["labels"]["app.kubernetes.io/component"]: pod for pod in pods}

    def pipelines(self):
        """The text of each file that the hook uploads."""
        [files] = [r["data"] for name, r in self.all("ConfigMap").items() if name.endswith("-register")]
        return files


@pytest.fixture(scope="session")
def chart():
    return CHART


@pytest.fixture(scope="session")
def render(tool):
    def template(*settings, values="values", release="ladder"):
        command = [tool("helm"), "template", release, CHART, "--namespace=team", "--kube-version=1.34.0"]
        options = [f"--values={CHART}/{values}.yaml", *(f"--set={setting}" for setting in settings)]
        done = subprocess.run([*command, *options], capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(done.stderr)
        return Rendered(done.stdout)

    return template
