"""Run a function over many items in processes that die at a deadline and are replaced.

A worker is a fresh interpreter, not a fork or a `multiprocessing` child. A fork would inherit the
trainer's threads and address space, and a spawned child would import the user's main script again.
"""

import inspect
import math
import os
import resource
import signal
import subprocess
import sys
import time
import traceback
import weakref
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import islice
from multiprocessing.connection import Connection, Pipe, wait
from pathlib import Path
from typing import Any, Generic, Literal, Self, TypeVar

from ladder.errors import LadderError
from ladder.process.guard import KILLED, fork_under_guard
from ladder.process.secrets import redact, without_ladders_keys

Item = TypeVar("Item")
Result = TypeVar("Result")

MEMORY_BYTES = 2 << 30
TIMED_OUT = "no result within"
CRASHED = "the process ended with status"
"""These two begin a failure's reason. Stored attempts are recognized by them, so they must not change."""

_WALL_TIME_FACTOR = 10
# Well inside the 30 minutes for which the other ranks of a training wait for this one.
_MOST_EXTRA_WALL_SECONDS = 300
_MOST_DEFAULT_WORKERS = 16
_READ_AHEAD_PER_WORKER = 256
_LARGEST_CHUNK = 16
_LONGEST_TRACEBACK = 4000
_FUTURES = str(Path(inspect.getfile(ThreadPoolExecutor)).parent)


@dataclass(frozen=True)
class Failure:
    """Stands in for the result of an item that gave none."""

    cause: Literal["timeout", "memory", "error", "crash"]
    reason: str
    seconds: float
    traceback: str | None = None
    """Of an error."""


class Workers(Generic[Item, Result]):
    """A pool in which each item has `seconds` and each process `memory_bytes` beyond what its imports take.

        with Workers(math.factorial, seconds=1) as pool:
            small, huge = pool.map([5, 10**9])  # 120, Failure("timeout", ...)

    The `seconds` are CPU time, so a busy machine does not use them up. An item that waits, as for a
    subprocess or a server, ends after ten times as much wall time, and at most five minutes more.

    `function` and `warm_up` must be importable, so not defined in `__main__`. A worker imports them and
    calls `warm_up` once, before any deadline runs. Workers start when they are first needed.
    A worker takes with it all the processes that it has started. It does not inherit the keys to S3,
    MLflow and the hub, but it is no sandbox.

    With `overlapping`, for a function that mostly waits, a worker runs up to 16 items at once in threads. If
    it is killed, any of them may be to blame, so each is then run alone.
    """

    def __init__(
        self,
        function: Callable[[Item], Result],
        *,
        seconds: float,
        workers: int | None = None,
        memory_bytes: int = MEMORY_BYTES,
        warm_up: Callable[[], object] | None = None,
        overlapping: bool = False,
    ) -> None:
        if not 0 < seconds < 1e6:
            raise LadderError(f"The time limit must be between 0 and a million seconds, not {seconds}.")
        if workers is not None and workers < 1:
            raise LadderError(f"There must be at least one worker, not {workers}.")
        self._setup = _Setup(function, warm_up, seconds, memory_bytes, overlapping)
        self._size = workers or min(_usable_cores(), _MOST_DEFAULT_WORKERS)
        self._idle: list[_Worker] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """End the workers. A later `map` starts new ones."""
        while self._idle:
            self._idle.pop().stop()

    def map(self, items: Iterable[Item]) -> Iterator[Result | Failure]:
        """Yield each item's result in order, reading only a bounded number of items ahead."""
        numbered = enumerate(items)
        waiting: deque[tuple[int, Item]] = deque()
        busy: dict[Any, _Worker] = {}
        finished: dict[int, Result | Failure] = {}
        suspects: set[int] = set()
        read = yielded = 0
        try:
            while True:
                fresh = list(islice(numbered, self._size * _READ_AHEAD_PER_WORKER - (read - yielded)))
                waiting.extend(fresh)
                read += len(fresh)
                if read == yielded:
                    return
                while waiting and len(busy) < self._size:
                    worker = self._take_worker()
                    busy[worker.connection] = worker
                    worker.assigned.extend(self._take_chunk(waiting, suspects, self._size - len(busy) + 1))
                    worker.begin()
                for worker, results in _next_results(list(busy.values())):
                    if worker.has_stopped and self._setup.overlapping and worker.assigned:
                        worker.assigned.appendleft(worker.last)
                        suspects.update(number for number, _ in worker.assigned)
                    else:
                        finished.update(results)
                    if worker.has_stopped:
                        waiting.extendleft(reversed(busy.pop(worker.connection).assigned))
                    elif not worker.assigned:
                        self._idle.append(busy.pop(worker.connection))
                while yielded in finished:
                    yield finished.pop(yielded)
                    yielded += 1
        finally:
            for worker in busy.values():
                worker.stop()

    def _take_chunk(
        self, waiting: deque[tuple[int, Item]], suspects: set[int], free_workers: int
    ) -> list[tuple[int, Item]]:
        """Chunks save round trips, and shrink as work runs out so that no worker is left idle."""
        count = 1 + len(waiting) // (4 * self._size)
        if self._setup.overlapping:
            count = math.ceil(len(waiting) / free_workers)
        # Suspects stand at the front of the queue.
        count = 1 if waiting[0][0] in suspects else min(count, _LARGEST_CHUNK)
        return [waiting.popleft() for _ in range(count)]

    def _take_worker(self) -> "_Worker":
        while self._idle:
            worker = self._idle.pop()
            if not worker.connection.poll():  # An idle worker sends nothing but its end.
                return worker
            worker.stop()
        return _Worker(self._setup)


@dataclass(frozen=True)
class _Setup:
    function: Callable[[Any], Any]
    warm_up: Callable[[], object] | None
    seconds: float
    memory_bytes: int
    overlapping: bool


class _Worker:
    """The parent's end of one process."""

    def __init__(self, setup: _Setup) -> None:
        self.assigned: deque[tuple[int, Any]] = deque()
        self.last: tuple[int, Any]
        """The item that was last given a result."""
        self._seconds = setup.seconds
        self._wall_seconds = min(setup.seconds * _WALL_TIME_FACTOR, setup.seconds + _MOST_EXTRA_WALL_SECONDS)
        self._is_ready = False
        self._since = 0.0
        self.connection, far_end = Pipe()
        settings = {"PYTHONPATH": os.pathsep.join(map(str, sys.path)), "OMP_NUM_THREADS": "1"}
        if setup.overlapping:  # Each thread's own arena would take 64 MB of the address space.
            settings["MALLOC_ARENA_MAX"] = "2"
        with far_end:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-c", f"from {__name__} import _serve; _serve({far_end.fileno()})"],
                pass_fds=[far_end.fileno()],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                env=without_ladders_keys(os.environ) | settings,
                start_new_session=True,  # Ctrl-C is the parent's to handle.
            )
        self.stop = weakref.finalize(self, _stop, self.process, self.connection)
        self.connection.send(setup)

    @property
    def has_stopped(self) -> bool:
        return not self.stop.alive

    @property
    def deadline(self) -> float:
        """When the current item's wall time is up, by `time.perf_counter`. Starting has no deadline."""
        return self._since + self._wall_seconds if self._is_ready else math.inf

    def begin(self) -> None:
        """Send the assigned items, unless the process is still starting: `receive` does it then."""
        if self._is_ready:
            self._since = time.perf_counter()
            with suppress(ConnectionError):  # If it has just died, `receive` will say so.
                self.connection.send([item for _, item in self.assigned])

    def receive(self) -> dict[int, Any]:
        """Take one message, and return the result that it holds, if any, under its item's number."""
        try:
            message = self.connection.recv()
        except (EOFError, ConnectionError):
            message = self._explain_exit()
        if not self._is_ready:
            if isinstance(message, Failure):
                raise LadderError(f"A worker process could not start: {message.reason}.")
            self._is_ready = True
            self.begin()
            return {}
        self._since = time.perf_counter()
        return self._settle(message)

    def time_out(self) -> dict[int, Any]:
        """End the process, and return the current item's failure under its number."""
        self.stop()
        failure = Failure("timeout", f"{TIMED_OUT} {self._wall_seconds:g} s of wall time", self._wall_seconds)
        return self._settle(failure)

    def _settle(self, result: Any) -> dict[int, Any]:
        self.last = self.assigned.popleft()
        return {self.last[0]: result}

    def _explain_exit(self) -> Failure:
        with suppress(subprocess.TimeoutExpired):  # It may have closed its end, and live on.
            self.process.wait(self._wall_seconds)
        self.stop()
        status = self.process.returncode
        if status == KILLED + signal.SIGPROF:
            return Failure("timeout", f"{TIMED_OUT} {self._seconds:g} s", self._seconds)
        status = KILLED - status if status > KILLED else status
        return Failure("crash", f"{CRASHED} {status}", time.perf_counter() - self._since)


def _next_results(workers: list[_Worker]) -> Iterator[tuple[_Worker, dict[int, Any]]]:
    """Wait for a message or a deadline. Yield each worker that has reached either, with its results."""
    seconds_left = min(worker.deadline for worker in workers) - time.perf_counter()
    timeout = None if seconds_left == math.inf else max(seconds_left, 0)
    ready = wait([worker.connection for worker in workers], timeout)
    now = time.perf_counter()
    for worker in workers:
        if worker.connection in ready:
            yield worker, worker.receive()
        elif worker.deadline <= now:
            yield worker, worker.time_out()


def _usable_cores() -> int:
    """A container is told its share by the variable that Python itself reads from 3.13 on."""
    if (told := os.environ.get("PYTHON_CPU_COUNT", "")).isdecimal():
        return max(1, int(told))
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def _stop(process: "subprocess.Popen[bytes]", connection: Connection) -> None:
    with process, connection:
        process.terminate()


def _serve(descriptor: int) -> None:
    """A worker's life. The kernel ends it by signal, which works even inside a C call that never returns."""
    fork_under_guard(descriptor)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGALRM, signal.SIGPIPE, signal.SIGPROF])

    connection = Connection(descriptor)
    setup = _attempt(_prepare, connection)
    connection.send(setup if isinstance(setup, Failure) else None)
    threads = ThreadPoolExecutor(_LARGEST_CHUNK)
    while True:
        try:
            chunk = connection.recv()
        except (EOFError, ConnectionError):
            return
        calls: list[Callable[[], Any]] = [partial(_attempt, setup.function, item) for item in chunk]
        if setup.overlapping:
            calls = [threads.submit(call).result for call in calls]
        for call in calls:
            signal.signal(signal.SIGPROF, signal.SIG_DFL)  # The last item may have left a handler.
            signal.setitimer(signal.ITIMER_PROF, setup.seconds)
            result = call()
            signal.setitimer(signal.ITIMER_PROF, 0)
            signal.alarm(0)  # An alarm that the item has left would go off in a later one.
            connection.send(result)


def _prepare(connection: Connection) -> _Setup:
    setup: _Setup = connection.recv()
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if sys.platform == "linux":  # macOS does not enforce this limit.
        inherited, ceiling = resource.getrlimit(resource.RLIMIT_AS)
        mapped = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
        if inherited == resource.RLIM_INFINITY or inherited > mapped + setup.memory_bytes:
            resource.setrlimit(resource.RLIMIT_AS, (mapped + setup.memory_bytes, ceiling))
    if setup.warm_up:
        setup.warm_up()
    return setup


def _attempt(function: Callable[[Any], Any], item: object) -> Any:
    start = time.perf_counter()
    try:
        return _call_in_this_process(function, item)
    except MemoryError:
        return Failure("memory", "out of memory", time.perf_counter() - start)
    except (Exception, SystemExit) as error:
        reason = redact(f"{type(error).__name__}: {error}")[:200]
        return Failure("error", reason, time.perf_counter() - start, _traceback(error))


def _call_in_this_process(function: Callable[[Any], Any], item: object) -> Any:
    """End any child that the function forks and lets return or raise, or it would act as a second worker."""
    worker = os.getpid()
    status = 1
    try:
        result = function(item)
        status = 0
        return result
    except SystemExit as ending:
        status = ending.code if isinstance(ending.code, int) else int(ending.code is not None)
        raise
    finally:
        if os.getpid() != worker:
            with suppress(OSError, ValueError):
                sys.stdout.flush()
                sys.stderr.flush()
            os._exit(status)


def _traceback(error: BaseException) -> str:
    """Begin where the user's code does, if any was reached."""
    own, frames = str(Path(__file__).parents[1]) + os.sep, error.__traceback__
    while frames and frames.tb_frame.f_code.co_filename.startswith((own, _FUTURES)):
        frames = frames.tb_next
    lines = traceback.format_exception(type(error), error, frames or error.__traceback__)
    return redact("".join(lines))[-_LONGEST_TRACEBACK:]
