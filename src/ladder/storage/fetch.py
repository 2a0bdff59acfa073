"""Brings files and models that a URI names into a cache on this machine."""

import fcntl
import hashlib
import os
import posixpath
import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Annotated

from pydantic import StringConstraints

from ladder.errors import LadderError
from ladder.storage import hub
from ladder.storage.files import Record, atomic, read_record
from ladder.storage.mirror import Mirror, complete
from ladder.storage.mlflow_store import DATABASE, DEFAULT_HOME, URI_VARIABLE, connected, named_store
from ladder.storage.retry import retrying
from ladder.storage.s3 import SCHEME, Prefix, is_s3

if TYPE_CHECKING:
    from mlflow.entities.model_registry import ModelVersion

REGISTRY = "models:/"
# The folder of the weights, in a run and in a model that MLflow has packaged.
WEIGHTS = "model"
# MLflow marks a packaged model with this file, and keeps its tokenizer apart from its weights.
MLMODEL, TOKENIZER = "MLmodel", "components/tokenizer"
# A run keeps each model that it has made under `weights/`, and `model.json` names the current one.
KEPT_WEIGHTS, MODEL_RECORD, FORMAT_1 = "weights", "model.json", "format-1"
# Where weights stand in a run's folder. A registered model is laid out alike.
IN_A_RUN = re.compile(rf"(.+?)(/controls/[^/]+)?/({WEIGHTS}|(?:{KEPT_WEIGHTS}|checkpoints)/[^/]+)")


class ModelRecord(Record):
    """The content of `model.json`. Once it is written, training has ended."""

    weights: Annotated[str, StringConstraints(pattern=rf"^((\.\./)*{KEPT_WEIGHTS}/[\w-]+|{WEIGHTS})$")]
    """Their folder, from that of this record."""
    is_reopened: bool = False
    """Training has been given more steps, and this model serves only until they are taken."""


def is_remote(source: str) -> bool:
    return is_s3(source) or source.startswith(REGISTRY)


def is_on_hub(model: str) -> bool:
    return not (is_remote(model) or Path(model).expanduser().is_dir())


def local_file(source: str) -> Path:
    """Return the path itself, or that of a new copy of an object."""
    if not is_s3(source):
        return Path(source).expanduser()
    if not (paths := s3_files(source, pattern=False)):
        raise LadderError(f"There is no object {source}.")
    return paths[0]


def s3_files(uri: str, *, pattern: bool) -> list[Path]:
    """Download the object, or all that match a pattern such as `s3://bucket/exams/*.csv`."""
    bucket, _, key = uri[len(SCHEME) :].partition("/")
    prefix = Prefix(SCHEME + bucket)
    listed = prefix.list(re.split(r"[*?\[]", key)[0])
    names = [key] if key in listed else []
    if pattern and key and not names:
        names = [name for name in sorted(listed) if PurePosixPath("/", name).match(f"/{key}")]
    paths = {name: _cache() / "s3" / bucket / name for name in names}
    return [path for name, path in paths.items() if prefix.download(name, path)]


@contextmanager
def naming_objects() -> Iterator[None]:
    """Have an error about the copy of an object name the object's URI, which is what the user gave."""
    try:
        yield
    except LadderError as error:
        error.args = (str(error).replace(f"{_cache() / 's3'}/", SCHEME),)
        raise


@retrying
def local_model(model: str) -> str:
    """Return what transformers, TRL and vLLM can all load: a folder, or a plain name on the hub."""
    model = _weights(model)
    if is_on_hub(model):
        return str(hub.snapshot(model)) if hub.split_revision(model)[1] or hub.is_adapter(model) else model
    if not is_remote(model):
        return model
    folder = _from_s3(model) if is_s3(model) else _from_registry(_version(model))
    return str(folder / WEIGHTS if (folder / MLMODEL).exists() else folder)


def pinned(model: str, revision: str | None = None) -> str:
    """Return a name that means this model from any working directory, after an alias or a tag has moved."""
    model = _weights(model)
    if revision:
        if not is_on_hub(model) or hub.split_revision(model)[1]:
            raise LadderError(
                f"revision takes a plain name on the hub, and {model} is none. Set revision=null."
            )
        return hub.at_commit(model, revision)
    if model.startswith(REGISTRY):
        version = _version(model)
        return f"{REGISTRY}{version.name}/{version.version}"
    return str(Path(model).resolve()) if Path(model).is_dir() else model


def _weights(model: str) -> str:
    """`RUN` and `RUN/model` stand for the weights that the run has now, whose own name never changes."""
    folder = str(Prefix(model)) if is_s3(model) else str(Path(model).expanduser())
    if not (is_s3(model) or Path(folder).is_dir()):
        return model
    if folder.endswith(f"/{WEIGHTS}") and contains_file(folder.removesuffix(f"/{WEIGHTS}"), MODEL_RECORD):
        return _current_weights(folder.removesuffix(f"/{WEIGHTS}")) or folder
    if contains_model(folder):
        return folder
    inner = f"{folder}/{WEIGHTS}"
    return _current_weights(folder) or (inner if contains_model(inner) else folder)


def _current_weights(run: str) -> str | None:
    if not contains_file(run, MODEL_RECORD):
        return None
    weights = joined(run, read_record(local_file(f"{run}/{MODEL_RECORD}"), ModelRecord).weights)
    return weights if contains_model(weights) else None


def joined(folder: str, relative: str) -> str:
    """Return a path or an S3 URI without `..` in it."""
    if is_s3(folder):
        return SCHEME + posixpath.normpath(f"{folder[len(SCHEME) :]}/{relative}")
    return str(Path(folder, relative).resolve())


def named_in_format_1(model: str) -> str:
    """Return where the weights are that an adapter or a config of format 1 knew as `RUN/model`."""
    match = re.fullmatch(rf"(.+?)(?:/controls/([^/]+))?/{WEIGHTS}", model)
    if not match:
        return model
    kept, name = f"{match[1]}/{KEPT_WEIGHTS}", f"{match[2] or 'ladder'}-{FORMAT_1}"
    # Their config outlasts them, so that no later model is taken for them.
    return f"{kept}/{name}" if contains_file(kept, f"{name}.yaml") else model


def contains_model(folder: str) -> bool:
    return contains_file(folder, hub.MODEL_CONFIG) or contains_file(folder, hub.ADAPTER_CONFIG)


def contains_file(folder: str, name: str) -> bool:
    return name in Prefix(folder).list(name) if is_s3(folder) else Path(folder, name).is_file()


def model_file(model: str, name: str) -> Path | None:
    """Return a file from beside the weights of a pinned model, if it has one of that name."""
    if is_s3(model):
        return local_file(f"{model}/{name}") if contains_file(model, name) else None
    if is_on_hub(model):
        return hub.find_file(model, name)
    if model.startswith(REGISTRY):
        return _registered_file(model, name)
    path = Path(local_model(model), name)
    return path if path.is_file() else None


@retrying
def _registered_file(model: str, name: str) -> Path | None:
    """Leave the weights where they are. A version's files are in `model/`, or else at its top."""
    from mlflow.artifacts import download_artifacts, list_artifacts

    version = _version(model)
    if is_s3(source := str(version.source).rstrip("/")):
        return model_file(f"{source}/{WEIGHTS}", name) or model_file(source, name)

    def download(scratch: Path) -> None:
        scratch.mkdir()
        with connected(DEFAULT_HOME.resolve()) as client:
            top, uri = (
                client.get_model_version_download_uri(version.name, version.version),
                client.tracking_uri,
            )
            for place in (f"{top}/{WEIGHTS}", top):
                if name in [Path(entry.path).name for entry in list_artifacts(place, tracking_uri=uri)]:
                    download_artifacts(f"{place}/{name}", dst_path=str(scratch), tracking_uri=uri)
                    return

    path = _cached([source, str(version.creation_timestamp), name], download) / name
    return path if path.is_file() else None


def _version(uri: str) -> "ModelVersion":
    from mlflow.exceptions import MlflowException

    if not (match := re.fullmatch(rf"{REGISTRY}([^/@]+)(?:/(\d+)|@([\w-]+))", uri)):
        raise LadderError(f"{uri!r} is neither {REGISTRY}NAME/VERSION nor {REGISTRY}NAME@ALIAS.")
    name, number, alias = match.groups()
    missing = LadderError(f"MLflow's registry has no {uri}. {URI_VARIABLE} chooses the registry.")
    if not (named_store() or (DEFAULT_HOME / DATABASE).exists()):
        raise missing
    with connected(DEFAULT_HOME.resolve(), alone=True) as client:
        try:
            if alias:
                return client.get_model_version_by_alias(name, alias)
            return client.get_model_version(name, number)
        except MlflowException as error:
            if error.error_code in ("RESOURCE_DOES_NOT_EXIST", "INVALID_PARAMETER_VALUE"):
                raise missing from None
            raise


def _from_s3(uri: str) -> Path:
    prefix = Prefix(uri)
    tags = prefix.list()
    if not (names := sorted(complete(tags))):
        raise LadderError(f"{uri} holds no model{', as its upload has not finished' if tags else ''}.")
    identity = [uri, *(f"{name} {tags[name]}" for name in names)]
    return _cached(identity, lambda scratch: Mirror(prefix, scratch).pull())


def _from_registry(version: "ModelVersion") -> Path:
    from mlflow.artifacts import download_artifacts

    if is_s3(version.source):
        return _from_s3(str(version.source))

    def download(scratch: Path) -> None:
        with connected(DEFAULT_HOME.resolve()) as client:
            source = client.get_model_version_download_uri(version.name, version.version)
            found = download_artifacts(source, dst_path=f"{scratch}/all", tracking_uri=client.tracking_uri)
        for path in list(Path(found).iterdir()):
            path.rename(scratch / path.name)
        shutil.rmtree(scratch / "all")

    return _cached([str(version.source), str(version.creation_timestamp)], download)


def _cached(identity: list[str], fill: Callable[[Path], None]) -> Path:
    """Pods that share the cache take turns, so a model is downloaded once."""
    folder = _cache() / "models" / hashlib.sha256("\0".join(identity).encode()).hexdigest()[:20]
    folder.parent.mkdir(parents=True, exist_ok=True)
    with folder.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            with atomic(folder) as scratch:
                fill(scratch)
                if (tokenizer := scratch / TOKENIZER).is_dir():
                    shutil.copytree(tokenizer, scratch / WEIGHTS, dirs_exist_ok=True)
    return folder


def _cache() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "ladder"
