"""Shows ladder's progress during a call from a notebook or a script, and leaves logging as it was found.

Child processes log to a file, and this process logs those lines again. So the caller's settings apply to them
too, and they reach a cell whether or not the kernel captures what children print.
"""

import json
import logging
import os
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from ladder.process.background import in_background
from ladder.process.output import CALLERS_LOG, LIBRARY_SETTINGS, ConsoleHandler

POLL_SECONDS = 0.1
# Libraries read the other settings when they are imported, so those would outlast the call.
_READ_AT_EACH_USE = ("MLFLOW_HTTP_", "MLFLOW_ENABLE_", "MLFLOW_SUPPRESS_", "MLFLOW_DISABLE_")

_ladders_log = logging.getLogger("ladder")


@contextmanager
def showing_progress() -> Iterator[None]:
    """Print ladder's log for the length of the block, unless a command or an outer call does so already."""
    if any(isinstance(handler, ConsoleHandler) for handler in _ladders_log.handlers):
        yield
        return
    settings = {name: value for name, value in LIBRARY_SETTINGS.items() if name.startswith(_READ_AT_EACH_USE)}
    with TemporaryDirectory(prefix="ladder-log-") as folder:
        path = Path(folder, "log.jsonl")
        path.touch()
        with (
            _environment_defaults(settings | {CALLERS_LOG: str(path)}),
            _printing_log(),
            in_background(partial(_relay, path)),
        ):
            yield


class _BesideTheCallers(ConsoleHandler):
    """Gives the caller's handlers the lines that they would have had, and prints those that none shows."""

    def __init__(self) -> None:
        super().__init__()
        self._wants_info = _ladders_log.isEnabledFor(logging.INFO)
        self._own = list(_ladders_log.handlers)
        self._propagates = _ladders_log.propagate

    def emit(self, record: logging.LogRecord) -> None:
        handlers = [*self._own, *(logging.root.handlers if self._propagates else ())]
        is_wanted = self._wants_info or record.levelno != logging.INFO
        takers = [handler for handler in handlers if is_wanted and record.levelno >= handler.level]
        for handler in takers:
            handler.handle(record)
        if all(isinstance(handler, logging.FileHandler | logging.NullHandler) for handler in takers):
            super().emit(record)


@contextmanager
def _printing_log() -> Iterator[None]:
    log = _ladders_log
    before = log.handlers, log.propagate, log.level
    log.handlers, log.propagate = [_BesideTheCallers()], False
    if log.level == logging.NOTSET:  # A level on this logger is the caller's choice for ladder.
        log.setLevel(min(log.getEffectiveLevel(), logging.INFO))
    try:
        yield
    finally:
        log.handlers, log.propagate, level = before
        log.setLevel(level)


@contextmanager
def _environment_defaults(settings: Mapping[str, str]) -> Iterator[None]:
    added = {name: value for name, value in settings.items() if name not in os.environ}
    os.environ.update(added)
    try:
        yield
    finally:
        for name in added:
            os.environ.pop(name, None)


def _relay(path: Path, done: threading.Event) -> None:
    """Log each line that a child appends, until the call is over and all are read."""
    unfinished, is_over = b"", False
    with path.open("rb") as file:
        while not is_over:
            is_over = done.wait(POLL_SECONDS)
            *lines, unfinished = (unfinished + file.read()).split(b"\n")
            for line in lines:
                name, level, message = json.loads(line)
                logging.getLogger(name).log(level, "%s", message)
