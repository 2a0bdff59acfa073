"""One arm's training as an object in the run's folder, which torchrun can start on any nodes."""

import re
import shlex
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from ladder.config import Config
from ladder.domain.code import is_code
from ladder.errors import LadderError
from ladder.process.restart import note_progress
from ladder.results.tracker import Tracker
from ladder.runs.layout import RunFolder
from ladder.runs.train import every_arm
from ladder.storage.files import Record, write_record
from ladder.storage.mirror import complete
from ladder.storage.s3 import Prefix
from ladder.trainer.launch import MODULE

JOBS = "jobs"


class StoredJob(Record):
    """The config and the problems are those of the run that it stands in."""

    plan: str
    """The digest of the plan that it was written for."""
    holders: str
    """Names those who share the run's lease with the first rank, such as a pipeline's tasks."""
    mlflow_run: str


@dataclass(frozen=True)
class Address:
    """Where a job stands: `RUN/jobs/ARM.json`."""

    run: str
    arm: str

    @classmethod
    def of(cls, uri: str) -> Self:
        if not (match := re.fullmatch(rf"(.+)/{JOBS}/(\w+)\.json", str(Prefix(uri)))):
            raise LadderError(f"{uri} is no training job. Give one that ladder wrote: RUN/{JOBS}/ARM.json.")
        return cls(*match.groups())

    @property
    def name(self) -> str:
        return f"{JOBS}/{self.arm}.json"

    def __str__(self) -> str:
        return f"{self.run}/{self.name}"

    def path_in(self, folder: RunFolder) -> Path:
        return folder.path / self.name


def store_job(folder: RunFolder, arm: str, job: StoredJob) -> Address:
    address = Address(folder.location, arm)
    write_record(address.path_in(folder), job)
    folder.flush()
    return address


def note_checkpoints(address: Address) -> None:
    """Count the job's checkpoints as this process's progress, though the first rank uploads them."""
    folder = RunFolder(Path()).training(address.arm).checkpoints
    with suppress(LadderError):  # the next call makes up for it
        for name in complete(Prefix(address.run).list(f"{folder}/")):
            note_progress(f"{address.run}/{name}")


def arguments(address: Address, config: Config) -> list[str]:
    """Return what follows the module in a rank's command. Only a command can vouch for code."""
    domain = [f"--domain={config.domain}"] if is_code(config.domain) else []
    return [str(address), *domain, *(f"--reward={source}" for source in config.train.rewards.functions)]


def leave_to_nodes(config: Config, folder: RunFolder, tracker: Tracker) -> None:
    """Store a job for each arm that is left to train, and end the command by saying how to start them."""
    job = StoredJob(plan=folder.plan_digest(), holders=folder.location, mlflow_run=tracker.run_id)
    left = [arm for arm in every_arm(config, folder) if not folder.training(arm).is_trained]
    if not left:
        return
    train = config.train
    torchrun = f"torchrun --nnodes={train.nodes} --nproc-per-node={train.processes_per_node} -m {MODULE}"
    commands = [
        # torchrun expands `$`.
        f"  {torchrun} {shlex.join(arguments(store_job(folder, arm, job), config)).replace('$', '$$')}"
        for arm in left
    ]
    lines = [
        f"train.nodes is {train.nodes}, and nodes that share only S3 train by a job of their own. Run this "
        f"on each node{', in this order' if len(left) > 1 else ''}, or as a TrainJob (docs/gpus.md):",
        *commands,
        "Then give this command again, which resumes with the trained model.",
    ]
    raise LadderError("\n".join(lines))
