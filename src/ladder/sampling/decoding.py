"""Samples tokens from a transformers model. Requests with the same tokens so far share their computation."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, field

import torch
from transformers import PreTrainedModel

from ladder.errors import LadderError
from ladder.sampling.kv_cache import prefill


@dataclass(frozen=True)
class SamplingRequest:
    """One completion to sample. Its own seed makes it independent of the batch that it lands in."""

    prompt: tuple[int, ...]
    stop_tokens: frozenset[int]
    max_new_tokens: int
    temperature: float
    seed: int
    min_p: float = 0.0


@dataclass(frozen=True)
class SampledTokens:
    """The new tokens, with the stop token if there was one, and the log-probability of sampling each."""

    tokens: list[int] = field(default_factory=list)
    logprobs: list[float] = field(default_factory=list)


def decode(
    model: PreTrainedModel, requests: Sequence[SamplingRequest], batch_size: int
) -> list[SampledTokens]:
    """Sample a completion for each request, in order, `batch_size` at a time."""
    results = []
    for start in range(0, len(requests), batch_size):
        results += _decode_batch(model, requests[start : start + batch_size])
    return results


@torch.no_grad()
def _decode_batch(model: PreTrainedModel, requests: Sequence[SamplingRequest]) -> list[SampledTokens]:
    results = [SampledTokens() for _ in requests]
    generators = [random.Random(request.seed) for request in requests]
    prompts = list(dict.fromkeys(request.prompt for request in requests))
    cache = prefill(model, prompts, sum(request.max_new_tokens for request in requests))
    # For each unfinished request, the sequence in the cache that it continues. Several may share one.
    sequence_of = {index: prompts.index(request.prompt) for index, request in enumerate(requests)}

    while True:
        tokens, logprobs = _sample_next_tokens(
            cache.logits[list(sequence_of.values())],
            [requests[index] for index in sequence_of],
            quantiles=[generators[index].random() for index in sequence_of],
        )
        # Each distinct pair of a sequence and its next token becomes a sequence of the next step.
        branches: dict[tuple[int, int], int] = {}
        unfinished: dict[int, int] = {}
        for (index, sequence), token, logprob in zip(sequence_of.items(), tokens, logprobs, strict=True):
            request, result = requests[index], results[index]
            result.tokens.append(token)
            result.logprobs.append(logprob)
            if token not in request.stop_tokens and len(result.tokens) < request.max_new_tokens:
                unfinished[index] = branches.setdefault((sequence, token), len(branches))
        if not unfinished:
            return results
        parents, next_tokens = zip(*branches, strict=True)
        cache.extend(parents, next_tokens)
        sequence_of = unfinished


def _sample_next_tokens(
    logits: torch.Tensor, requests: Sequence[SamplingRequest], quantiles: list[float]
) -> tuple[list[int], list[float]]:
    """Take the token at the given quantile of each row's distribution, or at temperature 0 its mode."""
    settings = [(request.temperature, request.min_p) for request in requests]
    temperature, min_p = torch.tensor(settings, device=logits.device).split(1, dim=1)
    greedy = temperature == 0
    probabilities = (logits.float() / temperature.masked_fill(greedy, 1)).softmax(dim=1)
    if any(request.min_p for request in requests):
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
