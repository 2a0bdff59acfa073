"""Notices when the files behind a name have changed."""

import hashlib
from fnmatch import fnmatch
from pathlib import Path

from ladder.storage.s3 import Prefix, is_s3

WEIGHT_SUFFIXES = (".safetensors", ".bin")
# With the weights, these decide what a model answers.
MODEL_SETTINGS = (
    *("config.json", "adapter_config.json", "generation_config.json", "chat_template.*"),
    *("tokenizer*", "special_tokens_map.json", "added_tokens.json", "vocab*", "merges.txt", "*.model"),
)
# Training changes whole tensors, so a sample of blocks from a file of weights is enough to show it.
BLOCKS, BLOCK_BYTES = 1024, 4096


def content_digest(name: str) -> str | None:
    """Return a digest of a file, or of a folder's weights. There is none for a name on the hub."""
    path = Path(name).expanduser()
    if is_s3(name):
        tags = [tag for key, tag in sorted(Prefix(name).list().items()) if _is_weights(key)]
        return _digest(" ".join(tags).encode())
    if path.is_file():
        return _digest(path.read_bytes())
    return _digest(b"".join(_blocks(file) for file in _files(path) if _is_weights(file.name)))


def settings_digest(model: str) -> str | None:
    """Return a digest of a model's config, tokenizer and chat template, unless it is on the hub."""
    if is_s3(model):
        tags = [tag for key, tag in sorted(Prefix(model).list().items()) if _is_settings(key)]
        return _digest(" ".join(tags).encode())
    files = _files(Path(model).expanduser())
    return _digest(b"".join(file.read_bytes() for file in files if _is_settings(file.name)))


def folder_digest(folder: Path) -> str:
    """Return a digest of every byte of the folder's files."""
    digest = hashlib.sha256()
    for path in _files(folder):
        with path.open("rb") as file:
            digest.update(path.name.encode() + hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:12]


def _files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.glob("*") if path.is_file())


def _digest(content: bytes) -> str | None:
    return hashlib.sha256(content).hexdigest()[:20] if content else None


def _is_weights(name: str) -> bool:
    return "/" not in name and "model" in name and name.endswith(WEIGHT_SUFFIXES)


def _is_settings(name: str) -> bool:
    return "/" not in name and any(fnmatch(name, pattern) for pattern in MODEL_SETTINGS)


def _blocks(path: Path) -> bytes:
    size, blocks = path.stat().st_size, []
    with path.open("rb") as file:
        for start in range(0, size, max(size // BLOCKS, BLOCK_BYTES)):
            file.seek(start)
            blocks.append(file.read(BLOCK_BYTES))
    return b"".join([str(size).encode(), *blocks])
