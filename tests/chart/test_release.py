"""The chart against a real API server. Hooks are left out, as their pods would never end."""

import json

import pytest

pytestmark = pytest.mark.slow

KINDS = "deployments,jobs,services,configmaps,serviceaccounts,roles,rolebindings,networkpolicies"
KEPT = "secrets,persistentvolumeclaims"


class Release:
    def __init__(self, cluster, namespace, chart):
        self._cluster, self._namespace, self._chart = cluster, namespace, chart

    def helm(self, verb, *arguments):
        chart = [self._chart] if verb in ("install", "upgrade", "template") else []
        hooks = [] if verb == "template" else ["--no-hooks"]
        return self._cluster.helm(verb, "ladder", *chart, *arguments, *hooks, "--namespace", self._namespace)

    def get(self, kinds):
        listing = self._kubectl("get", kinds, "--selector=app.kubernetes.io/instance=ladder", "--output=json")
        return {f"{r['kind']}/{r['metadata']['name']}": r for r in json.loads(listing)["items"]}

    def validate(self, manifests):
        strictly = ["--server-side", "--dry-run=server", "--validate=strict", "--warnings-as-errors"]
        return self._kubectl("apply", *strictly, "--force-conflicts", "--filename=-", manifests=manifests)

    def pipelines(self):
        """What is registered, or would be by the hook."""
        files = self.get("configmaps").get("ConfigMap/ladder-register", {}).get("data", {})
        return files | {name: version["spec"] for name, version in self.get("pipelineversions").items()}

    def kept(self):
        return {name: (r["metadata"]["uid"], r.get("data")) for name, r in self.get(KEPT).items()}

    def _kubectl(self, *arguments, **options):
        return self._cluster.kubectl(*arguments, "--namespace", self._namespace, **options)


@pytest.fixture
def release(cluster, namespace, chart):
    return Release(cluster, namespace, chart)


@pytest.mark.parametrize("registration", ["api", "resources"])
@pytest.mark.parametrize("values", ["values", "values-production", "values-cpu"])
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
    assert not release.get(f"{KINDS},pipelines,pipelineversions")
    assert release.kept() == kept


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
