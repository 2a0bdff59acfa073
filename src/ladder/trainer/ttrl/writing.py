"""Grows the tree under a test problem, with the ranks' weights or with a writer of its own."""

import time
from contextlib import AbstractContextManager
from pathlib import Path

from ladder.config import Config
from ladder.config.sections import SamplerConfig
from ladder.curriculum.generation import generate
from ladder.data import Problem
from ladder.sampling.backends import KeptSamplers, open_sampler
from ladder.sampling.sampler import Sampler
from ladder.storage.files import Record, read_record, write_record, write_records
from ladder.trainer.ttrl.handle import TrainerHandle

VARIANTS = "variants.jsonl"


class Writing(Record):
    """What a tree cost. It is stored, as training may follow in another run of the command."""

    problem: str
    tokens: int
    seconds: float


def has_own_writer(config: Config) -> bool:
    """Whether the writer is another model than the policy, and is loaded on this machine."""
    writer = config.variants.writer
    sampler = writer.sampler or config.sampler
    is_policy = (writer.model or config.model, sampler) == (config.model, config.sampler)
    return not is_policy and sampler.backend != "openai"


class TreeWriter:
    """The models that it loads stay until it is closed, or fails."""

    def __init__(self, trainer: TrainerHandle) -> None:
        self._trainer = trainer
        self._kept = KeptSamplers(self._open)

    def write(self, config: Config, target: Problem, *, test: Path, work: Path) -> Writing:
        """Write `VARIANTS` in `work`. A tree that was grown there before needs no model."""
        started, root, record = time.perf_counter(), work / "root.jsonl", work / "writing.json"
        write_records(root, [target])
        # An engine of the writer's leaves no room for the ranks, so the sampler then does the probing.
        is_alone = (
            has_own_writer(config) and (config.variants.writer.sampler or config.sampler).backend == "vllm"
        )
        try:
            cost = generate(
                config,
                roots=root,
                test=test,
                out=work / VARIANTS,
                work=work / "generation",
                target=target.problem,
                open_policy=None if is_alone else self._trainer.open_sampler,
                open_model=self._kept.open,
            )
        except Exception:
            self.close()
            raise
        earlier = read_record(record, Writing) if record.exists() else None
        seconds = earlier.seconds if earlier and earlier.problem == target.problem else 0.0
        writing = Writing(
            problem=target.problem, tokens=cost.tokens, seconds=seconds + time.perf_counter() - started
        )
        write_record(record, writing)
        return writing

    def close(self) -> None:
        self._kept.close()

    def _open(self, model: str, config: SamplerConfig) -> AbstractContextManager[Sampler]:
        if config.backend == "vllm":
            self._trainer.stop()
        return open_sampler(model, config)
