"""Starts a pipeline's run from its form, and meets all that can go wrong before a GPU is taken."""

import logging
import os
import re
from collections.abc import Collection, Sequence
from textwrap import indent

from ladder.check import pods
from ladder.check.check import admit_to_pods
from ladder.config import Config
from ladder.curriculum.generation import has_levels_left, writes_variants
from ladder.domain.code import require_in_image
from ladder.errors import LadderError
from ladder.kubeflow.cluster import TEMPLATE_VARIABLE
from ladder.kubeflow.form import Form
from ladder.kubeflow.handle import RunHandle, provenance
from ladder.kubeflow.heartbeat import end_abandoned_jobs
from ladder.kubeflow.job import check_cluster
from ladder.process.secrets import without_secrets
from ladder.results.arms import LADDER
from ladder.results.links import kfp_tags, run_url
from ladder.results.stage_runs import schedule
from ladder.runs.changes import Change
from ladder.runs.layout import RunFolder
from ladder.runs.location import locate, open_folder, stored_config
from ladder.runs.plan import Plan, missing_problems
from ladder.runs.preflight import check_parallel_trainings
from ladder.runs.stages import Admit, Options, Prepare, begin, plan_run
from ladder.runs.stored_job import Address
from ladder.storage.mlflow_store import POD_URI_VARIABLE, named_store
from ladder.storage.s3 import is_s3

MAX_SHARDS = 100
RUNS_VARIABLE = "LADDER_RUNS"

log = logging.getLogger(__name__)


def start_run(
    form: Form, *, stages: Sequence[str], shards: int, name: str, kfp_run: str
) -> tuple[RunHandle, list[str]]:
    """Start the run's folder and its MLflow runs. Return its handle, and the lines of its estimate."""
    if not 1 <= shards <= MAX_SHARDS:
        raise LadderError(f"The field `shards` is {shards}. Give a number from 1 to {MAX_SHARDS}.")
    require_server()
    config, out = locate(form.source(), form.settings(), out_of(form, name, kfp_run))
    log.info("The run's folder: %s", out)
    stages = stages_of(config, stages)
    check_for_pods(config, stages, out)
    options = Options(form.from_run.strip() or None, form.redo)
    needs: list[str] = []

    def admit(planned: Plan, origin: RunFolder, stages: Collection[str], change: Change) -> None:
        needs.extend(admit_to_pods(planned, origin, stages, change))

    handle = open_run(config, out, options, stages=stages, kfp_run=kfp_run, shards=shards, admit=admit)
    log.info("The run in MLflow: %s", handle.mlflow_url)
    log.info("%s", "\n".join(needs))
    return handle, needs


def open_run(
    config: Config,
    out: str,
    options: Options,
    *,
    stages: Sequence[str],
    kfp_run: str,
    shards: int = 1,
    admit: Admit | None = None,
    prepare: Prepare | None = None,
) -> RunHandle:
    """Take the folder for the pipeline, apply the plan to it, and open its MLflow run."""
    end_abandoned_jobs(out)
    with open_folder(out, pipeline=kfp_run) as folder:
        planned = plan_run(config, folder, options, pin=True)
        with begin(planned, folder, stages, options, admit=admit) as tracker:
            if prepare:
                prepare(planned, folder, tracker)
            has_work = not folder.variants.exists() and writes_variants(planned.config)
            has_work = has_work and has_levels_left(planned.config, planned.roots, folder.generation)
            handle = RunHandle(
                folder=out,
                mlflow_run=tracker.run_id,
                mlflow_url=run_url(tracker) or "",
                stages=tuple(stages),
                # KFP cannot collect from an empty loop, so there is a shard even without work.
                shards=max(1, min(shards, len(planned.roots))) if has_work else 1,
                pipeline=kfp_run,
                plan=folder.plan_digest(),
                domain=config.domain,
                rewards=tuple(config.train.rewards.functions),
            )
            schedule(tracker, stages, provenance("plan") | kfp_tags(kfp_run))
    return handle


def require_server() -> None:
    if not named_store():
        raise LadderError(f"{POD_URI_VARIABLE} is not set. A pipeline's pods find the MLflow server by it.")


def stages_of(config: Config, stages: Sequence[str]) -> list[str]:
    """Return those of a pipeline's stages that the config asks for."""
    return [stage for stage in stages if stage != "ttrl" or config.ttrl.enabled]


def links_page(handle: RunHandle, needs: Sequence[str]) -> str:
    """Return Markdown for KFP's UI. The user's text is in blocks of code, where it stays text."""
    paragraphs = [
        f"[This run in MLflow](<{handle.mlflow_url}>)",
        "The run's folder. To resume it in a new run, give this as `out`:",
        indent(handle.folder, " " * 4),
        "What it is estimated to need:",
        indent("\n".join(needs), " " * 4),
    ]
    return "\n\n".join(paragraphs) + "\n"


def trains_in_a_job(config: Config) -> bool:
    """With the chart's `multiNode`, the task `train` has no GPU, and so leaves even one node to a Job."""
    return config.train.nodes > 1 or bool(os.environ.get(TEMPLATE_VARIABLE))


def out_of(form: Form, name: str, kfp_run: str) -> str | None:
    """Return the run's folder, or None if `preset` is that. One on a pod's disk would be lost with it."""
    for field, folder in (("out", form.out.strip()), ("from", form.from_run.strip())):
        if folder and not is_s3(folder):
            raise LadderError(f"The field `{field}` is {without_secrets(folder)!r}. Give an s3:// URI.")
    source = form.source()
    is_earlier_run = isinstance(source, str) and is_s3(source) and stored_config(source)
    resumes = is_earlier_run and not form.from_run.strip()
    return form.out.strip() or (None if resumes else _new_folder(name, kfp_run))


def check_for_pods(config: Config, stages: Sequence[str], out: str, *, beside: int = 0) -> None:
    """`beside` is the number of other runs in the pipeline."""
    require_in_image(*config.code)
    pods.check_gpus(config, stages)
    check_parallel_trainings(config, stages)
    if beside and config.train.rollouts.url:
        raise LadderError(
            "A pipeline trains a sweep's runs side by side, which would overwrite each other's weights at "
            "train.rollouts.url. Set it to null, or use `ladder run`, which takes them in turn."
        )
    if trains_in_a_job(config) and "train" in stages:
        check_cluster(config, Address(out, LADDER))
    if missing := missing_problems(config, roots="generate" in stages):
        raise LadderError(missing)


def _new_folder(name: str, kfp_run: str) -> str:
    """A run's name is the user's text, and many runs may share it."""
    plain = re.sub(r"[^A-Za-z0-9_-]+", "-", name).strip("-")[:40] or "run"
    runs = os.environ.get(RUNS_VARIABLE, "")
    if not is_s3(runs):
        raise LadderError(f"New runs go to {RUNS_VARIABLE}, which is no s3:// URI. Set it, or fill in `out`.")
    return f"{runs.rstrip('/')}/{plain}-{kfp_run[:8]}"
