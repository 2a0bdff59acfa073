import math
import operator
import os
import signal
import subprocess
import sys
import time
from functools import partial
from itertools import count, islice
from pathlib import Path

import pytest

from ladder.errors import LadderError
from ladder.process.workers import Workers

pytestmark = [pytest.mark.slow, pytest.mark.cold]

BUSY_PARENT = """
import operator, os, math, functools
from ladder.process.workers import Workers
items = [os.getpid, functools.partial(math.factorial, 10**9)]
results = Workers(operator.call, seconds=600, workers=1).map(items)
try:
    print(next(results), flush=True)
    next(results)
except KeyboardInterrupt:
    pass
"""


def calling(seconds=60, **options):
    return Workers(operator.call, seconds=seconds, **options)


def has_ended(pid):
    for _ in range(600):
        try:
            if Path(f"/proc/{pid}/stat").read_text().split()[2] == "Z":
                return True
        except (FileNotFoundError, ProcessLookupError):
            return True
        time.sleep(0.05)
    return False


def test_results_keep_their_order_whichever_worker_finishes_first():
    with calling(workers=3) as pool:
        items = [partial(time.sleep, 0.3), *(partial(abs, -n) for n in range(500))]
        assert list(pool.map(items)) == [None, *range(500)]


def test_work_is_spread_over_the_workers():
    with calling(workers=2) as pool:
        assert len(set(pool.map([os.getpid] * 8))) == 2


def test_a_call_that_never_leaves_c_is_killed_and_the_rest_go_on():
    with Workers(math.factorial, seconds=1, workers=1) as pool:
        before, stuck, *after = pool.map([3, 10**9, *[4] * 40])
    assert (before, stuck.cause, after) == (6, "timeout", [24] * 40)


def test_time_without_the_processor_does_not_count_towards_the_deadline():
    with calling(seconds=1, workers=1) as pool:
        assert list(pool.map([partial(time.sleep, 1.2)])) == [None]


def test_a_call_that_waits_for_ever_is_killed_even_if_it_cancels_the_alarm():
    with calling(seconds=0.2, workers=1) as pool:
        stuck, after = pool.map([partial(exec, "import signal; signal.alarm(0); signal.pause()"), os.getpid])
    assert (stuck.cause, stuck.reason) == ("timeout", "no result within 2 s of wall time")
    assert isinstance(after, int)


@pytest.mark.parametrize(
    ("item", "cause"),
    [
        (partial(bytearray, 3 << 30), "memory"),
        (os.abort, "crash"),
        (partial(math.sqrt, -1), "error"),
        (sys.exit, "error"),
    ],
)
def test_a_failure_names_its_cause_and_spoils_no_other_item(item, cause):
    with calling(workers=1) as pool:
        failure, after = pool.map([item, partial(abs, -2)])
    assert (failure.cause, after) == (cause, 2)


@pytest.mark.parametrize("new_session", [False, True])
def test_a_deadline_kills_what_the_worker_started(new_session, tmp_path):
    script = ["sh", "-c", 'sleep 600 & echo $$ $! > "$0"; wait', tmp_path / "pids"]
    with calling(seconds=0.3, workers=1) as pool:
        (stuck,) = pool.map([partial(subprocess.run, script, start_new_session=new_session)])
        assert stuck.cause == "timeout"
        assert [has_ended(pid) for pid in (tmp_path / "pids").read_text().split()] == [True, True]


def test_an_endless_input_is_read_lazily_and_a_map_may_be_abandoned():
    with Workers(abs, seconds=60, workers=2) as pool:
        assert list(islice(pool.map(count()), 5)) == [0, 1, 2, 3, 4]
        assert list(pool.map([-7, -8])) == [7, 8]


def test_a_worker_that_died_while_idle_is_replaced():
    with calling(workers=1) as pool:
        (first,) = pool.map([os.getpid])
        os.kill(first, signal.SIGKILL)
        assert has_ended(first)
        (second,) = pool.map([os.getpid])
        assert isinstance(second, int)
    assert has_ended(second)


def test_a_worker_that_cannot_start_is_an_error_and_not_a_loop():
    with calling(warm_up=partial(math.sqrt, -1)) as pool, pytest.raises(LadderError, match="could not start"):
        list(pool.map([os.getpid]))


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT])
def test_a_busy_worker_ends_quietly_with_its_parent(ending):
    command = [sys.executable, "-c", BUSY_PARENT]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    heed_ctrl_c = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(command, start_new_session=True, preexec_fn=heed_ctrl_c, **pipes) as parent:
        worker = int(parent.stdout.readline())
        time.sleep(0.3)
        os.killpg(parent.pid, ending)
        assert has_ended(worker)
        assert parent.stderr.read() == ""


@pytest.mark.parametrize("options", [{"seconds": 0}, {"seconds": math.nan}, {"seconds": 1, "workers": 0}])
def test_senseless_limits_are_refused(options):
    with pytest.raises(LadderError, match="must be"):
        Workers(abs, **options)
