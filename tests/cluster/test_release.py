"""A release's life: installation, lost pods, upgrades and removal."""

import re
import shlex
import subprocess
from importlib.metadata import version

import pytest
import requests

from tests.cluster import volumes
from tests.cluster.host.places import ROOT
from tests.cluster.release import SECONDS, Failure, run, until
from tests.cluster.runner import Runner
from tests.cluster.user_data import UserData
from tests.test_earlier_releases import RELEASES


def is_ready(pod):
    return pod.status.container_statuses and pod.status.container_statuses[0].ready


def restarts(release, component):
    return [pod.status.container_statuses[0].restart_count for pod in release.pods(component)]


def test_installing_uploads_the_pipelines(installed, kfp_api):
    names = {pipeline["display_name"] for pipeline in kfp_api.pipelines}
    assert names == {"ladder", "ladder-ablation", "ladder-evaluate", "ladder-sweep", "ladder-ttrl"}
    assert {v["pipeline_id"] for v in kfp_api.versions} == {p["pipeline_id"] for p in kfp_api.pipelines}


@pytest.mark.parametrize("flags", [[], ["--logs"]], ids=["plain", "logs"])
def test_helm_test_reaches_both_stores(installed, flags):
    said = installed.helm("test", "ladder", *flags)
    assert "s3://ladder/runs can be listed, written and deleted" in said
    assert "MLflow answers" in said


@pytest.mark.parametrize("name", ["ladder-mlflow", "ladder-mlflow.kubeflow", "ladder-mlflow.kubeflow.svc"])
def test_mlflow_answers_to_each_name_of_its_service(installed, name):
    url = f"{installed.mlflow_url}/api/2.0/mlflow/experiments/get?experiment_id=0"
    assert requests.get(url, headers={"Host": f"{name}:5000"}, timeout=SECONDS).status_code == 200


def test_both_stores_refuse_a_client_that_reaches_them_without_a_key(installed):
    experiment = "http://ladder-mlflow.kubeflow.svc:5000/api/2.0/mlflow/experiments/get?experiment_id=0"
    assert requests.get(experiment, timeout=SECONDS).status_code == 401
    assert (
        requests.get("http://ladder-seaweedfs.kubeflow.svc:8333/ladder", timeout=SECONDS).status_code == 403
    )


def test_the_right_to_make_secrets_ends_with_the_hook(installed):
    assert "ladder-credentials" not in installed.kubectl("get", "serviceaccounts,roles,rolebindings,jobs")


@pytest.mark.parametrize("server", ["seaweedfs", "mlflow"])
def test_a_deleted_server_comes_back_with_its_data_and_never_runs_twice(installed, server):
    data = UserData(installed)
    [old] = installed.pods(server)
    installed.kubectl("delete", "pod", old.metadata.name, "--wait=false")

    def is_replaced():
        pods = installed.pods(server)
        running = [s for pod in pods for s in pod.status.container_statuses or () if s.state.running]
        assert len(running) <= 1, "Two servers have the same volume."
        return any(is_ready(pod) for pod in pods if pod.metadata.uid != old.metadata.uid)

    until(is_replaced, f"a new {server}")
    assert restarts(installed, server) == [0]
    data.assert_whole()


def test_an_unwritable_cache_fails_the_release_with_the_reason_and_blocks_no_upgrade(release):
    [folder] = volumes.add("nfs", kind="hostPath")
    elsewhere = ["seaweedfs.enabled=false", "mlflow.enabled=false", "mlflow.url=http://mlflow.invalid"]
    settings = [*elsewhere, "cache.enabled=true", "cache.persistence.storageClass=nfs"]

    with pytest.raises(Failure, match="the user 10001 cannot write to the volume ladder-cache"):
        release.install(*settings)

    folder.chmod(0o777)
    assert "STATUS: deployed" in release.upgrade(*settings)


@pytest.fixture(params=RELEASES)
def earlier_chart(request, tmp_path):
    files = subprocess.check_output(["git", "archive", request.param, "charts/ladder"], cwd=ROOT)
    subprocess.run(["tar", "--extract"], input=files, cwd=tmp_path, check=True)
    return tmp_path / "charts" / "ladder"


def documented_clean_up(namespace):
    section = (
        (ROOT / "docs" / "kubeflow.md").read_text().partition("\n## Uninstalling\n")[2].partition("\n## ")[0]
    )
    lines = "".join(re.findall(r"```sh\n(.*?)```", section, re.DOTALL)).splitlines()
    return [
        shlex.split(line.replace("--namespace kubeflow", f"--namespace {namespace}"), True) for line in lines
    ]


def test_data_outlives_an_upgrade_from_an_earlier_release_and_an_uninstall_but_not_the_clean_up(
    release, earlier_chart
):
    # The cluster has only this version's image.
    release.install("cache.enabled=true", f"images.tag={version('ladder-kfp')}", chart=earlier_chart)
    data = UserData(release)

    release.upgrade("cache.enabled=true")
    assert restarts(release, "seaweedfs") == restarts(release, "mlflow") == [0]
    data.assert_whole()
    release.helm("test", "ladder")

    uninstall, *deletions = documented_clean_up(release.namespace)
    run(*uninstall, timeout=SECONDS)
    login = release.mlflow_url
    release.install("cache.enabled=true")
    assert release.mlflow_url == login
    data.assert_whole()

    # A finished task's pod holds on to the cache's claim.
    assert Runner(release).run_task("exec-train", ["touch", "/cache/model"])
    release.helm("test", "ladder")
    for command in (uninstall, *deletions):
        run(*command, timeout=SECONDS)

    def left():
        kinds = "all,pvc,secret,configmap,serviceaccount,role,rolebinding,networkpolicy"
        names = release.kubectl("get", kinds, "--output=name").split()
        return [name for name in names if "ladder" in name or name.startswith("pod/")]

    until(lambda: not left(), f"these to go: {left()}", seconds=120)
