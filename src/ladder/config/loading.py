"""Layers a config: the defaults, then a preset or a file, then `KEY=VALUE` overrides."""

import os
from collections.abc import Mapping, Sequence
from copy import deepcopy
from pathlib import Path
from types import UnionType
from typing import Annotated, Any, Union, get_args, get_origin

import yaml

from ladder.config.keys import COLUMN, keys, put
from ladder.config.presets import drop_lapsed
from ladder.config.run import Config
from ladder.config.server_keys import trust_named_keys
from ladder.domain.code import trust
from ladder.errors import LadderError
from ladder.process.secrets import hide_secrets
from ladder.storage.fetch import local_file, naming_objects

PRESETS = {path.stem: path for path in sorted((Path(__file__).parents[1] / "presets").glob("*.yaml"))}


Overrides = Sequence[str | tuple[str, Any]] | Mapping[str, Any]
"""As `["train.steps=10"]`, as `[("train.steps", 10)]`, or as `{"train.steps": 10}`."""


def load_config(source: str | Path | Mapping[str, Any], overrides: Overrides = ()) -> Config:
    """Take a preset's name, a YAML file or a mapping, and apply the overrides.

    Code, or a server with its key's variable, is trusted if the overrides name it. What the source names is
    not, as that may be a download.
    """
    preset, own = _layers(source)
    settings = deepcopy(_merged(preset, own))
    changes = read_overrides(overrides)
    for key, value in changes:
        put(settings, key, value)
        if key == "domain":
            trust(value)
    # An empty section in a file leaves the preset's as it is.
    in_the_file = [key for key, value in flatten(own).items() if value != {}]
    drop_lapsed(preset, settings, named=[*in_the_file, *dict(changes)])
    config = Config.validated(settings)
    named = flatten(dict(changes))
    for source in named.get("train.rewards.functions") or ():
        trust(source)
    trust_named_keys(config, named=named)
    return config


def read_settings(source: str | Path | Mapping[str, Any]) -> dict[str, Any]:
    """Return what a config itself sets, with no defaults and no validation."""
    return dict(_merged(*_layers(source)))


def read_overrides(overrides: Overrides) -> list[tuple[str, Any]]:
    """Return each dotted key with its value, in order."""
    if isinstance(overrides, Mapping):
        pairs = list(flatten(overrides).items())
    else:
        items = [overrides] if isinstance(overrides, str) else overrides
        pairs = [_key_and_value(item) if isinstance(item, str) else item for item in items]
    return [(key, os.fspath(it) if isinstance(it, os.PathLike) else deepcopy(it)) for key, it in pairs]


def followed_by(overrides: Overrides, texts: Mapping[str, str]) -> Overrides:
    """Return the overrides with more that win over them, for dotted keys that take text."""
    if isinstance(overrides, Mapping):
        return {**flatten(overrides), **texts}
    first = [overrides] if isinstance(overrides, str) else overrides
    return [*first, *(f"{key}={text}" for key, text in texts.items())]


def to_yaml(config: Config) -> str:
    return yaml.safe_dump(config.model_dump(mode="json"), sort_keys=False, allow_unicode=True)


def flatten(settings: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Turn nested sections into dotted keys. A setting that is a mapping stays whole: its keys are data."""
    mappings = {name for name, field in keys(Config) if get_origin(field.annotation) is dict}
    flat: dict[str, Any] = {}
    for key, value in settings.items():
        name = f"{prefix}{key}"
        is_section = isinstance(value, dict) and value and name not in mappings
        flat |= flatten(value, f"{name}.") if is_section else {name: value}
    return flat


class _Loader(yaml.SafeLoader):
    """YAML keeps the last of two equal keys, which would silently drop a whole section."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(problem=f"{key.value!r} is set twice", problem_mark=key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


@naming_objects()
def read_as_written(source: str | Path) -> dict[str, Any]:
    """Return a config file's own settings, with `extends` left as it is."""
    path = PRESETS.get(str(source)) or local_file(str(source))
    try:
        settings = yaml.load(path.read_bytes(), _Loader)
    except FileNotFoundError:
        raise LadderError(f"{source} is neither a file nor a preset ({', '.join(PRESETS)}).") from None
    except OSError as error:
        raise LadderError(f"Cannot read {path}: {error.strerror}.") from None
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise LadderError(f"{path}{line}: not valid YAML: {error.problem}.") from None
    except yaml.YAMLError:
        raise LadderError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    if not isinstance(settings, dict):
        raise LadderError(f"{path} holds no settings. `ladder run demo --dry-run` prints a config to edit.")
    return settings


def _layers(source: str | Path | Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the settings of the preset that the source is or `extends`, and then the user's own."""
    own = deepcopy(dict(source)) if isinstance(source, Mapping) else read_as_written(source)
    preset: dict[str, Any] = {}
    if (name := own.pop("extends", None)) is not None:
        if str(name) not in PRESETS:
            raise LadderError(f"The config extends {name!r}, which is not a preset ({', '.join(PRESETS)}).")
        preset = read_settings(name)
    if not isinstance(source, Mapping) and str(source) in PRESETS:
        return _merged(preset, own), {}
    return preset, own


def _merged(below: Any, above: Any) -> Any:
    if not (isinstance(below, dict) and isinstance(above, dict)):
        return above
    return below | {key: _merged(below.get(key), value) for key, value in above.items()}


def _key_and_value(override: str) -> tuple[str, Any]:
    parts = override.rpartition("=") if override.lstrip().startswith(COLUMN) else override.partition("=")
    key, equals, text = (part.strip() for part in parts)
    if not (key and equals):
        raise LadderError(f"--set takes KEY=VALUE, such as train.steps=10, not {hide_secrets(override)!r}.")
    return key, _value(key, text)


def _value(key: str, text: str) -> Any:
    """Read YAML, except where the key takes text: a prompt or a path may well hold `: `, `#` or `{`."""
    field = dict(keys(Config)).get(key)
    if field and text != "null" and _takes_text(field.annotation):
        return text
    try:
        return yaml.safe_load(text)
    except yaml.YAMLError:
        # The text is not repeated, as it may be a secret that would have been refused.
        raise LadderError(f"--set {key}: its value is not valid YAML.") from None


def _takes_text(annotation: Any) -> bool:
    if get_origin(annotation) in (Annotated, Union, UnionType):
        return any(_takes_text(member) for member in get_args(annotation))
    return annotation is str
