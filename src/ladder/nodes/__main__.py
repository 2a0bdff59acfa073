"""A training pod's command. torchrun takes the node's place from the variables `PET_*`."""

import argparse
import sys

from ladder.nodes.pod import Pod
from ladder.process.output import as_a_program
from ladder.runs.stored_job import Address

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--abandoned-after", type=float, metavar="SECONDS")
parser.add_argument("job")
parser.add_argument("options", nargs=argparse.REMAINDER, help="for the ranks")
given = parser.parse_args()
with as_a_program():
    sys.exit(Pod(Address.of(given.job), given.options, abandoned_after=given.abandoned_after).run())
