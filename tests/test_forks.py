"""A forked command must look like any other process to the tests that start it."""

import fcntl
import json
import os
import signal
import subprocess
import sys

import pytest

from ladder.process.workers import Workers

pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")]

RANK = """
import fcntl, json, os, signal, sys, tempfile
held = open("lock", "w")
fcntl.flock(held, fcntl.LOCK_EX)
signal.signal(signal.SIGINT, lambda *_: sys.exit(7))
torch = sys.modules.get("torch")
print(json.dumps({
    "given": [sys.argv[1:], os.environ["RANK"], os.getcwd(), os.getppid(), tempfile.gettempdir()],
    "forked": bool(torch),
    "chance": [hash("ladder"), torch and torch.rand(1).item()],
}), flush=True)
print(input(), file=sys.stderr)
"""


@pytest.fixture
def start(tmp_path):
    (tmp_path / "rank.py").write_text(RANK)

    def start(**environment):
        process = subprocess.Popen(
            [sys.executable, "-m", "rank", "an argument"],
            cwd=tmp_path,
            env=os.environ | {"RANK": "3"} | environment,
            text=True,
            **dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE),
        )
        return process, json.loads(process.stdout.readline())

    return start


def test_a_fork_has_all_that_its_process_was_given(start, tmp_path):
    process, seen = start(TMPDIR=str(tmp_path.parent))

    assert seen["forked"]
    assert seen["given"] == [["an argument"], "3", str(tmp_path), os.getpid(), str(tmp_path.parent)]
    assert (process.communicate("typed\n"), process.returncode) == (("", "typed\n"), 0)


@pytest.mark.parametrize(
    ("sent", "code"),
    [(signal.SIGINT, 7), (signal.SIGTERM, -signal.SIGTERM), (signal.SIGKILL, -signal.SIGKILL)],
)
def test_a_signal_reaches_the_fork_which_is_gone_when_its_process_is(start, tmp_path, sent, code):
    process, _ = start()
    with process, (tmp_path / "lock").open() as lock:
        process.send_signal(sent)

        assert process.wait() == code
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)


def is_forked(_):
    return "tests.fixtures.mlflow_tables" in sys.modules


def test_a_worker_that_the_test_itself_starts_is_forked():
    with Workers(is_forked, seconds=60) as pool:
        assert list(pool.map([None])) == [True]


def test_forks_differ_in_their_hashes_and_random_numbers(start):
    chances = []
    while len({hashed for hashed, _ in chances}) < 2 or len(chances) < 3:
        assert len(chances) < 20
        process, seen = start()
        process.communicate("\n")
        chances.append(seen["chance"])

    assert len({number for _, number in chances}) == len(chances)


@pytest.mark.parametrize(
    ("environment", "hidden"),
    [
        ({"HF_HUB_OFFLINE": "yes"}, "nothing"),
        ({}, "peft"),
        pytest.param({}, "nothing", marks=pytest.mark.cold),
    ],
    ids=["a variable that is read on import", "another module of a loaded name", "the mark"],
)
def test_a_process_that_is_cold_or_differs_from_the_server_is_not_forked(
    start, tmp_path, environment, hidden
):
    (tmp_path / f"{hidden}.py").touch()

    process, seen = start(**environment)
    process.communicate("\n")

    assert not seen["forked"]
