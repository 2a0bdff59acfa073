import subprocess
import sys
from itertools import islice

import pytest

SILENT_WORK = """
import sys
from ladder.process import output

output.MAX_SILENT_SECONDS = 0.05
with output.as_a_program():
    sys.stdin.readline()
    with output.progress("Training", 9, 3):
        sys.stdin.readline()
"""


@pytest.mark.slow
def test_piped_output_is_not_silent_during_long_work_of_any_kind():
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", SILENT_WORK], text=True, **pipes) as program:
        while_loading = program.stderr.readline()
        print(file=program.stdin, flush=True)
        during_a_step = next(line for line in islice(program.stderr, 1000) if ":" in line)
        program.communicate()

    assert while_loading.startswith("Still at work after ")
    assert during_a_step.endswith(": Training 3/9\n")
    assert program.returncode == 0
