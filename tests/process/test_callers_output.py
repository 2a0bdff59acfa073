import logging
import os
import subprocess
import sys
from types import SimpleNamespace

import pytest

from ladder.process import output
from ladder.process.callers_output import showing_progress

CHILD = """
import logging
from ladder.process.output import configure_output, progress

configure_output()
with progress("Training", 1, log_each=True) as advance:
    advance()
logging.getLogger("ladder.trainer").warning("100% cut off")
"""

log = logging.getLogger("ladder.runs")


@pytest.fixture
def root(monkeypatch):
    """Call it in the test, since pytest adds its own handlers to the root after the fixtures."""

    def set_up(*handlers, level=logging.WARNING):
        monkeypatch.setattr(logging.root, "handlers", list(handlers))
        logging.root.setLevel(level)

    level = logging.root.level
    yield set_up
    logging.root.setLevel(level)
    logging.getLogger("ladder").setLevel(logging.NOTSET)


def on_screen():
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(logging.Formatter("mine: %(message)s"))
    return handler


def speak():
    with showing_progress(), showing_progress():
        log.info("at work")
        log.warning("take care")


@pytest.mark.parametrize(
    ("has_handler", "level", "lines"),
    [
        (False, logging.WARNING, ["at work", "Warning: take care"]),
        (True, logging.WARNING, ["at work", "mine: take care"]),
        (True, logging.INFO, ["mine: at work", "mine: take care"]),
    ],
)
def test_each_line_is_shown_once_and_logging_is_left_as_it_was(root, capsys, has_handler, level, lines):
    root(*[on_screen()] * has_handler, level=level)
    own, environment = logging.getLogger("ladder"), dict(os.environ)

    speak()

    assert capsys.readouterr().err.splitlines() == lines
    assert (own.handlers, own.level, own.propagate) == ([], logging.NOTSET, True)
    assert dict(os.environ) == environment


def test_a_log_file_gets_only_what_it_asked_for_and_the_screen_gets_all(root, capsys, tmp_path):
    root(file := logging.FileHandler(tmp_path / "log"))

    speak()
    file.close()

    assert (tmp_path / "log").read_text() == "take care\n"
    assert capsys.readouterr().err == "at work\nWarning: take care\n"


@pytest.mark.parametrize(
    ("level", "progress"), [(logging.NOTSET, ["Training 0/1", "Training 1/1"]), (logging.WARNING, [])]
)
def test_a_childs_lines_follow_the_callers_logging(root, capsys, level, progress):
    root()
    logging.getLogger("ladder").setLevel(level)

    with showing_progress():
        child = subprocess.run(
            [sys.executable, "-c", CHILD], capture_output=True, env=os.environ | {"FORCE_COLOR": "1"}
        )

    assert (child.returncode, child.stderr) == (0, b"")
    assert capsys.readouterr().err.splitlines() == [*progress, "Warning: 100% cut off"]


def test_two_days_of_steps_take_a_few_hundred_lines(root, capsys, monkeypatch):
    root()
    clock = SimpleNamespace(now=0, monotonic=lambda: clock.now)
    monkeypatch.setattr(output, "time", clock)

    with showing_progress(), output.progress("Training", 8640, log_each=True) as advance:
        for _ in range(8640):
            clock.now += 20
            advance()

    lines = capsys.readouterr().err.splitlines()
    assert 288 < len(lines) < 500
    assert (lines[1], lines[-1]) == ("Training 1/8640", "Training 8640/8640")
