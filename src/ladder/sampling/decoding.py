"""Samples tokens from a transformers model. Requests with the same tokens so far share their computation."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, field
from math import inf

import torch
from transformers import PreTrainedModel

from ladder.errors import LadderError
from ladder.sampling.architecture import rope_switch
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
    given: int = 0
    """How many of the prompt's last tokens are the beginning of the reply."""


@dataclass(frozen=True)
class SampledTokens:
    """The new tokens, with the stop token if there was one, and the log-probability of sampling each."""

    tokens: list[int] = field(default_factory=list)
    logprobs: list[float] = field(default_factory=list)


class _Reply:
    """A completion under way."""

    def __init__(self, request: SamplingRequest) -> None:
        self.request = request
        self.sampled = SampledTokens()
        self.generator = random.Random(request.seed)

    @property
    def length(self) -> int:
        """With the prompt."""
        return len(self.request.prompt) + len(self.sampled.tokens)

    @property
    def is_finished(self) -> bool:
        tokens, request = self.sampled.tokens, self.request
        return bool(tokens) and (tokens[-1] in request.stop_tokens or len(tokens) >= request.max_new_tokens)


def decode(
    model: PreTrainedModel, requests: Sequence[SamplingRequest], batch_size: int
) -> list[SampledTokens]:
    """Sample a completion for each request, in order, `batch_size` at a time."""
    replies = [_Reply(request) for request in requests]
    # With LongRoPE one long sequence would change all in its batch. So the short ones go first, as far as
    # they stay short. They are then read again with the other frequencies, as in transformers' `generate`.
    switch = rope_switch(model.config)
    for longest in (switch, inf) if switch else (inf,):
        waiting = [reply for reply in replies if reply.length <= longest and not reply.is_finished]
        for start in range(0, len(waiting), batch_size):
            _decode_batch(model, waiting[start : start + batch_size], longest)
    return [reply.sampled for reply in replies]


@torch.no_grad()
def _decode_batch(model: PreTrainedModel, replies: Sequence[_Reply], longest: float) -> None:
    """Add tokens to each reply until it is finished, or longer than `longest`."""
    starts = [(*reply.request.prompt, *reply.sampled.tokens) for reply in replies]
    prompts = list(dict.fromkeys(starts))
    cache = prefill(model, prompts, sum(reply.request.max_new_tokens for reply in replies))
    # For each unfinished reply, the sequence in the cache that it continues. Several may share one.
    sequence_of = {reply: prompts.index(start) for reply, start in zip(replies, starts, strict=True)}

    while True:
        tokens, logprobs = _sample_next_tokens(
            cache.logits[list(sequence_of.values())],
            [reply.request for reply in sequence_of],
            quantiles=[reply.generator.random() for reply in sequence_of],
        )
        # Each distinct pair of a sequence and its next token becomes a sequence of the next step.
        branches: dict[tuple[int, int], int] = {}
        unfinished: dict[_Reply, int] = {}
        for (reply, sequence), token, logprob in zip(sequence_of.items(), tokens, logprobs, strict=True):
            reply.sampled.tokens.append(token)
            reply.sampled.logprobs.append(logprob)
            if reply.length <= longest and not reply.is_finished:
                unfinished[reply] = branches.setdefault((sequence, token), len(branches))
        if not unfinished:
            return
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
