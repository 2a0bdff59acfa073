"""Remembers which code and keys the user has named for which run, so that its folder is then enough.

The note is kept in the user's home. One in the run's folder would come along with a download.
"""

import hashlib
import os
from contextlib import suppress
from pathlib import Path, PurePosixPath

from ladder.config import Config
from ladder.config.server_keys import is_trusted, servers_with_keys, trust_key
from ladder.domain.code import absolute, is_code, trust
from ladder.storage.s3 import is_s3


def remember(domain: str, run: str) -> None:
    """Trust the domain, which the user has named for the run at that place."""
    trust(domain)
    if is_code(domain):
        _write_note(absolute(domain), run)


def recall(domain: str, stored: str) -> None:
    """Trust a stored domain, if the user has named the same code for that folder or one above it."""
    if is_code(domain) and "://" not in domain and _has_note(absolute(domain), stored):
        trust(domain)


def remember_keys(config: Config, run: str) -> None:
    """Note which of the config's servers the user has trusted with a key, for the run at that place."""
    for sampler in servers_with_keys(config).values():
        if is_trusted(sampler):
            _write_note(f"${sampler.key_variable} {sampler.url}", run)


def recall_keys(config: Config, stored: str) -> None:
    """As `recall`, for each server with the variable that holds its key."""
    for sampler in servers_with_keys(config).values():
        if _has_note(f"${sampler.key_variable} {sampler.url}", stored):
            trust_key(sampler)


def _write_note(subject: str, run: str) -> None:
    note = _note(subject, _place(run))
    with suppress(OSError):  # Without the note, the user is asked to name it again.
        note.parent.mkdir(parents=True, exist_ok=True)
        note.touch()


def _has_note(subject: str, stored: str) -> bool:
    place = _place(stored)
    return any(_note(subject, around).exists() for around in (place, *place.parents))


def _place(location: str) -> PurePosixPath:
    return PurePosixPath(location if is_s3(location) else Path(location).expanduser().resolve())


def _note(subject: str, place: PurePosixPath) -> Path:
    home = Path(os.environ.get("XDG_STATE_HOME") or "~/.local/state").expanduser()
    digest = hashlib.sha256(ascii((subject, place)).encode()).hexdigest()
    return home / "ladder" / "own-runs" / digest
