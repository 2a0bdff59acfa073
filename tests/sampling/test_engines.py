"""How GPUs and work are shared out. tests/vllm has the engines themselves."""

from collections import Counter
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import pytest

from ladder.config.sections import SamplerConfig
from ladder.errors import LadderError, OutageError
from ladder.sampling.backends import KeptSamplers, open_sampler
from ladder.sampling.sampler import Request
from ladder.sampling.vllm_engine import Draw, explaining
from ladder.sampling.vllm_sampler import assign, gpu_groups

ASK = Request("x", "chat", 8)
VLLM, SMALL_VLLM, LOCAL = {"backend": "vllm"}, {"backend": "vllm", "gpu_memory": 0.4}, {}
SERVER = {"backend": "openai", "url": "http://localhost:8000/v1"}


@pytest.mark.parametrize(
    ("found", "visible", "settings", "groups"),
    [
        (3, None, {}, ["0", "1", "2"]),
        (5, None, {"gpus": 2}, ["0,1", "2,3"]),
        (8, None, {"engines": 2}, ["0", "1"]),
        (2, "GPU-b,GPU-a", {}, ["GPU-b", "GPU-a"]),
        (2, "4,6,-1,7", {}, ["4", "6"]),
        (0, None, {}, [None]),
    ],
)
def test_each_engine_gets_gpus_of_its_own(monkeypatch, found, visible, settings, groups):
    monkeypatch.setattr("torch.cuda.device_count", lambda: found)
    monkeypatch.setattr("os.environ", {"CUDA_VISIBLE_DEVICES": visible} if visible else {})

    assert gpu_groups(SamplerConfig(**VLLM, **settings)) == groups


def test_too_few_gpus_for_one_engine_are_reported(monkeypatch):
    monkeypatch.setattr("torch.cuda.device_count", lambda: 1)

    with pytest.raises(LadderError, match="`gpus` is 2, and this machine has 1"):
        gpu_groups(SamplerConfig(**VLLM, gpus=2))


def test_a_missing_vllm_is_reported(monkeypatch):
    monkeypatch.setattr("ladder.sampling.vllm_sampler.find_spec", lambda _: None)

    with pytest.raises(LadderError, match="`gpu` extra"), open_sampler("m", SamplerConfig(**VLLM)):
        pass


def test_each_engine_gets_its_share_of_a_large_request_and_of_cycling_temperatures():
    cycling = [Request(str(n), "chat", 99, temperature=(0.8, 1, 1.2, 1.4)[n % 4]) for n in range(32)]
    draws = [Draw(request, (), 0) for request in [*cycling, *[ASK] * 100]]

    shares = assign(draws, 4)

    assert sorted(place for share in shares for place in share) == list(range(132))
    for share in shares:
        assert Counter(draws[n].request.temperature for n in share) == {0.8: 2, 1: 2, 1.2: 2, 1.4: 2, 0: 25}


@pytest.mark.parametrize(
    ("writer", "policy", "together"),
    [
        (VLLM, VLLM, False),
        (VLLM, LOCAL, False),
        (LOCAL, SMALL_VLLM, False),
        (SMALL_VLLM, SMALL_VLLM, True),
        (SERVER, VLLM, True),
        (LOCAL, LOCAL, True),
    ],
)
def test_samplers_that_cannot_share_the_gpus_take_turns(writer, policy, together):
    events = []

    @contextmanager
    def open_model(model, _):
        events.append(f"+{model}")
        yield SimpleNamespace(sample=lambda _: model)
        events.append(f"-{model}")

    with (
        KeptSamplers(open_model) as kept,
        kept.open("w", SamplerConfig(**writer)) as writing,
        kept.open("p", SamplerConfig(**policy)) as probing,
    ):
        assert [sampler.sample([ASK]) for sampler in (writing, writing, probing, writing)] == list("wwpw")

    assert " ".join(events) == ("+w +p -p -w" if together else "+w -w +p -p +w -w")


def test_the_tests_run_the_vllm_of_the_gpu_image():
    root = Path(__file__).parents[2]
    tested, shipped = (root / name for name in ("tests/vllm/requirements.txt", "images/gpu/constraints.txt"))

    assert set(tested.read_text().split()) <= set(shipped.read_text().split())


def test_a_failing_gpu_is_an_outage_that_a_restart_may_mend_and_a_full_one_is_not():
    import torch

    def raised(error):
        with pytest.raises(LadderError) as caught, explaining("vLLM could not sample", "Lower it."):
            raise error
        return type(caught.value), str(caught.value)

    assert raised(torch.AcceleratorError("CUDA error: uncorrectable ECC error")) == (
        OutageError,
        "vLLM could not sample: CUDA error: uncorrectable ECC error. The GPU has failed. Run it again.",
    )
    assert raised(torch.OutOfMemoryError("full")) == (LadderError, "vLLM could not sample: full. Lower it.")
    assert raised(torch.AcceleratorError("CUDA error: out of memory"))[0] is LadderError
