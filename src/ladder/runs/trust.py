"""Remembers which code and API keys the user has named for which run, so that its folder is then enough.

A stored config may have come with a download, so it is trusted with neither. The notes are kept in the user's
home, because one in the run's folder would come along with the download.
"""

import hashlib
import os
from contextlib import suppress
from pathlib import Path, PurePosixPath

from ladder.config import Config, server_keys
from ladder.config.sections import SamplerConfig
from ladder.domain import code
from ladder.storage.s3 import is_s3


def remember(config: Config, run: str) -> None:
    """Note that the config's code and keys, as far as this process trusts them, belong to that run."""
    subjects = [code.absolute(source) for source in config.code if code.is_trusted(source)]
    for sampler in server_keys.servers_with_keys(config).values():
        if server_keys.is_trusted(sampler):
            subjects.append(_key_subject(sampler))
    for subject in subjects:
        note = _note(subject, _place(run))
        with suppress(OSError):  # Without the note, the user is asked to name it again.
            note.parent.mkdir(parents=True, exist_ok=True)
            note.touch()


def recall(config: Config, stored: str) -> None:
    """Trust a stored config's code and keys, if the user has named them for its folder or one above it."""
    for source in config.code:
        if "://" not in source and _has_note(code.absolute(source), stored):
            code.trust(source)
    for sampler in server_keys.servers_with_keys(config).values():
        if _has_note(_key_subject(sampler), stored):
            server_keys.trust_key(sampler)


def _key_subject(sampler: SamplerConfig) -> str:
    return f"${sampler.key_variable} {sampler.url}"


def _has_note(subject: str, stored: str) -> bool:
    place = _place(stored)
    return any(_note(subject, around).exists() for around in (place, *place.parents))


def _place(location: str) -> PurePosixPath:
    return PurePosixPath(location if is_s3(location) else Path(location).expanduser().resolve())


def _note(subject: str, place: PurePosixPath) -> Path:
    home = Path(os.environ.get("XDG_STATE_HOME") or "~/.local/state").expanduser()
    digest = hashlib.sha256(ascii((subject, place)).encode()).hexdigest()
    return home / "ladder" / "own-runs" / digest
