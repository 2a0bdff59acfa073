"""What the compiled files ask of a KFP server, where the local runner shows nothing of it."""

import pytest
import yaml

from pipelines.compile import COMPILED

FILES = sorted(path.stem for path in COMPILED.glob("*.yaml"))


def load(name):
    return list(yaml.load_all((COMPILED / f"{name}.yaml").read_text(), yaml.CSafeLoader))


def tasks_in(spec, component, conditions=()):
    """Yield each task, however deep, with the conditions that it stands under."""
    for name, task in component.get("dag", {}).get("tasks", {}).items():
        own = task.get("triggerPolicy", {}).get("condition")
        under = (*conditions, own) if own else conditions
        yield name, task, under
        yield from tasks_in(spec, spec["components"][task["componentRef"]["name"]], under)


@pytest.mark.parametrize("name", ["ladder", "ladder-ablation"])
def test_training_on_one_node_takes_a_gpu_and_following_a_job_takes_none(name):
    spec, _ = load(name)
    conditions = {task: under[-1] for task, _, under in tasks_in(spec, spec["root"]) if under}
    executors = spec["deploymentSpec"]["executors"]

    assert conditions["train"].endswith("nodes']) == 1")
    assert conditions["train-on-nodes"] == f"!({conditions['train']})"
    assert "accelerator" in executors["exec-train"]["container"]["resources"]
    assert "accelerator" not in executors["exec-train-on-nodes"]["container"]["resources"]


@pytest.mark.parametrize("name", ["ladder", "ladder-ablation", "ladder-ttrl"])
def test_a_loop_over_a_list_that_may_be_empty_is_skipped_then(name):
    spec, _ = load(name)
    loops = [(task, under) for _, task, under in tasks_in(spec, spec["root"]) if "parameterIterator" in task]

    guards = [under for task, under in loops if "list-" in task["parameterIterator"]["itemInput"]]

    assert guards
    assert all(under and under[-1].endswith("> 0") for under in guards)


@pytest.mark.parametrize("name", FILES)
def test_the_description_explains_every_field_of_the_form(name):
    spec, _ = load(name)

    for field, definition in spec["root"]["inputDefinitions"]["parameters"].items():
        assert f"- `{field}`: {definition['description']}" in spec["pipelineInfo"]["description"]
