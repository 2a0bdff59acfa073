import subprocess
import sys

import pytest

pytestmark = pytest.mark.slow

# The kernel refuses a file over the limit as it does one on a full disk.
LOG = """
import resource, sys
from pathlib import Path
from ladder.process.output import as_a_program
from ladder.storage.mlflow_store import connected

with as_a_program():
    import mlflow

    resource.setrlimit(resource.RLIMIT_FSIZE, (int(sys.argv[2]), resource.RLIM_INFINITY))
    with connected(Path(sys.argv[1]), alone=True) as client:
        run = client.create_run("0")
        for number in range(150):
            client.set_tag(run.info.run_id, f"tag{number}", "x" * 8000)
"""


@pytest.mark.parametrize("room", [100_000, 1_500_000], ids=["as the store is made", "later"])
def test_a_full_disk_is_one_line_and_the_store_works_once_there_is_room(tmp_path, room):
    def log(room):
        command = [sys.executable, "-c", LOG, tmp_path, str(room)]
        return subprocess.run(command, capture_output=True, text=True)

    [line] = log(room).stderr.splitlines()
    again = log(10**9)

    assert line.startswith(f"Error: Cannot write {tmp_path}/mlflow.db")
    assert "GB free. Make room" in line
    assert (again.returncode, again.stderr) == (0, "")
