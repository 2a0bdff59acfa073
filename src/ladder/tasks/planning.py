"""A pipeline's first task: all that can go wrong with the form goes wrong here, before a GPU is taken."""

import logging
import os
import re
from collections.abc import Collection, Sequence
from pathlib import Path
from textwrap import indent

from ladder.domain.code import require_in_image
from ladder.errors import LadderError, first_line
from ladder.evaluation.arms import LADDER
from ladder.forecast.check import estimate_what_is_left
from ladder.forecast.concerns import Concern
from ladder.forecast.text import describe, describe_concerns
from ladder.kubeflow.form import Form
from ladder.nodes.follow import check_cluster
from ladder.process.output import as_a_program, printable
from ladder.runs.changes import Change
from ladder.runs.layout import RunFolder
from ladder.runs.location import locate, open_folder, stored_config
from ladder.runs.plan import Plan, missing_problems
from ladder.runs.rollout_server import check_parallel_trainings
from ladder.runs.stages import Options, begin, plan_run
from ladder.runs.stored_job import Address
from ladder.storage.files import write_record, write_text
from ladder.storage.mlflow_store import URI_VARIABLE, without_secrets
from ladder.tasks import limits
from ladder.tasks.handle import Artifact, RunHandle, provenance
from ladder.tracking.stage_runs import schedule

MAX_SHARDS = 100
RUNS_VARIABLE = "LADDER_RUNS"

log = logging.getLogger(__name__)


def plan(
    form: Form,
    *,
    stages: Sequence[str],
    shards: int,
    name: str,
    kfp_run: str,
    run: Artifact,
    links: Artifact,
    nodes: str = "",
) -> list[int]:
    """Start the run's folder and its MLflow runs, and return the numbers of the shards.

    The file `nodes` gets `train.nodes`, by which the pipeline chooses the training task's pod.
    """
    with as_a_program():
        if not 1 <= shards <= MAX_SHARDS:
            raise LadderError(f"shards is {shards}. Give a number from 1 to {MAX_SHARDS}.")
        server = _require(URI_VARIABLE, "the MLflow server")
        source = form.source()
        is_earlier_run = isinstance(source, str) and stored_config(source) and not form.from_run.strip()
        out = form.out.strip() or (None if is_earlier_run else _new_folder(name, kfp_run))
        config, out = locate(source, form.settings(), out)
        stages = [stage for stage in stages if stage != "ttrl" or config.ttrl.enabled]
        require_in_image(config.domain)
        limits.check_gpus(config, stages)
        check_parallel_trainings(config, stages)
        if config.train.nodes > 1 and "train" in stages:
            check_cluster(config, Address(out, LADDER))
        if missing := missing_problems(config, roots="generate" in stages):
            raise LadderError(missing)
        options = Options(form.from_run.strip() or None, form.redo)
        needs: list[str] = []
        with open_folder(out, pipeline=kfp_run) as folder:
            planned = plan_run(config, folder, options, pin=True)

            def admit(planned: Plan, origin: RunFolder, stages: Collection[str], change: Change) -> None:
                needs.extend(_estimate(planned, origin, list(stages), change))

            with begin(planned, folder, stages, options, admit=admit) as tracker:
                shards = 1 if folder.screened.exists() else max(1, min(shards, len(planned.roots)))
                page = without_secrets(_ui("MLFLOW") or server.rstrip("/")) + tracker.page()
                schedule(tracker, stages, provenance("plan") | _kfp_tags(kfp_run))
                digest = folder.plan_digest()
        handle = RunHandle(
            folder=out,
            mlflow_run=tracker.run_id,
            stages=tuple(stages),
            shards=shards,
            pipeline=kfp_run,
            plan=digest,
            domain=config.domain,
        )
        write_record(Path(run.path), handle)
        run.metadata |= {"location": out, "mlflow_run_id": tracker.run_id, "mlflow_url": page}
        if nodes:
            write_text(Path(nodes), str(config.train.nodes))
        # In a block of code, the user's text stays text.
        block = indent("\n".join([out, "", *needs]), " " * 4)
        write_text(Path(links.path), f"[This run in MLflow](<{page}>)\n\n{block}\n")
        return list(range(shards))


def _estimate(planned: Plan, folder: RunFolder, stages: Sequence[str], change: Change) -> list[str]:
    """Log the static part of `ladder check`, and return its lines. Only the pods' memory stops a run."""
    memory: list[Concern] = []
    try:
        found = estimate_what_is_left(planned, folder, stages, limits.busiest_pod(stages), change)
        memory += limits.memory_concerns(found.scope)
        warnings = [*memory, *limits.disk_concerns(found.scope), *(Concern(c.text) for c in found.concerns)]
        lines = [*describe(found), "", *describe_concerns(warnings)] if warnings else describe(found)
    except Exception as error:  # any library may fail on a model that it does not know
        lines = [printable(f"No estimate could be made: {without_secrets(first_line(error))}")]
    if refusals := [concern.text for concern in memory if concern.is_fatal]:
        raise LadderError("\n".join(refusals))
    log.info("%s", "\n".join(lines))
    return lines


def _new_folder(name: str, kfp_run: str) -> str:
    """A run's name is the user's text, and many runs may share it."""
    plain = re.sub(r"[^A-Za-z0-9_-]+", "-", name).strip("-")[:40] or "run"
    return f"{_require(RUNS_VARIABLE, 'the place for new runs').rstrip('/')}/{plain}-{kfp_run[:8]}"


def _kfp_tags(kfp_run: str) -> dict[str, str]:
    if not (ui := _ui("KFP")):
        return {"kfp.run_id": kfp_run}
    url = f"{without_secrets(ui)}/#/runs/details/{kfp_run}"
    return {
        "kfp.run_id": kfp_run,
        "kfp.run_url": url,
        "mlflow.note.content": f"[This run in Kubeflow]({url})",
    }


def _ui(server: str) -> str:
    return os.environ.get(f"LADDER_{server}_UI", "").rstrip("/")


def _require(variable: str, meaning: str) -> str:
    if not (value := os.environ.get(variable)):
        raise LadderError(f"{variable} is not set. A pipeline's pods find {meaning} by it.")
    return value
