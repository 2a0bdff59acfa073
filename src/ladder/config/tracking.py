"""What MLflow is told."""

import re
from typing import Annotated

from pydantic import BeforeValidator, ConfigDict, Field, StringConstraints

from ladder.config.passed_on import holds_a_secret
from ladder.config.section import Name, Section

OWN_TAGS = ("mlflow.", "ladder.", "version.", "digest.", "kfp.", "image.", "task.")
MAX_TAG_LENGTH = 5000


def _tags(value: object) -> dict[str, str]:
    """A config is stored and logged, so a secret is refused. No error repeats a value."""
    if not isinstance(value, dict) or any(isinstance(text, dict | list | None) for text in value.values()):
        raise ValueError("give names, each with one plain value, such as {team: maths, sweep: 3}")
    tags = {str(name): str(text) for name, text in value.items()}
    if holds_a_secret(tags):
        raise ValueError("a tag looks like a secret, and a config is stored and logged")
    for name, text in tags.items():
        if not re.fullmatch(r"\w[\w .:-]*(/\w[\w .:-]*)*", name) or len(name) > 250:
            raise ValueError(f"MLflow takes no tag named {name!r}; use letters, digits and _ - . : /")
        if name.startswith(OWN_TAGS):
            raise ValueError(f"the tag {name!r} has a prefix that ladder or MLflow uses; rename it")
        if len(text) > MAX_TAG_LENGTH:
            raise ValueError(f"the tag {name!r} is over {MAX_TAG_LENGTH} characters long")
    return tags


class TrackingConfig(Section):
    model_config = ConfigDict(hide_input_in_errors=True)

    experiment: Name = "ladder"
    """The MLflow experiment."""
    tags: Annotated[dict[str, str], BeforeValidator(_tags)] = Field(default={})
    """Tags for the MLflow run and those of its arms, such as `{team: maths}`."""
    register_as: Annotated[str, StringConstraints(pattern=r"^[\w.-]+$")] | None = None
    """Register the trained model in MLflow under this name."""
    champion_must_beat_base: bool = True
    """Withhold the alias `champion` from a model that does not score higher than its base."""
