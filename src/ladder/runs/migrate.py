"""Reads the runs of format 1, and brings them to format 2. Nothing in them is moved or deleted.

A folder of format 1 has no `plan/state.json`. Its state is in marker files, its weights stand in `model/`
itself, and its config may lack keys that came later. The readers here give the records of format 2 for such a
folder, so a command that only reads needs no migration. `apply.take_ownership` stores what they give.
"""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ladder.config import Config
from ladder.config.keys import get
from ladder.config.server_keys import OPENAI_VARIABLE
from ladder.data import Problem
from ladder.domain import Domain
from ladder.errors import LadderError
from ladder.storage.fetch import WEIGHTS, ModelRecord, contains_model, named_in_format_1
from ladder.storage.files import read_any_records

REOPENED, SCREENED_FOR = "reopened", "screened_for.jsonl"
# The defaults of format 1 that have changed since. A run that has one of them keeps it.
OLD_DEFAULTS: dict[str, Any] = {
    "data.validation": "contest-tune",  # that of the preset single-gpu
    "prompt.max_new_tokens": 1024,
    "variants.writer.max_new_tokens": 2048,
    "train.learning_rate": 1e-6,
    "tracking.champion_must_beat_base": False,
}


def is_format_1(settings: Path) -> bool:
    """`settings` is a plan's `settings.json`."""
    return bool(json.loads(settings.read_bytes()).get("format", 1) == 1)


def config_and_defaults(config: Config) -> tuple[Config, dict[str, Any]]:
    """Return a stored config as it was meant, and the old defaults that it is to keep."""
    defaults: dict[str, Any] = {}
    if "champion_must_beat_base" not in config.tracking.model_fields_set:
        defaults["tracking.champion_must_beat_base"] = False
    # Before this key existed, only tags counted.
    is_before_boxes = "accept_boxed" not in config.prompt.model_fields_set
    if config.prompt.style == "chat" and (is_before_boxes or not config.prompt.accept_boxed):
        defaults["prompt.accept_boxed"] = False
    # Format 1 had no hints. The domains that it shipped get none today either.
    if config.domain not in ("integration", "countdown"):
        defaults["variants.hints"] = False
    # Format 1 had no importance weights.
    if config.train.rollouts.backend == "vllm":
        defaults["train.rollouts.importance_cap"] = None
    for key, value in OLD_DEFAULTS.items():
        if get(config, key) == value:
            defaults[key] = value
    settings = config.replace(defaults).model_dump(exclude_unset=True)
    drop_default_key(settings)
    return Config.validated(settings), defaults


def drop_default_key(settings: dict[str, Any]) -> None:
    """This one default is not kept: it sent `$OPENAI_API_KEY` to any server."""
    writer = (settings.get("variants") or {}).get("writer") or {}
    for sampler in (settings.get("sampler"), writer.get("sampler")):
        if isinstance(sampler, dict) and sampler.get("key_variable") == OPENAI_VARIABLE:
            sampler["key_variable"] = None


def before_top_ups(config: Config) -> dict[str, Any]:
    """Return the default that a stored config is to keep if its budget still counted requests."""
    return {} if "top_ups" in config.variants.model_fields_set else {"variants.top_ups": 0}


def outdated_protocol(config: Config, scored_by: str | None) -> str | None:
    """Return the protocol that gave a run's scores, unless it is the domain's first, which gives today's."""
    if scored_by is None:
        return None
    try:
        first = config.load_domain().protocols[0]
    except LadderError:  # A run must open without its code, or trust in it.
        first = Domain.protocols[0]
    return None if scored_by == first else scored_by


def with_first_weights(settings: dict[str, Any]) -> dict[str, Any]:
    """A stored config that names another run's `model/` means the weights that stood there at the time."""
    model = settings.get("model")
    return settings | {"model": named_in_format_1(model)} if isinstance(model, str) else settings


def has_late_test(run: Path) -> bool:
    return (run / SCREENED_FOR).exists()


def model_record(arm: Path) -> ModelRecord | None:
    """`arm` is the run's folder, or a control's."""
    if not contains_model(str(arm / WEIGHTS)):
        return None
    return ModelRecord(weights=WEIGHTS, is_reopened=(arm / REOPENED).exists())


def former_test_problems(run: Path) -> list[Problem]:
    paths = [run / SCREENED_FOR, *sorted(run.glob("earlier/*/test.jsonl"))]
    return [problem for path in paths for problem in read_any_records(path, Problem)]


def markers(run: Path, arms: Sequence[Path]) -> list[Path]:
    """Return the marker files, which format 2 has records for."""
    return [run / SCREENED_FOR, *(arm / REOPENED for arm in arms)]
