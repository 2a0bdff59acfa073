"""What can be checked without a GPU: that the pinned libraries take our GPU settings and calls."""

import pytest
import torch
from accelerate import FullyShardedDataParallelPlugin

from ladder.config import load_config
from ladder.errors import LadderError
from ladder.trainer.grpo import trl_arguments
from ladder.trainer.launch import check_hardware

pytestmark = pytest.mark.slow


def paper_preset(name):
    return load_config(name, ["data.train=-", "data.test=-"])


@pytest.mark.parametrize("preset", ["llama-3b", "mit-bee"])
def test_trl_and_accelerate_take_the_papers_presets(preset, tmp_path, monkeypatch):
    # Both libraries write their settings into the environment.
    monkeypatch.setattr("os.environ", {})
    config = paper_preset(preset)

    arguments = trl_arguments(config, gpu=False, scratch=tmp_path)
    plugin = FullyShardedDataParallelPlugin(**arguments.fsdp_plugin_args)

    assert (plugin.fsdp_version, plugin.state_dict_type.name) == (2, "FULL_STATE_DICT")
    assert (plugin.activation_checkpointing, arguments.activation_checkpointing) == (True, False)
    assert config.train.rollouts.is_colocated


@pytest.mark.parametrize(("found", "message"), [(1, r"needs 8 GPU\(s\) .* has 1"), (8, "gpu extra")])
def test_the_hardware_check_names_missing_gpus_or_a_missing_vllm(monkeypatch, found, message):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: found)
    monkeypatch.setattr("ladder.trainer.launch.find_spec", lambda _: None)

    with pytest.raises(LadderError, match=message):
        check_hardware(paper_preset("mit-bee").train)
