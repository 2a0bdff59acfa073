"""Drops those of a preset's settings that were chosen for something that the user has replaced."""

from collections.abc import Collection, Mapping
from typing import Any

from ladder.domain import DEFAULT_DOMAIN
from ladder.domain.code import is_code

_FOR_ITS_ROOTS = ("data.validation", "data.description")
_FOR_ITS_TEST_SET = ("data.description",)
_FOR_ITS_DOMAIN = (
    *("data.train", "data.test", "data.validation", "data.description"),
    *("prompt.solve", "variants.writer.prompt", "ttrl.writer_prompt"),
    # What only makes a run of integrals follow the paper.
    *("reproduces", "variants.hints", "train.solutions"),
)
_FOR_ITS_KIND_OF_TRAINING = ("train.learning_rate", "controls.grpo_learning_rate")

Settings = Mapping[str, Any]


def drop_lapsed(preset: Settings, settings: dict[str, Any], named: Collection[str]) -> None:
    """Remove the preset's values that no longer suit `settings`. The keys that the user has `named` stay."""
    for key in _lapsed(preset, settings):
        is_named = any(key == name or key.startswith(f"{name}.") for name in named)
        section, _, last = key.rpartition(".")
        values = _value(settings, section) if section else settings
        if not is_named and isinstance(values, dict):
            values.pop(last, None)


def _lapsed(preset: Settings, settings: Settings) -> set[str]:
    has_other_roots = _has_other_problems(preset, settings, "train")
    has_other_test = _has_other_problems(preset, settings, "test")
    domain = str(settings.get("domain", DEFAULT_DOMAIN))
    # Code that is given the preset's own problems extends the preset's domain.
    is_extension = is_code(domain) and not (has_other_roots or has_other_test)

    keys: set[str] = set()
    if has_other_roots:
        keys.update(_FOR_ITS_ROOTS)
    if has_other_test:
        keys.update(_FOR_ITS_TEST_SET)
    if domain != preset.get("domain", DEFAULT_DOMAIN) and not is_extension:
        keys.update(_FOR_ITS_DOMAIN)
    if (_value(preset, "train.lora") is None) != (_value(settings, "train.lora") is None):
        keys.update(_FOR_ITS_KIND_OF_TRAINING)
    return keys


def _has_other_problems(preset: Settings, settings: Settings, role: str) -> bool:
    """As `data.train`, the name `contest` stands for `contest-train`."""
    source = _value(settings, f"data.{role}")
    return _value(preset, f"data.{role}") not in (source, f"{source}-{role}")


def _value(settings: Settings, key: str) -> Any:
    value: Any = settings
    for name in key.split("."):
        value = value.get(name) if isinstance(value, Mapping) else None
    return value
