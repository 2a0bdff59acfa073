"""Sends ladder's log to standard error, and keeps the libraries' chatter out of it."""

import logging
import os
import sys
import warnings

from ladder.progress import console

# Libraries read these when they are imported. A user's own value wins.
LIBRARY_SETTINGS = {
    "TRANSFORMERS_VERBOSITY": "error",
    "HF_HUB_VERBOSITY": "error",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_DATASETS_DISABLE_PROGRESS_BARS": "1",
    "MLFLOW_LOGGING_LEVEL": "ERROR",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "2",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "TRL_EXPERIMENTAL_SILENCE": "1",
    "TORCH_CPP_LOG_LEVEL": "ERROR",
    "VLLM_LOGGING_LEVEL": "WARNING",
}


class _ConsoleHandler(logging.Handler):
    """Prints through the console that draws the progress bars, so that a line lands above them."""

    def emit(self, record: logging.LogRecord) -> None:
        warning = record.levelno >= logging.WARNING
        line = f"Warning: {self.format(record)}" if warning else self.format(record)
        console.print(line, style="yellow" if warning else None, soft_wrap=True)


def printable(text: str) -> str:
    """Spell out control characters, with which a model's text could take over the terminal."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def configure_output() -> None:
    for name, value in LIBRARY_SETTINGS.items():
        os.environ.setdefault(name, value)
    if not console.is_terminal:
        os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    if not sys.warnoptions:
        warnings.simplefilter("ignore")
    logging.getLogger().addHandler(logging.NullHandler())
    log = logging.getLogger("ladder")
    log.addHandler(_ConsoleHandler())
    log.setLevel(logging.INFO)
    log.propagate = False
