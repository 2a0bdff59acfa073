"""The examples of docs/python.md, and what else a user does in cells, in a real kernel."""

import ast
import os
import re
import sys
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from jupyter_client import KernelManager

pytestmark = pytest.mark.slow

PAGE = Path(__file__).parents[1] / "docs" / "python.md"
HANG_SECONDS = 600


@dataclass
class Cell:
    printed: str = ""
    shown: list = field(default_factory=list)
    """The cell's value, and any rich output."""
    error: dict | None = None


class Notebook:
    def __init__(self, manager, client):
        self.interrupt, self._client = manager.interrupt_kernel, client

    def run(self, code, on_output=lambda printed: None):
        """`on_output` gets all that the cell has printed so far, whenever that grows."""
        cell = Cell()

        def receive(message):
            kind, content = message["msg_type"], message["content"]
            if kind == "stream":
                cell.printed += content["text"]
                on_output(cell.printed)
            elif kind in ("execute_result", "display_data"):
                cell.shown.append(content["data"]["text/plain"])
            elif kind == "error":
                cell.error = content

        self._client.execute_interactive(code, output_hook=receive, stop_on_error=False, timeout=HANG_SECONDS)
        return cell

    def value(self, expression):
        cell = self.run(expression)
        assert not cell.error, cell.error["evalue"]
        return ast.literal_eval(cell.shown[0])


@pytest.fixture
def notebook(tiny_model, real_model, tmp_path):
    """A kernel in whose working folder the name of the real model leads to the tiny one."""
    (tmp_path / real_model).parent.mkdir()
    (tmp_path / real_model).symlink_to(tiny_model)
    # Where it sees pytest's variable, a kernel does not capture the output of child processes.
    environment = {name: value for name, value in os.environ.items() if name != "PYTEST_CURRENT_TEST"}
    environment["IPYTHONDIR"] = str(tmp_path / "ipython")
    with TemporaryDirectory() as sockets:  # A socket's path has to be short.
        manager = KernelManager(transport="ipc", ip=f"{sockets}/k", connection_file=f"{sockets}/kernel.json")
        manager.kernel_spec.argv[0] = sys.executable
        manager.start_kernel(cwd=str(tmp_path), env=environment)
        client = manager.client()
        try:
            client.start_channels()
            client.wait_for_ready(HANG_SECONDS)
            yield Notebook(manager, client)
        finally:
            client.stop_channels()
            manager.shutdown_kernel(now=True)


def test_the_python_page_runs_in_a_kernel_which_shows_progress_and_can_be_interrupted(notebook, tmp_path):
    """One test, as a kernel's imports take longer than all of its cells."""
    first, *others = re.findall(r"```python\n(.*?)```", PAGE.read_text(encoding="utf-8"), flags=re.DOTALL)
    shown_while_at_work = []

    def note_if_at_work(printed):
        if not (tmp_path / "runs/first/summary.json").exists():
            shown_while_at_work.append(printed)

    cells = [notebook.run(first, note_if_at_work), *map(notebook.run, others)]

    for cell in cells:
        print(cell.printed, cell.shown, "\n".join(cell.error["traceback"]) if cell.error else "")
    assert [cell.error["evalue"] for cell in cells if cell.error] == []
    assert "Writing variants" in shown_while_at_work[-1]
    assert re.findall(r"^Training (\d)/2:", cells[0].printed, flags=re.MULTILINE) == ["1", "2"]
    for cell in cells:
        assert not re.search("[\r\x1b]", cell.printed), "a bar's frames"
        assert len(cell.printed.splitlines()) < 60
        assert len(cell.shown) <= 1
    [shown] = cells[0].shown
    assert "of 2 test problems" in shown

    assert notebook.value("list(scores.index)") == ["base", "ladder"]
    assert notebook.value("list(attempts.problem)") == ["integrate(x*exp(2*x), x)", "integrate(cos(3*x), x)"]
    assert notebook.value("(list(steps.index), list(curve.step))") == ([1, 2], [0, 1, 2])
    assert notebook.value("(len(rollouts), len(answers))") == (32, 2)
    assert notebook.value("list(ladder.load('runs/seeds'))") == ["seed-0", "seed-1"]
    assert notebook.value("ladder.evaluate(seeds).scores == seeds.scores")
    assert (tmp_path / "exports/model/config.json").exists()
    assert any((tmp_path / "exports/variants").iterdir())

    check_code_in_a_cell_is_refused(notebook)
    check_an_interrupted_training_resumes(notebook, tmp_path)


def check_code_in_a_cell_is_refused(notebook):
    notebook.run("def mine(problem, answer): return True")
    for domain in ("mine", "'__main__:mine'"):
        cell = notebook.run(f"ladder.run(config | {{'domain': {domain}}}, out='runs/refused')")
        assert "%%writefile mine.py" in cell.error["evalue"]
        assert len(cell.error["traceback"]) <= 5


def check_an_interrupted_training_resumes(notebook, tmp_path):
    """Two processes train, as on GPUs. Steps wait for a file, so the interrupt cannot come too late."""
    (tmp_path / "held.py").write_text(
        "import os, time\n"
        "def wait(completions, trainer_state, **_):\n"
        "    while trainer_state.global_step > 1 and not os.path.exists('go'):\n"
        "        time.sleep(0.01)\n"
        "    return [0.0] * len(completions)\n"
    )
    train = {"gpus": 0, "cpu_processes": 2, "steps": 4, "rewards": {"functions": {"held.py:wait": 1}}}
    settings = {"train": train}
    call = f"ladder.run(config, out='runs/held', train=['stone'], test=['sun'], overrides={settings})"
    interrupts = []

    def interrupt_after_a_step(printed):
        if "Training 1/4" in printed and not interrupts:
            interrupts.append(notebook.interrupt())
        if "Finishing this step" in printed:
            (tmp_path / "go").touch()

    stopped, resumed = notebook.run(call, interrupt_after_a_step), notebook.run(call)

    print(stopped.printed, resumed.printed)
    assert stopped.error["ename"] == "KeyboardInterrupt"
    assert "Stopped. The same call resumes from here." in stopped.printed
    assert resumed.error is None
    assert "Training resumes from" in resumed.printed
    both = stopped.printed + resumed.printed
    assert re.findall(r"^Training (\d)/4:", both, flags=re.MULTILINE) == ["1", "2", "3", "4"]
    assert not re.search("[\r\x1b]|Traceback", both)
