from collections import Counter
from dataclasses import replace
from unittest.mock import patch

import pytest
import torch
from transformers import MinPLogitsWarper

from ladder.errors import LadderError
from ladder.sampling import kv_cache
from ladder.sampling.codec import Codec
from ladder.sampling.decoding import SamplingRequest, decode
from ladder.sampling.local import LocalSampler
from ladder.sampling.models import load_model, load_tokenizer
from ladder.sampling.sampler import Request

PROMPTS = [(5, 6, 7, 8), (5, 6, 7, 9, 10, 11), (5, 6), (40,)]
STOPS = frozenset(range(0, 257, 12))


@pytest.fixture(scope="module")
def model(tiny_model):
    return load_model(str(tiny_model), torch.float32).eval()


@pytest.fixture(params=["tree", "rows"])
def layout(request, monkeypatch):
    if request.param == "rows":
        monkeypatch.setattr(kv_cache, "MAX_TREE_NODES_ON_CPU", 0)


@pytest.mark.usefixtures("layout")
def test_greedy_decoding_agrees_with_transformers(model):
    results = decode(model, [SamplingRequest(prompt, STOPS, 12, 0, 0) for prompt in PROMPTS], batch_size=3)

    for prompt, result in zip(PROMPTS, results, strict=True):
        expected = model.generate(torch.tensor([prompt]), max_new_tokens=12, eos_token_id=sorted(STOPS))
        assert result.tokens == expected[0, len(prompt) :].tolist()


@pytest.mark.usefixtures("layout")
def test_samples_that_split_and_end_get_the_probabilities_that_each_would_alone(model):
    sampling_requests = [
        SamplingRequest(prompt, STOPS, 20, 0.3, seed) for prompt in PROMPTS for seed in range(8)
    ]

    results = decode(model, sampling_requests, batch_size=64)

    assert len({len(result.tokens) for result in results}) > 3
    for sampling_request, result in zip(sampling_requests, results, strict=True):
        logits = model(torch.tensor([[*sampling_request.prompt, *result.tokens]])).logits[
            0, len(sampling_request.prompt) - 1 : -1
        ]
        expected = (logits / 0.3).log_softmax(-1)[range(len(result.tokens)), result.tokens]
        assert result.logprobs == pytest.approx(expected.tolist(), abs=1e-3)
    assert [r.tokens for r in decode(model, sampling_requests, batch_size=5)] == [r.tokens for r in results]


def test_tokens_are_drawn_as_often_as_the_model_says(model):
    results = decode(
        model, [SamplingRequest(PROMPTS[0], STOPS, 1, 0.2, seed) for seed in range(4000)], batch_size=4000
    )

    counts = Counter(result.tokens[0] for result in results)
    expected = (model(torch.tensor([PROMPTS[0]])).logits[0, -1] / 0.2).softmax(-1)
    assert [counts[token] / 4000 for token in range(257)] == pytest.approx(expected.tolist(), abs=0.025)


@pytest.mark.parametrize("min_p", [0.05, 0.2, 1])
def test_truncation_keeps_the_tokens_that_transformers_keeps(model, min_p):
    plain = [SamplingRequest(PROMPTS[0], STOPS, 1, 0.4, seed) for seed in range(2000)]
    truncated = [replace(sampling_request, min_p=min_p) for sampling_request in plain]

    results = decode(model, truncated + plain[:50], batch_size=4000)

    logits = model(torch.tensor([PROMPTS[0]])).logits[:, -1] / 0.4
    expected = MinPLogitsWarper(min_p)(None, logits)[0].log_softmax(0)
    kept = {token: logprob for token, logprob in enumerate(expected.tolist()) if logprob > -torch.inf}
    assert {r.tokens[0]: r.logprobs[0] for r in results[:2000]} == pytest.approx(kept, abs=1e-4)
    assert [r.tokens for r in results[2000:]] == [r.tokens for r in decode(model, plain[:50], batch_size=50)]


def test_a_completion_ends_at_its_line_and_a_chat_reply_does_not(model, tiny_model):
    tokenizer = load_tokenizer(str(tiny_model))
    codec, line = Codec(model, tokenizer), tokenizer.encode(" x\n")

    assert (codec.completion(line, "completion").text, codec.completion(line, "completion").truncated) == (
        " x",
        False,
    )
    assert codec.completion(line, "chat").truncated
    assert codec.completion([*line, 0], "chat").text == " x\n"


def test_a_prompt_longer_than_the_context_is_refused(model, tiny_model):
    codec = Codec(model, load_tokenizer(str(tiny_model)))

    with pytest.raises(LadderError, match="no room in the model's context"):
        codec.encode(Request("x" * 3000, "completion", max_new_tokens=4))


def test_a_model_that_does_not_fit_on_the_gpu_is_an_error_with_a_remedy(model, tiny_model, monkeypatch):
    def exhausted(*_):
        raise torch.OutOfMemoryError

    monkeypatch.setattr("ladder.sampling.local.load_model", lambda *_, **__: model)
    monkeypatch.setattr(torch.nn.Module, "to", exhausted)

    with pytest.raises(LadderError, match=r"does not fit on the GPU.*sampler\.gpus"):
        LocalSampler.load(str(tiny_model), batch_size=1)


@pytest.mark.parametrize(("length", "is_in_blocks"), [(200, True), (1100, False)])
def test_a_long_prompt_is_not_copied_for_each_block_of_its_tokens(model, length, is_in_blocks):
    with torch.no_grad(), patch.object(model, "forward", wraps=model.forward) as forward:
        kv_cache.prefill(model, [[5] * length], new_tokens=1)

    assert bool(forward.call_args.kwargs.get("blocks")) == is_in_blocks
