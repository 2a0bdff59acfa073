"""A sweep in MLflow: one parent, under which each of its runs is nested."""

from collections.abc import Mapping
from pathlib import Path

from ladder.results.status import PARENT
from ladder.results.tracker import Tracker, open_experiment
from ladder.results.versions import version_tags
from ladder.storage.mlflow_store import connected
from ladder.storage.retry import retrying

# The parent's tags: the swept keys, and the name of the best run. Every child says whether it is that run.
SWEPT, BEST, IS_BEST = "ladder.swept", "ladder.best", "ladder.is_best"
MAX_VALUE_LENGTH = 6000


def start_parent(home: Path, known: str | None, *, experiment: str, name: str) -> Tracker:
    """Return the sweep's MLflow run. Start one if the `known` one is deleted or in another store."""
    from mlflow.exceptions import MlflowException

    with connected(home, alone=True) as client:
        try:
            if known and client.get_run(known).info.lifecycle_stage == "active":
                return Tracker(home, known)
        except MlflowException as error:
            if error.error_code != "RESOURCE_DOES_NOT_EXIST":
                raise
        run = client.create_run(open_experiment(client, experiment, home), tags=version_tags(), run_name=name)
        return Tracker(home, str(run.info.run_id))


@retrying
def adopt(parent: Tracker, child: Tracker, settings: Mapping[str, str]) -> None:
    """Nest a run under the sweep's. A swept section, or a key inside a mapping, becomes a parameter too."""
    with connected(parent.home) as client:
        logged = client.get_run(child.run_id).data.params
        for key in settings.keys() - logged.keys():
            client.log_param(child.run_id, key, settings[key][:MAX_VALUE_LENGTH])
        client.set_tag(child.run_id, PARENT, parent.run_id)
