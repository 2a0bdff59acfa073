"""Samples from any server that speaks OpenAI's API, such as vLLM's."""

import os
import time
from collections.abc import Sequence
from itertools import islice
from multiprocessing.pool import ThreadPool
from typing import Annotated

import openai
from pydantic import BaseModel, Field, ValidationError

from ladder.config.sampler import SamplerConfig
from ladder.errors import LadderError
from ladder.sampling.sampler import Completion, Request
from ladder.seeds import derive_seed

FIRST_PAUSE_SECONDS = 0.5
LONGEST_PAUSE_SECONDS = 8.0
MAX_DETAIL_SHOWN = 300


class _Message(BaseModel):
    content: str | None = None


class _Choice(BaseModel):
    finish_reason: str | None = None
    text: str | None = None
    message: _Message = _Message()


class _Usage(BaseModel):
    completion_tokens: int


class _Reply(BaseModel):
    """What a reply must hold. The client's own types let anything through, even an empty body."""

    choices: Annotated[list[_Choice], Field(min_length=1)]
    usage: _Usage


class ServerSampler:
    """Sends one request for each completion: not every server honours `n`, and none counts its tokens apart.

    The client retries time-outs, broken connections, 429s and 5xx replies, and honours `Retry-After`. A
    request that still fails is an error: a blank in its place would count as the model's wrong answer.
    """

    def __init__(self, model: str, config: SamplerConfig) -> None:
        self._model = model
        self._config = config
        self._key = os.environ.get(config.key_variable, "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise LadderError(f"${config.key_variable} holds a character that no key has. Set it again.")
        self._client = openai.OpenAI(
            base_url=config.url,
            # The client insists on a key, even for a server that wants none.
            api_key=self._key or "none",
            timeout=config.seconds,
            max_retries=config.retries,
        )

    def sample(self, requests: Sequence[Request]) -> list[list[Completion]]:
        draws = [(request, index) for request in requests for index in range(request.count)]
        # Unlike an executor's, this pool's threads do not hold up Ctrl-C until their replies arrive.
        with ThreadPool(self._config.concurrency) as pool:
            completions = pool.imap(lambda draw: self._complete(*draw), draws)
            return [list(islice(completions, request.count)) for request in requests]

    def close(self) -> None:
        self._client.close()

    def _complete(self, request: Request, index: int) -> Completion:
        for retry in range(self._config.retries + 1):
            if retry:
                time.sleep(min(FIRST_PAUSE_SECONDS * 2 ** (retry - 1), LONGEST_PAUSE_SECONDS))
            try:
                reply = _Reply.model_validate_json(self._post(request, derive_seed(request.seed, index)))
            except ValidationError:
                continue
            except openai.APIError as error:
                raise LadderError(self._explain(error)) from None
            if reply.choices[0].finish_reason not in ("abort", "error"):
                return _completion(request, reply)
        raise LadderError(
            f"{self._config.url} keeps replying without a completion and its token count. "
            "Check the server's log, and that the URL is the base of an OpenAI-compatible API."
        )

    def _post(self, request: Request, seed: int) -> bytes:
        if request.style == "chat":
            return self._client.chat.completions.with_raw_response.create(
                model=self._model,
                messages=[{"role": "user", "content": request.prompt}],
                max_tokens=request.max_new_tokens,
                temperature=request.temperature,
                top_p=1.0,
                seed=seed,
            ).content
        return self._client.completions.with_raw_response.create(
            model=self._model,
            prompt=request.prompt,
            stop=["\n"],
            max_tokens=request.max_new_tokens,
            temperature=request.temperature,
            top_p=1.0,
            seed=seed,
        ).content

    def _explain(self, error: openai.APIError) -> str:
        url, variable = self._config.url, self._config.key_variable
        if isinstance(error, openai.APITimeoutError):
            return (
                f"{url} did not reply within {self._config.seconds:g} s. "
                "Raise the sampler's `seconds`, or lower its `concurrency`."
            )
        if not isinstance(error, openai.APIStatusError):
            return f"The connection to {url} failed. Check that the server is running there."
        if error.status_code in (401, 403):
            return f"{url} refused the key ({error.status_code}). Put a valid one in ${variable}."
        advice = {
            404: f"Check that the URL ends in /v1, and that the server has the model {self._model!r}.",
            429: "Lower the sampler's `concurrency`, or raise its `retries`.",
        }.get(error.status_code, "Check the server's log.")
        # Some servers quote the request's headers back.
        detail = error.response.text.replace(self._key, "***") if self._key else error.response.text
        return f"{url} replied {error.status_code}: {detail[:MAX_DETAIL_SHOWN]!r}. {advice}"


def _completion(request: Request, reply: _Reply) -> Completion:
    choice, tokens = reply.choices[0], reply.usage.completion_tokens
    cut_off = choice.finish_reason in ("length", "content_filter")
    if request.style == "chat":
        return Completion(choice.message.content or "", cut_off, tokens)
    # Some servers return the stop string, or write on past it.
    line, newline, _ = (choice.text or "").partition("\n")
    return Completion(line, cut_off and not newline, tokens)
