"""Compares a run with what the chart gives the pods and the store.

The chart passes its limits in variables such as `LADDER_TRAINING_MEMORY`. One that is unset is not checked.
"""

import os
from collections.abc import Collection, Iterator
from dataclasses import replace

from ladder.check.advice import Concern
from ladder.check.disk import checkpoint_bytes, checkpoints_of_an_arm, model_bytes, rollout_bytes
from ladder.check.estimate import Estimate
from ladder.check.machine import Machine, gpus_needed, training_gpus
from ladder.check.memory import GIB, SINGLE, TTRL_STAGE, Demand, Need, gib, memory_needs, worst
from ladder.check.work import Scope
from ladder.config import Config
from ladder.errors import LadderError
from ladder.results.arms import timed_controls

# What a node's own disk can be expected to spare, where the chart has given no size.
SPARE_DISK = 20 * GIB
# Test-time RL writes its variants in the training pod. Every model is scored in a sampling pod.
STAGES_BY_ROLE = {
    "sampling": ("writing", "sampling"),
    "training": ("writing", "training", TTRL_STAGE),
    "registering": ("registering",),
}


def busiest_pod(stages: Collection[str]) -> Machine:
    gpus = _limit("TRAINING_GPUS" if "train" in stages or "ttrl" in stages else "SAMPLING_GPUS")
    return Machine(gpus=None if gpus is None else int(gpus))


def check_gpus(config: Config, stages: Collection[str]) -> None:
    """Refuse a config that asks for more GPUs than the chart has given the pods."""
    needs = {"sampling": 0}
    for sampler in (config.sampler, config.variants.writer.sampler):
        if sampler and sampler.backend == "vllm":
            needs["sampling"] = max(needs["sampling"], sampler.gpus)
    if "ttrl" in stages:
        needs["training"] = max(training_gpus(config.train), needs["sampling"])
    elif "train" in stages:
        needs["training"] = training_gpus(config.train)
    for role, needed in needs.items():
        given = _limit(f"{role}_GPUS")
        if given is not None and given < needed:
            raise LadderError(
                f"The config needs {needed} GPU(s) for {role}, and those pods have {given:.0f}. Raise the "
                f"chart's tasks.{role}.gpus, or change the config's `gpus` and `backend` keys."
            )


def demands(estimate: Estimate) -> list[Demand]:
    """Return the most that a GPU and each role's pod need. The chart does not know how large a GPU is."""
    on_gpus = [need for need in estimate.needs if need.resource == "GPU memory"]
    found = [Demand.largest("each GPU", on_gpus)] if on_gpus else []
    for role in STAGES_BY_ROLE:
        if needs := _host_memory_needs(estimate.scope, role):
            found.append(Demand.largest(f"{role} pod", needs, _limit(f"{role}_MEMORY")))
    return found


def memory_concerns(scope: Scope) -> Iterator[Concern]:
    """One is fatal only if what follows from a count of parameters is already too much for the pod."""
    for role in STAGES_BY_ROLE:
        limit = _limit(f"{role}_MEMORY")
        needs = _host_memory_needs(scope, role) if limit else []
        if not (limit and needs):
            continue
        need = worst(needs, limit)
        if need.size > limit:
            is_fatal = need.floor > limit
            amount = f"needs at least {gib(need.floor)}, and about" if is_fatal else "may need about"
            yield Concern(
                f"{need.subject} {amount} {gib(need.size)} of host memory, and its pods have {gib(limit)}. "
                f"Raise the chart's tasks.{role}.resources.limits.memory, or change the config. "
                f"{need.remedy}",
                is_fatal,
            )


def disk_concerns(scope: Scope) -> Iterator[Concern]:
    if not (scope.policy and scope.trained and "train" in scope.stages):
        return
    config, shape, train = scope.config, scope.policy.shape, scope.config.train
    checkpoint, model = checkpoint_bytes(shape, scope.trained), model_bytes(shape, scope.trained)
    during, after = checkpoints_of_an_arm(scope, written=train.steps)
    merged = SINGLE * shape.parameters if "register" in scope.stages and config.tracking.register_as else 0

    # With the chart's multiNode every training is in a Job, whose pods may be unable to mount the cache.
    download = shape.stored_bytes if os.environ.get("LADDER_NODES") or not _limit("CACHE_SIZE") else 0
    contents = f"the rollouts, {during} checkpoint(s)" + (" and the model" if download else "")
    rollouts, arms = rollout_bytes(scope), 1 + len(scope.controls)
    yield from _scratch_concerns("training", during * checkpoint + download + rollouts // arms, contents)
    if merged:
        yield from _scratch_concerns("registering", model + 2 * merged, "copies of the model")

    # The timed controls wait for LADDER.
    at_once = int(min(arms - len(timed_controls(config.controls)), _limit("PARALLELISM") or arms))
    count = at_once * during + (arms - at_once) * after
    # The store has each model twice: under its own name, and as `model/`.
    stored, size = count * checkpoint + 2 * arms * model + merged + rollouts, _limit("STORE_SIZE")
    if size and stored > size:
        yield Concern(
            f"The run may need about {gib(stored)} of the store, for {count} checkpoint(s) of "
            f"{arms} arm(s) and the models, and the store has {gib(size)} for all runs. Raise the chart's "
            f"seaweedfs.persistence.size{', or lower tasks.parallelism' if at_once > 1 else ''}."
        )


def _scratch_concerns(role: str, needed: int, contents: str) -> Iterator[Concern]:
    size = _limit(f"{role}_SCRATCH")
    need = f"A {role} pod may need about {gib(needed)} of disk, for {contents}"
    if size and needed > size:
        yield Concern(f"{need}, and has {gib(size)}. Raise the chart's tasks.{role}.scratch.")
    elif not size and needed > SPARE_DISK:
        remedy = f"If that is smaller, set the chart's tasks.{role}.scratch."
        yield Concern(f"{need}, and takes that from its node's disk. {remedy}")


def _host_memory_needs(scope: Scope, role: str) -> list[Need]:
    if role == "registering" and "register" not in scope.stages:
        return []
    if role == "training":
        own = replace(scope, stages=set(scope.stages) - {"generate", "evaluate"})
    else:
        own = replace(scope, ttrl=None)
    gpus = _limit(f"{role}_GPUS")
    needs = memory_needs(own, has_gpu=bool(gpus_needed(scope) if gpus is None else gpus), gpus=int(gpus or 1))
    return [need for need in needs if need.resource == "host memory" and need.stage in STAGES_BY_ROLE[role]]


def _limit(name: str) -> float | None:
    from kubernetes.utils import parse_quantity

    given = os.environ.get(f"LADDER_{name.upper()}")
    return float(parse_quantity(given)) if given else None
