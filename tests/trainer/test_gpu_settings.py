"""What can be checked without a GPU: that the pinned libraries take our GPU settings and calls."""

import pytest
import torch
from accelerate import FullyShardedDataParallelPlugin

from ladder.check.machine import Machine
from ladder.config import load_config
from ladder.errors import LadderError
from ladder.trainer.launch import check_hardware
from ladder.trainer.trl_arguments import trl_arguments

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


@pytest.fixture
def cuda_build(monkeypatch):
    monkeypatch.setattr(torch.version, "cuda", "13.0")
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)


@pytest.mark.usefixtures("cuda_build")
@pytest.mark.parametrize("gpus", ["null", "1"])
def test_a_gpu_whose_driver_is_too_old_is_refused_unless_the_cpu_is_asked_for(monkeypatch, tmp_path, gpus):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)

    with pytest.raises(LadderError, match="580 or later"):
        check_hardware(load_config("smoke", [f"train.gpus={gpus}"]).train)
    check_hardware(load_config("smoke", ["train.gpus=0"]).train)
    assert "580 or later" in Machine.here(tmp_path).gpu_fault


@pytest.mark.usefixtures("cuda_build")
def test_a_gpu_without_a_compiler_for_triton_is_refused(monkeypatch, tmp_path):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr("ladder.trainer.launch.find_spec", lambda _: True)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("CC", raising=False)

    with pytest.raises(LadderError, match="Install gcc"):
        check_hardware(load_config("smoke").train)
    (tmp_path / "gcc").touch(mode=0o755)
    check_hardware(load_config("smoke").train)
