"""Finds a run's config and its folder, which may be on this machine or in S3."""

import hashlib
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

import yaml

from ladder.config import Config, load_config
from ladder.config.loading import PRESETS, Overrides, read_settings
from ladder.config.server_keys import trust_keys
from ladder.errors import LadderError, can_pass
from ladder.results.arms import LADDER
from ladder.results.rollouts import ROLLOUTS, Rollouts
from ladder.runs import migrate
from ladder.runs.layout import CONFIG, STATE, RunFolder
from ladder.runs.mirrored import open_mirrored
from ladder.runs.plan import SETTINGS
from ladder.runs.trust import recall, remember
from ladder.storage.fetch import (
    IN_A_RUN,
    REGISTRY,
    contains_file,
    contains_model,
    is_on_hub,
    joined,
    local_file,
    model_file,
    pinned,
)
from ladder.storage.mlflow_store import DEFAULT_HOME
from ladder.storage.s3 import Prefix, is_s3

Source = str | Path | Mapping[str, Any]


def locate(source: Source, overrides: Overrides, out: str | Path | None) -> tuple[Config, str]:
    """Return the config and the run's folder. A folder as the source stands for both."""
    if isinstance(source, Mapping):
        name, stored = "run", None
    else:
        name, stored = Path(source).stem, stored_config(str(source))
        if not stored and str(source) not in PRESETS and contains_model(_folder(str(source))):
            raise LadderError(
                f"{source} is a model's folder, not a run's. Give a preset or a config, and "
                f"--set model={source}."
            )
    if stored:
        config, location = load_config(read_stored(stored), overrides), str(out or source)
        recall(config, stored)
    else:  # The user wrote this config, and so has named its code and its keys.
        config, location = load_config(source, overrides), str(out or DEFAULT_HOME / name)
        config.trust_code()
        trust_keys(config)
    remember(config, location)
    return config, location


def read_stored(config: str) -> dict[str, Any]:
    """Return the settings in a `config.yaml` that ladder wrote."""
    settings, folder = read_settings(config), config.rpartition("/")[0]
    if config.endswith(f"/{CONFIG}") and not contains_file(folder, STATE):
        migrate.drop_default_key(settings)
    return migrate.with_first_weights(settings)


def stored_config(source: str) -> str | None:
    """Return the path of the run's config, if `source` is a run's folder and not a model's."""
    folder = _folder(source)
    if source in PRESETS or not contains_file(folder, CONFIG):
        return None
    is_run = contains_file(folder, f"plan/{SETTINGS}") or not contains_model(folder)
    return f"{folder}/{CONFIG}" if is_run else None


def config_of_model(model: str) -> str | None:
    """Return where the config is that has the model's prompt and domain: its own, or else its run's.

    `model` is anything that names a model. The config's own `model` may be another, such as the base.
    """
    if is_on_hub(model) or model.startswith(REGISTRY):
        return _downloaded_config(model)
    weights = pinned(model)
    if contains_file(weights, CONFIG) and _is_ours(own := f"{weights}/{CONFIG}"):
        return own
    place = IN_A_RUN.fullmatch(weights)
    if not place:
        return None
    above, _, name = weights.rpartition("/")
    return f"{weights}.yaml" if contains_file(above, f"{name}.yaml") else stored_config(place[1])


def _downloaded_config(model: str) -> str | None:
    """A name without an owner is one of the hub's first models, and no export."""
    try:
        path = model_file(model, CONFIG) if "/" in model else None
    except LadderError as error:
        if can_pass(error):
            raise
        return None  # The check of the model says why it cannot be had.
    return str(path) if path and _is_ours(str(path)) else None


def run_of(model: str) -> str | None:
    """Return the run in whose folder a pinned model stands."""
    place = IN_A_RUN.fullmatch(model)
    return place[1] if place and contains_file(place[1], f"plan/{SETTINGS}") else None


def trained_model(run: str) -> str | None:
    """Return where the model of the run in that folder is, if it has trained one."""
    with open_folder(run, writing=False) as folder:
        weights = folder.training(LADDER).weights
        return pinned(folder.locate(weights)) if weights else None


def stored_rollouts(run: str) -> Rollouts:
    """Return the reader of a run's rollouts. It takes no lock, and downloads none of the run's records."""
    folder = _folder(run)
    if not contains_file(folder, f"plan/{SETTINGS}"):
        raise LadderError(
            f"{run} holds no run. Give the folder that was a run's --out, or after --seeds or --sweep, the "
            "folder of one run in it."
        )
    return Rollouts(joined(folder, ROLLOUTS))


def open_folder(
    out: str, *, writing: bool = True, checked: bool = False, pipeline: str | None = None, last: bool = False
) -> AbstractContextManager[RunFolder]:
    """Yield the folder. What is written to one in S3 is uploaded as it appears.

    Unless S3 was `checked` when the run began, a server that does not answer is an error at once.
    The tasks that give one `pipeline` run's id share the folder's lease. Unless it is the `last`, a task that
    succeeds keeps the folder for the next.
    """
    if not is_s3(out):
        return nullcontext(RunFolder(Path(out).expanduser()))
    group = hashlib.sha256(pipeline.encode()).hexdigest()[:32] if pipeline else None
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
