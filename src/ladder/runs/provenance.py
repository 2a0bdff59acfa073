"""Where a model comes from: its first base, the runs that trained it, and how the last of them scored it.

All of it may be published, so files and folders are known here by their last name alone.
"""

import logging
import re
from pathlib import PurePosixPath

from pydantic import BaseModel, ConfigDict

from ladder.config.loading import read_settings
from ladder.data.data_sets import HUB
from ladder.data.problem_files import IN_MEMORY
from ladder.domain import DEFAULT_DOMAIN
from ladder.errors import LadderError, can_pass
from ladder.process.secrets import redact, without_secrets
from ladder.results.scores import Score
from ladder.runs.layout import CONTROL
from ladder.runs.location import config_of_model, run_of
from ladder.sampling.adapters import adapter_base
from ladder.storage import hub
from ladder.storage.fetch import IN_A_RUN, REGISTRY, is_on_hub, model_file, named_in_format_1, pinned
from ladder.storage.files import Record, read_record

PROVENANCE, STARTED_WITH = "provenance.json", "started_with.json"

# In the name of a checkpoint, or of the weights that were made of one.
_STEP = re.compile(r"\bstep-(\d+)")
_CONTROL = re.compile(rf"/({CONTROL})[/-]")

log = logging.getLogger(__name__)


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True)


class TrainingRun(_Part):
    """One link in a model's chain of runs. What is no longer known is None."""

    name: str | None = None
    domain: str | None = None
    roots: str | None = None
    step: int | None = None


class Lineage(_Part):
    base: str | None = None
    """The model that the first run started from."""
    is_base_on_hub: bool = False
    runs: tuple[TrainingRun, ...] = ()
    """The oldest first."""


class Evaluation(_Part):
    test: str
    score: Score
    base_score: Score | None
    """That of the model which the last run started from."""
    notes: tuple[str, ...]
    rounded_to: str | None = None
    """The type to which an export has rounded the weights since."""


class Provenance(Record):
    """The content of an export's `provenance.json`, from which its card is made."""

    lineage: Lineage
    description: str | None = None
    example: str | None = None
    """A root, as the model was shown it."""
    roots: int | None = None
    variants: int | None = None
    evaluation: Evaluation | None = None


class StartedWith(Record):
    """The content of `started_with.json`, beside a run's weights.

    By the time of an export, the starting model may be deleted, and the domain may have another prompt.
    """

    lineage: Lineage
    """That of the starting model."""
    prompt: str


def started_with(model: str) -> StartedWith | None:
    """A checkpoint and a model of an earlier release have no such record."""
    path = model_file(model, STARTED_WITH)
    return read_record(path, StartedWith) if path else None


def lineage_of(model: str) -> Lineage:
    """Follow a model back to its first base. A record that cannot be read must not cost anyone a model."""
    try:
        return _lineage(model, ())
    except LadderError as error:
        if can_pass(error):
            raise
        log.warning("The model card will not say where %s comes from. %s", model, error)
        return Lineage()


def _lineage(model: str, above: tuple[str, ...]) -> Lineage:
    """`above` are the models that led here."""
    model = pinned(named_in_format_1(model))
    if model in above:  # A run of format 1 may share its folder with the model that it started from.
        return Lineage()
    config = config_of_model(model)
    if not config:
        return _lineage_without_config(model)
    if own := model_file(model, PROVENANCE):
        return read_record(own, Provenance).lineage

    settings = read_settings(config)
    is_export = "data" not in settings  # An export leaves that section behind.
    if start := started_with(model):
        before = start.lineage
    elif base := adapter_base(model):
        before = _lineage(base, (*above, model))
    elif is_export:  # An earlier release wrote the export's own name in place of the base's.
        before = Lineage()
    else:
        before = _lineage(settings["model"], (*above, model))

    step = _STEP.search(PurePosixPath(model).name)
    roots = (settings.get("data") or {}).get("train")
    run = TrainingRun(
        name=None if is_export else _run_name(model),
        domain=public_name(settings.get("domain", DEFAULT_DOMAIN)),
        roots=public_name(roots) if roots else None,
        step=int(step[1]) if step and not is_export else None,
    )
    return before.model_copy(update={"runs": (*before.runs, run)})


def _run_name(model: str) -> str | None:
    place = IN_A_RUN.fullmatch(model)
    if not place:
        return None
    control = _CONTROL.search(model.removeprefix(place[1]))
    return public_name(place[1]) + (f", its control {control[1]}" if control else "")


def _lineage_without_config(model: str) -> Lineage:
    if run := run_of(model):  # Its weights are deleted.
        return Lineage(runs=(TrainingRun(name=public_name(run)),))
    if is_on_hub(model) and hub.is_name(model):
        return Lineage(base=model, is_base_on_hub=True)
    return Lineage(base=public_model(model))


def public_model(model: str) -> str:
    """Return a model's name without its place. Weights in a run's folder are named from that folder on."""
    if hub.is_name(model) or model.startswith(REGISTRY):
        return model
    place = IN_A_RUN.fullmatch(model)
    return public_name(place[1]) + model.removeprefix(place[1]) if place else public_name(model)


def public_name(source: str) -> str:
    """Return the name of a file, a folder or a domain without its place. A data set keeps its hub name."""
    if source == IN_MEMORY:
        return "problems given in Python"
    name = without_secrets(source) if source.startswith(HUB) else PurePosixPath(source).name
    return redact(name)
