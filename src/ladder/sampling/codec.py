"""Turns requests into tokens, and tokens into completions."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from math import ceil
from typing import Any

from transformers import PreTrainedModel, PreTrainedTokenizerBase

from ladder.errors import LadderError
from ladder.prompts import Style
from ladder.sampling.architecture import context_of
from ladder.sampling.decoding import SamplingRequest
from ladder.sampling.outline import reasons
from ladder.sampling.reasoning import as_reasoning
from ladder.sampling.sampler import Completion, Request
from ladder.sampling.templates import encode_prompt, opening
from ladder.seeds import derive_seed


class Codec:
    """Training and evaluation share it, so a model is tested on just the tokens that it was trained on."""

    def __init__(self, model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase) -> None:
        self._tokenizer: Any = tokenizer
        ends = model.generation_config.eos_token_id
        ends = [tokenizer.eos_token_id, *(ends if isinstance(ends, list) else [ends])]
        self._end_tokens = frozenset(token for token in ends if isinstance(token, int))
        self._context = context_of(model.config.to_dict())

    def encode(self, request: Request) -> list[SamplingRequest]:
        """Return one sampling request for each of the `count` completions, each with a seed of its own."""
        prompt = encode_prompt(self._tokenizer, request)
        prefix = self._reply_tokens(request, prompt, request.prefix, is_whole=False) if request.prefix else ()
        prompt += prefix
        room = self._context - len(prompt) if self._context else request.max_new_tokens
        if room < 1:
            raise LadderError(
                f"A prompt of {len(prompt)} tokens leaves no room in the model's context of {self._context}. "
                f"Shorten the problem or the prompt. It ends: {request.prompt[-80:]!r}"
            )
        stop_tokens = self.stop_tokens(request.style)
        # A prefix is part of the reply, and so of its limit, but leaves the model some room in any case.
        limit = min(max(request.max_new_tokens - len(prefix), least_room(request.max_new_tokens)), room)
        return [
            SamplingRequest(prompt, stop_tokens, limit, request.temperature, seed, request.min_p, len(prefix))
            for seed in (derive_seed(request.seed, index) for index in range(request.count))
        ]

    def demonstration(self, request: Request, reply: str) -> tuple[tuple[int, ...], tuple[int, ...]]:
        """Return the prompt, and the tokens of a whole reply as the model would write and end it."""
        prompt = encode_prompt(self._tokenizer, request)
        if request.style == "completion":
            return prompt, self._reply_tokens(request, prompt, f"{reply}\n", is_whole=True)
        # Of several end tokens, a turn has the one that closed the user's.
        ends = [token for token in prompt if token in self._end_tokens] or [min(self._end_tokens)]
        return prompt, (*self._reply_tokens(request, prompt, reply, is_whole=True), ends[-1])

    def stop_tokens(self, style: Style) -> frozenset[int]:
        return self._end_tokens if style == "chat" else self._line_end_tokens

    def completion(self, tokens: Sequence[int], style: Style, prompt: Sequence[int] = ()) -> Completion:
        """Decode the new tokens. Give their `prompt` too, so that reasoning which it opened is marked."""
        text = self._tokenizer.decode([token for token in tokens if token not in self._end_tokens])
        return Completion(
            text=opening(self._tokenizer, prompt) + text if style == "chat" else text.partition("\n")[0],
            truncated=tokens[-1] not in self.stop_tokens(style),
            tokens=len(tokens),
        )

    def continuation(self, tokens: Sequence[int], style: Style, request: SamplingRequest) -> Completion:
        """Decode a reply together with the beginning that it was given. Only its own tokens are counted."""
        start = len(request.prompt) - request.given
        whole = self.completion([*request.prompt[start:], *tokens], style, request.prompt[:start])
        return replace(whole, tokens=len(tokens))

    def _reply_tokens(
        self, request: Request, prompt: tuple[int, ...], text: str, *, is_whole: bool
    ) -> tuple[int, ...]:
        tokenizer, end = self._tokenizer, self._tokenizer.decode(prompt[-1:])
        if request.style == "completion":
            text = text.lstrip(" ") if end[-1:].isspace() else f" {text.lstrip(' ')}"
        elif reasons(template := tokenizer.get_chat_template(), request.chat):
            text = as_reasoning(text, template, is_whole=is_whole).removeprefix(opening(tokenizer, prompt))
        # Many tokenizers would encode the text differently at the start of one.
        lead = tokenizer.encode(end, add_special_tokens=False)
        joined = tokenizer.encode(end + text, add_special_tokens=False)
        if joined[: len(lead)] == lead:
            return tuple(joined[len(lead) :])
        return tuple(tokenizer.encode(text, add_special_tokens=False))

    @cached_property
    def _line_end_tokens(self) -> frozenset[int]:
        return self._end_tokens | line_end_tokens(self._tokenizer)


def least_room(max_new_tokens: int) -> int:
    """Return the tokens that a model may add to a prefix of any length."""
    return ceil(max_new_tokens / 4)


def line_end_tokens(tokenizer: PreTrainedTokenizerBase) -> frozenset[int]:
    texts = tokenizer.batch_decode([[token] for token in range(len(tokenizer))])
    return frozenset(token for token, text in enumerate(texts) if "\n" in text)
