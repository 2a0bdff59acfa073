"""One rank's part in a job that is stored in S3.

The first rank opens the run as any task does, and runs the stage: it alone writes. On each other node one
rank downloads the checkpoint that the first has chosen.
"""

import os
import signal
import sys
import traceback
from collections.abc import Callable

from ladder.config import Config
from ladder.domain.code import is_trusted
from ladder.errors import LadderError, OutageError, can_pass, describe
from ladder.process.secrets import redact
from ladder.process.signals import SIGNALS
from ladder.results.arms import LADDER, TIMED, arm_config
from ladder.results.tracker import Tracker
from ladder.runs.layout import RunFolder
from ladder.runs.location import open_folder
from ladder.runs.rank_group import AGAIN, DONE, FAULT, LOST, BrokenGroupError, Ending, RankGroup
from ladder.runs.stored_job import Address, StoredJob
from ladder.runs.train import every_arm, has_ended, job_of, train_arm
from ladder.storage.fetch import local_file
from ladder.storage.files import read_record, remove
from ladder.storage.mirror import clear_incomplete
from ladder.storage.mlflow_store import DEFAULT_HOME, named_store
from ladder.storage.retry import retrying
from ladder.storage.s3 import Prefix
from ladder.trainer.checkpoints import Checkpoints, damage_of
from ladder.trainer.job import Job, work
from ladder.trainer.launch import MODULE, check_gpus

STEP = "step"
STOPPED = Ending(code=AGAIN, message="A node was told to stop.")


def take_part(uri: str) -> None:
    """Return once the arm's model is in S3. Anything else ends the process, with the group's exit code."""
    if "TORCHELASTIC_RESTART_COUNT" not in os.environ:
        raise LadderError(f"A job is started by torchrun, on each node: torchrun -m {MODULE} {uri}")
    address, group, ending = Address.of(uri), RankGroup(), Ending(code=DONE)
    for number in SIGNALS:
        signal.signal(number, signal.default_int_handler)
    try:
        if group.is_first:
            _lead(group, address)
        elif group.is_first_here:
            _fetch_and_work(group, address)
        else:
            _work(group, Job.model_validate_json(group.hear(f"job/{group.node}")))
    except (Exception, KeyboardInterrupt) as error:
        ending = _ending(error)
    group.leave(ending)


def _lead(group: RankGroup, address: Address) -> None:
    stored = read_record(retrying(local_file)(str(address)), StoredJob)
    with (
        open_folder(address.run, checked=True, pipeline=stored.holders, last=True) as folder,
        group.uploading(folder.flush),
    ):
        config = _checked_config(folder, address, stored, ranks=group.size)
        checkpoints = folder.training(address.arm).checkpoints
        retrying(clear_incomplete)(Prefix(folder.locate(checkpoints)))
        start = _starter(group, folder, Checkpoints(checkpoints))
        # A store in a pod's own folder would be lost with it. The report sends the curves in any case.
        tracker = Tracker(DEFAULT_HOME, stored.mlflow_run) if named_store() else None
        train_arm(config, folder, address.arm, tracker, start=start)


def _starter(group: RankGroup, folder: RunFolder, checkpoints: Checkpoints) -> Callable[[Job], None]:
    def start(job: Job) -> None:
        folder.flush()
        group.tell(STEP, str(max(checkpoints.steps(), default=0)))
        _work(group, job)
        if not has_ended(checkpoints.newest(), job.config, job.time_budget):
            raise KeyboardInterrupt  # Another rank's signal has stopped them all.

    return start


def _fetch_and_work(group: RankGroup, address: Address) -> None:
    chosen = int(group.hear(STEP))
    with open_folder(address.run, writing=False, checked=True) as folder:
        checkpoints = Checkpoints(folder.training(address.arm).checkpoints)
        for step in set(checkpoints.steps()) - {chosen}:
            remove(checkpoints.at(step))
        if chosen and (damage := damage_of(folder.fetch(checkpoints.at(chosen)))):
            raise OutageError(f"Node {group.node} did not get step {chosen} as the first did: {damage}")
        config = arm_config(folder.stored_plan().config, address.arm)
        _work(group, job_of(config, folder, address.arm))


def _work(group: RankGroup, job: Job) -> None:
    if group.is_first_here:
        check_gpus(job.config.train)
        group.tell(f"job/{group.node}", job.model_dump_json())
    group.meet()
    work(job)


def _checked_config(folder: RunFolder, address: Address, stored: StoredJob, *, ranks: int) -> Config:
    config = folder.stored_plan().config
    train = config.train
    if stored.plan != folder.plan_digest() or address.arm not in every_arm(config, folder):
        raise LadderError(
            f"{address.run} has other settings than when this job was written. Start that run again."
        )
    if not is_trusted(config.domain):
        raise LadderError(
            f"The run names the domain {config.domain!a}, and ladder imports only code that you name. "
            "If you trust it, name it after the job, by --domain."
        )
    for source in train.rewards.functions:
        if not is_trusted(source):
            raise LadderError(
                f"The run names the reward function {source!a}, and ladder imports only code that you name. "
                "If you trust it, name it after the job, by --reward."
            )
    if ranks != train.processes:
        raise LadderError(
            f"torchrun started {ranks} process(es), and the run is for {train.processes}. Give "
            f"--nnodes={train.nodes} --nproc-per-node={train.processes_per_node}."
        )
    if address.arm in TIMED and not folder.training(LADDER).is_trained:
        raise LadderError(f"{address.arm} trains for as long as {LADDER} did. First run that arm's job.")
    return config


def _ending(error: Exception | KeyboardInterrupt) -> Ending:
    if isinstance(error, KeyboardInterrupt):
        return STOPPED
    if isinstance(error, BrokenGroupError):
        return LOST
    # torch reports a lost peer by a `RuntimeError`, whose traceback would bury the cause.
    if not isinstance(error, LadderError | OSError | RuntimeError):
        print(redact("".join(traceback.format_exception(error))), end="", file=sys.stderr)
    return Ending(code=AGAIN if can_pass(error) else FAULT, message=redact(describe(error)))
