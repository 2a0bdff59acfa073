"""The pipelines' tasks, one function for each component that works on a run.

Each skips work that is done, so a restart costs only what was lost. A task's `work` runs in a process of its
own, so it writes the artifacts' files, and returns what goes into their metadata.
"""

import logging
import os
import shutil
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from ladder.curriculum.generation import generate_shard, merge_generated
from ladder.curriculum.shards import Shard
from ladder.data import Problem, Variant
from ladder.errors import LadderError
from ladder.kubeflow.form import Form
from ladder.kubeflow.handle import Artifact, Reference, RunHandle, Task, run_alone, run_task, write_reference
from ladder.kubeflow.job import train_on_nodes
from ladder.kubeflow.start import links_page, start_run, trains_in_a_job
from ladder.results.arms import BASE, BEST_OF_N, LADDER, TTRL
from ladder.results.links import result_links
from ladder.results.registry import Registration
from ladder.runs import evaluate as evaluation
from ladder.runs import register as registration
from ladder.runs.layout import RunFolder
from ladder.runs.plan import given_variants
from ladder.runs.report import report as write_report
from ladder.runs.stages import screen_variants
from ladder.runs.stored_job import StoredJob
from ladder.runs.summary import Summary, arm_score
from ladder.runs.train import arms_to_train, train_arm, with_followers
from ladder.runs.ttrl import check_failures, grade_ttrl, run_ttrl
from ladder.runs.ttrl import unsolved as unsolved_problems
from ladder.storage.fetch import pinned
from ladder.storage.files import read_record, read_records, write_record, write_records, write_text
from ladder.trainer.launch import check_hardware
from ladder.trainer.ttrl.problems import pending, read_results

# The most pods of one loop at a time, and so the most workers of test-time RL. The chart sets the variable.
PARALLELISM, PARALLELISM_VARIABLE = 4, "LADDER_PARALLELISM"

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Scores:
    """The outputs of a task that evaluates."""

    attempts: Artifact
    metrics: Artifact
    unsolved: Artifact
    workers: str
    """The path of the file that gets their count."""


def plan(
    form: Form, *, stages: Sequence[str], shards: int, name: str, kfp_run: str, run: Artifact, links: Artifact
) -> list[int]:
    """Start the run's folder and its MLflow runs, and return the numbers of the shards."""

    def work() -> RunHandle:
        handle, needs = start_run(form, stages=stages, shards=shards, name=name, kfp_run=kfp_run)
        write_record(Path(run.path), handle)
        write_text(Path(links.path), links_page(handle, needs))
        return handle

    handle = run_alone(work)
    run.metadata |= {
        "location": handle.folder,
        "mlflow_run_id": handle.mlflow_run,
        "mlflow_url": handle.mlflow_url,
    }
    return list(range(handle.shards))


def generate(run: Artifact, shard: int, *, part: Artifact) -> None:
    def work(task: Task) -> None:
        folder, out = task.folder, Path(part.path)
        if folder.variants.exists():
            log.info("The variants are written already.")
            write_text(out, "")
            return

        def sync(shared: Path) -> None:
            folder.flush()
            folder.fetch(shared)

        generate_shard(
            task.config,
            roots=folder.roots,
            test=folder.held_out,
            out=out,
            work=folder.generation,
            shard=Shard(shard, task.handle.shards),
            given=given_variants(folder.plan),
            sync=sync,
        )

    run_task(run, "generate", f"shard-{shard}", work)


def screen(run: Artifact, parts: Sequence[Artifact], *, variants: Artifact) -> list[str]:
    """Return the arms to train. There is always one, since KFP cannot collect from an empty loop."""

    def work(task: Task) -> tuple[str, list[str]]:
        config, folder = task.config, task.folder
        if not folder.variants.exists():
            shards = [Path(part.path) for part in parts]
            merge_generated(config, shards=shards, out=folder.variants, given=given_variants(folder.plan))
        screen_variants(config, folder)
        write_text(Path(variants.path), _kept_rows(folder))
        return folder.locate(folder.screened), arms_to_train(config, folder) or [LADDER]

    variants.metadata["location"], arms = run_task(run, "screen", "screen", work)
    return arms


def _kept_rows(folder: RunFolder) -> str:
    """A user's own component may train on the artifact, so it must have no leak."""
    rows = read_records(folder.screened, Variant)
    return "".join(f"{row.model_dump_json()}\n" for row in rows if row.status == "kept")


def train(run: Artifact, arm: str, variants: Artifact | None, *, model: Artifact) -> None:
    def work(task: Task) -> str:
        config, folder = task.config, task.folder
        if not folder.screened.exists():
            raise LadderError(f"{folder.location} has no screened variants. Put `train` after `screen`.")
        if variants and Path(variants.path).read_bytes() != _kept_rows(folder).encode():
            raise LadderError(
                f"The input `variants` is not the kept rows of {folder.locate(folder.screened)}. Give it the "
                "output of this run's `screen`. To train on variants of your own, set data.variants."
            )
        if not arms_to_train(config, folder):
            log.info("Screening kept nothing to train on.")
            return ""
        for name in with_followers(config, folder, arm):
            train_one_arm(task, name)
        # After a Job, the weights are not in this task's copy of the run.
        folder.flush()
        return _weights(folder, arm)

    write_reference(model, run_task(run, "train", arm, work), arm=arm)


def evaluate(run: Artifact, arm: str, outputs: Scores) -> list[int]:
    """Without an arm, do as `ladder evaluate` does: the base model, and whatever the folder has trained."""

    def choose_arms(task: Task) -> list[str]:
        return with_followers(task.config, task.folder, arm) if arm else [BASE, *task.folder.trained_arms()]

    return _evaluate(run, arm, choose_arms, outputs)


def evaluate_trained(run: Artifact, models: Sequence[Artifact], outputs: Scores) -> list[int]:
    """Score the arms that the models name, beside the base model."""

    def choose_arms(task: Task) -> list[str]:
        arms = [BASE]
        for model in models:
            named = read_record(Path(model.path), Reference)
            if not named.uri:
                continue
            if named.uri != _weights(task.folder, named.arm):
                raise LadderError(
                    f"{named.uri} is not a model that {task.folder.location} has now. Give `models` from "
                    "this run's `train`, or use the component `score`."
                )
            arms += with_followers(task.config, task.folder, named.arm)
        return arms

    return _evaluate(run, "", choose_arms, outputs)


def ttrl(run: Artifact, unsolved: Artifact, worker: int, workers: int, *, metrics: Artifact) -> None:
    """A search that fails twice does not fail the task: it costs that problem alone."""

    def work(task: Task) -> dict[str, int]:
        targets = Shard(worker, workers).of(read_records(Path(unsolved.path), Problem))
        run_ttrl(task.config, task.folder, targets)
        figures = Counter(problems=len(targets))
        for result in read_results(targets, task.folder.ttrl_results):
            for arm, searched in ((TTRL, result.ttrl), (BEST_OF_N, result.best_of_n)):
                if searched:
                    figures[f"{arm}_solved"] += bool(searched.solution)
                    figures[f"{arm}_tokens"] += searched.tokens
        return dict(figures)

    metrics.metadata |= run_task(run, "ttrl", f"worker-{worker}", work)


def report(run: Artifact, *, page: Artifact, summary: Artifact, metrics: Artifact, links: Artifact) -> None:
    def show(task: Task) -> None:
        shutil.copy(task.folder.report, page.path)
        shutil.copy(task.folder.summary, summary.path)
        urls = result_links(task.tracker)
        for label, url in urls.items():
            log.info("%s: %s", label, url)
        items = [f"- [{label}](<{url}>)\n" for label, url in urls.items()]
        write_text(Path(links.path), "In MLflow:\n\n" + "".join(items))

    def work(task: Task) -> dict[str, float]:
        scores = report_run(task, lambda: show(task)).scores
        return {f"{_shown_as(task, arm)}_accuracy": score.accuracy for arm, score in scores.items()}

    metrics.metadata |= run_task(run, "report", "report", work)


def register(run: Artifact, *, model: Artifact) -> None:
    def work(task: Task) -> Registration | None:
        return registration.register(task.config, task.folder, task.tracker)

    outcome = run_task(run, "register", "register", work)
    write_reference(model, outcome.uri if outcome else "", arm=LADDER)
    model.metadata["champion"] = bool(outcome and outcome.is_champion)


def report_run(task: Task, show: Callable[[], None] = lambda: None) -> Summary:
    """Write the report. `show` is called before a failed search fails the task."""
    config, folder = task.config, task.folder
    if "ttrl" in task.handle.stages:
        grade_ttrl(config, folder)
    summary = write_report(config, folder, task.tracker)
    show()
    if "ttrl" in task.handle.stages:
        check_failures(folder, read_records(folder.test, Problem))
    return summary


def train_one_arm(task: Task, arm: str) -> None:
    config, folder, handle = task.config, task.folder, task.handle
    if folder.training(arm).is_trained:
        log.info("The arm %s is trained already.", arm)
    elif trains_in_a_job(config):
        job = StoredJob(plan=handle.plan, holders=handle.pipeline, mlflow_run=handle.mlflow_run)
        train_on_nodes(config, folder, arm, job)
    else:
        check_hardware(config.train)
        train_arm(config, folder, arm, task.tracker)


def _weights(folder: RunFolder, arm: str) -> str:
    """Return the name of an arm's weights that later training leaves alone."""
    return pinned(folder.locate(folder.training(arm).model))


def _evaluate(
    run: Artifact, only: str, choose_arms: Callable[[Task], list[str]], outputs: Scores
) -> list[int]:
    """Score the arms, and return the numbers of test-time RL's workers. For `only` one arm, none."""

    def work(task: Task) -> tuple[dict[str, float], int]:
        config, folder = task.config, task.folder
        arms = choose_arms(task)
        for arm in arms:
            evaluation.evaluate(config, folder, arm)
        shutil.copy(folder.arm(only or folder.start), outputs.attempts.path)

        figures: dict[str, float] = {}
        for arm in arms:
            score = arm_score(folder, arm)
            if score:
                figures |= {f"{_shown_as(task, arm)}_{key}": value for key, value in score.metrics().items()}

        left = []
        if "ttrl" in task.handle.stages and not only:
            left = pending(unsolved_problems(config, folder), folder.ttrl_results)
        write_records(Path(outputs.unsolved.path), left)
        return figures, min(len(left), int(os.environ.get(PARALLELISM_VARIABLE) or PARALLELISM))

    figures, workers = run_task(run, "evaluate", only or "all", work)
    outputs.metrics.metadata |= figures
    write_text(Path(outputs.workers), str(workers))
    return list(range(workers))


def _shown_as(task: Task, arm: str) -> str:
    """Where nothing is trained, the config's model is the base of nothing, and may well be a champion."""
    is_alone = "train" not in task.handle.stages and not task.folder.trained_arms()
    return "model" if arm == BASE and is_alone else arm
