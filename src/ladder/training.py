"""One process of a training job: `torchrun -m ladder.training JOB`, with a file or a run's job in S3."""

import argparse
from pathlib import Path

from ladder.domain.code import trust
from ladder.process.output import as_a_program
from ladder.storage.files import read_record
from ladder.storage.s3 import is_s3
from ladder.trainer.job import Job, work
from ladder.trainer.launch import close_process_group, run_launched


def _work(path: Path) -> None:
    job = read_record(path, Job)
    job.config.trust_code()  # Whoever starts this process names the file, and so its code.
    work(job)


def _work_in_s3(uri: str, code: list[str]) -> None:
    from ladder.runs.rank import take_part

    with as_a_program():
        for source in code:
            trust(source)
        take_part(uri)
    close_process_group()


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("job")
parser.add_argument("launcher", nargs="?", help=argparse.SUPPRESS)
parser.add_argument(
    "--domain",
    "--reward",
    dest="code",
    action="append",
    default=[],
    help="code that a job in S3 may import, as MODULE:NAME",
)
given = parser.parse_args()
if is_s3(given.job):
    _work_in_s3(given.job, given.code)
else:
    run_launched(_work)
