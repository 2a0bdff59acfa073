"""The pipelines as the chart renders them."""

import shutil
import subprocess

import pytest
import yaml
from kfp.components import load_component_from_text

from ladder.config import load_config
from ladder.kubeflow.form import Form

pytestmark = pytest.mark.slow


def documents(text):
    return list(yaml.load_all(text, yaml.CSafeLoader))


def policies(rendered, kind):
    specs = [documents(text)[0] for text in rendered.pipelines().values()]
    graphs = [part["dag"] for s in specs for part in (s["root"], *s["components"].values()) if "dag" in part]
    return [task[kind] for graph in graphs for name, task in graph["tasks"].items() if kind in task]


def test_each_loads_in_kfp_with_the_form_and_the_commands_that_were_compiled(render, chart):
    files = render(values="values-production", release="team").pipelines()

    assert len(files) == 5
    for name, text in files.items():
        compiled = load_component_from_text((chart / "pipelines" / name.removeprefix("team-")).read_text())
        loaded = load_component_from_text(text)
        assert loaded.name == name.removesuffix(".yaml")
        assert loaded.component_spec.inputs == compiled.component_spec.inputs
        ours, theirs = (p.pipeline_spec.deployment_spec["executors"] for p in (loaded, compiled))
        for label, executor in theirs.items():
            assert all(
                ours[label]["container"][key] == executor["container"][key] for key in ("command", "args")
            )


def test_tasks_get_the_images_gpus_and_nodes_of_their_role(render):
    found = list(
        render("images.tag=v7,tasks.sampling.gpuType=amd.com/gpu", values="values-production").tasks()
    )
    gpus = {"sampling": ("amd.com/gpu", "1"), "training": ("nvidia.com/gpu", "8")}

    assert {role for role, _, _ in found} >= {"cpu", "registering", "sampling", "training"}
    for role, container, pod in found:
        assert container["image"] == f"registry.example.com/ml/ladder-{'gpu' if role in gpus else 'cpu'}:v7"
        assert pod.pod_metadata.labels["ladder/client"] == "ladder"
        assert [secret.secret_name for secret in pod.image_pull_secret] == ["registry"]
        assert pod.security_context.run_as_non_root
        if role not in gpus:
            assert "accelerator" not in container["resources"]
            continue
        accelerator = container["resources"]["accelerator"]
        assert (accelerator["resourceType"], accelerator["resourceCount"]) == gpus[role]
        assert pod.node_selector.labels == {"nvidia.com/gpu.product": "NVIDIA-H100-80GB-HBM3"}
        assert pod.tolerations[-1].key == gpus[role][0]
        assert pod.empty_dir_mounts[1].size_limit == {"sampling": "16Gi", "training": "64Gi"}[role]


def test_without_gpus_every_task_runs_the_cpu_image_on_its_own_cores(render):
    for role, container, pod in render("images.cpu=mine@sha256:00", values="values-cpu").tasks():
        assert container["image"] == "mine@sha256:00"
        assert "accelerator" not in container["resources"]
        assert not pod.tolerations
        threads = next(entry["value"] for entry in container["env"] if entry["name"] == "OMP_NUM_THREADS")
        assert threads == {"sampling": "2", "training": "2", "following": "1"}.get(role, "4")


@pytest.mark.parametrize(
    ("values", "settings", "given"),
    [
        ("values", [], set()),
        ("values-cpu", [], set()),
        ("values-production", [], {"hugging-face"}),
        (
            "values",
            [
                "s3.existingSecret=keys,cache.enabled=true,cache.persistence.existingClaim=models",
                "mlflow.enabled=false,mlflow.url=https://mlflow.example,mlflow.existingSecret=login",
            ],
            {"keys", "models", "login"},
        ),
    ],
)
def test_tasks_name_only_what_the_chart_makes_or_is_given(render, values, settings, given):
    rendered, foreign = render(*settings, values=values), set()

    for _, _, pod in rendered.tasks():
        sources = pod.config_map_as_env
        [name] = {source.config_map_name_parameter.runtime_value.constant.string_value for source in sources}
        keys = {entry.config_map_key for source in sources for entry in source.key_to_env}
        assert keys == rendered.all("ConfigMap")[name]["data"].keys()
        secrets = {s.secret_name_parameter.runtime_value.constant.string_value for s in pod.secret_as_env}
        claims = {m.pvc_name_parameter.runtime_value.constant.string_value for m in pod.pvc_mount}
        foreign |= (secrets - rendered.generated_secrets().keys()) | (
            claims - rendered.all("PersistentVolumeClaim").keys()
        )

    assert foreign == given


def test_loops_and_retries_follow_the_values_and_only_a_server_known_to_be_new_gets_a_policy(render):
    new, old = (
        render("tasks.parallelism=7,tasks.retries=5,kubeflow.version=2.18.0"),
        render("kubeflow.version=2.16.0"),
    )

    assert {policy["parallelismLimit"] for policy in policies(new, "iteratorPolicy")} == {7}
    assert max(policy.get("maxRetryCount", 0) for policy in policies(new, "retryPolicy")) == 5
    assert {policy["policy"] for policy in policies(new, "retryPolicy")} == {"POLICY_ALWAYS"}
    assert not any("policy" in policy for policy in policies(old, "retryPolicy"))
    assert old.pipelines() == render().pipelines()


def test_with_several_nodes_enabled_only_the_task_that_trains_leaves_its_gpus_to_a_job(render):
    def roles(*settings):
        return {(container["args"][-1], role) for role, container, _ in render(*settings).tasks()}

    alone, with_jobs = roles(), roles("multiNode.enabled=true")

    assert (alone - with_jobs, with_jobs - alone) == ({("train", "training")}, {("train", "following")})


@pytest.mark.parametrize(
    ("compiled", "edited", "cause"),
    [
        (
            "ladder/role: sampling",
            "ladder/role: samplng",
            'the role "samplng". The chart has pods for: cpu, f',
        ),
        ("ladder/role: sampling", "team: ml", 'has the role ""'),
        (
            "ladder/role: sampling",
            "{team: ml, ladder/role: sampling}",
            "has team, which the chart would drop",
        ),
        ("podMetadata:", "imagePullPolicy: Never\n          podMetadata:", "has imagePullPolicy, which"),
    ],
)
def test_a_compiled_role_or_setting_that_the_chart_would_drop_fails_it(
    tool, chart, tmp_path, compiled, edited, cause
):
    file = shutil.copytree(chart, tmp_path / "chart") / "pipelines" / "ladder-evaluate.yaml"
    file.write_text(file.read_text().replace(compiled, edited))

    command = [tool("helm"), "template", "ladder", tmp_path / "chart", "--kube-version=1.34.0"]
    assert cause in subprocess.run(command, capture_output=True, text=True).stderr


def test_the_writer_server_is_in_the_config_of_a_run(render):
    spec, _ = documents(render(values="values-production").pipelines()["ladder-ablation.yaml"])
    defaults = spec["root"]["dag"]["tasks"]["plan"]["inputs"]["parameters"]["defaults"]

    form = Form("llama-3b", defaults=defaults["runtimeValue"]["constant"])
    config = load_config(form.source(), form.settings())

    assert config.controls.roots_only
    assert config.variants.writer.model == "Qwen/Qwen2.5-32B-Instruct"
    assert config.variants.writer.sampler.url == "http://ladder-writer.team.svc:8000/v1"


def test_both_ways_of_registering_hold_the_same_pipelines(render):
    versions = render("kubeflow.registration=resources").all("PipelineVersion").values()

    assert {
        f"{version['spec']['pipelineName']}.yaml": [
            version["spec"]["pipelineSpec"],
            version["spec"]["platformSpec"],
        ]
        for version in versions
    } == {name: documents(text) for name, text in render().pipelines().items()}
