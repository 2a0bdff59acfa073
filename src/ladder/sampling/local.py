"""Samples from a transformers model in this process, on a GPU if there is one."""

import gc
from collections.abc import Sequence
from itertools import chain
from typing import Self

import torch
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from ladder.errors import LadderError
from ladder.sampling.codec import Codec
from ladder.sampling.decoding import decode
from ladder.sampling.models import allow_any_input_shape, load_model, load_tokenizer
from ladder.sampling.packed_weights import pack_weights
from ladder.sampling.sampler import Completion, Request


class LocalSampler:
    def __init__(
        self, model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, *, batch_size: int
    ) -> None:
        self._model = model
        self._codec = Codec(model, tokenizer)
        self._batch_size = batch_size

    @classmethod
    def load(cls, model: str, *, batch_size: int) -> Self:
        gpu = torch.cuda.is_available()
        allow_any_input_shape()
        # In float32, a score is the same on any CPU, and in plain transformers. Merging into bfloat16 would
        # round away much of an adapter.
        weights = load_model(model, torch.bfloat16 if gpu else torch.float32, merge=not gpu)
        try:
            torch.nn.Module.to(weights, "cuda" if gpu else "cpu").eval()
        except torch.OutOfMemoryError:
            raise LadderError(
                f"{model} does not fit on the GPU. Free it, or split the model over several with "
                "sampler.backend=vllm and sampler.gpus."
            ) from None
        if not gpu:
            pack_weights(weights.requires_grad_(False))
        return cls(weights, load_tokenizer(model), batch_size=batch_size)

    def sample(self, requests: Sequence[Request]) -> list[list[Completion]]:
        encoded = [self._codec.encode(request) for request in requests]
        try:
            results = iter(decode(self._model, list(chain.from_iterable(encoded)), self._batch_size))
        except torch.OutOfMemoryError:
            raise LadderError("Out of memory while sampling. Lower sampler.batch_size.") from None
        groups = []
        for request, group in zip(requests, encoded, strict=True):
            groups.append(
                [self._codec.continuation(next(results).tokens, request.style, one) for one in group]
            )
        return groups

    def close(self) -> None:
        """Free the weights, which a caller's variable for this sampler would otherwise keep alive."""
        del self._model
        gc.collect()
        torch.cuda.empty_cache()
