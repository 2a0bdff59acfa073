"""Training on two pods, which the pipeline's own task starts under the chart's service account."""

import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import yaml

from tests.cluster.release import until
from tests.cluster.runner import Runner

TASK = "exec-train-on-nodes"
# Enough for both deletions to come midway on an idle machine, where a step takes 0.15 s.
STEPS, EVERY = 120, 5
WEIGHTS = "model/adapter_model.safetensors"


@pytest.fixture
def fields(installed, tiny_config):
    settings = yaml.safe_load(tiny_config.read_text())
    settings["model"] = installed.put_folder("tiny/model", Path(settings["model"]))
    for role, path in settings["data"].items():
        settings["data"][role] = installed.put(f"tiny/{role}.txt", Path(path).read_bytes())
    # The tiny model is never right, which would end training early.
    settings["train"] |= {"nodes": 2, "gpus": 0, "steps": STEPS, "patience": STEPS, "checkpoint_every": EVERY}
    preset = installed.put("tiny/config.yaml", yaml.safe_dump(settings).encode())
    return {"preset": preset, "shards": 1, "register_as": ""}


class Training:
    """A pipeline's run in the background, and the pods of its Job."""

    def __init__(self, release, name, fields):
        self._release, self._folder = release, f"runs/{name}/"
        self._earlier = {pod.metadata.name for pod in release.pods("nodes")}
        self.runner = Runner(release)
        self.ending = ThreadPoolExecutor().submit(self.runner.run, out=f"s3://ladder/runs/{name}", **fields)

    def wait_for(self, found, what):
        def found_in_time():
            assert not self.ending.done(), f"The run ended before {what}: {self.ending.exception()}"
            return found()

        return until(found_in_time, what, seconds=1800)

    def pods(self):
        return [pod for pod in self._release.pods("nodes") if pod.metadata.name not in self._earlier]

    def running(self, index):
        own = [pod for pod in self.pods() if pod.spec.hostname.endswith(f"-{index}")]
        return [pod.metadata.name for pod in own if pod.status.phase == "Running"]

    def checkpoint(self):
        """The newest step that is whole in S3."""
        keys = self._release.keys(f"{self._folder}checkpoints/")
        steps = {int(found[1]) for key in keys if (found := re.fullmatch(r"step-(\d+)/manifest.json", key))}
        return max((step for step in steps if f"step-{step}/.incomplete" not in keys), default=0)

    def delete_pod(self, index):
        """Once the pods that are there now have trained. Returns when its replacement runs."""
        # A group that stops writes a last checkpoint, which is less than `EVERY` steps on.
        passed = self.checkpoint() + EVERY
        self.wait_for(lambda: self.checkpoint() > passed, "a new checkpoint")
        [lost] = self.running(index)
        self._release.kubectl("delete", "pod", lost)
        self.wait_for(lambda: set(self.running(index)) - {lost}, f"pod {index} was replaced")

    def weights(self):
        self.ending.result()
        return self._release.read(self._folder + WEIGHTS)


def test_a_training_that_loses_its_task_and_each_pod_ends_with_the_weights_of_an_undisturbed_one(
    installed, fields
):
    undisturbed = Training(installed, "undisturbed", fields).weights()

    training = Training(installed, "disturbed", fields)
    training.wait_for(lambda: training.running(0) and training.running(1), "both pods ran")
    [job] = {pod.metadata.owner_references[0].uid for pod in training.pods()}
    [task] = training.runner.pods[TASK]
    installed.kubectl("delete", "pod", task, "--grace-period=1")

    training.delete_pod(1)
    training.delete_pod(0)

    is_same = training.weights() == undisturbed
    [_, retry] = training.runner.pods[TASK]
    log = training.runner.logs[retry]
    assert "which is there already" in log
    first, second = map(int, re.findall(r"resumes from \S+/step-(\d+)", log))
    assert 0 < first < second < STEPS
    assert [pod.metadata.owner_references[0].uid for pod in training.pods()] == [job, job]
    assert is_same
