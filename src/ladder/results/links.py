"""The links that ladder prints: into MLflow's UI, and from there back to Kubeflow's."""

import json
import os
from collections.abc import Sequence
from pathlib import Path

from ladder.process.secrets import without_secrets
from ladder.results.arms import BASE
from ladder.results.steps import TEST_ACCURACY
from ladder.results.tracker import ARM, CURVES, Tracker, children
from ladder.storage.mlflow_store import connected, ui_address, ui_route

KFP_RUN_ID, KFP_RUN_URL = "kfp.run_id", "kfp.run_url"
KFP_UI_VARIABLE = "LADDER_KFP_UI"
TRAINING_ACCURACY = "reward/accuracy"


def run_url(tracker: Tracker) -> str | None:
    """Return the link to the run's page. A store whose UI has no known address has no links."""
    return _url(tracker.home, tracker.page())


def comparison_url(tracker: Tracker) -> str | None:
    """Return the link that compares the scores of the arms, if the report has logged two or more."""
    with connected(tracker.home) as client:
        arms = children(client, tracker.run_id, ARM)
    if len(arms) < 2:
        return None
    runs = [arms[name].info for name in sorted(arms, key=lambda name: (name != BASE, name))]
    query = _selection([run.run_id for run in runs], runs[0].experiment_id)
    return _url(tracker.home, ui_route("/compare-runs", query))


def runs_url(trackers: Sequence[Tracker]) -> str | None:
    """Return the link that compares whole runs, if there are two or more."""
    if len(trackers) < 2:
        return None
    with connected(trackers[0].home) as client:
        experiment = client.get_run(trackers[0].run_id).info.experiment_id
    query = _selection([tracker.run_id for tracker in trackers], experiment)
    return _url(trackers[0].home, ui_route("/compare-runs", query))


def curves_url(tracker: Tracker) -> str | None:
    """Return the link that plots the trained arms' curves together, if the run has controls."""
    with connected(tracker.home) as client:
        runs = list(children(client, tracker.run_id, CURVES).values())
    if len(runs) < 2:
        return None
    metric = TEST_ACCURACY if TEST_ACCURACY in runs[0].data.metrics else TRAINING_ACCURACY
    query = _selection([run.info.run_id for run in runs], runs[0].info.experiment_id)
    query |= {"metric": _json(metric), "plot_metric_keys": _json([metric]), "x_axis": "step"}
    return _url(tracker.home, ui_route("/metric", query))


def result_links(tracker: Tracker) -> dict[str, str]:
    """Return the links that a run has after its report, by their labels."""
    links = {"Run": run_url(tracker), "Compare": comparison_url(tracker), "Curves": curves_url(tracker)}
    return {label: url for label, url in links.items() if url}


def kfp_tags(kfp_run: str) -> dict[str, str]:
    """Return the tags that tie an MLflow run to a pipeline's run."""
    tags = {KFP_RUN_ID: kfp_run}
    if ui := os.environ.get(KFP_UI_VARIABLE):
        tags[KFP_RUN_URL] = f"{without_secrets(ui).rstrip('/')}/#/runs/details/{kfp_run}"
    return tags


def _url(home: Path, route: str) -> str | None:
    address = ui_address(home)
    return address + route if address else None


def _selection(run_ids: Sequence[str], experiment_id: str) -> dict[str, str]:
    return {"runs": _json(run_ids), "experiments": _json([experiment_id])}


def _json(value: str | Sequence[str]) -> str:
    return json.dumps(value, separators=(",", ":"))
