"""Models on the Hugging Face hub. `NAME@REVISION` is one at a branch, a tag or a commit."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from ladder.errors import LadderError

MODEL_CONFIG, ADAPTER_CONFIG = "config.json", "adapter_config.json"
# A repository often holds the weights several times over, for other libraries.
BESIDE_THE_WEIGHTS = ["*.json", "*.jinja", "*.txt", "*.model", "*.tiktoken"]
NOT_FOR_TRANSFORMERS = ["*/*", "consolidated*"]

_AT_REVISION = re.compile(r"(?P<name>\w[\w.-]*(?:/\w[\w.-]*)?)@(?P<revision>\S+)")


def split_revision(model: str) -> tuple[str, str | None]:
    """Return the name and the revision of `NAME@REVISION`, and anything else as it is."""
    match = None if Path(model).exists() else _AT_REVISION.fullmatch(model)
    return (match["name"], match["revision"]) if match else (model, None)


def find_config(model: str) -> Path:
    """Download the adapter's config if there is one, and else the model's."""
    from huggingface_hub import errors, hf_hub_download

    name, revision = split_revision(model)
    with _explained(model):
        try:
            return Path(hf_hub_download(name, ADAPTER_CONFIG, revision=revision))
        except errors.EntryNotFoundError:
            return Path(hf_hub_download(name, MODEL_CONFIG, revision=revision))


def find_file(model: str, file: str) -> Path | None:
    """Download one of the model's files. A model that is a folder, and has been deleted, has none."""
    from huggingface_hub import errors, hf_hub_download

    name, revision = split_revision(model)
    with _explained(model), suppress(errors.EntryNotFoundError, errors.HFValidationError):
        return Path(hf_hub_download(name, file, revision=revision))
    return None


def at_commit(name: str, revision: str) -> str:
    """Return `NAME@COMMIT`, which stays the same model when a branch or a tag moves."""
    # The cache keeps a commit's files in a folder of that name.
    return f"{name}@{find_config(f'{name}@{revision}').parent.name}"


@cache
def is_adapter(model: str) -> bool:
    """A name without an owner is one of the hub's first models, and no adapter."""
    return "/" in model and find_config(model).name == ADAPTER_CONFIG


def snapshot(model: str) -> Path:
    """Download the model. Given its folder, every library loads the same revision."""
    folder = _download(model, "*.safetensors")
    return folder if any(folder.glob("*.safetensors")) else _download(model, "*_model*.bin")


def outline(model: str) -> Path:
    """Download all of the model but its weights."""
    return _download(model)


def _download(model: str, *weights: str) -> Path:
    from huggingface_hub import snapshot_download

    name, revision = split_revision(model)
    with _explained(model):
        folder = snapshot_download(
            name,
            revision=revision,
            allow_patterns=[*weights, *BESIDE_THE_WEIGHTS],
            ignore_patterns=NOT_FOR_TRANSFORMERS,
        )
    return Path(folder)


@contextmanager
def _explained(model: str) -> Iterator[None]:
    from huggingface_hub import errors

    try:
        yield
    except errors.HFValidationError:
        raise LadderError(f"The model {model!r} is neither a folder nor a name on the hub.") from None
    except errors.RevisionNotFoundError:
        name, revision = split_revision(model)
        raise LadderError(f"The model {name!r} has no branch, tag or commit {revision!r}.") from None
    except (errors.HfHubHTTPError, errors.EntryNotFoundError, ConnectionError):
        raise LadderError(
            f"The model {model!r} is not a folder, and the Hugging Face hub did not supply it. Check the "
            "name and the network. A gated or private model needs HF_TOKEN in the environment."
        ) from None
