"""Remembers which code and keys the user has named for which run, so that its folder is then enough.

The note is kept in the user's home. One in the run's folder would come along with a download.

Finds a run's config and its folder, which may be on this machine or in S3.
"""

import hashlib
import os
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext, suppress
from pathlib import Path, PurePosixPath
from typing import Any

import yaml

from ladder.config import Config, load_config
from ladder.config.loading import PRESETS, Overrides, read_settings
from ladder.config.server_keys import is_trusted as is_key_trusted
from ladder.config.server_keys import servers_with_keys, trust_key, trust_keys
from ladder.domain.code import absolute, is_code, is_trusted, trust
from ladder.errors import LadderError
from ladder.results.arms import LADDER
from ladder.runs import migrate
from ladder.runs.layout import CONFIG, RunFolder
from ladder.runs.mirrored import open_mirrored
from ladder.runs.plan import SETTINGS
from ladder.runs.state import STATE
from ladder.storage.fetch import (
    IN_A_RUN,
    REGISTRY,
    holds_a_model,
    holds_file,
    is_on_hub,
    local_file,
    local_model,
    pinned,
)
from ladder.storage.mlflow_store import DEFAULT_HOME
from ladder.storage.s3 import Prefix, is_s3


def remember(domain: str, run: str) -> None:
    """Trust the domain, which the user has named for the run at that place."""
    trust(domain)
    if is_code(domain):
        _write_note(absolute(domain), run)


def recall(domain: str, stored: str) -> None:
    """Trust a stored domain, if the user has named the same code for that folder or one above it."""
    if is_code(domain) and "://" not in domain and _has_note(absolute(domain), stored):
        trust(domain)


def remember_keys(config: Config, run: str) -> None:
    """Note which of the config's servers the user has trusted with a key, for the run at that place."""
    for sampler in servers_with_keys(config).values():
        if is_key_trusted(sampler):
            _write_note(f"${sampler.key_variable} {sampler.url}", run)


def recall_keys(config: Config, stored: str) -> None:
    """As `recall`, for each server with the variable that holds its key."""
    for sampler in servers_with_keys(config).values():
        if _has_note(f"${sampler.key_variable} {sampler.url}", stored):
            trust_key(sampler)


def _write_note(subject: str, run: str) -> None:
    note = _note(subject, _place(run))
    with suppress(OSError):  # Without the note, the user is asked to name it again.
        note.parent.mkdir(parents=True, exist_ok=True)
        note.touch()


def _has_note(subject: str, stored: str) -> bool:
    place = _place(stored)
    return any(_note(subject, around).exists() for around in (place, *place.parents))


def _place(location: str) -> PurePosixPath:
    return PurePosixPath(location if is_s3(location) else Path(location).expanduser().resolve())


def _note(subject: str, place: PurePosixPath) -> Path:
    home = Path(os.environ.get("XDG_STATE_HOME") or "~/.local/state").expanduser()
    digest = hashlib.sha256(ascii((subject, place)).encode()).hexdigest()
    return home / "ladder" / "own-runs" / digest


Source = str | Path | Mapping[str, Any]


def locate(source: Source, overrides: Overrides, out: str | Path | None) -> tuple[Config, str]:
    """Return the config and the run's folder. A folder as the source stands for both."""
    if isinstance(source, Mapping):
        return _own(load_config(source, overrides), str(out or DEFAULT_HOME / "run"))
    if stored := stored_config(str(source)):
        config = load_config(read_stored(stored), overrides)
        location = str(out or source)
        recall(config.domain, stored)
        recall_keys(config, stored)
        if is_trusted(config.domain):
            remember(config.domain, location)
        remember_keys(config, location)
        return config, location
    if str(source) not in PRESETS and holds_a_model(_folder(str(source))):
        raise LadderError(
            f"{source} is a model's folder, not a run's. Give a preset or a config, and --set model={source}."
        )
    return _own(load_config(source, overrides), str(out or DEFAULT_HOME / Path(source).stem))


def _own(config: Config, location: str) -> tuple[Config, str]:
    """Remember that the user has named this domain and these servers' keys for this run."""
    remember(config.domain, location)
    trust_keys(config)
    remember_keys(config, location)
    return config, location


def read_stored(config: str) -> dict[str, Any]:
    """Return the settings in a `config.yaml` that ladder wrote."""
    settings, folder = read_settings(config), config.rpartition("/")[0]
    if config.endswith(f"/{CONFIG}") and not holds_file(folder, STATE):
        migrate.drop_default_key(settings)
    return migrate.with_first_weights(settings)


def stored_config(source: str) -> str | None:
    """Return the path of the run's config, if `source` is a run's folder and not a model's."""
    folder = _folder(source)
    if source in PRESETS or not holds_file(folder, CONFIG):
        return None
    is_run = holds_file(folder, f"plan/{SETTINGS}") or not holds_a_model(folder)
    return f"{folder}/{CONFIG}" if is_run else None


def config_of_model(model: str) -> str | None:
    """Return where the config is that has the model's prompt and domain: its own, or else its run's.

    `model` is anything that names a model. The config's own `model` may be another, such as the base.
    """
    if is_on_hub(model):
        return None
    weights = local_model(model) if model.startswith(REGISTRY) else pinned(model)
    if holds_file(weights, CONFIG) and _is_ours(own := f"{weights}/{CONFIG}"):
        return own
    place = IN_A_RUN.fullmatch(weights)
    if not place:
        return None
    above, _, name = weights.rpartition("/")
    return f"{weights}.yaml" if holds_file(above, f"{name}.yaml") else stored_config(place[1])


def run_of(model: str) -> str | None:
    """Return the run in whose folder a pinned model stands."""
    place = IN_A_RUN.fullmatch(model)
    return place[1] if place and holds_file(place[1], f"plan/{SETTINGS}") else None


def trained_model(run: str) -> str | None:
    """Return where the model of the run in that folder is, if it has trained one."""
    with open_folder(run, writing=False) as folder:
        weights = folder.training(LADDER).weights
        return pinned(folder.locate(weights)) if weights else None


def open_folder(
    out: str, *, writing: bool = True, checked: bool = False, pipeline: str | None = None, last: bool = False
) -> AbstractContextManager[RunFolder]:
    """Yield the folder. What is written to one in S3 is uploaded as it appears.

    Unless S3 was `checked` when the run began, a server that does not answer is an error at once.
    The tasks that give one `pipeline` run's id hold the folder together. Unless it is the `last`, a task that
    succeeds keeps the folder for the next.
    """
    if not is_s3(out):
        return nullcontext(RunFolder(Path(out).expanduser()))
    group = pipeline and hashlib.sha256(pipeline.encode()).hexdigest()[:32]
    return open_mirrored(Prefix(out), writing=writing, checked=checked, pipeline=group, reserve=not last)


def _folder(source: str) -> str:
    return str(Prefix(source) if is_s3(source) else Path(source).expanduser())


def _is_ours(config: str) -> bool:
    """Other trainers also leave a `config.yaml` beside their weights."""
    try:
        settings = yaml.safe_load(local_file(config).read_bytes())
    except yaml.YAMLError:
        return False
    return isinstance(settings, dict) and {"model", "domain", "prompt"} <= settings.keys()
