"""The program of a training pod: runs torchrun on a stored job, and starts it again when a node was lost.

Kubernetes then has only the lost pod to replace. The others keep their nodes, and their place in a queue.
torchrun reads the node's rank and the first node's address from the variables `PET_*`.
"""

import argparse
import logging
import multiprocessing
import os
import signal
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta
from importlib import import_module
from multiprocessing.process import BaseProcess
from pathlib import Path

import psutil

from ladder.errors import LadderError, first_line
from ladder.kubeflow.heartbeat import Heartbeat
from ladder.kubeflow.job import MORE_MEMORY
from ladder.process.output import as_a_program
from ladder.runs.layout import RunFolder
from ladder.runs.rank_group import AGAIN, DONE, FAULT, LOST, POLL_SECONDS, PROPOSED
from ladder.runs.stored_job import Address
from ladder.storage.mirror import complete
from ladder.storage.retry import retrying
from ladder.storage.s3 import Prefix
from ladder.trainer.launch import MODULE, torchrun

MAX_STARTS_WITHOUT_CHECKPOINT = 6
RENDEZVOUS_SECONDS = 1800
SECONDS_BETWEEN_POLLS = 30
TORCHRUN_PORT = 29500

# Under `python -m`, `__name__` is outside ladder's log.
log = logging.getLogger("ladder.nodes")


class Pod:
    """Runs torchrun until the job is done or has failed for good.

    `options` go to the ranks. With `abandoned_after`, the pod also ends once the task that follows the job
    has sent no heartbeat for that many seconds.
    """

    def __init__(self, job: Address, options: Sequence[str], *, abandoned_after: float | None) -> None:
        self._job, self._options = job, options
        self._abandoned_after = abandoned_after
        self._heartbeat = Heartbeat(job)
        self._missed_beats = 0
        self._torchrun: BaseProcess | None = None
        self._is_stopping = False

    def run(self) -> int:
        """Return the exit code. The Job gives up on `FAULT`, and replaces the pod on any other but 0."""
        signal.signal(signal.SIGTERM, lambda *_: self._stop())
        import_module("torch.distributed.run")  # once, for all starts
        fruitless_starts, checkpoints = 0, self._checkpoints()
        while fruitless_starts < MAX_STARTS_WITHOUT_CHECKPOINT:
            code = AGAIN if self._is_stopping else self._start()
            if code in (DONE, FAULT):
                return code
            if self._is_abandoned:
                return _fail("No task follows this Job any more. The run resumes when it is started again.")
            if self._is_stopping:
                return 128 + signal.SIGTERM
            before, checkpoints = checkpoints, self._checkpoints()
            fruitless_starts = fruitless_starts + 1 if checkpoints == before else 0
            log.info("Starting again, once all nodes are there.")
        return _fail(f"Training began {fruitless_starts} times without reaching a checkpoint. See the log.")

    @property
    def _is_abandoned(self) -> bool:
        """One missed beat is not enough: after an outage of S3, the task may not have had its turn yet."""
        return self._missed_beats > 1

    def _start(self) -> int:
        """Run torchrun once, in a process and a folder of its own, so that it leaves no store or download."""
        with tempfile.TemporaryDirectory(prefix="ladder-") as scratch:
            process = multiprocessing.get_context("fork").Process(target=self._run_torchrun, args=[scratch])
            process.start()
            self._torchrun = process
            while process.is_alive():
                if self._is_stopping or self._is_abandoned:
                    self._stop()
                    process.join()
                process.join(min(SECONDS_BETWEEN_POLLS, self._abandoned_after or SECONDS_BETWEEN_POLLS))
                if self._abandoned_after:
                    has_stopped = self._heartbeat.has_stopped(self._abandoned_after)
                    self._missed_beats = self._missed_beats + 1 if has_stopped else 0
            self._torchrun = None
            return AGAIN if process.exitcode is None else process.exitcode

    def _stop(self) -> None:
        self._is_stopping = True
        process = self._torchrun
        if process and process.is_alive():
            self._torchrun = None
            if psutil.Process(process.pid).children():
                process.terminate()
            else:
                # torchrun heeds no signal while it waits for the other nodes, and has nothing to save then.
                process.kill()

    def _run_torchrun(self, scratch: str) -> None:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        os.environ["TMPDIR"] = tempfile.tempdir = scratch
        # torchrun expands `$`.
        arguments = [argument.replace("$", "$$") for argument in (str(self._job), *self._options)]
        try:
            _wait_for_a_new_store()
            failures = torchrun([f"--rdzv-conf=timeout={RENDEZVOUS_SECONDS}", "-m", MODULE, *arguments])
        except RuntimeError as error:
            log.warning("The nodes did not all meet: %s", first_line(error))
            sys.exit(AGAIN)
        if not failures:
            sys.exit(DONE)
        if any(failure.code == FAULT for failure in failures):
            sys.exit(FAULT)
        earliest = failures[0]
        if earliest.code == -signal.SIGKILL:
            sys.exit(_fail(f"{earliest} {MORE_MEMORY}"))
        if earliest.code != AGAIN:
            log.warning("%s", earliest)
        sys.exit(AGAIN)

    def _checkpoints(self) -> list[str]:
        folder = RunFolder(Path()).training(self._job.arm).checkpoints
        try:
            return sorted(complete(retrying(Prefix(self._job.run).list)(f"{folder}/")))
        except LadderError:  # the ranks meet the same error, and report it
            return []


def _wait_for_a_new_store() -> None:
    """Return once the first node serves a store that no earlier start has used. End any such start.

    The first node's torchrun serves the store, and after a failure no barrier makes it end before the others.
    A torchrun that joined the old store would take its ranks from there. The first node's next torchrun would
    then wait for it, and its ranks for the first node's, until a timeout of many minutes.
    """
    from torch.distributed import PrefixStore, TCPStore, run  # type: ignore[attr-defined]

    place = run.parse_args([MODULE])
    # With an endpoint of the user's, torchrun finds its store in another way.
    if place.node_rank == 0 or place.rdzv_endpoint:
        return
    port, timeout = place.master_port or TORCHRUN_PORT, timedelta(seconds=RENDEZVOUS_SECONDS)
    while True:
        # Without `wait_for_workers`, the first node does not count this connection as a node.
        connection = TCPStore(place.master_addr, port, timeout=timeout, wait_for_workers=False)
        store = PrefixStore("ladder/0", connection)  # the keys of `RankGroup`
        with suppress(RuntimeError):  # the store has closed
            if not store.check(["joined/0"]):
                return
            log.info("Waiting for the first node to end its last start.")
            while True:
                # Its ranks may still be waiting for the pod that this one replaces.
                store.compare_set(PROPOSED, "", LOST.model_dump_json())
                time.sleep(POLL_SECONDS)


def _fail(message: str) -> int:
    print(f"Error: {message}", file=sys.stderr, flush=True)
    return FAULT


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--abandoned-after", type=float, metavar="SECONDS")
    parser.add_argument("job")
    parser.add_argument("options", nargs=argparse.REMAINDER, help="for the ranks")
    given = parser.parse_args()
    with as_a_program():
        sys.exit(Pod(Address.of(given.job), given.options, abandoned_after=given.abandoned_after).run())
