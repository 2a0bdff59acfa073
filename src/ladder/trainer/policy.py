"""What a step needs of the model that it trains. `grpo.py` has the real policy. Tests script their own."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from ladder.curriculum.groups import Group
from ladder.sampling.sampler import Completion, Request


@dataclass(frozen=True)
class Sample:
    """One reply of the policy, as text and as tokens."""

    completion: Completion
    prompt: tuple[int, ...] = ()
    tokens: tuple[int, ...] = ()
    logprobs: tuple[float, ...] = ()


@dataclass(frozen=True)
class Demonstration:
    """One of the curriculum's SFT examples, with its prompt."""

    request: Request
    reply: str
    completion: tuple[int, ...] = ()
    """The tokens of the model's own reply, where it reasons. Without them `reply` is trained on."""
    weight: float = 1.0


@dataclass(frozen=True)
class Batch:
    """All that a step learns from. Every rank has the same."""

    groups: Sequence[Group]
    examples: Sequence[Demonstration]
    learning_rates: Sequence[float]
    """One for each of the step's updates."""


class Policy(Protocol):
    """With several ranks, all of them make each call together."""

    def sample(self, requests: Sequence[Request]) -> list[list[Sample]]:
        """Return the replies to each of this rank's requests, of which it may have none."""

    def update(self, batch: Batch) -> Generator[Any, None, dict[str, float]]:
        """Yield the batch's mini-batches to the optimizer, and then return the losses and other metrics."""

    def save(self) -> Path:
        """Write the weights and the optimizer's state to a scratch folder, and return that."""
