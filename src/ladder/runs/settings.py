"""A run's settings in a form that can be compared: files count by content, and secrets are hidden."""

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from pydantic import BaseModel

from ladder.config import Config
from ladder.config.keys import get, keys, leaves
from ladder.domain.code import is_code
from ladder.errors import NotADomainError
from ladder.process.secrets import find_secret, hide_secrets, redact
from ladder.runs.plan import Plan

# These only label a run, or show in its problems.
_LEFT_OUT = ("seed", "tracking", "data", "reproduces")
_DIGEST_SHOWN = 6
SCORED_BY = "verifier of the scores"


@dataclass(frozen=True)
class Setting:
    identity: str
    """Equal where two runs have the same setting. It may contain a secret."""
    text: str
    """For the reader."""


Settings = Mapping[str, Setting]


def settings_of(plan: Plan) -> dict[str, Setting]:
    """Return the settings by dotted key. A section that is turned off stands in for its keys.

    What else decides a model or a checker, such as the files that it imports, is under `KEY:PART`.
    """
    config, values = plan.config, set(leaves(Config))
    settings = {}
    for key, _ in keys(Config):
        section = key.rpartition(".")[0]
        if key.partition(".")[0] in _LEFT_OUT or (section and get(config, section) is None):
            continue
        value = get(config, key)
        if key in values:
            settings[key] = _plain(key, value)
        else:
            state = "off" if value is None else "on"
            settings[key] = Setting(state, state)
    settings["verifier.protocol"] = _plain("verifier.protocol", _protocol(config))
    settings[SCORED_BY] = _plain(SCORED_BY, plan.scored_by or "exact")
    settings["verifier.needs"] = _plain("verifier.needs", config.verifier.needs or ())

    for part, digest in plan.contents.items():
        name = settings[part].text if part in settings else "content"
        # One file may define several checkers.
        checker = config.domain.rpartition(":")[2] if part == "domain" else ""
        settings[part] = Setting(digest + checker, f"{name} ({digest[:_DIGEST_SHOWN]})")
    for role, rows in plan.problems().items():
        settings[f"data.{role}"] = _data(get(config.data, role), rows, ignoring={"id"})
    settings["data.variants"] = _data(config.data.variants, plan.variants, ignoring=set())
    return settings


def differing_keys(runs: Sequence[Settings]) -> list[str]:
    """Return the keys that differ among the runs that have them."""
    identities: dict[str, set[str]] = {}
    for settings in runs:
        for key, setting in settings.items():
            identities.setdefault(key, set()).add(setting.identity)
    differing = [key for key, found in identities.items() if len(found) > 1]
    # Another model has another tokenizer too, which goes without saying.
    return [key for key in differing if ":" not in key or key.partition(":")[0] not in differing]


def _plain(key: str, value: object) -> Setting:
    identity = json.dumps(value, sort_keys=True, ensure_ascii=False, default=_as_json)
    text = _without_secrets(value if isinstance(value, str) else identity)
    if isinstance(value, dict) and find_secret(key, value):
        text = "(hidden, as it may contain a secret)"
    return Setting(identity, text)


def _as_json(value: object) -> object:
    return value.model_dump(mode="json") if isinstance(value, BaseModel) else str(value)


def _data(source: str | None, rows: Iterable[BaseModel], *, ignoring: set[str]) -> Setting:
    """Neither the file's name nor the order of its rows counts."""
    contents = sorted(json.dumps(row.model_dump(exclude=ignoring), sort_keys=True) for row in rows)
    if not contents:
        return Setting("", "null")
    digest = hashlib.sha256("\n".join(contents).encode()).hexdigest()
    return Setting(
        digest, f"{_without_secrets(str(source))} ({len(contents):,} rows, {digest[:_DIGEST_SHOWN]})"
    )


def _protocol(config: Config) -> str | None:
    """Name the default, unless that would run the user's code."""
    if config.verifier.protocol is None and not is_code(config.domain):
        with suppress(NotADomainError):
            return config.load_domain().protocols[0]
    return config.verifier.protocol


def _without_secrets(text: str) -> str:
    return hide_secrets(redact(text))
