"""Collects what a run's folder says of one of its models, for that model's card."""

import logging
import re
from typing import Any

from ladder.config import Config
from ladder.curriculum.funnel import funnel
from ladder.data import Problem, Variant
from ladder.errors import LadderError, can_pass
from ladder.process.secrets import hide_secrets, redact
from ladder.results.arms import BASE
from ladder.runs.layout import RunFolder, Training
from ladder.runs.provenance import Evaluation, Provenance, lineage_of, public_name
from ladder.runs.summary import arm_score, score_notes
from ladder.storage.fetch import pinned
from ladder.storage.files import read_any_records, read_records

MAX_EXAMPLE_LENGTH = 2000
# An absolute path or a URL, up to its last name.
_PLACE = re.compile(r"(?:(?<![\w)\]}/.])~?/|\b(?!https?:)\w+://)(?:[^\s/'\"]+/)+")

log = logging.getLogger(__name__)


def current_training(folder: RunFolder, model: str) -> Training | None:
    """Return the finished training whose model this is now. A checkpoint or an earlier model has none."""
    for training in folder.trainings():
        if training.is_trained and training.weights and pinned(folder.locate(training.weights)) == model:
            return training
    return None


def provenance_of(model: str, folder: RunFolder | None) -> Provenance:
    """`folder` is the model's run, if it stands in one. Damaged records cost the card, not the export."""
    provenance = Provenance(lineage=lineage_of(model))
    if not folder:
        return provenance
    try:
        return provenance.model_copy(update=_from_run(model, folder))
    except LadderError as error:
        if can_pass(error):
            raise
        log.warning("The model card has no scores. %s", error)
        return provenance


def _from_run(model: str, folder: RunFolder) -> dict[str, Any]:
    roots = read_records(folder.roots, Problem)
    facts: dict[str, Any] = {"example": _example(roots)}
    training = current_training(folder, model)
    if not training:
        return facts
    config = folder.stored_plan().config
    return facts | {
        "description": _publishable(config.data.description or "") or None,
        "roots": len(roots),
        "variants": funnel(read_any_records(training.variants, Variant)).variants,
        "evaluation": _evaluation(config, folder, training.arm),
    }


def _example(roots: list[Problem]) -> str | None:
    """Return the shortest root. A test problem must not be published."""
    for problem in sorted((root.problem for root in roots), key=len):
        if len(problem) <= MAX_EXAMPLE_LENGTH and _publishable(problem) == problem:
            return problem
    return None


def _evaluation(config: Config, folder: RunFolder, arm: str) -> Evaluation | None:
    score = arm_score(folder, arm)
    if not score:
        return None
    return Evaluation(
        test=public_name(config.data.test or "the test set"),
        score=score,
        base_score=arm_score(folder, BASE),
        notes=tuple(map(_publishable, score_notes(config, folder))),
    )


def _publishable(text: str) -> str:
    """A note may quote a checker's exception, with its paths and its keys."""
    return _PLACE.sub("", redact(hide_secrets(text)))
