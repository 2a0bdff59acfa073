"""The tasks after the plan. Each passes over work that is done, so a retry costs only what was lost."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from ladder.errors import LadderError
from ladder.evaluation.arms import BASE
from ladder.nodes.follow import train_on_nodes
from ladder.problems import Problem
from ladder.runs import evaluate as evaluation
from ladder.runs import register as registration
from ladder.runs.plan import given_variants
from ladder.runs.report import report as write_report
from ladder.runs.stored_job import StoredJob
from ladder.runs.summary import arm_score
from ladder.runs.train import arms_to_train, train_arm, with_followers
from ladder.runs.ttrl import check_failures, grade_ttrl, run_ttrl, unsolved
from ladder.storage.fetch import pinned
from ladder.storage.files import read_records, write_text
from ladder.tasks.handle import Artifact, open_task, write_reference
from ladder.training.launch import check_hardware
from ladder.ttrl.problems import pending, read_results
from ladder.variants.generation import generate_shard, merge_generated
from ladder.variants.shards import Shard
from ladder.variants.statuses import merge_screened, screen_shard


def generate(run: Artifact, shard: int, *, part: Artifact) -> None:
    with open_task(run, "generate", f"shard-{shard}") as task:
        folder, out = task.folder, Path(part.path)
        if folder.variants.exists():
            write_text(out, "")
            return
        own = Shard(shard, task.shards)
        generate_shard(
            task.config, roots=folder.roots, test=folder.held_out, out=out, work=folder.generation, shard=own
        )


def screen(run: Artifact, variants: Artifact, shard: int, *, part: Artifact) -> None:
    with open_task(run, "screen", f"shard-{shard}") as task:
        if task.folder.screened.exists():
            write_text(Path(part.path), "")
            return
        own = Shard(shard, task.shards)
        screen_shard(
            task.config,
            variants=Path(variants.path),
            test=task.folder.held_out,
            out=Path(part.path),
            shard=own,
        )


def merge(run: Artifact, stage: str, parts: Sequence[Artifact], *, variants: Artifact) -> None:
    with open_task(run, stage, "merge") as task:
        if stage not in ("generate", "screen"):
            raise LadderError(f"stage is {stage!r}. Give generate or screen.")
        out = task.folder.variants if stage == "generate" else task.folder.screened
        shards = [Path(part.path) for part in parts]
        if not out.exists() and stage == "generate":
            merge_generated(shards=shards, out=out, given=given_variants(task.folder.plan))
        elif not out.exists():
            merge_screened(shards=shards, out=out)
        shutil.copy(out, variants.path)
        variants.metadata["location"] = task.folder.locate(out)


def list_arms(run: Artifact) -> list[str]:
    with open_task(run, "train", "list") as task:
        return arms_to_train(task.config, task.folder)


def train(run: Artifact, arm: str, *, model: Artifact) -> None:
    with open_task(run, "train", arm) as task:
        config, folder, tracker = task.config, task.folder, task.tracker
        for name in with_followers(config, arm):
            if config.train.nodes > 1:
                job = StoredJob(plan=folder.plan_digest(), holders=task.pipeline, mlflow_run=tracker.run_id)
                train_on_nodes(config, folder, name, job)
            else:
                check_hardware(config.train)
                train_arm(config, folder, name, tracker)
        # On several nodes, the weights are not in this task's copy of the run.
        folder.flush()
        write_reference(model, pinned(folder.locate(folder.training(arm).model)))


def evaluate(run: Artifact, arm: str, *, attempts: Artifact, metrics: Artifact) -> None:
    """Without an arm, do as `ladder evaluate` does: the base model, and whatever the folder has trained."""
    with open_task(run, "evaluate", arm or "all") as task:
        arms = with_followers(task.config, arm)[::-1] if arm else [BASE, *task.folder.trained_arms()]
        for name in arms:
            evaluation.evaluate(task.config, task.folder, name)
        shutil.copy(task.folder.arm(arms[-1]), attempts.path)
        if score := arm_score(task.folder, arms[-1]):
            metrics.metadata |= score.metrics()


def list_unsolved(run: Artifact) -> list[int]:
    """Return positions in the test set. An id is the user's text, which has no place in a command line."""
    with open_task(run, "ttrl", "list") as task:
        if not task.config.ttrl.enabled:
            return []
        left = {p.id for p in pending(unsolved(task.config, task.folder), task.folder.ttrl_results)}
        return [at for at, p in enumerate(read_records(task.folder.test, Problem)) if p.id in left]


def attack(run: Artifact, position: int, *, metrics: Artifact) -> None:
    """A problem that is given up does not fail the task: it costs that problem alone."""
    with open_task(run, "ttrl", f"problem-{position}") as task:
        target = read_records(task.folder.test, Problem)[position].without_answer()
        run_ttrl(task.config, task.folder, [target])
        [result] = read_results([target], task.folder.ttrl_results)
        metrics.metadata |= {
            "solved": int(bool(result.ttrl.solution)),
            "steps": result.ttrl.steps,
            "tokens": result.ttrl.tokens,
        }
        if result.best_of_n:
            metrics.metadata["solved_by_best_of_n"] = int(bool(result.best_of_n.solution))


def report(run: Artifact, *, page: Artifact, summary: Artifact, metrics: Artifact) -> None:
    with open_task(run, "report", "report") as task:
        if "ttrl" in task.stages:
            grade_ttrl(task.config, task.folder)
        results = write_report(task.config, task.folder, task.tracker)
        shutil.copy(task.folder.report, page.path)
        shutil.copy(task.folder.summary, summary.path)
        metrics.metadata |= {f"{arm}_accuracy": score.accuracy for arm, score in results.scores.items()}
        if "ttrl" in task.stages:
            check_failures(task.folder, read_records(task.folder.test, Problem))


def register(run: Artifact, *, model: Artifact) -> None:
    with open_task(run, "register", "register") as task:
        outcome = registration.register(task.config, task.folder, task.tracker)
        write_reference(model, outcome.uri if outcome else "")
        model.metadata["champion"] = bool(outcome and outcome.is_champion)
