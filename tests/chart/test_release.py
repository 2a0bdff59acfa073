"""The chart against a real API server. Hooks are left out, as their pods would never end."""

import json
import subprocess
import time

import pytest
import yaml

from tests.test_earlier_releases import RELEASES

pytestmark = pytest.mark.slow

KINDS = "deployments,statefulsets,jobs,services,configmaps,serviceaccounts,roles,rolebindings,networkpolicies"
KEPT = "secrets,persistentvolumeclaims"


class Release:
    def __init__(self, cluster, namespace, chart):
        self._cluster, self._namespace, self._chart = cluster, namespace, chart

    def helm(self, verb, *arguments, chart=None, hooks=False):
        chart = [chart or self._chart] if verb in ("install", "upgrade", "template") else []
        flags = [] if hooks or verb == "template" else ["--no-hooks"]
        return self._cluster.helm(verb, "ladder", *chart, *arguments, *flags, "--namespace", self._namespace)

    def get(self, kinds):
        listing = self._kubectl("get", kinds, "--selector=app.kubernetes.io/instance=ladder", "--output=json")
        return {f"{r['kind']}/{r['metadata']['name']}": r for r in json.loads(listing)["items"]}

    def validate(self, manifests):
        strictly = ["--server-side", "--dry-run=server", "--validate=strict", "--warnings-as-errors"]
        return self._kubectl("apply", *strictly, "--force-conflicts", "--filename=-", manifests=manifests)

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
        found = self.get(KEPT)
        return {
            name: (r["metadata"]["uid"], r.get("data")) for name, r in found.items() if "grpc" not in name
        }

    def _kubectl(self, *arguments, **options):
        return self._cluster.kubectl(*arguments, "--namespace", self._namespace, **options)


@pytest.fixture
def release(cluster, namespace, chart):
    return Release(cluster, namespace, chart)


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
    assert len(first) == 4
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
    assert len(release.versions()) == (8 if registration == "resources" else 0)
    assert release.kept() == kept


@pytest.fixture
def last_chart(chart, tmp_path):
    archive = subprocess.run(["git", "archive", RELEASES[0]], cwd=chart, capture_output=True)
    if archive.returncode:
        pytest.skip(f"needs a clone whose history has {RELEASES[0]}")
    subprocess.run(["tar", "-x"], input=archive.stdout, cwd=tmp_path, check=True)
    return tmp_path


def test_an_upgrade_from_the_last_release_keeps_the_volumes_the_keys_and_every_version(release, last_chart):
    release.helm("install", "--set=kubeflow.registration=resources", chart=last_chart)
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


def test_going_back_to_earlier_values_makes_them_the_newest_version(release):
    def upgrade(tag):
        time.sleep(1)  # Resources are dated to the second.
        release.helm("upgrade", "--install", f"--set=kubeflow.registration=resources,images.tag={tag}")
        return release.pipelines().keys()

    first, _, again = (upgrade(tag) for tag in "aba")

    assert again == {f"{name}-2" for name in first} == upgrade("a")
    assert len(release.versions()) == 12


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
            "upgrade", "--install", "--dry-run=server", *settings, hooks=True
        )

    assert checks()
    release.helm("install")
    assert not checks("--set=images.tag=second")
    assert checks("--set=cache.persistence.existingClaim=mine")


def test_a_new_release_takes_over_the_volumes_and_keys_of_the_last(release):
    release.helm("install")
    kept = release.kept()
    release.helm("uninstall")
    release.helm("install")

    assert "Secret/ladder-seaweedfs" in kept
    assert release.kept() == kept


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
