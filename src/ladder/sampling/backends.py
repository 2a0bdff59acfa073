"""Opens the sampler that a config names. A backend's libraries load only when it is used."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from typing import Self

from ladder.config.sections import SamplerConfig
from ladder.sampling.sampler import Completion, Request, Sampler

# The share of a GPU that two engines may take together. Each also needs room for CUDA itself.
_MAX_SHARED_GPU_MEMORY = 0.9

OpenModel = Callable[[str, SamplerConfig], AbstractContextManager[Sampler]]


@contextmanager
def open_sampler(model: str, config: SamplerConfig) -> Iterator[Sampler]:
    """Yield a sampler of the model, and free the model's memory or connections afterwards."""
    match config.backend:
        case "transformers":
            from ladder.sampling.local import LocalSampler

            with closing(LocalSampler.load(model, batch_size=config.batch_size)) as local:
                yield local
        case "vllm":
            from ladder.sampling.vllm_sampler import open_engines

            with open_engines(model, config) as engines:
                yield engines
        case "openai":
            from ladder.sampling.server import ServerSampler

            with closing(ServerSampler(model, config)) as server:
                yield server


def engine_count(config: SamplerConfig) -> int:
    """Return how many copies of the model a sampler would run, each of which needs a full batch."""
    if config.backend != "vllm":
        return 1
    from ladder.sampling.vllm_sampler import gpu_groups

    return len(gpu_groups(config))


class KeptSamplers:
    """Keeps samplers open between uses.

    Each opens at its first request, and closes any that it cannot share the GPUs with.
    """

    def __init__(self, open_model: OpenModel = open_sampler) -> None:
        self._open_model = open_model
        self._kept: list[_Kept] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def open(self, model: str, config: SamplerConfig) -> AbstractContextManager[Sampler]:
        """Stands in for `open_sampler`. The end of the block closes nothing."""
        return nullcontext(_LazySampler(partial(self._sampler, model, config)))

    def close(self) -> None:
        """A sampler that is asked after this is opened again."""
        while self._kept:
            self._kept.pop().stack.close()

    def _sampler(self, model: str, config: SamplerConfig) -> Sampler:
        for kept in self._kept:
            if (kept.model, kept.config) == (model, config):
                return kept.sampler
        for rival in [kept for kept in self._kept if not can_share(kept.config, config)]:
            self._kept.remove(rival)
            rival.stack.close()
        stack = ExitStack()
        self._kept.append(_Kept(model, config, stack.enter_context(self._open_model(model, config)), stack))
        return self._kept[-1].sampler


@dataclass(frozen=True)
class _Kept:
    model: str
    config: SamplerConfig
    sampler: Sampler
    stack: ExitStack


@dataclass(frozen=True)
class _LazySampler:
    find: Callable[[], Sampler]

    def sample(self, requests: Sequence[Request]) -> list[list[Completion]]:
        return self.find().sample(requests) if requests else []


def can_share(one: SamplerConfig, other: SamplerConfig) -> bool:
    """Whether both fit on the GPUs. vLLM takes its share whatever the model's size, or does not start."""
    backends = {one.backend, other.backend}
    if backends == {"vllm"}:
        return one.gpu_memory + other.gpu_memory <= _MAX_SHARED_GPU_MEMORY
    return backends != {"vllm", "transformers"}
