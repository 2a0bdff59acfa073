"""The machine that a run is meant for, and what will not fit on it.

Holds a run against what the chart has given the pods and the store. An unset limit is not checked.
"""

import os
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path

from ladder.check.advice import Concern
from ladder.check.memory import GIB, SINGLE, Need, Resource, checkpoint_bytes, gib, memory_needs, model_bytes
from ladder.check.work import Scope, writer_sampler
from ladder.config import Config
from ladder.config.sections import SamplerConfig
from ladder.errors import LadderError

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


# What a node's own disk can be expected to spare, where the chart has given no size.
SPARE_DISK = 20 * GIB


def busiest_pod(stages: Sequence[str]) -> Machine:
    gpus = _limit("TRAINING_GPUS" if "train" in stages or "ttrl" in stages else "SAMPLING_GPUS")
    return Machine(gpus=None if gpus is None else int(gpus))


def check_gpus(config: Config, stages: Sequence[str]) -> None:
    """Refuse a config that asks for more GPUs than the chart has given the pods."""
    train, writer = config.train, config.variants.writer.sampler
    samplers = [sampler for sampler in (config.sampler, writer) if sampler and sampler.backend == "vllm"]
    needs = {"sampling": max((sampler.gpus for sampler in samplers), default=0)}
    if "train" in stages or "ttrl" in stages:
        own = train.gpus or int(train.rollouts.backend == "vllm")
        needs["training"] = max(own, needs["sampling"] if "ttrl" in stages else 0)
    for role, needed in needs.items():
        if (given := _limit(f"{role}_GPUS")) is not None and given < needed:
            raise LadderError(
                f"The config needs {needed} GPU(s) for {role}, and those pods have {given:.0f}. Raise the "
                f"chart's tasks.{role}.gpus, or change the config's `gpus` and `backend` keys."
            )


def memory_concerns(scope: Scope) -> Iterator[Concern]:
    """It is fatal only if what follows from a count of parameters is already too much for the pod."""
    for role in ("sampling", "training", "registering"):
        if not ((limit := _limit(f"{role}_MEMORY")) and (needs := _memory_needs(scope, role))):
            continue
        need = max(needs, key=lambda need: (need.floor > limit, need.size))
        if need.size > limit:
            is_fatal = need.floor > limit
            amount = f"needs at least {gib(need.floor)}, and about" if is_fatal else "may need about"
            yield Concern(
                f"{need.stage[0].upper()}{need.stage[1:]} {amount} {gib(need.size)} of host memory, and its "
                f"pods have {gib(limit)}. Raise the chart's tasks.{role}.resources.limits.memory, or change "
                f"the config. {need.remedy}",
                is_fatal,
            )


def disk_concerns(scope: Scope) -> Iterator[Concern]:
    if not (scope.policy and scope.trained and "train" in scope.stages):
        return
    config, shape, train = scope.config, scope.policy.shape, scope.config.train
    checkpoint, model = checkpoint_bytes(shape, scope.trained), model_bytes(shape, scope.trained)
    keeps_best = bool(scope.plan.validation) and config.validation.keep_best
    kept = train.keep_checkpoints + keeps_best
    # The oldest goes only once a new one is whole, on the pod's disk as in the store.
    checkpoints = min(kept + 1, train.steps)
    merged = SINGLE * shape.parameters if "register" in scope.stages and config.tracking.register_as else 0

    download = shape.stored_bytes if train.nodes > 1 or not _limit("CACHE_SIZE") else 0
    yield from _scratch("training", checkpoints * checkpoint + download, f"{checkpoints} checkpoint(s)")
    if merged:
        yield from _scratch("registering", model + 2 * merged, "copies of the model")

    arms = 1 + len(scope.controls)
    # `grpo_only` waits for LADDER.
    at_once = int(min(arms - config.controls.grpo_only, _limit("PARALLELISM") or arms))
    left_by_an_arm = min(kept if train.keep_after_training else 1 + keeps_best, train.steps)
    count = at_once * checkpoints + (arms - at_once) * left_by_an_arm
    # The store has each model twice: under its own name, and as `model/`.
    stored = count * checkpoint + 2 * arms * model + merged
    if (size := _limit("STORE_SIZE")) and stored > size:
        yield Concern(
            f"The run may need about {gib(stored)} of the store, for {count} checkpoint(s) of "
            f"{arms} arm(s) and the models, and the store has {gib(size)} for all runs. Raise the chart's "
            f"seaweedfs.persistence.size{', or lower tasks.parallelism' if at_once > 1 else ''}."
        )


def _scratch(role: str, needed: int, contents: str) -> Iterator[Concern]:
    size = _limit(f"{role}_SCRATCH")
    if needed > (size or SPARE_DISK):
        has = (
            f"has {gib(size)}. Raise" if size else "takes that from its node's disk. If that is smaller, set"
        )
        yield Concern(
            f"A {role} pod may need about {gib(needed)} of disk, for {contents}, and {has} the chart's "
            f"tasks.{role}.scratch."
        )


def _memory_needs(scope: Scope, role: str) -> list[Need]:
    """Test-time RL writes its variants in the training pod."""
    gpus = _limit(f"{role}_GPUS")
    if role == "training":
        own = replace(scope, stages=set(scope.stages) - {"generate", "evaluate"})
    else:
        own = replace(scope, ttrl=None)
    stages = {
        "sampling": ("writing", "sampling"),
        "training": ("writing", "training", "test-time RL"),
        "registering": ("registering",) if "register" in scope.stages else (),
    }
    needs = memory_needs(own, has_gpu=bool(gpus_needed(scope) if gpus is None else gpus), gpus=int(gpus or 1))
    return [need for need in needs if need.resource == "host memory" and need.stage in stages[role]]


def _limit(name: str) -> float | None:
    from kubernetes.utils import parse_quantity

    return float(parse_quantity(given)) if (given := os.environ.get(f"LADDER_{name.upper()}")) else None
