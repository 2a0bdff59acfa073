"""Runs first in each process that these tests start, then runs tests/fixtures/startup/sitecustomize.py."""

import runpy
import sys
from pathlib import Path

import pretended_gpus
import stand_in


def _kind_of(program, otherwise=stand_in.kind_of):
    """A sampler's engines and vLLM's server are forked too, as importing vLLM takes ten seconds."""
    is_vllm = (
        "ladder.sampling.vllm_engine " in " ".join(program[:2]) or "vllm.entrypoints.cli.main" in program[:2]
    )
    return "command" if is_vllm else otherwise(program)


pretended_gpus.install()
stand_in.kind_of, stand_in.SERVERS_PER_KIND = _kind_of, 1
stand_in.READ_AT_START = tuple(name for name in stand_in.READ_AT_START if name != "CUDA_VISIBLE_DEVICES")
# The fork server imports it by this name.
sys.modules["tests.fixtures.startup.stand_in"] = stand_in
runpy.run_path(str(Path(stand_in.__file__).with_name("sitecustomize.py")))
