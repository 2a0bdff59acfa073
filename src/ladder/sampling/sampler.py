"""What is asked of a model, and what comes back."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol

from ladder.prompts import Chat, Style


@dataclass(frozen=True)
class Request:
    """Asks for `count` completions of one prompt.

    A `chat` prompt is one user message, put through the model's chat template. A `completion` prompt is
    continued as it stands, up to the end of the line. Temperature 0 is greedy.

    After the temperature, `min_p` drops the tokens that are less likely than that share of the likeliest.
    """

    prompt: str
    style: Style
    max_new_tokens: int
    count: int = 1
    temperature: float = 0.0
    seed: int = 0
    chat: Chat = field(default_factory=Chat)
    min_p: float = 0.0
    prefix: str = ""
    """How the reply begins. The completion has it too. Only samplers with a `Codec` take one."""


@dataclass(frozen=True)
class Completion:
    """Text from a model, without the newline or the token that ended it.

    Reasoning has its marks, even where the chat template wrote the first, or a server took them off.
    """

    text: str
    truncated: bool
    """The model was cut off before it had finished."""
    tokens: int


class Sampler(Protocol):
    def sample(self, requests: Sequence[Request]) -> list[list[Completion]]:
        """Return `count` completions for each request, in order. The sampler does its own batching."""
