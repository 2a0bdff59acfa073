"""The program of a training pod: it runs torchrun on the stored job, and again when a node was lost.

So Kubernetes has only the lost pod to replace. The others keep their nodes, and their place in a queue.

A training pod's command. torchrun takes the node's place from the variables `PET_*`.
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
from importlib import import_module
from multiprocessing.process import BaseProcess
from pathlib import Path

import psutil

from ladder.errors import LadderError, first_line
from ladder.kubeflow.heartbeat import Heartbeat
from ladder.kubeflow.job import MORE_MEMORY
from ladder.process.output import as_a_program
from ladder.runs.layout import RunFolder
from ladder.runs.rank_group import AGAIN, DONE, FAULT
from ladder.runs.stored_job import Address
from ladder.storage.mirror import complete
from ladder.storage.retry import retrying
from ladder.storage.s3 import Prefix
from ladder.trainer.launch import MODULE, torchrun

FRUITLESS_STARTS = 6
GATHERING_SECONDS = 1800
SECONDS_BETWEEN_LOOKS = 30
# The first node's torchrun ends a moment after the others'. A start at once would meet its old store.
SECONDS_BETWEEN_STARTS = 5

log = logging.getLogger(__name__)


class Pod:
    """`options` are for the ranks. Without `abandoned_after`, no task is expected to follow the job."""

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
        fruitless, saved = 0, self._checkpoints()
        while fruitless < FRUITLESS_STARTS:
            code = AGAIN if self._is_stopping else self._start()
            if code in (DONE, FAULT):
                return code
            if self._is_abandoned:
                return _fail("No task follows this Job any more. The run goes on when it is started again.")
            if self._is_stopping:
                return 128 + signal.SIGTERM
            before, saved = saved, self._checkpoints()
            fruitless = fruitless + 1 if saved == before else 0
            log.info("Starting again, once all nodes are there.")
            time.sleep(SECONDS_BETWEEN_STARTS)
        return _fail(f"Training began {FRUITLESS_STARTS} times without reaching a checkpoint. See the log.")

    @property
    def _is_abandoned(self) -> bool:
        """One look is not enough: after an outage of S3, the task may not have had its turn yet."""
        return self._missed_beats > 1

    def _start(self) -> int:
        """A start has a process and a folder of its own, so it leaves no rendezvous and no download."""
        with tempfile.TemporaryDirectory(prefix="ladder-") as scratch:
            process = multiprocessing.get_context("fork").Process(target=self._run_torchrun, args=[scratch])
            process.start()
            self._torchrun = process
            while process.is_alive():
                if self._is_stopping or self._is_abandoned:
                    self._stop()
                    process.join()
                process.join(min(SECONDS_BETWEEN_LOOKS, self._abandoned_after or SECONDS_BETWEEN_LOOKS))
                if self._abandoned_after:
                    has_stopped = self._heartbeat.has_stopped(self._abandoned_after)
                    self._missed_beats = self._missed_beats + 1 if has_stopped else 0
            self._torchrun = None
            return AGAIN if process.exitcode is None else process.exitcode

    def _stop(self) -> None:
        """torchrun heeds no signal while it waits for the other nodes. It then has nothing to save."""
        self._is_stopping = True
        if (process := self._torchrun) and process.is_alive():
            self._torchrun = None
            if psutil.Process(process.pid).children():
                process.terminate()
            else:
                process.kill()

    def _run_torchrun(self, scratch: str) -> None:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        os.environ["TMPDIR"] = tempfile.tempdir = scratch
        # torchrun expands `$`.
        arguments = [argument.replace("$", "$$") for argument in (str(self._job), *self._options)]
        try:
            failures = torchrun([f"--rdzv-conf=timeout={GATHERING_SECONDS}", "-m", MODULE, *arguments])
        except RuntimeError as error:
            log.warning("The nodes did not all meet: %s", first_line(error))
            sys.exit(AGAIN)
        if any(failure.code == FAULT for failure in failures):
            sys.exit(FAULT)
        if failures and failures[0].code == -signal.SIGKILL:
            sys.exit(_fail(f"{failures[0]} {MORE_MEMORY}"))
        if failures and failures[0].code != AGAIN:
            log.warning("%s", failures[0])
        sys.exit(AGAIN if failures else DONE)

    def _checkpoints(self) -> list[str]:
        folder = RunFolder(Path()).training(self._job.arm).checkpoints
        try:
            return sorted(complete(retrying(Prefix(self._job.run).list)(f"{folder}/")))
        except LadderError:  # the ranks meet the same error, and report it
            return []


def _fail(message: str) -> int:
    print(f"Error: {message}", file=sys.stderr, flush=True)
    return FAULT


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--abandoned-after", type=float, metavar="SECONDS")
parser.add_argument("job")
parser.add_argument("options", nargs=argparse.REMAINDER, help="for the ranks")
given = parser.parse_args()
with as_a_program():
    sys.exit(Pod(Address.of(given.job), given.options, abandoned_after=given.abandoned_after).run())
