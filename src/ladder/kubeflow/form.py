"""The fields of a pipeline's form, as the source and the overrides that `ladder run` would be given."""

import json
import shlex
from dataclasses import dataclass
from typing import Any

from ladder.config import Config
from ladder.config.keys import keys
from ladder.config.loading import PRESETS, flatten, read_settings
from ladder.errors import LadderError
from ladder.runs.location import stored_config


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
        fields = {
            "model": self.model,
            "data.train": self.train_data,
            "data.test": self.test_data,
            "tracking.register_as": self.register_as,
        }
        filled = [f"{key}={value}" for key, value in fields.items() if value.strip()]
        defaults = _split(self.defaults)
        if defaults:
            changed = self._changed_keys()
            defaults = [pair for pair in defaults if pair.partition("=")[0] not in changed]
        return [*defaults, *filled, *_split(self.overrides)]

    def _changed_keys(self) -> set[str]:
        """A run's config names every key, so one at its default says nothing of what the user wants."""
        source = self.source()
        if isinstance(source, str) and source in PRESETS:
            return set()
        of_a_run = stored_config(source) if isinstance(source, str) else None
        own = flatten(read_settings(of_a_run or source))
        return {key for key, field in keys(Config) if key in own and own[key] != field.default}


def _split(text: str) -> list[str]:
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
