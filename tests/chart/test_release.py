"""The chart against a real API server.

Helm runs no hooks, as their pods would never end. The one that makes the Secrets runs as a local process.
"""

import base64
import json
import os
import shlex
import subprocess
import sys
import time

import pytest
import yaml

from tests.chart.conftest import Rendered
from tests.test_earlier_releases import RELEASES

pytestmark = pytest.mark.slow

KINDS = "deployments,statefulsets,jobs,services,configmaps,serviceaccounts,roles,rolebindings,networkpolicies"
KEPT = "secrets,persistentvolumeclaims"


class Release:
    def __init__(self, cluster, namespace, chart, folder):
        self._cluster, self._namespace, self._chart, self._folder = cluster, namespace, chart, folder

    def helm(self, verb, *arguments, chart=None, hooks=False):
        chart = [chart or self._chart] if verb in ("install", "upgrade", "template") else []
        flags = [] if hooks or verb == "template" else ["--no-hooks"]
        return self._cluster.helm(verb, "ladder", *chart, *arguments, *flags, "--namespace", self._namespace)

    def make_secrets(self, *options):
        """Run the hook's command with the rights of its own account, and return what it printed."""
        rendered = Rendered(self.helm("template", *options))
        rights = [
            rendered.all(kind)["ladder-credentials"] for kind in ("ServiceAccount", "Role", "RoleBinding")
        ]
        pod = rendered.pods()["credentials"]["spec"]
        self.kubectl("apply", "--filename=-", manifests=yaml.safe_dump_all(rights))
        config = json.loads(self.kubectl("config", "view", "--output=json"))
        config["users"][0]["user"] = {
            "token": self.kubectl("create", "token", pod["serviceAccountName"]).strip()
        }
        (self._folder / "kubeconfig").write_text(json.dumps(config))

        _, *arguments = pod["containers"][0]["command"]
        env = os.environ | {"KUBECONFIG": str(self._folder / "kubeconfig")}
        done = subprocess.run([sys.executable, *arguments], env=env, capture_output=True, text=True)
        self.kubectl("delete", "--filename=-", manifests=yaml.safe_dump_all(rights))
        if done.returncode:
            raise RuntimeError(done.stderr)
        return done.stdout + done.stderr

    def sync(self, *options, chart=None):
        """Do what Argo CD documents for a sync with pruning, where it tracks resources by their label."""
        rendered = Rendered(self.helm("template", *options, chart=chart))
        if rendered.generated_secrets():
            self.make_secrets(*options)
        wanted = Rendered(self.helm("template", "--no-hooks", *options, chart=chart))
        self.kubectl("apply", "--filename=-", manifests=wanted.text)
        for name, live in self.get(f"{KINDS},{KEPT},pipelineversions").items():
            sync_options = live["metadata"].get("annotations", {}).get("argocd.argoproj.io/sync-options", "")
            if live["metadata"]["name"] not in wanted.all(live["kind"]) and "Prune=false" not in sync_options:
                self.kubectl("delete", "--wait=false", name)

    def get(self, kinds):
        listing = self.kubectl("get", kinds, "--selector=app.kubernetes.io/instance=ladder", "--output=json")
        return {f"{r['kind']}/{r['metadata']['name']}": r for r in json.loads(listing)["items"]}

    def validate(self, manifests):
        strictly = ["--server-side", "--dry-run=server", "--validate=strict", "--warnings-as-errors"]
        return self.kubectl("apply", *strictly, "--force-conflicts", "--filename=-", manifests=manifests)

    def pipelines(self):
        """The current revision's pipelines: its PipelineVersions, or the files that the hook uploads."""
        resources = list(
            yaml.load_all(
                self._cluster.helm("get", "manifest", "ladder", "--namespace", self._namespace),
                yaml.CSafeLoader,
            )
        )
        files = {name: r["data"] for name, r in self.get("configmaps").items() if name.endswith("-register")}
        versions = [r for r in resources if r and r["kind"] == "PipelineVersion"]
        return files | {version["metadata"]["name"]: version["spec"] for version in versions}

    def versions(self):
        return {name: version["metadata"]["uid"] for name, version in self.get("pipelineversions").items()}

    def kept(self):
        """A claim that was deleted lingers here, as no controller removes its finalizer."""
        found = self.get(KEPT)
        live = {name: r for name, r in found.items() if "deletionTimestamp" not in r["metadata"]}
        return {name: (r["metadata"]["uid"], r.get("data")) for name, r in live.items()}

    def kubectl(self, *arguments, **options):
        return self._cluster.kubectl(*arguments, "--namespace", self._namespace, **options)


@pytest.fixture
def release(cluster, namespace, chart, tmp_path):
    return Release(cluster, namespace, chart, tmp_path)


@pytest.mark.parametrize(
    ("values", "registration"),
    [
        ("values", "api"),
        ("values-production", "api"),
        ("values-production", "resources"),
        ("values-cpu", "resources"),
    ],
)
def test_a_release_installs_upgrades_rolls_back_and_leaves_only_its_data(
    release, chart, values, registration
):
    options = [f"--values={chart}/{values}.yaml", f"--set=kubeflow.registration={registration}"]

    assert "helm test ladder" in release.helm("install", *options)
    release.validate(release.helm("template", *options))
    first, kept = release.pipelines(), release.kept()
    assert len(first) == 5
    assert kept

    release.helm("upgrade", *options, "--set=mlflow.resources.limits.memory=5Gi")
    assert release.pipelines() == first

    release.helm("upgrade", *options, "--set=images.tag=second")
    assert all("ladder-cpu:second" in str(pipeline) for pipeline in release.pipelines().values())
    assert release.pipelines().keys().isdisjoint(first) == (registration == "resources")

    release.helm("rollback")
    assert release.pipelines() == first

    release.helm("uninstall")
    assert not release.get(KINDS)
    assert len(release.versions()) == (10 if registration == "resources" else 0)
    assert release.kept() == kept


@pytest.fixture
def earlier_chart(chart, tmp_path):
    def extract(commit):
        archive = subprocess.run(["git", "archive", commit], cwd=chart, capture_output=True)
        if archive.returncode:
            pytest.skip(f"needs a clone whose history has {commit}")
        (folder := tmp_path / commit).mkdir()
        subprocess.run(["tar", "-x"], input=archive.stdout, cwd=folder, check=True)
        return folder

    return extract


def test_an_upgrade_from_the_first_release_keeps_the_volumes_the_keys_and_every_version(
    release, earlier_chart
):
    release.helm("install", "--set=kubeflow.registration=resources", chart=earlier_chart(RELEASES[0]))
    kept, versions = release.kept(), release.versions()
    settings = release.get("configmaps")["ConfigMap/ladder-tasks"]["data"]
    old = release.get("deployments")["Deployment/ladder-seaweedfs"]["spec"]["template"]

    release.helm("upgrade", "--reset-then-reuse-values")
    release.helm("upgrade", "--reuse-values")

    assert release.kept() == kept
    assert release.versions().items() > versions.items()
    assert release.get("configmaps")["ConfigMap/ladder-tasks"]["data"].items() >= settings.items()
    servers = release.get("deployments,statefulsets")
    assert "Deployment/ladder-seaweedfs" not in servers
    new = servers["StatefulSet/ladder-seaweedfs"]["spec"]["template"]["spec"]
    assert new["volumes"][0] == old["spec"]["volumes"][0]
    [rule] = new["affinity"]["podAntiAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"]
    assert rule["labelSelector"]["matchLabels"].items() <= old["metadata"]["labels"].items()


def test_an_upgrade_from_the_last_release_adds_a_login_and_keeps_the_keys_through_a_rollback(
    release, earlier_chart
):
    release.helm("install", chart=earlier_chart(RELEASES[1]))
    before = release.kept()

    release.make_secrets()
    release.helm("upgrade", "--reset-then-reuse-values")
    after = release.kept()
    release.helm("rollback")

    assert after.keys() - before.keys() == {"Secret/ladder-mlflow"}
    assert {name: after[name] for name in before} == before
    assert release.kept() == after


def test_no_sync_or_prune_of_argo_cd_changes_a_key_a_volume_or_a_version(release, earlier_chart):
    release.sync("--set=cache.enabled=false", chart=earlier_chart(RELEASES[1]))
    before = release.kept()

    release.sync("--set=kubeflow.registration=resources,cache.enabled=true")
    after, versions = release.kept(), release.versions()
    release.sync("--set=seaweedfs.enabled=false,mlflow.enabled=false,mlflow.url=https://mlflow.example")

    assert not release.get("deployments,statefulsets")
    assert {name: after[name] for name in before} == before
    assert (release.kept(), release.versions()) == (after, versions)
    for resource in release.get(KEPT).values():
        assert "Delete=false" in resource["metadata"]["annotations"]["argocd.argoproj.io/sync-options"]


def test_going_back_to_earlier_values_makes_them_the_newest_version(release):
    def upgrade(tag):
        time.sleep(1)  # Resources are dated to the second.
        release.helm("upgrade", "--install", f"--set=kubeflow.registration=resources,images.tag={tag}")
        return release.pipelines().keys()

    first, _, again = (upgrade(tag) for tag in "aba")

    assert again == {f"{name}-2" for name in first} == upgrade("a")
    assert len(release.versions()) == 15


def test_resources_get_the_retry_policy_of_a_new_server_in_their_namespace(release, cluster, namespace):
    cluster.kubectl(
        "create", "configmap", "pipeline-install-config", "--from-literal=appVersion=2.18.1", "-n", namespace
    )

    assert "POLICY_ALWAYS" in release.helm(
        "install", "--dry-run=server", "--set=kubeflow.registration=resources"
    )


def test_the_cache_is_checked_unless_the_same_one_has_passed(release):
    def checks(*settings):
        return "ladder-cache-check" in release.helm(
            "upgrade", "--install", "--dry-run=server", "--set=cache.enabled=true", *settings, hooks=True
        )

    assert checks()
    release.helm("install", "--set=cache.enabled=true")
    assert not checks("--set=images.tag=second")
    assert checks("--set=cache.persistence.existingClaim=mine")


def test_a_new_release_takes_over_the_volumes_and_keys_of_the_last(release):
    release.make_secrets()
    release.helm("install")
    kept = release.kept()
    release.helm("uninstall")
    release.make_secrets()
    release.helm("install")

    assert {"Secret/ladder-seaweedfs", "Secret/ladder-mlflow"} <= kept.keys()
    assert release.kept() == kept


def test_keys_are_new_each_time_reach_no_log_and_the_notes_print_the_login(release):
    def values():
        data = [value for secret in release.get("secrets").values() for value in secret["data"].values()]
        return {base64.b64decode(value).decode() for value in data}

    release.make_secrets()
    first = values()
    release.kubectl("delete", "secrets", "--all")
    log = release.make_secrets()
    notes = release.helm("install")
    [command] = [shlex.split(line) for line in notes.splitlines() if "kubectl get secret" in line]
    login = dict(line.split("=") for line in release.kubectl(*command[1:]).splitlines())

    assert len(first) == 6
    assert first & values() == {login["MLFLOW_TRACKING_USERNAME"]}
    assert login["MLFLOW_TRACKING_PASSWORD"] in values()
    assert not [key for key in values() - first if key in log + notes]


def test_a_secret_that_lacks_a_key_stops_the_release_and_stays_as_it_is(release):
    release.kubectl("create", "secret", "generic", "ladder-mlflow", "--from-literal=uri=mine")
    before = release.kubectl("get", "secret/ladder-mlflow", "--output=json")

    with pytest.raises(RuntimeError, match="Error: The Secret ladder-mlflow has no MLFLOW_TRACKING_USERNAME"):
        release.make_secrets()
    assert release.kubectl("get", "secret/ladder-mlflow", "--output=json") == before


@pytest.mark.parametrize(
    ("right", "wrong", "cause"),
    [
        ("allowPrivilegeEscalation: false", "allowPrivilegeEscalation: true", "PodSecurity"),
        ("enableServiceLinks", "enableServiceLynx", "enableServiceLynx"),
    ],
)
def test_the_validation_finds_an_unsafe_pod_and_an_unknown_field(release, right, wrong, cause):
    release.helm("install")
    with pytest.raises(RuntimeError, match=cause):
        release.validate(release.helm("template").replace(right, wrong))
