"""Samples tokens from a transformers model. Samples with the same history share their computation."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, field

import torch
from transformers import PreTrainedModel

from ladder.errors import LadderError
from ladder.sampling.kv_cache import read_prompts


@dataclass(frozen=True)
class SamplingRequest:
    """One completion to write. Its own seed makes it independent of the batch that it lands in."""

    prompt: tuple[int, ...]
    stop_tokens: frozenset[int]
    max_new_tokens: int
    temperature: float
    seed: int
    min_p: float = 0.0


@dataclass(frozen=True)
class SampledTokens:
    """The new tokens, with the stop token if there was one, and the log-probability of drawing each."""

    tokens: list[int] = field(default_factory=list)
    logprobs: list[float] = field(default_factory=list)


def decode(
    model: PreTrainedModel, decodings: Sequence[SamplingRequest], batch_size: int
) -> list[SampledTokens]:
    """Write the decodings, in order, `batch_size` at a time."""
    batches = (decodings[start : start + batch_size] for start in range(0, len(decodings), batch_size))
    return [result for batch in batches for result in _decode_batch(model, batch)]


@torch.no_grad()
def _decode_batch(model: PreTrainedModel, decodings: Sequence[SamplingRequest]) -> list[SampledTokens]:
    results = [SampledTokens() for _ in decodings]
    randoms = [random.Random(decoding.seed) for decoding in decodings]
    prompts = list(dict.fromkeys(decoding.prompt for decoding in decodings))
    histories = read_prompts(model, prompts, sum(decoding.max_new_tokens for decoding in decodings))
    history_of = {index: prompts.index(decoding.prompt) for index, decoding in enumerate(decodings)}

    while True:
        tokens, logprobs = _draw(
            histories.logits[list(history_of.values())],
            [decodings[index] for index in history_of],
            quantiles=[randoms[index].random() for index in history_of],
        )
        branches: dict[tuple[int, int], int] = {}
        unfinished: dict[int, int] = {}
        for (index, history), token, logprob in zip(history_of.items(), tokens, logprobs, strict=True):
            decoding, result = decodings[index], results[index]
            result.tokens.append(token)
            result.logprobs.append(logprob)
            if token not in decoding.stop_tokens and len(result.tokens) < decoding.max_new_tokens:
                unfinished[index] = branches.setdefault((history, token), len(branches))
        if not unfinished:
            return results
        histories.extend(*zip(*branches, strict=True))
        history_of = unfinished


def _draw(
    logits: torch.Tensor, decodings: Sequence[SamplingRequest], quantiles: list[float]
) -> tuple[list[int], list[float]]:
    """Take the token at the given quantile of each row's distribution, or at temperature 0 its mode."""
    settings = [(decoding.temperature, decoding.min_p) for decoding in decodings]
    temperature, min_p = torch.tensor(settings, device=logits.device).split(1, dim=1)
    greedy = temperature == 0
    probabilities = (logits.float() / temperature.masked_fill(greedy, 1)).softmax(dim=1)
    if any(decoding.min_p for decoding in decodings):
        kept = probabilities * (probabilities >= min_p * probabilities.amax(dim=1, keepdim=True))
        probabilities = kept / kept.sum(dim=1, keepdim=True)
    # Single precision would lose the tail of a large vocabulary once the sum nears 1.
    cumulative = probabilities.cumsum(dim=1, dtype=torch.float64)
    if cumulative[:, -1].isnan().any():
        raise LadderError("The model has diverged: its outputs are not finite. Lower train.learning_rate.")
    targets = cumulative.new_tensor(quantiles)[:, None] * cumulative[:, -1:]
    tokens = torch.searchsorted(cumulative, targets, right=True)
    if greedy.any():
        tokens = torch.where(greedy, logits.argmax(dim=1, keepdim=True), tokens)
    return tokens[:, 0].tolist(), probabilities.gather(1, tokens).log()[:, 0].tolist()
