"""The machine that a run is meant for, and what will not fit on it."""

import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from ladder.config.sampler import SamplerConfig
from ladder.forecast.concerns import Concern
from ladder.forecast.needs import Need, Resource, gib
from ladder.forecast.scope import Scope, writer_sampler

CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


@dataclass(frozen=True)
class Machine:
    """One node. Sizes are in bytes, and what is None is not known, and not checked."""

    gpus: int | None = None
    gpu_memory: float | None = None
    memory: float | None = None
    disk: float | None = None
    """What is free."""
    swap: float = 0
    has_vllm: bool = True
    is_here: bool = False

    @classmethod
    def here(cls, folder: Path) -> "Machine":
        """Reading a GPU's properties allocates nothing on it."""
        import psutil
        import torch

        gpus = [
            torch.cuda.get_device_properties(gpu).total_memory for gpu in range(torch.cuda.device_count())
        ]
        limit = CONTAINER_LIMIT.read_text().strip() if CONTAINER_LIMIT.exists() else ""
        memory = psutil.virtual_memory().total
        existing = next(path for path in (folder.resolve(), *folder.resolve().parents) if path.exists())
        return cls(
            gpus=len(gpus),
            gpu_memory=gpus[0] if gpus else None,
            memory=min(memory, int(limit)) if limit.isdigit() else memory,
            disk=shutil.disk_usage(existing).free,
            swap=psutil.swap_memory().total,
            has_vllm=find_spec("vllm") is not None,
            is_here=True,
        )

    @property
    def name(self) -> str:
        return "this machine" if self.is_here else "the machine"

    def size(self, resource: Resource) -> float | None:
        return {"GPU memory": self.gpu_memory, "host memory": self.memory, "disk": self.disk}[resource]


def gpus_needed(scope: Scope) -> int:
    """Return how many the config insists on. Without any, it still uses one that it finds."""
    training = [config.train.gpus or config.train.rollouts.backend == "vllm" for config in scope.trainings]
    return int(max([0, *training, *(sampler.gpus for sampler in _engines(scope))]))


def missing_hardware(scope: Scope, machine: Machine) -> Iterator[Concern]:
    needed, found = gpus_needed(scope), machine.gpus
    rolls_out = any(config.train.rollouts.backend == "vllm" for config in scope.trainings)
    if found is not None and needed > found:
        other = " To check the run for another machine, give --gpus and --gpu-memory."
        yield Concern(
            f"The run needs {needed} GPU(s), and {machine.name} has {found}. train.gpus, sampler.gpus and "
            f"the `vllm` backends ask for them.{other if machine.is_here else ''}",
            is_fatal=True,
        )
    elif (rolls_out or _engines(scope)) and not machine.has_vllm:
        yield Concern("The run uses vLLM, which is not installed. Install ladder's gpu extra.", is_fatal=True)
    if found and found > 1 and scope.trainings and scope.config.train.gpus is None:
        yield Concern(f"Training will use one of {found} GPUs. Set train.gpus={found} to use them all.")


def shortfalls(needs: Sequence[Need], machine: Machine) -> Iterator[Concern]:
    """Report each resource that is too small once, for the stage that needs the most."""
    for resource in dict.fromkeys(need.resource for need in needs):
        if (size := machine.size(resource)) is None:
            continue
        most = size + machine.swap * (resource == "host memory")
        own = (need for need in needs if need.resource == resource)
        need = max(own, key=lambda need: (need.floor > most, need.size))
        if need.size > size:
            is_fatal = need.floor > most
            yield Concern(
                f"{need.stage[0].upper()}{need.stage[1:]} {'needs' if is_fatal else 'may need'} about "
                f"{gib(need.size)} of {resource}, and {machine.name} has {gib(size)}. {_remedy(need, size)}",
                is_fatal,
            )


def _remedy(need: Need, size: float) -> str:
    """Where all would fit but for vLLM's share, say what share to give it."""
    if len(need.engines) == 1:
        [engine] = need.engines
        least, most = (engine.weights + engine.cache) / size, 1 - sum(p.size for p in need.parts) / size
        if most - least > 0.02:
            return f"Set {engine.key} between {least + 0.005:.2f} and {most - 0.005:.2f}."
    return need.remedy


def _engines(scope: Scope) -> list[SamplerConfig]:
    config = scope.config
    samplers = [writer_sampler(growing) for growing in scope.writings]
    if {"evaluate", "ttrl"} & set(scope.stages) or (
        "generate" in scope.stages and config.variants.growth != "blind"
    ):
        samplers.append(config.sampler)
    return [sampler for sampler in samplers if sampler.backend == "vllm"]
