"""Hands a trained model on to MLflow's registry."""

import hashlib
import json
import logging
import re
from collections.abc import Collection
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import unquote

from ladder.config import Config
from ladder.data.copies import without_copies
from ladder.errors import LadderError
from ladder.results.arms import BASE, LADDER
from ladder.results.flavor import save_flavor
from ladder.results.registry import Entry, Registration, Registry
from ladder.results.tracker import Tracker
from ladder.runs.export import export_trained
from ladder.runs.layout import RunFolder
from ladder.runs.model import fetch_model
from ladder.runs.plan import Plan, digest_of
from ladder.runs.scored import problems_to_score, validation_accuracy
from ladder.runs.summary import Summary
from ladder.runs.sweep_folder import RUN_NAME, sweep_of
from ladder.sampling.adapters import adapter_base
from ladder.storage.disk import explaining_full_disk
from ladder.storage.files import Record, follow_umask, read_record, write_record
from ladder.storage.mirror import upload_folder
from ladder.storage.retry import retrying
from ladder.storage.s3 import SCHEME, Prefix, is_s3

REGISTERED = "registered"

log = logging.getLogger(__name__)


class Registered(Record):
    """The content of `registration.json`. It spares reading the weights again, which may be in S3."""

    uri: str
    weights: str
    training: str
    """The digest of `training.json`, which changes whenever the model is trained again."""


def register(
    config: Config, folder: RunFolder, tracker: Tracker, *, outranks: Collection[str] = ()
) -> Registration | None:
    """Register the run's model if the config gives it a name and the run has scored it.

    Weights that are already registered under the name, by whatever run, keep their version. `outranks` is as
    for `Registry.contest`.
    """
    name = config.tracking.register_as
    summary = read_record(folder.summary, Summary)
    training = folder.training(LADDER)
    if not (name and LADDER in summary.scores and training.is_trained):
        return None
    entries = _entries(config, folder, summary)
    history = training.read_history()
    registry, weights = Registry(tracker, name), registered_weights(folder) or _weights_digest(folder)
    # An older version has no digest. It always has the weights of its training's last step.
    known = registry.find(weights, () if history.model_step else history.steps)
    number = next((number for number, source in known.items() if not _is_gone(source, folder)), None)
    if number is None:
        number = registry.add(_store(config, folder, tracker, weights), entries, weights)
    sweep = sweep_of(folder)
    registration = registry.contest(
        number,
        entries,
        must_beat_base=config.tracking.champion_must_beat_base,
        may_win=not sweep or sweep.best == folder.name,
        outranks=outranks,
    )
    registered = Registered(uri=registration.uri, weights=weights, training=_training_digest(folder))
    write_record(folder.registration, registered)
    level = logging.WARNING if entries[0].note else logging.INFO
    log.log(level, "Registered %s. %s", registration.uri, registration.outcome)
    return registration


def _entries(config: Config, folder: RunFolder, summary: Summary) -> list[Entry]:
    """Return the model's score on the validation set, if there is one, and then that on the test set."""
    planned, scores = folder.stored_plan(), summary.scores
    grading = _grading(config, planned)
    scored = digest_of(problems_to_score(planned.test, summary.contaminated))
    test = Entry(scores[LADDER].accuracy, scored, grading, scores[BASE].accuracy if BASE in scores else None)
    own, base = validation_accuracy(folder, LADDER), validation_accuracy(folder, BASE)
    if own is None or base is None:
        return [test]
    return [
        Entry(own, digest_of(without_copies(planned.validation)), grading, base, is_validation=True),
        test,
    ]


def _grading(config: Config, planned: Plan) -> str:
    """Name what decides a verdict: the protocol, a checker's own file, and the domain's options."""
    protocol = planned.scored_by or config.load_domain().protocols[0]
    options = _digest([], json.dumps(config.domain_options, sort_keys=True)) if config.domain_options else ""
    return "@".join(part for part in (protocol, planned.contents.get("domain"), options) if part)


def registered_weights(folder: RunFolder) -> str | None:
    """Return the digest of the run's current weights, if it has registered them."""
    if not folder.registration.exists():
        return None
    earlier = read_record(folder.registration, Registered)
    return earlier.weights if earlier.training == _training_digest(folder) else None


def _training_digest(folder: RunFolder) -> str:
    training = folder.training(LADDER)
    return _digest([training.history] if training.read_history().steps else [])


def _weights_digest(folder: RunFolder) -> str:
    model = fetch_model(folder, LADDER)
    return _digest(sorted(model.glob("*.safetensors")), adapter_base(str(model)) or "")


def _digest(files: list[Path], text: str = "") -> str:
    digest = hashlib.sha256(text.encode())
    for path in files:
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:32]


def _is_gone(source: str, folder: RunFolder) -> bool:
    """Whether a version's files are known to be deleted, as with the folder of the run that made them."""
    if source.startswith("file://"):
        return not Path(unquote(source.removeprefix("file://"))).exists()
    try:
        return is_s3(source) and is_s3(folder.location) and not Prefix(source).list()
    except LadderError:  # it may be in a bucket that these credentials do not reach
        return False


def check_registry_place(folder: RunFolder) -> None:
    if is_s3(folder.location):
        _registry_place(folder).check_writable()


def _registry_place(folder: RunFolder) -> Prefix:
    """It is outside the run, and outside a folder `runs`, so that tidying runs away leaves it."""
    bucket, *parts = re.sub(f"/{RUN_NAME}$", "", folder.location).removeprefix(SCHEME).split("/")
    above = parts[: parts.index("runs")] if "runs" in parts else parts[:-1]
    return Prefix(SCHEME + "/".join([bucket, *above, REGISTERED]))


def _store(config: Config, folder: RunFolder, tracker: Tracker, weights: str) -> str:
    """Return where the packaged model is kept. For a run in S3 it does not pass through MLflow's server."""
    with TemporaryDirectory() as scratch, explaining_full_disk(Path(scratch)):
        exported, packaged = Path(scratch, "export"), Path(scratch, REGISTERED)
        export_trained(folder, exported, name=str(config.tracking.register_as))
        save_flavor(config, exported, packaged)
        follow_umask(packaged)
        # Under its digest, so that an earlier version keeps its weights when the run is trained anew.
        if not is_s3(folder.location):
            return tracker.log_folder(packaged, f"{REGISTERED}/{weights}")
        target = Prefix(f"{_registry_place(folder)}/{config.tracking.register_as}-{weights}")
        retrying(upload_folder)(packaged, target)
        return str(target)
