import subprocess
import sys

import pytest

pytestmark = pytest.mark.slow

STORE_CLOSES_EARLY = """
from torch.distributed import DistNetworkError
from torch.distributed.elastic.utils import store
from ladder.trainer.launch import torchrun

def barrier(**_):
    print("at the barrier")
    raise DistNetworkError("Failed to recv, got 0 bytes.")

store.barrier = barrier
print(torchrun(["--standalone", "--local-addr=127.0.0.1", "--no-python", "true"]))
"""


def test_a_node_that_misses_the_first_ones_goodbye_ends_well_and_quietly():
    """The first node closes the store as soon as all nodes have reached the last barrier."""
    done = subprocess.run([sys.executable, "-c", STORE_CLOSES_EARLY], capture_output=True, text=True)

    assert (done.stdout, done.returncode) == ("at the barrier\n[]\n", 0)
    assert "Traceback" not in done.stderr
