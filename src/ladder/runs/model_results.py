"""Collects what a run's folder says of one of its models, for that model's card."""

import logging
import re
from collections.abc import Iterable
from typing import Any

from ladder.config import Config
from ladder.curriculum.funnel import funnel
from ladder.curriculum.leaks import HeldOut, leak_keys, open_inspectors
from ladder.data import Variant
from ladder.errors import LadderError, can_pass
from ladder.process.secrets import hide_secrets, redact
from ladder.results.arms import BASE
from ladder.runs.layout import RunFolder, Training
from ladder.runs.plan import Plan
from ladder.runs.provenance import Evaluation, Provenance, lineage_of, public_name
from ladder.runs.summary import arm_score, public_notes
from ladder.runs.trust import recall
from ladder.storage.fetch import pinned
from ladder.storage.files import read_any_records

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
    planned = folder.stored_plan()
    facts: dict[str, Any] = {"example": _example(planned, folder)}
    training = current_training(folder, model)
    if not training:
        return facts
    counts = funnel(read_any_records(training.variants, Variant))
    return facts | {
        "description": _publishable(planned.config.data.description or "") or None,
        "roots": counts.statuses["kept"] - counts.variants,
        "variants": counts.variants,
        "evaluation": _evaluation(planned.config, folder, training.arm),
    }


def _example(planned: Plan, folder: RunFolder) -> str | None:
    """Return the shortest kept root. A test problem must not be published, in any form."""
    roots = []
    for row in read_any_records(folder.screened, Variant):
        is_kept_root = row.depth == 0 and row.status == "kept"
        if is_kept_root and len(row.problem) <= MAX_EXAMPLE_LENGTH:
            roots.append(row.problem)
    shortest_first = (root for root in sorted(roots, key=len) if _publishable(root) == root)
    if not folder.read_state().has_late_test:
        return next(shortest_first, None)
    try:  # Screening knew another test set.
        recall(planned.config, folder.location)
        return _first_without_leak(shortest_first, planned)
    except LadderError as error:
        log.warning("The model card has no example, as only the domain knows a test problem. %s", error)
        return None


def _first_without_leak(roots: Iterable[str], planned: Plan) -> str | None:
    with open_inspectors(planned.config.load_domain()) as inspectors:
        held_out = HeldOut(leak_keys(inspectors, [problem.problem for problem in planned.held_out()]))
        for root in roots:
            [key] = leak_keys(inspectors, [root])
            if not held_out.given_away_by(key):
                return root
    return None


def _evaluation(config: Config, folder: RunFolder, arm: str) -> Evaluation | None:
    score = arm_score(folder, arm)
    if not score:
        return None
    return Evaluation(
        test=public_name(config.data.test or "the test set"),
        score=score,
        base_score=arm_score(folder, BASE),
        notes=tuple(map(_publishable, public_notes(config, folder))),
    )


def _publishable(text: str) -> str:
    """Return the text without paths and keys."""
    return _PLACE.sub("", redact(hide_secrets(text)))
