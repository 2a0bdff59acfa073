"""Mirrors a run in MLflow. The run's folder is the record: whatever MLflow lacks is sent again from it.

`start` finds or creates the MLflow run, and a `Tracker` logs to it.

Nested under the run are one run for each arm's scores, and one for each arm's curves if there are controls.
They are apart because MLflow's comparison shows NaN for every metric that an untrained arm lacks.
"""

import json
import logging
import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from ladder.config import Config
from ladder.config.loading import flatten
from ladder.errors import LadderError
from ladder.results.sample_table import sample_table
from ladder.results.status import (
    FINISHED,
    PARENT,
    RUNNING,
    TIMEOUT,
    TIMEOUT_SECONDS,
    close,
    close_dead_runs,
    heartbeat,
    nested_runs,
    now,
    set_status,
    status_after,
)
from ladder.results.steps import STEP_SECONDS, Step
from ladder.results.versions import version_tags
from ladder.storage.files import Record, read_record, write_record
from ladder.storage.mlflow_store import artifact_location, connected, ui_route
from ladder.storage.retry import retrying

if TYPE_CHECKING:
    from mlflow import MlflowClient
    from mlflow.entities import Run

MAX_PARAMETER_LENGTH = 6000
# An arm's run inherits its parent's tags, except those with these prefixes.
NOT_INHERITED = ("mlflow.", "image.", "ladder.model", "ladder.registered", TIMEOUT)
SAMPLES = "samples.json"
# Every step logs this metric, so its history says which steps MLflow has.
IN_EVERY_STEP = STEP_SECONDS
# The tags that name the arm of a nested run, and the parameters that do.
ARM, CURVES = "ladder.arm", "ladder.curves"
ARM_PARAMETERS = {ARM: "arm", CURVES: "curves_of"}
FOLDER, REPLACED_BY = "ladder.folder", "ladder.replaced_by"

log = logging.getLogger(__name__)


class Link(Record):
    """Ties a run's folder to its MLflow run."""

    run_id: str


@dataclass(frozen=True)
class Tracker:
    """One MLflow run. It holds no server's URI, which may have a password, so any process can be sent it."""

    home: Path
    run_id: str

    def link(self, path: Path) -> None:
        """Write the file by which `start` finds this run again."""
        write_record(path, Link(run_id=self.run_id))

    def log_steps(self, steps: Sequence[Step], rollouts: Sequence[str] = ()) -> None:
        """Log the steps that MLflow lacks, and a sample from the folders that have their `rollouts`."""
        logged = self.logged_steps()
        for step in steps:
            if step.step not in logged:
                self.log_step(step)
        self.log_samples(steps, rollouts)

    def logged_steps(self, metric: str = IN_EVERY_STEP) -> set[int]:
        with connected(self.home) as client:
            return {point.step for point in client.get_metric_history(self.run_id, metric)}

    def log_step(self, step: Step) -> None:
        with connected(self.home) as client:
            self._log_metrics(client, step.metrics, step.step)

    def log_samples(self, steps: Sequence[Step], rollouts: Sequence[str]) -> None:
        """Replace the table. `log_table` appends, which would repeat what a resumed run does again."""
        table = sample_table(steps, rollouts)
        with connected(self.home) as client:
            client.log_dict(self.run_id, table, SAMPLES)

    def log_point(self, metric: str, value: float, *, step: int) -> None:
        """Add a point to a curve, unless it has one at that step."""
        if step not in self.logged_steps(metric):
            self.log_step(Step(step=step, metrics={metric: value}))

    @retrying
    def tag(self, tags: Mapping[str, str]) -> None:
        from mlflow.entities import RunTag

        with connected(self.home) as client:
            client.log_batch(self.run_id, tags=[RunTag(*pair) for pair in tags.items()], synchronous=True)

    @retrying
    def log_results(self, results: Mapping[str, float]) -> None:
        with connected(self.home) as client:
            logged = client.get_run(self.run_id).data.metrics
            self._log_metrics(client, {k: value for k, value in results.items() if logged.get(k) != value}, 0)

    @retrying
    def withdraw(self, names: Sequence[str]) -> None:
        """Replace with NaN those of the results that were logged before. MLflow cannot delete a metric."""
        with connected(self.home) as client:
            logged = client.get_run(self.run_id).data.metrics
            standing = [name for name in names if not math.isnan(logged.get(name, math.nan))]
            self._log_metrics(client, dict.fromkeys(standing, math.nan), 0)

    @retrying
    def log_files(self, paths: Sequence[Path]) -> None:
        with connected(self.home) as client:
            for path in paths:
                if path.exists():
                    client.log_artifact(self.run_id, str(path))

    @retrying
    def log_folder(self, folder: Path, name: str) -> str:
        """Upload a large folder once, and return its URI."""
        with connected(self.home) as client:
            run, is_logged = client.get_run(self.run_id), f"ladder.{name}_logged"
            if is_logged not in run.data.tags:
                client.log_artifacts(self.run_id, str(folder), name)
                client.set_tag(self.run_id, is_logged, "true")
            return f"{run.info.artifact_uri}/{name}"

    def arm(self, name: str, seconds: float = 0) -> "Tracker":
        """Return the tracker of the nested run for the arm's scores. A new one began `seconds` ago."""
        with connected(self.home) as client:
            return Tracker(self.home, _nested_run(client, self.run_id, ARM, name, seconds))

    def curves(self, arm: str, seconds: float = 0) -> "Tracker":
        """Return the tracker of the nested run for the arm's training. A new one began `seconds` ago."""
        with connected(self.home) as client:
            return Tracker(self.home, _nested_run(client, self.run_id, CURVES, arm, seconds))

    @retrying
    def keep_arms(self, arms: Collection[str]) -> None:
        """Delete the scores of all other arms, whose results the folder no longer has."""
        with connected(self.home) as client:
            for arm, run in children(client, self.run_id, ARM).items():
                if arm not in arms:
                    client.delete_run(run.info.run_id)

    def set_status(self, status: str) -> None:
        with connected(self.home) as client:
            set_status(client, self.run_id, status)

    @retrying
    def set_finished(self, *, seconds: float) -> None:
        """End a run that records work done earlier, so that its duration is that of the work."""
        with connected(self.home) as client:
            started = client.get_run(self.run_id).info.start_time
            client.set_terminated(self.run_id, FINISHED, started + round(1000 * seconds))

    @retrying
    def has_ended(self) -> bool:
        with connected(self.home) as client:
            return bool(client.get_run(self.run_id).info.status != RUNNING)

    def page(self) -> str:
        """Return the run's place in MLflow's UI, to go after the server's address."""
        with connected(self.home) as client:
            experiment = client.get_run(self.run_id).info.experiment_id
        return ui_route(f"/experiments/{experiment}/runs/{self.run_id}")

    def _log_metrics(self, client: "MlflowClient", metrics: Mapping[str, float], step: int) -> None:
        from mlflow.entities import Metric

        timestamp = now()
        points = [Metric(name, value, timestamp, step) for name, value in metrics.items()]
        client.log_batch(self.run_id, metrics=points, synchronous=True)


def start(
    config: Config, *, home: Path, name: str, link: Path | None, tags: Mapping[str, str], anew: bool = False
) -> Tracker:
    """Resume the MLflow run that `link` names, or start one, and close dead runs. An outage fails at once.

    The caller has locked the folder, so whatever its run has left open is dead. With `anew`, a new run
    replaces that one.
    """
    with connected(home, alone=True) as client:
        linked = _linked_run(client, link)
        family = [linked, *nested_runs(client, linked)] if linked else []
        close(client, family)
        close_dead_runs(client)
        run_id = linked.info.run_id if linked and not anew else _create_run(client, config, home, name)
        # The copy of a folder has the link too, and does not replace the results of the original.
        if linked and anew and linked.data.tags.get(FOLDER) == tags.get(FOLDER):
            _mark_replaced(client, family, by=run_id)
    tracker = Tracker(home, run_id)
    tracker.tag({**config.tracking.tags, **tags, TIMEOUT: str(TIMEOUT_SECONDS)})
    return tracker


def linked_tracker(home: Path, link: Path) -> Tracker:
    """Return the tracker of the run that a folder is tied to."""
    return Tracker(home, read_record(link, Link).run_id)


def children(client: "MlflowClient", parent_id: str, kind: str) -> dict[str, "Run"]:
    """Return the runs under a parent that have the tag `kind`: the newest for each of its values."""
    runs = nested_runs(client, client.get_run(parent_id))
    return {run.data.tags[kind]: run for run in runs if kind in run.data.tags}


def nested_name(label: str, parent: "Run") -> str:
    """MLflow's lists cut a name after a few words, so what tells the nested runs apart comes first."""
    return f"{label} ({parent.info.run_name})"


@contextmanager
def running(tracker: Tracker) -> Iterator[Tracker]:
    """Have the run's status say that the block is at work, and then how it ended."""
    with ending_on_error(tracker):
        retrying(tracker.set_status)(RUNNING)
        with heartbeat(lambda: tracker.set_status(RUNNING)):
            yield tracker
    with suppress(LadderError):
        tracker.set_status(FINISHED)


@contextmanager
def ending_on_error(tracker: Tracker) -> Iterator[None]:
    """End the run as FAILED or KILLED if the block raises."""
    try:
        yield
    except BaseException as error:
        with suppress(LadderError):
            tracker.set_status(status_after(error))
        raise


def _linked_run(client: "MlflowClient", link: Path | None) -> "Run | None":
    """Return None if there is no link, or if the run was deleted or is in another store."""
    from mlflow.exceptions import MlflowException

    if not (link and link.exists()):
        return None
    try:
        run = client.get_run(read_record(link, Link).run_id)
    except MlflowException as error:
        if error.error_code != "RESOURCE_DOES_NOT_EXIST":
            raise
        return None
    return run if run.info.lifecycle_stage == "active" else None


def _mark_replaced(client: "MlflowClient", runs: Sequence["Run"], *, by: str) -> None:
    """Keep the results of earlier settings from passing for the current ones, whose names they have."""
    for run in runs:
        if REPLACED_BY not in run.data.tags:
            client.set_tag(run.info.run_id, REPLACED_BY, by)
            client.update_run(run.info.run_id, name=f"earlier {run.info.run_name}")


def _create_run(client: "MlflowClient", config: Config, home: Path, name: str) -> str:
    from mlflow.entities import Param

    experiment = open_experiment(client, config.tracking.experiment, home)
    tags = version_tags()
    tags["mlflow.loggedArtifacts"] = json.dumps([{"path": SAMPLES, "type": "table"}])
    run_id = str(client.create_run(experiment, tags=tags, run_name=name).info.run_id)
    settings = flatten(config.model_dump(mode="json"))
    parameters = [Param(key, str(value)[:MAX_PARAMETER_LENGTH]) for key, value in settings.items()]
    client.log_batch(run_id, params=parameters, synchronous=True)
    return run_id


def _nested_run(client: "MlflowClient", parent_id: str, kind: str, arm: str, seconds: float) -> str:
    from mlflow.entities import Param

    parent = client.get_run(parent_id)
    tags = {key: value for key, value in parent.data.tags.items() if not key.startswith(NOT_INHERITED)}
    if known := children(client, parent_id, kind).get(arm):
        for key, value in tags.items() - known.data.tags.items():
            client.set_tag(known.info.run_id, key, value)
        return str(known.info.run_id)
    child = client.create_run(
        parent.info.experiment_id,
        start_time=now() - round(1000 * seconds),
        tags=tags | {PARENT: parent_id, kind: arm, TIMEOUT: str(TIMEOUT_SECONDS)},
        run_name=nested_name(arm if kind == ARM else f"{arm} curves", parent),
    )
    parameters = parent.data.params | {ARM_PARAMETERS[kind]: arm}
    client.log_batch(
        child.info.run_id, params=[Param(*pair) for pair in parameters.items()], synchronous=True
    )
    return str(child.info.run_id)


def open_experiment(client: "MlflowClient", wanted: str, home: Path) -> str:
    """A deleted experiment keeps its name and takes no runs, so a number is added to the name."""
    from mlflow.exceptions import MlflowException

    title, numbers = wanted, count(2)
    while (found := client.get_experiment_by_name(title)) and found.lifecycle_stage != "active":
        title = f"{wanted}-{next(numbers)}"
    if title != wanted:
        log.warning(
            "The MLflow experiment %r was deleted, so this run goes to %r. To choose, set "
            "tracking.experiment, or use `mlflow experiments restore`.",
            wanted,
            title,
        )
    if not found:
        try:
            return client.create_experiment(title, artifact_location(home))
        except MlflowException:
            # On a server, a run that started at the same moment may have made it.
            if not (found := client.get_experiment_by_name(title)):
                raise
    return str(found.experiment_id)
