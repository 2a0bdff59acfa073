"""Where completions come from, outside training."""

import re
from typing import Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    ConfigDict,
    Field,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from ladder.config.passed_on import ExtraBody
from ladder.config.section import PlainUrl, Section


def _variable_name(name: str) -> str:
    """A config is stored and logged, so a key is refused, and is not repeated in the error."""
    if not re.fullmatch(r"[A-Z_][A-Z0-9_]*", name):
        raise ValueError("give the name of an environment variable, such as OPENAI_API_KEY, not the key")
    return name


class SamplerConfig(Section):
    model_config = ConfigDict(hide_input_in_errors=True)

    backend: Literal["transformers", "vllm", "openai"] = "transformers"
    """What runs the model: transformers, vLLM on the visible GPUs, or an OpenAI-compatible server."""
    batch_size: PositiveInt = 64
    """With `transformers`, the most completions written at once."""
    gpus: PositiveInt = 1
    """With `vllm`, the number of GPUs that each engine splits the model over."""
    engines: PositiveInt | None = None
    """With `vllm`, the most engines that share the work. By default as many as the visible GPUs allow."""
    gpu_memory: Annotated[float, Field(gt=0, le=1)] = 0.85
    """With `vllm`, the share of each GPU's memory that it takes."""
    context: PositiveInt | None = None
    """With `vllm`, the most tokens in a prompt and its completion, by default the model's own limit."""
    url: PlainUrl | None = None
    """With `openai`, the server's base URL, such as `http://localhost:8000/v1`."""
    key_variable: Annotated[str, AfterValidator(_variable_name)] | None = None
    """With `openai`, the environment variable that holds the [server's key](samplers.md#the-servers-key)."""
    concurrency: PositiveInt = 64
    """With `openai`, the most requests in flight."""
    seconds: PositiveFloat = 600.0
    """With `openai`, how long a request may wait for its reply."""
    retries: NonNegativeInt = 8
    """With `openai`, how often a failed request is sent again, each time after a longer pause."""
    token_limit_field: Literal["max_tokens", "max_completion_tokens"] = "max_tokens"
    """With `openai`, what a chat request calls its limit. Some servers want `max_completion_tokens`."""
    extra_body: ExtraBody | None = None
    """With `openai`, more fields for each request, such as `{top_k: 0}`. A null leaves its field out."""

    @model_validator(mode="after")
    def _url_goes_with_openai(self) -> Self:
        if (self.backend == "openai") != (self.url is not None):
            raise ValueError("set both `backend: openai` and `url`, or neither")
        return self

    def local(self) -> "SamplerConfig":
        """Return the sampler for weights that were trained here, which no server has."""
        return SamplerConfig(batch_size=self.batch_size) if self.backend == "openai" else self
