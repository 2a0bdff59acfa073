"""Gives each task the pod of its role.

These are the settings of a compiled file as it stands. The chart finds each task by the label `ROLE`, and
writes its own values over them, so nobody has to compile anything. They are constants, not parameters,
because KFP drops a GPU request that a parameter carries into a loop (kubeflow/pipelines#11374).
"""

from dataclasses import dataclass

from kfp import dsl, kubernetes

ROLE = "ladder/role"
USER = 10001
CACHE = "/cache"

SETTINGS = ("LADDER_RUNS", "MLFLOW_TRACKING_URI")
SECRETS = {
    "ladder-s3": ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"),
    "ladder-mlflow": ("MLFLOW_TRACKING_USERNAME", "MLFLOW_TRACKING_PASSWORD", "MLFLOW_TRACKING_TOKEN"),
    "ladder-huggingface": ("HF_TOKEN",),
}


@dataclass(frozen=True)
class Role:
    name: str
    cpu: str
    memory: str
    memory_limit: str
    gpus: int = 0

    def __call__(self, task: dsl.PipelineTask, *, retries: int = 3) -> dsl.PipelineTask:
        # A run's folder is its cache. KFP's own cannot see that the data behind a URI has changed.
        task.set_caching_options(False)
        # KFP's default policy retries a lost pod, but not one that was told to stop and did.
        task.set_retry(retries, backoff_duration="10s", backoff_factor=3, policy="Always")
        task.set_cpu_request(self.cpu).set_memory_request(self.memory).set_memory_limit(self.memory_limit)
        kubernetes.add_pod_label(task, ROLE, self.name)
        kubernetes.set_security_context(task, run_as_user=USER, run_as_group=USER, run_as_non_root=True)
        kubernetes.use_config_map_as_env(task, "ladder", _same(SETTINGS))
        kubernetes.use_config_map_as_env(task, "ladder", _same(("AWS_ENDPOINT_URL",)), optional=True)
        for secret, keys in SECRETS.items():
            kubernetes.use_secret_as_env(task, secret, _same(keys), optional=True)
        if self.gpus:
            task.set_accelerator_type("nvidia.com/gpu").set_accelerator_limit(self.gpus)
            kubernetes.add_toleration(task, key="nvidia.com/gpu", operator="Exists", effect="NoSchedule")
            kubernetes.empty_dir_mount(task, "shm", "/dev/shm", medium="Memory", size_limit="16Gi")
            kubernetes.mount_pvc(task, "ladder-cache", CACHE)
        return task


def _same(keys: tuple[str, ...]) -> dict[str, str]:
    return {key: key for key in keys}


cpu = Role("cpu", cpu="1", memory="2Gi", memory_limit="8Gi")
# Merging an adapter holds the whole model in float32.
registering = Role("registering", cpu="1", memory="2Gi", memory_limit="48Gi")
sampling = Role("sampling", cpu="4", memory="16Gi", memory_limit="64Gi", gpus=1)
training = Role("training", cpu="4", memory="32Gi", memory_limit="128Gi", gpus=1)
