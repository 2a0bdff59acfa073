"""What a program prints: its log, its errors and its progress, and no library's chatter."""

import json
import logging
import os
import signal
import sys
import textwrap
import threading
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Protocol

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

from ladder.errors import LadderError, describe
from ladder.process.background import in_background
from ladder.process.secrets import redact

# Libraries read these when they are imported. A user's own value wins.
LIBRARY_SETTINGS = {
    # Huge pages for large tensors on a CPU, where page faults would take a share of every step.
    "THP_MEM_ALLOC_ENABLE": "1",
    "TRANSFORMERS_VERBOSITY": "error",
    "HF_HUB_VERBOSITY": "error",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_DATASETS_DISABLE_PROGRESS_BARS": "1",
    "MLFLOW_LOGGING_LEVEL": "ERROR",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "2",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "30",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "TORCH_CPP_LOG_LEVEL": "ERROR",
    "VLLM_LOGGING_LEVEL": "WARNING",
    "VLLM_NO_USAGE_STATS": "1",
}
_SECONDS_BETWEEN_LINES = 10
MAX_SILENT_SECONDS = 45
CALLERS_LOG = "LADDER_CALLERS_LOG"
"""Set during a call of the Python interface. It names the file that takes the log of child processes."""
# A notebook keeps every line. So after the first few, the pause between lines grows with the time at work.
_FIRST_LINES, _PAUSE_SHARE, _LONGEST_PAUSE_SECONDS = 20, 0.02, 600


class _Console(Console):
    @property
    def is_terminal(self) -> bool:
        """A notebook sets FORCE_COLOR, which rich takes for a terminal. A cell would keep every frame."""
        return super().is_terminal and self.file.isatty()


# With rich's own output for Jupyter, each line would be a block of HTML.
console = _Console(stderr=True, markup=False, highlight=False, emoji=False, force_jupyter=False)
log = logging.getLogger(__name__)


class _Heartbeat:
    """Breaks a long silence in piped output, whatever the work is, so that nobody takes it for a hang."""

    def __init__(self) -> None:
        self.last_line = time.monotonic()
        self.activity = ""
        """What the innermost `progress` is counting."""

    def beat(self, done: threading.Event) -> None:
        # A signal that the main thread has blocked for a moment must wait for it, and not come here.
        signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
        started = self.last_line = time.monotonic()
        while not done.wait(self.last_line + MAX_SILENT_SECONDS - time.monotonic()):
            now = time.monotonic()
            if now - self.last_line >= MAX_SILENT_SECONDS:
                self.last_line = now
                line = f"Still at work after {duration(now - started)}{self.activity}\n"
                # The console has a lock, which a process that is forked meanwhile would never see released.
                with suppress(OSError):
                    os.write(2, line.encode(errors="replace"))


_heartbeat = _Heartbeat()


class ConsoleHandler(logging.Handler):
    """Prints through the console that draws the progress bars, so that a line lands above them."""

    def emit(self, record: logging.LogRecord) -> None:
        warning = record.levelno >= logging.WARNING
        line = f"Warning: {self.format(record)}" if warning else self.format(record)
        console.print(redact(line), style="yellow" if warning else None, soft_wrap=True)
        _heartbeat.last_line = time.monotonic()


class _ToCaller(logging.Handler):
    """Appends a child's log to the file that `callers_output.py` reads."""

    def __init__(self, path: str) -> None:
        super().__init__()
        self._path = Path(path)

    def emit(self, record: logging.LogRecord) -> None:
        line = json.dumps([record.name, record.levelno, redact(self.format(record))]) + "\n"
        # One write keeps the ranks' lines apart. A kept engine may outlive the call, and so the folder.
        with suppress(OSError), self._path.open("ab", buffering=0) as file:
            file.write(line.encode())


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 90 * 60 else f"{seconds / 3600:.1f} h"


def printable(text: str) -> str:
    """Spell out control characters, with which a model's text could take over the terminal."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


@contextmanager
def as_a_program(width: int | None = None) -> Iterator[None]:
    """Run the block as all that this process does. An expected error is a message and exit code 1.

    The message is wrapped to `width`, for a viewer that cuts long lines off.
    """
    configure_output()
    # Unwind as for Ctrl-C, so that workers end, files are uploaded and MLflow learns how the run did.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    speaks_for_the_node = os.environ.get("LOCAL_RANK", "0") == "0"
    try:
        with (
            in_background(_heartbeat.beat)
            if speaks_for_the_node and not console.is_terminal
            else nullcontext()
        ):
            yield
    except (LadderError, OSError) as error:
        print_error(describe(error), width)
        sys.exit(1)


def print_error(message: str, width: int | None = None) -> None:
    lines = f"Error: {redact(message)}".split("\n")
    if width:
        # A URI or a key stays in one piece, to be copied.
        wrapper = textwrap.TextWrapper(width, break_long_words=False, break_on_hyphens=False)
        lines = [wrapper.fill(line) for line in lines]
    console.print("\n".join(lines), style="red", soft_wrap=True)


def configure_output() -> None:
    for name, value in LIBRARY_SETTINGS.items():
        os.environ.setdefault(name, value)
    if not console.is_terminal:
        os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    if not sys.warnoptions:
        warnings.simplefilter("ignore")
    # KFP's executor has given the root a handler, which would print every HTTP request.
    logging.basicConfig(handlers=[logging.NullHandler()], level=logging.WARNING, force=True)
    log = logging.getLogger("ladder")
    callers_log = os.environ.get(CALLERS_LOG)
    log.addHandler(_ToCaller(callers_log) if callers_log else ConsoleHandler())
    log.setLevel(logging.INFO)
    log.propagate = False


class Advance(Protocol):
    def __call__(self, amount: int = 1, note: str = "") -> None: ...


@contextmanager
def progress(label: str, total: int | None, done: int = 0, *, log_each: bool = False) -> Iterator[Advance]:
    """Yield a function to call as work gets done.

    It is a bar on a terminal, and an occasional log line anywhere else:

        with progress("Writing variants", len(roots)) as advance:
            advance(note="41 kept")

    With `log_each`, every advance is a line, on a terminal too. A caller in Python gets fewer as time passes.
    """
    has_caller = CALLERS_LOG in os.environ
    prints_here = any(isinstance(it, ConsoleHandler) for it in logging.getLogger("ladder").handlers)
    bar = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(bar_width=24),
        MofNCompleteColumn(),
        TimeRemainingColumn(elapsed_when_finished=True),
        TextColumn("{task.fields[note]}", markup=False),
        console=console,
        disable=not (console.is_terminal and prints_here and log.isEnabledFor(logging.INFO)),
        redirect_stdout=False,
        refresh_per_second=2,
    )
    task = bar.add_task(label, total=total, completed=done, note="")
    started = last_line = time.monotonic()
    lines, outer_activity = 0, _heartbeat.activity

    def status() -> str:
        return f"{label} {done}" if total is None else f"{label} {done}/{total}"

    def pause() -> float:
        if not has_caller or lines < _FIRST_LINES:
            return 0 if log_each else _SECONDS_BETWEEN_LINES
        return min(max(_PAUSE_SHARE * (last_line - started), _SECONDS_BETWEEN_LINES), _LONGEST_PAUSE_SECONDS)

    def advance(amount: int = 1, note: str = "") -> None:
        nonlocal done, last_line, lines
        done += amount
        bar.update(task, completed=done, note="" if log_each else note)
        _heartbeat.activity = f": {status()}"
        is_due = done == total or time.monotonic() - last_line >= pause()
        if is_due and (log_each or bar.disable):
            log.info("%s%s", status(), f": {note}" if note else "")
            last_line, lines = time.monotonic(), lines + 1

    _heartbeat.activity = f": {status()}"
    if has_caller and bar.disable and done != total:  # A call has no heartbeat to say what is under way.
        log.info("%s", status())
    try:
        with bar:
            yield advance
    finally:
        _heartbeat.activity = outer_activity
