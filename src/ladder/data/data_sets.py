"""Finds the files of a Hugging Face data set, on the hub or in a folder.

`datasets` says which files make up a split, and ladder reads them as it does any others. `load_dataset`
would guess types, and turn the id `007` into 7 and the answer `0.50` into 0.5.
"""

import json
import logging
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ladder.data.tables import MAX_BYTES, too_large
from ladder.errors import LadderError, first_line

HUB = "hf://datasets/"
# `save_to_disk` writes the first for several splits, and the second for each.
_SPLITS, _SHARDS = "dataset_dict.json", "state.json"

_CHOICE = re.compile(r"(?P<place>.+?)(?::(?:(?P<subset>[\w.-]+)/)?(?P<split>[\w.-]+))?", re.DOTALL)
_REPOSITORY = re.compile(rf"{HUB}(?P<name>[^/@]+/[^/@]+)(?:@(?P<revision>[^/]+))?/?")
_NAMES_A_SPLIT = re.compile(r"(?<![a-z])(?:train|test|validation)(?![a-z])")
# The only split of a data set does not stand in for these splits if its name says that it is held out.
_HELD_OUT_FROM = {
    "train": re.compile(
        r"test|eval|held.?out|(?<![a-z])(?:val|valid|validation|dev)(?![a-z])", re.IGNORECASE
    ),
    "validation": re.compile(r"test", re.IGNORECASE),
}

log = logging.getLogger(__name__)


def is_data_set(source: str) -> bool:
    """A folder is one if `datasets` saved it, if it has a card, or if its files are named for splits."""
    if source.startswith("hf://"):
        return True
    folder = Path(_choice(source)[0]).expanduser()
    if not folder.is_dir():
        return False
    names = [path.name for pattern in ("*", "*/*") for path in folder.glob(pattern)]
    card = folder / "README.md"
    has_card = card.is_file() and card.read_bytes().startswith(b"---")
    return has_card or any(name in (_SPLITS, _SHARDS) or _NAMES_A_SPLIT.search(name) for name in names)


def data_set_files(source: str, *, default_split: str) -> list[Path]:
    """Return the files of `PLACE`, `PLACE:SPLIT` or `PLACE:SUBSET/SPLIT`, or those that a hub URI matches."""
    place, subset, split = _choice(source)
    try:
        if place.startswith("hf://") and not _REPOSITORY.fullmatch(place):
            return _download(source)
        splits = _splits(place, subset)
        paths = []
        for file in splits[_chosen(place, splits, split, default_split)]:
            paths += _download(file) if file.startswith(HUB) else [Path(file)]
        return paths
    except (OSError, ValueError, RuntimeError) as error:
        hint = " A gated or private one needs HF_TOKEN in the environment." if place.startswith(HUB) else ""
        raise LadderError(f"Cannot read the data set {source}: {first_line(error)}{hint}") from None


def _choice(source: str) -> tuple[str, str | None, str | None]:
    """Return the place, the subset and the split that the source names."""
    match = _CHOICE.fullmatch(source)
    if not match or Path(source).expanduser().exists():
        return source, None, None
    return match["place"], match["subset"], match["split"]


def _splits(place: str, subset: str | None) -> dict[str, list[str]]:
    folder = Path(place).expanduser()
    if (folder / _SPLITS).is_file():
        return {
            name: _shards(folder / name) for name in json.loads((folder / _SPLITS).read_bytes())["splits"]
        }
    if (folder / _SHARDS).is_file():
        return {"": _shards(folder)}

    from datasets import get_dataset_config_names, load_dataset_builder

    remote = _REPOSITORY.fullmatch(place)
    name, revision = (remote["name"], remote["revision"]) if remote else (str(folder.resolve()), None)
    try:
        builder = load_dataset_builder(name, subset, revision=revision)
    except ValueError:
        subsets = get_dataset_config_names(name, revision=revision)
        if len(subsets) == 1 and not subset:
            raise
        raise LadderError(
            f"{place} has the subsets {', '.join(subsets)}. Give {place}:SUBSET/SPLIT."
        ) from None
    return {str(split): list(files) for split, files in builder.config.data_files.items()}


def _shards(folder: Path) -> list[str]:
    shards = json.loads((folder / _SHARDS).read_bytes()).get("_data_files", [])
    return [str(folder / shard["filename"]) for shard in shards]


def _chosen(place: str, splits: Mapping[str, object], split: str | None, default: str) -> str:
    wanted = split or default
    if wanted in splits:
        return wanted
    if split or len(splits) != 1:
        others = ", ".join(filter(None, splits)) or "none"
        raise LadderError(f"{place} has no split {wanted!r} (it has: {others}). Choose one as {place}:SPLIT.")
    [only] = splits
    if wanted in _HELD_OUT_FROM and _HELD_OUT_FROM[wanted].search(only):
        raise LadderError(
            f"{place} has no split {wanted!r}, and its only split, {only!r}, is held out by its name. "
            f"To use it as data.{wanted} all the same, give {place}:{only}."
        )
    if only:
        log.warning("%s has no split %r, so its only split, %r, is read.", place, wanted, only)
    return only


def _download(pattern: str) -> list[Path]:
    from huggingface_hub import HfFileSystem, hf_hub_download

    hub: Any = HfFileSystem()
    found = hub.glob(pattern, detail=True) if pattern.startswith(HUB) else {}
    sizes = {name: entry["size"] for name, entry in found.items() if entry["type"] == "file"}
    if not sizes:
        raise LadderError(f"No file is at {pattern}. Give {HUB}OWNER/NAME, or a file or a pattern under it.")
    if max(sizes.values()) > MAX_BYTES:
        raise too_large(pattern)
    return [
        Path(hf_hub_download(file.repo_id, file.path_in_repo, repo_type="dataset", revision=file.revision))
        for file in map(hub.resolve_path, sorted(sizes))
    ]
