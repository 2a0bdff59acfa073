"""What the compiled files ask of a KFP server, where the local runner shows nothing of it."""

import re
from dataclasses import dataclass

import pytest
import yaml

from pipelines.compile import COMPILED

FILES = sorted(path.stem for path in COMPILED.glob("*.yaml"))


def load(name):
    return list(yaml.load_all((COMPILED / f"{name}.yaml").read_text(), yaml.CSafeLoader))


@dataclass
class Node:
    """A task or a group of a graph."""

    key: str
    task: dict
    above: tuple
    children: list

    @property
    def is_loop(self):
        return "parameterIterator" in self.task

    def walk(self):
        for child in self.children:
            yield child
            yield from child.walk()

    def pods_in_a_row(self):
        """A task is two pods and a group one, and a loop is one more for each item. Every branch is taken."""
        if not self.children:
            return 2
        by_key = {child.key: child for child in self.children}

        def through(child):
            before = [through(by_key[key]) for key in child.task.get("dependentTasks", ())]
            return max(before, default=0) + child.pods_in_a_row()

        return 1 + self.is_loop + max(map(through, self.children))


def graph(spec):
    def node(key, task, component, above):
        children = [
            node(name, child, spec["components"][child["componentRef"]["name"]], (*above, task))
            for name, child in component.get("dag", {}).get("tasks", {}).items()
        ]
        return Node(key, task, above[1:], children)

    return node("root", {}, spec["root"], ())


def find(name, key):
    [found] = [node for node in graph(load(name)[0]).walk() if node.key == key]
    return found


def producer(node, name):
    return node.task["inputs"]["artifacts"][name]["taskOutputArtifact"]["producerTask"]


@pytest.mark.parametrize("name", FILES)
def test_no_key_and_no_shown_name_is_used_twice_and_none_is_the_compilers(name):
    nodes = list(graph(load(name)[0]).walk())
    shown = [node.task["taskInfo"]["name"] for node in nodes]

    assert len({node.key for node in nodes}) == len(set(shown)) == len(nodes)
    assert not [label for label in shown if re.search(r"for-loop|condition|-\d+$", label)]


@pytest.mark.parametrize("name", FILES)
def test_a_loop_has_one_task_and_every_other_group_is_a_branch_with_a_task(name):
    for group in (node for node in graph(load(name)[0]).walk() if node.children):
        if group.is_loop:
            assert [child.children for child in group.children] == [[]]
            assert group.task["taskInfo"]["name"] == group.key  # or a server cannot collect from it
        elif "triggerPolicy" in group.task:
            assert any(not child.children for child in group.children)
        else:
            first, second = (child.task["triggerPolicy"]["condition"] for child in group.children)
            assert second == f"!({first})"


@pytest.mark.parametrize("name", ["ladder", "ladder-ablation", "ladder-ttrl"])
def test_the_workers_of_test_time_rl_are_a_loop_that_is_skipped_when_there_are_none(name):
    *_, branch, loop = find(name, "ttrl").above

    assert re.fullmatch(r"!\(.*workers'\]\) == 0\)", branch["triggerPolicy"]["condition"])
    assert "parameterIterator" in loop


@pytest.mark.parametrize("name", ["ladder", "ladder-ablation"])
def test_training_is_two_layers_down_between_the_variants_and_the_scores(name):
    train = find(name, "train")
    [loop] = [node for node in graph(load(name)[0]).children if train.task in (c.task for c in node.children)]

    assert loop.is_loop  # The UI shows it as a layer of items, and each item as a layer.
    assert train.task["inputs"]["artifacts"]["variants"] == {
        "componentInputArtifact": "pipelinechannel--screen-variants"
    }
    assert producer(find(name, "evaluate-trained"), "models") == loop.key


def test_the_loops_of_a_sweep_wait_for_each_other_so_one_limit_holds_for_all():
    def awaited(key):
        return set(find("ladder-sweep", key).task["dependentTasks"])

    loops = [node.key for node in graph(load("ladder-sweep")[0]).walk() if node.is_loop]
    finish = find("ladder-sweep", "ttrl").above[0]

    assert sorted(loops) == ["evaluate-runs", "shared-work", "train-runs", "ttrl-runs"]
    assert "shared-work" in awaited("share")
    assert "share" in awaited("train-runs")
    assert "train-runs" in awaited("evaluate-runs")
    assert "evaluate-runs" in finish["dependentTasks"]


@pytest.mark.parametrize("name", FILES)
def test_a_run_has_at_most_25_pods_in_a_row(name):
    assert graph(load(name)[0]).pods_in_a_row() <= 25


def test_pods_are_counted_as_a_server_starts_them():
    assert graph(load("ladder-evaluate")[0]).pods_in_a_row() == 1 + 3 * 2
    assert graph(load("ladder-ttrl")[0]).pods_in_a_row() == 1 + 2 + 2 + (1 + 1 + (2 + 2) + 2)


def test_the_form_says_what_the_problem_files_are():
    fields = load("ladder")[0]["root"]["inputDefinitions"]["parameters"]

    assert "hard problems" in fields["train_data"]["description"]
    assert all("column `problem`" in fields[name]["description"] for name in ("train_data", "test_data"))


@pytest.mark.parametrize("name", FILES)
def test_the_description_explains_every_field_of_the_form(name):
    spec, _ = load(name)

    for field, definition in spec["root"]["inputDefinitions"]["parameters"].items():
        assert f"- `{field}`: {definition['description']}" in spec["pipelineInfo"]["description"]
