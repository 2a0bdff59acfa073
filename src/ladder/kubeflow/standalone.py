"""The tasks that need no `plan` and no run's folder. Each grades a data set from any other task."""

import json
import shutil
from collections import Counter
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import get_args

from ladder.config import load_config
from ladder.data.problem_files import find_files
from ladder.domain import Outcome
from ladder.domain.code import require_in_image, trust
from ladder.errors import LadderError
from ladder.grading.grader import Grader
from ladder.kubeflow.form import Form, split_overrides
from ladder.kubeflow.handle import Artifact, Reference, run_alone
from ladder.results.arms import BASE
from ladder.runs.evaluate import evaluate
from ladder.runs.layout import RunFolder
from ladder.runs.preflight import preflight
from ladder.runs.solve import solving_config
from ladder.runs.stages import plan_run
from ladder.runs.summary import arm_score
from ladder.runs.verify_file import grade_claims, read_claims
from ladder.storage.files import atomic, read_record


def verify(answers: Artifact, domain: str, overrides: str, *, verdicts: Artifact, metrics: Artifact) -> None:
    def work() -> Counter[str]:
        config = load_config({"model": "none", "domain": domain}, split_overrides(overrides))
        require_in_image(trust(config.domain))
        loaded, settings = config.load_domain(), config.verifier
        files = find_files(answers.path, loaded, split="test")
        claims = chain.from_iterable(read_claims(file, loaded, config.data.columns) for file in files)
        grader = Grader(
            loaded,
            protocol=settings.protocol,
            seed=config.seed,
            seconds=settings.seconds,
            workers=settings.workers,
        )
        counts: Counter[str] = Counter()
        with grader, atomic(Path(verdicts.path)) as out, out.open("w", encoding="utf-8") as file:
            for line in grade_claims(grader, claims, source="The input `answers`"):
                counts[line["verdict"]] += 1
                file.write(json.dumps(line) + "\n")
        if not counts:
            raise LadderError("The input `answers` has no rows.")
        return counts

    counts = run_alone(work)
    metrics.metadata |= {outcome: counts[outcome] for outcome in get_args(Outcome)}
    metrics.metadata["accuracy"] = counts["correct"] / counts.total()


def score(
    problems: Artifact,
    model: Artifact | str,
    preset: str,
    overrides: str,
    *,
    attempts: Artifact,
    metrics: Artifact,
) -> None:
    """Evaluate as a run does, in a folder that is then deleted."""

    def work() -> dict[str, float]:
        name = _model_name(model)
        source = Form(preset).source() if preset.strip() else None
        if not (name or source):
            raise LadderError("Give the input `model`, `weights` or `preset`.")
        config = solving_config(name or None, source, split_overrides(overrides))
        require_in_image(*config.code)
        unused = dict.fromkeys(["data.train", "data.validation", "data.variants"])
        planned = plan_run(config.replace(unused | {"data.test": problems.path}), folder, pin=True)
        preflight(planned, ["evaluate"], training=False)
        planned.write(folder.plan)
        evaluate(planned.config, folder, BASE)
        shutil.copy(folder.arm(BASE), attempts.path)
        result = arm_score(folder, BASE)
        if not result:
            raise LadderError("The model was trained on every problem of the input `problems`. Give others.")
        return result.metrics()

    with TemporaryDirectory() as scratch:
        folder = RunFolder(Path(scratch))
        metrics.metadata |= run_alone(work)


def _model_name(model: Artifact | str) -> str:
    """A `Model` artifact is a folder of weights, or the file in which one of ladder's tasks names some."""
    if isinstance(model, str):
        return model.strip()
    if Path(model.path).is_dir():
        return model.path
    uri = read_record(Path(model.path), Reference).uri
    if not uri:
        raise LadderError("The input `weights` names no model: its task trained or registered none.")
    return uri
