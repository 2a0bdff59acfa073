"""Joins hindsight to the trainer: turns a step's verified pairs into the examples of each update."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ladder.config.train import TrainConfig
from ladder.curriculum.learner import Learner, Lesson
from ladder.curriculum.records import Outcome, Solved
from ladder.trainer.packing import Tokens
from ladder.trainer.world import World


@dataclass(frozen=True)
class Example:
    prompt: Tokens
    completion: Tokens


@dataclass(frozen=True)
class Replay:
    """One rank's part of one update."""

    examples: Sequence[Example] = ()
    share: float = 0.0
    """What each completion token counts for in the supervised loss."""
    weight: float = 0.0
    """Of that loss, beside GRPO's."""


class Replayer:
    def __init__(
        self, train: TrainConfig, learner: Learner, prompt: Callable[[str], Tokens], tokenizer: Any
    ) -> None:
        self._train = train
        self._world = World.of(train)
        self.learner = learner
        self._prompt = prompt
        self._tokenizer = tokenizer
        self._replays: list[Replay] = []
        self.examples: list[Example] = []
        """The latest step's, of all ranks."""

    def prepare(self, step: int, outcomes: Sequence[Outcome]) -> Lesson:
        """Learn from all ranks' groups, and keep this rank's examples for the step's updates."""
        started, train = time.perf_counter(), self._train
        lesson = self.learner.observe(step, outcomes)
        metrics = {"seconds/hindsight": time.perf_counter() - started}
        if train.hindsight:
            examples = [example(pair, self._prompt(pair.problem), self._tokenizer) for pair in lesson.pairs]
            self.examples = examples
            self._replays = deal(
                examples,
                updates=train.updates_per_step,
                rank=self._world.rank,
                ranks=self._world.size,
                weight=train.hindsight.weight,
            )
            metrics["pairs/tokens"] = sum(len(e.prompt) + len(e.completion) for e in examples)
        return replace(lesson, metrics=lesson.metrics | metrics)

    def replay(self, update: int) -> Replay:
        return self._replays[update % len(self._replays)]


def example(pair: Solved, prompt: Tokens, tokenizer: Any) -> Example:
    """Return the model's own attempt, or else the bare answer as the model would continue the prompt."""
    if pair.completion:
        return Example(prompt, pair.completion)
    # Many tokenizers would encode the answer differently at the start of a text.
    end = tokenizer.decode(prompt[-1:])
    line = f"{pair.answer}\n" if end[-1:].isspace() else f" {pair.answer}\n"
    alone, lead, joined = (
        tokenizer.encode(text, add_special_tokens=False) for text in (line, end, end + line)
    )
    return Example(prompt, tuple(joined[len(lead) :] if joined[: len(lead)] == lead else alone))


def deal(examples: Sequence[Example], *, updates: int, rank: int, ranks: int, weight: float) -> list[Replay]:
    """Return this rank's part of each update. An update's loss is the mean over the tokens of all ranks."""
    parts = []
    for update in range(updates):
        batch = examples[update::updates]
        tokens = sum(len(example.completion) for example in batch)
        # The ranks' gradients are averaged.
        parts.append(Replay(batch[rank::ranks], ranks / max(tokens, 1), weight))
    return parts
