"""Remembers which code the user has named for which run, so that the run's folder is enough from then on.

The note is kept in the user's home. One in the run's folder would come along with a download.
"""

import hashlib
import os
from contextlib import suppress
from pathlib import Path, PurePosixPath

from ladder.domain.code import absolute, is_code, trust
from ladder.storage.s3 import is_s3


def remember(domain: str, run: str) -> None:
    """Trust the domain, which the user has named for the run at that place."""
    trust(domain)
    if is_code(domain):
        note = _note(domain, _place(run))
        with suppress(OSError):  # Without the note, the user is asked to name it again.
            note.parent.mkdir(parents=True, exist_ok=True)
            note.touch()


def recall(domain: str, stored: str) -> None:
    """Trust a stored domain, if the user has named the same code for that folder or one above it."""
    if is_code(domain) and "://" not in domain:
        place = _place(stored)
        if any(_note(domain, around).exists() for around in (place, *place.parents)):
            trust(domain)


def _place(location: str) -> PurePosixPath:
    return PurePosixPath(location if is_s3(location) else Path(location).expanduser().resolve())


def _note(domain: str, place: PurePosixPath) -> Path:
    home = Path(os.environ.get("XDG_STATE_HOME") or "~/.local/state").expanduser()
    digest = hashlib.sha256(ascii((absolute(domain), place)).encode()).hexdigest()
    return home / "ladder" / "own-runs" / digest
