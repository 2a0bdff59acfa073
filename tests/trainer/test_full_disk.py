import pytest

from ladder.config import load_config
from ladder.errors import LadderError
from ladder.runs.layout import RunFolder
from ladder.runs.stages import run_stages

pytestmark = pytest.mark.slow

RANK = """
import torch
from ladder.storage.files import read_record
from ladder.trainer.job import Job, work
from ladder.trainer.launch import run_launched

save = torch.save
torch.save = lambda state, path: save(state, "/dev/full" if "optimizer" in str(path) else path)
run_launched(lambda path: work(read_record(path, Job)))
"""


def test_a_disk_that_fills_under_one_of_two_ranks_is_one_line(tiny_config, tmp_path, ranks_run, capfd):
    ranks_run(RANK)
    config = load_config(tiny_config, ["train.steps=1", "train.gpus=0", "train.cpu_processes=2"])

    with pytest.raises(LadderError, match=r"^Cannot write .*run/checkpoints: .* mounted at .*again\.$"):
        run_stages(config, RunFolder(tmp_path / "run"), ["generate", "train"])

    assert not list((tmp_path / "run/checkpoints").iterdir())
    assert "Traceback" not in capfd.readouterr().err
