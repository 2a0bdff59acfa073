"""The fields of a pipeline's form, as the source and the overrides that `ladder run` would be given."""

import json
import logging
import re
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from ladder.config import Config
from ladder.config.grid import Grid, read_grid, split_sweep
from ladder.config.keys import keys
from ladder.config.loading import PRESETS, flatten, read_settings
from ladder.errors import LadderError
from ladder.runs.location import stored_config

FIELDS_BY_KEY = {
    "model": "model",
    "data.train": "train_data",
    "data.test": "test_data",
    "tracking.register_as": "register_as",
}

_SET = re.compile(r"--set (?P<pair>(?P<key>[\w.]+)=(?P<value>\S*?))(?=[.,)]*(?:\s|$))")
_OPTION = re.compile(
    r"(?<![\w-])--(?P<name>out|from|redo|set|sweep|seeds)\b(?: (?P<value>NEW|s3://\S*[^\s.,]))?"
)


@dataclass(frozen=True)
class Form:
    """An empty field leaves the preset's value. The overrides come last, and so win."""

    preset: str
    model: str = ""
    train_data: str = ""
    test_data: str = ""
    overrides: str = ""
    out: str = ""
    register_as: str = ""
    defaults: str = ""
    """Overrides that make a pipeline what it is, such as `ttrl.enabled=true`."""
    from_run: str = ""
    redo: bool = False
    sweep: str = ""
    seeds: str = ""

    def grid(self) -> Grid:
        if not (self.sweep.strip() or self.seeds.strip()):
            raise LadderError(
                "Fill in `sweep`, such as train.learning_rate=1e-5,1e-4, or `seeds`, such as 0,1."
            )
        return read_grid(split_sweep(self.sweep), self.seeds.strip() or None)

    def source(self) -> str | dict[str, Any]:
        preset = self.preset.strip()
        if not preset:
            raise LadderError("The field `preset` is empty. Give a preset's name, such as demo.")
        if not preset.startswith("{"):
            return preset
        try:
            return dict(json.loads(preset))
        except json.JSONDecodeError as error:
            raise LadderError(f"The field `preset` starts with {{, but is not JSON: {error}.") from None

    def settings(self) -> list[str]:
        """What the pipeline fills in by itself yields to a setting that the user's config has changed."""
        fields = {key: getattr(self, field) for key, field in FIELDS_BY_KEY.items()}
        filled = [f"{key}={value}" for key, value in fields.items() if value.strip()]
        defaults = split_overrides(self.defaults)
        if defaults:
            changed = self._changed_keys()
            defaults = [pair for pair in defaults if pair.partition("=")[0] not in changed]
        return [*defaults, *filled, *split_overrides(self.overrides)]

    def _changed_keys(self) -> set[str]:
        """A run's config names every key, so one at its default says nothing of what the user wants."""
        source = self.source()
        if isinstance(source, str) and source in PRESETS:
            return set()
        of_a_run = stored_config(source) if isinstance(source, str) else None
        own = flatten(read_settings(of_a_run or source))
        return {key for key, field in keys(Config) if key in own and own[key] != field.default}


@contextmanager
def speaking_of_the_form() -> Iterator[None]:
    """Have the block's errors and its log name the form's fields, since a pod has no command line."""

    def reword(record: logging.LogRecord) -> bool:
        record.msg, record.args = in_the_forms_words(record.getMessage()), None
        return True

    handlers = list(logging.getLogger("ladder").handlers)
    for handler in handlers:
        handler.addFilter(reword)
    try:
        yield
    except LadderError as error:
        error.args = (in_the_forms_words(str(error)),)
        raise
    finally:
        for handler in handlers:
            handler.removeFilter(reword)


def in_the_forms_words(message: str) -> str:
    """Return a message with the form's fields in place of the command line's options."""

    def setting(found: re.Match[str]) -> str:
        field = FIELDS_BY_KEY.get(found["key"])
        return f"{found['value']} in `{field}`" if field else f"{found['pair']} in `overrides`"

    def option(found: re.Match[str]) -> str:
        field = "overrides" if found["name"] == "set" else found["name"]
        return f"{found['value']} in `{field}`" if found["value"] else f"`{field}`"

    return _OPTION.sub(option, _SET.sub(setting, message))


def split_overrides(text: str) -> list[str]:
    """Split as a shell would. `--set` is passed over, so a command line can be pasted."""
    try:
        words = shlex.split(text)
    except ValueError as error:
        raise LadderError(f"Cannot read the field `overrides`: {str(error).lower()}.") from None
    pairs = [word.removeprefix("--set=") for word in words if word != "--set"]
    for pair in pairs:
        if "=" not in pair[1:] or pair.endswith((",", ";")):
            raise LadderError(
                f"The field `overrides` holds {pair!r}. It takes KEY=VALUE pairs with spaces between them, "
                "and quotes around a pair that holds a space: seed=1 'controls.variants=[50, 200]'"
            )
    return pairs
