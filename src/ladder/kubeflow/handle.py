"""What the plan task hands to all others, and how they open the run with it."""

import logging
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, TypeVar

from ladder.config import Config
from ladder.config.server_keys import trust_keys
from ladder.domain.code import trust
from ladder.errors import LadderError
from ladder.kubeflow.form import speaking_of_the_form
from ladder.process.output import as_a_program
from ladder.process.restart import Supervisor
from ladder.results.links import kfp_tags
from ladder.results.stage_runs import finish, running_task
from ladder.results.tracker import Tracker
from ladder.results.versions import note_versions, version_tags
from ladder.runs.layout import RunFolder
from ladder.runs.location import open_folder
from ladder.runs.plan import Plan
from ladder.storage.files import Record, read_record, write_record
from ladder.storage.mlflow_store import DEFAULT_HOME

IMAGE_VARIABLE = "LADDER_IMAGE"
# KFP's view of a log cuts longer lines off.
LOG_WIDTH = 100
# Work without a folder begins anew at each start. `plan` is such work, and a wrong address should show soon.
STARTS_ALONE = 3

T = TypeVar("T")

log = logging.getLogger(__name__)


class Artifact(Protocol):
    """An input or output of a KFP task."""

    @property
    def path(self) -> str: ...

    metadata: dict[str, Any]


class RunHandle(Record):
    """The content of the artifact `run`."""

    folder: str
    mlflow_run: str
    mlflow_url: str
    stages: tuple[str, ...]
    shards: int
    pipeline: str
    """The id of the pipeline's run, whose tasks share the folder."""
    plan: str
    """The digest of the folder's plan."""
    domain: str
    """As the form named it. A task imports no other, whatever the folder says."""
    rewards: tuple[str, ...] = ()
    """Likewise, the functions of the further rewards."""


class Reference(Record):
    """The content of an artifact that is too large for KFP to copy from pod to pod."""

    uri: str
    """Empty if there is no model."""
    arm: str


@dataclass(frozen=True)
class Task:
    """The run, as one task has opened it."""

    config: Config
    folder: RunFolder
    tracker: Tracker
    handle: RunHandle


def run_task(run: Artifact, stage: str, name: str, work: Callable[[Task], T]) -> T:
    """Do a task's work on the run, as all that this process does."""
    with as_a_program(LOG_WIDTH), speaking_of_the_form():
        return work_on_run(read_record(Path(run.path), RunHandle), stage, name, work)


def work_on_run(handle: RunHandle, stage: str, name: str, work: Callable[[Task], T]) -> T:
    """Do the work on the run's folder, in a child process, and return its result.

    After a crash the work is started again, for as long as it uploads new results. This process reports to
    MLflow, since it outlives any crash.
    """
    log.info("The run's folder: %s", handle.folder)
    log.info("The run in MLflow: %s", handle.mlflow_url)
    tracker = Tracker(DEFAULT_HOME, handle.mlflow_run)
    is_last = stage == handle.stages[-1]

    def start() -> T:
        with _opened(handle, tracker, is_last=is_last) as task:
            return work(task)

    tags = provenance(name) | kfp_tags(handle.pipeline)
    with Supervisor() as supervisor, running_task(tracker, stage, name, tags):
        result = supervisor.run(start)
    if is_last:
        finish(tracker)
    return result


def run_alone(work: Callable[[], T]) -> T:
    """Do the work of a task that has no run's folder, or none yet, in a child process as well."""
    supervisor = Supervisor(max_fruitless_starts=STARTS_ALONE, waits_out_outages=False)
    with as_a_program(LOG_WIDTH), speaking_of_the_form(), supervisor:
        return supervisor.run(work)


@contextmanager
def _opened(handle: RunHandle, tracker: Tracker, *, is_last: bool) -> Iterator[Task]:
    """Yield the run's folder. The block ends only once all that it wrote is uploaded."""
    for source in (handle.domain, *handle.rewards):
        trust(source)
    with open_folder(handle.folder, checked=True, pipeline=handle.pipeline, last=is_last) as folder:
        if handle.plan != folder.plan_digest():
            raise LadderError(
                f"Another run has taken {handle.folder} with other settings, while this pipeline was "
                "waiting. Start it again with another `out`."
            )
        note_versions(folder.versions)
        config = Plan.read(folder.plan).config
        trust_keys(config)  # The plan task has refused any key that the form does not name.
        yield Task(config, folder, tracker, handle)


def provenance(task: str) -> dict[str, str]:
    """Return the tags that say what ran a task."""
    image = os.environ.get(IMAGE_VARIABLE)
    return version_tags() | ({f"image.{task}": image} if image else {})


def write_reference(artifact: Artifact, uri: str, *, arm: str) -> None:
    write_record(Path(artifact.path), Reference(uri=uri, arm=arm))
    artifact.metadata |= {"location": uri, "arm": arm}
