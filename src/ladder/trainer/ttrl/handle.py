"""The caller's handle to the ranks of test-time RL. Whatever one problem trains, the next finds undone."""

import gc
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, nullcontext
from itertools import islice
from operator import methodcaller
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ladder.config import Config
from ladder.data import Problem, Variant
from ladder.results.rollouts import RolloutWriter
from ladder.sampling.adapters import adapter_base
from ladder.sampling.models import save_merged
from ladder.sampling.sampler import Completion, Request, Sampler
from ladder.trainer.history import History
from ladder.trainer.launch import needs_launch
from ladder.trainer.ttrl.processes import Ranks, launched_ranks
from ladder.trainer.world import in_order


class TrainerHandle:
    """`config.model`, in the ranks that train it. They start at the first use, and again after a failure."""

    def __init__(self, config: Config, *, scratch: Path) -> None:
        self._config = config
        self._scratch = scratch
        self._files, self._running = ExitStack(), ExitStack()
        self._ranks: Ranks | None = None

    def at_once(self) -> int:
        """Return how many completions keep all ranks busy."""
        return sum(self._ask(methodcaller("at_once")))

    def open_sampler(self) -> AbstractContextManager[Sampler]:
        self._ask(methodcaller("roll_back"))
        return nullcontext(self)

    def sample(self, requests: Sequence[Request]) -> list[list[Completion]]:
        """Sample from the weights as they are. After `train` they stay trained, until `open_sampler`."""
        completions = iter(in_order(self._ask(methodcaller("sample", requests))))
        return [list(islice(completions, request.count)) for request in requests]

    def train(
        self,
        variants: Sequence[Variant],
        target: Problem,
        *,
        test: Sequence[Problem],
        seed: int,
        tokens: int,
        rollouts: RolloutWriter | None = None,
    ) -> History:
        call = methodcaller("train", variants, target, test=test, seed=seed, tokens=tokens, rollouts=rollouts)
        history: History = self._ask(call)[0]
        return history

    def stop(self) -> None:
        """Give back the GPUs, until the next use."""
        self._ranks = None
        self._running.close()

    def close(self) -> None:
        with self._files:
            self.stop()

    def _ask(self, call: methodcaller) -> list[Any]:
        """A failure may leave anything in the ranks, so it ends them."""
        ranks, self._ranks = self._ranks, None
        with self._running.pop_all() as running:
            ranks = ranks or running.enter_context(self._start())
            replies = ranks(call)
            self._ranks, self._running = ranks, running.pop_all()
        return replies

    def _start(self) -> AbstractContextManager[Ranks]:
        if self._config.train.rollouts.is_colocated and adapter_base(self._config.model):
            self._scratch.mkdir(parents=True, exist_ok=True)
            merged = self._files.enter_context(TemporaryDirectory(dir=self._scratch, prefix=".merged-"))
            # vLLM would round float32 to the nearest bfloat16, and much of the adapter away with it.
            save_merged(self._config.model, Path(merged), "bfloat16")
            self._config = self._config.replace({"model": merged})
        return launched_ranks(self._config) if needs_launch(self._config.train) else _here(self._config)


@contextmanager
def _here(config: Config) -> Iterator[Ranks]:
    from ladder.trainer.ttrl.rank import Rank

    # A trainer refers to itself, so the weights of one that failed would stay beside the new ones.
    gc.collect()
    with TemporaryDirectory() as scratch, closing(Rank(config, Path(scratch))) as rank:
        yield lambda call: [call(rank)]
    gc.collect()
