"""A pipeline in MLflow: a run under the parent for each stage, whose status follows the stage's tasks.

A task reports its own failure. KFP's exit handlers do not work around loops (kubeflow/pipelines#12390).
"""

import logging
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from ladder.errors import LadderError
from ladder.results.tracker import PARENT, Tracker, children
from ladder.storage.mlflow_store import connected
from ladder.storage.retry import retrying

if TYPE_CHECKING:
    from mlflow import MlflowClient

STAGE, TASK = "ladder.stage", "task."

log = logging.getLogger(__name__)


def schedule(tracker: Tracker, stages: Sequence[str], tags: Mapping[str, str]) -> None:
    """Make the stages' runs now, since tasks that start together would each make their own."""
    with connected(tracker.home) as client:
        parent, known = client.get_run(tracker.run_id).info, children(client, tracker.run_id, STAGE)
        for stage in stages:
            child = known.get(stage) or client.create_run(
                parent.experiment_id,
                tags={PARENT: tracker.run_id, STAGE: stage},
                run_name=f"{parent.run_name}/{stage}",
            )
            for key in _tasks(child.data.tags):  # those of an earlier pipeline in the same folder
                client.delete_tag(child.info.run_id, key)
            client.update_run(child.info.run_id, status="SCHEDULED")
            Tracker(tracker.home, child.info.run_id).tag(tags)
        client.update_run(tracker.run_id, status="RUNNING")
    tracker.tag(tags)


@contextmanager
def running_task(tracker: Tracker, stage: str, task: str, tags: Mapping[str, str]) -> Iterator[None]:
    """Have the stage's run and the parent say how the block is doing. An outage does not stop the block."""
    started, status = time.monotonic(), "FAILED"
    _report(tracker, stage, {**tags, TASK + task: "RUNNING"})
    try:
        yield
        status = "FINISHED"
    finally:
        _report(tracker, stage, {TASK + task: status}, seconds={task: time.monotonic() - started})


@retrying
def finish(tracker: Tracker) -> None:
    """The last task runs only if all others succeeded, so this also mends what an outage left stale."""
    with connected(tracker.home) as client:
        for child in children(client, tracker.run_id, STAGE).values():
            for key, status in _tasks(child.data.tags).items():
                if status != "FINISHED":
                    client.set_tag(child.info.run_id, key, "FINISHED")
            if child.info.status != "FINISHED":
                client.set_terminated(child.info.run_id)
        client.set_terminated(tracker.run_id)


def _report(
    tracker: Tracker, stage: str, tags: Mapping[str, str], seconds: Mapping[str, float] | None = None
) -> None:
    try:
        with connected(tracker.home) as client:
            if not (child := children(client, tracker.run_id, STAGE).get(stage)):
                return
            for key, value in tags.items():
                client.set_tag(child.info.run_id, key, value)
            for task, taken in (seconds or {}).items():
                client.log_metric(child.info.run_id, f"seconds/{task}", taken)
            runs = children(client, tracker.run_id, STAGE)
            statuses = {name: _tasks(run.data.tags).values() for name, run in runs.items()}
            _set_status(client, child.info.run_id, _worst(statuses[stage]))
            _set_status(client, tracker.run_id, _worst(["RUNNING", *map(_worst, statuses.values())]))
    except LadderError as error:
        log.warning("%s", error)


def _tasks(tags: Mapping[str, str]) -> dict[str, str]:
    return {key: status for key, status in tags.items() if key.startswith(TASK)}


def _worst(statuses: Collection[str]) -> str:
    return next((status for status in ("FAILED", "RUNNING") if status in statuses), "FINISHED")


def _set_status(client: "MlflowClient", run_id: str, status: str) -> None:
    if status == "RUNNING":
        client.update_run(run_id, status=status)
    else:
        client.set_terminated(run_id, status)
