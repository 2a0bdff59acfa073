"""Packages an export in MLflow's transformers flavor, with a pyfunc that loads without ladder."""

import json
from importlib.metadata import version
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

from ladder.config import Config
from ladder.domain.base import overrides
from ladder.prompts import Style
from ladder.results import ladder_pyfunc
from ladder.storage.fetch import MLMODEL
from ladder.storage.files import Record

REQUIREMENTS = ("torch", "transformers", "accelerate")
# For the domains that ladder ships.
READING_REQUIREMENTS = ("python-flint", "mpmath")
PACKAGE = Path(__file__).parents[1]


class PromptFile(Record):
    """The content of an export's `prompt.json`: all that a program without ladder needs to ask the model."""

    style: Style
    template: str
    """Has `{problem}` where the problem goes. Other braces are plain text."""
    system: str | None
    chat_template_kwargs: dict[str, Any]
    opening: str
    """The mark with which the chat template opens the reasoning. ladder counts it as part of the reply."""
    stop: tuple[str, ...]
    """The reply ends before the first of these."""
    max_new_tokens: int


def save_flavor(config: Config, export: Path, out: Path) -> None:
    """As a pyfunc, the model reads problems as its run did, and answers greedily from its prompt."""
    from mlflow.models import Model, infer_signature
    from mlflow.pyfunc import FLAVOR_NAME, MAIN
    from mlflow.transformers import save_model

    reader = _reader(config)
    requirements = (*REQUIREMENTS, *READING_REQUIREMENTS) if reader else REQUIREMENTS
    save_model(
        str(export),
        str(out),
        task="text-generation",
        code_paths=[ladder_pyfunc.__file__],
        # These are the settings that `load_model` lets a user change.
        model_config={"do_sample": False, "max_new_tokens": config.prompt.max_new_tokens},
        signature=infer_signature(["problem"], ["completion"]),
        pip_requirements=[f"{name}=={version(name).partition('+')[0]}" for name in requirements],
    )
    packaged = Model.load(str(out))
    packaged.flavors[FLAVOR_NAME][MAIN] = Path(ladder_pyfunc.__file__).stem
    packaged.save(str(out / MLMODEL))
    if reader:
        (out / ladder_pyfunc.READER).write_text(json.dumps(reader))
        _zip_ladder(out / ladder_pyfunc.SOURCE)


def _reader(config: Config) -> dict[str, Any] | None:
    """Name the domain that brings a problem to its form, unless that only strips it."""
    domain = config.load_domain()
    if not overrides(domain, "read"):
        return None
    module = getattr(domain.read, "__module__", None) or ""
    if module.startswith("ladder.builtin."):  # It is also that of a user's subclass, whose code stays behind.
        return {"domain": f"{module}:{domain.read.__qualname__.partition('.')[0]}", "options": {}}
    return {"domain": config.domain, "options": config.domain_options}


def _zip_ladder(out: Path) -> None:
    with ZipFile(out, "w", ZIP_DEFLATED, strict_timestamps=False) as archive:
        for path in sorted(PACKAGE.rglob("*.py")):
            archive.write(path, path.relative_to(PACKAGE.parent))
