"""Models on the Hugging Face hub. `NAME@REVISION` is one at a branch, a tag or a commit."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from http import HTTPStatus
from pathlib import Path

from ladder.errors import LadderError, OutageError

MODEL_CONFIG, ADAPTER_CONFIG = "config.json", "adapter_config.json"
# A repository often holds the weights several times over, for other libraries.
BESIDE_THE_WEIGHTS = ["*.json", "*.jinja", "*.txt", "*.model", "*.tiktoken"]
NOT_FOR_TRANSFORMERS = ["*/*", "consolidated*"]

_NAME = re.compile(r"\w[\w.-]*(?:/\w[\w.-]*)?")
_AT_REVISION = re.compile(rf"(?P<name>{_NAME.pattern})@(?P<revision>\S+)")
_COMMIT = re.compile(r"[0-9a-f]{40}")


def split_revision(model: str) -> tuple[str, str | None]:
    """Return the name and the revision of `NAME@REVISION`, and anything else as it is."""
    match = None if Path(model).exists() else _AT_REVISION.fullmatch(model)
    return (match["name"], match["revision"]) if match else (model, None)


def is_name(model: str) -> bool:
    """Whether it has the form of a model's name on the hub, which the path of a deleted folder has not."""
    return _NAME.fullmatch(split_revision(model)[0]) is not None


def find_config(model: str) -> Path:
    """Download the adapter's config if there is one, and else the model's."""
    from huggingface_hub import errors, hf_hub_download, try_to_load_from_cache

    name, revision = split_revision(model)
    with _explained(model):
        try:
            return Path(hf_hub_download(name, ADAPTER_CONFIG, revision=revision))
        except errors.EntryNotFoundError as error:
            if _is_unanswered(error):  # Asking again would take as long again.
                cached = try_to_load_from_cache(name, MODEL_CONFIG, revision=revision)
                if isinstance(cached, str):
                    return Path(cached)
                raise
            return Path(hf_hub_download(name, MODEL_CONFIG, revision=revision))


def find_file(model: str, file: str) -> Path | None:
    """Download one of the model's files. A model that is a folder, and has been deleted, has none."""
    from huggingface_hub import errors, hf_hub_download, try_to_load_from_cache

    name, revision = split_revision(model)
    with _explained(model), suppress(errors.HFValidationError):
        try:
            return Path(hf_hub_download(name, file, revision=revision))
        except errors.EntryNotFoundError as error:
            # A hub that fails has not said that there is no such file, though the cache may know.
            if _is_failing(error) and try_to_load_from_cache(name, file, revision=revision) is None:
                raise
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
    except Exception as error:
        if _is_failing(error):
            status = _status_of(error)
            raise OutageError(f"The Hugging Face hub answers {status} for the model {model!r}.") from None
        if _is_unanswered(error):
            # A run names the commit once it has reached the hub. Before that, there may be no way to it.
            was_reached = _COMMIT.fullmatch(split_revision(model)[1] or "")
            raise (OutageError if was_reached else LadderError)(
                f"The model {model!r} is not a folder, and the Hugging Face hub does not answer. Without "
                "internet, copy the model to S3 and give its s3:// URI, or name a mirror in HF_ENDPOINT."
            ) from None
        if not isinstance(error, errors.HfHubHTTPError | errors.EntryNotFoundError | ConnectionError):
            raise
        raise LadderError(
            f"The model {model!r} is not a folder, and the Hugging Face hub did not supply it. Check the "
            "name and the network. A gated or private model needs HF_TOKEN in the environment."
        ) from None


def _is_failing(error: Exception) -> bool:
    status = _status_of(error)
    return status >= 500 or status in (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS)


def _status_of(error: Exception) -> int:
    """Return the hub's answer, or 0. Its client reports most failures as a file that is not in the cache."""
    from huggingface_hub.errors import HfHubHTTPError

    for cause in (error, error.__cause__):
        if isinstance(cause, HfHubHTTPError):
            return int(cause.response.status_code)
    return 0


def _is_unanswered(error: Exception) -> bool:
    """The class is known by its name, as the hub's client has changed its HTTP library more than once."""
    kinds = [*type(error).__mro__, *type(error.__cause__).__mro__]
    return any(kind.__name__ == "TransportError" for kind in kinds)
