"""Estimates the peak memory of each stage, on a GPU and on its host.

An estimate is a sum of named parts. Those that follow from a count of parameters are certain, and make its
floor. The others assume the longest prompt, and completions that take their whole token limit.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from math import ceil
from typing import Literal

from ladder.check.models import Shape, Trained
from ladder.check.work import Measured, Scope, loads_both, writer_sampler
from ladder.config import Config
from ladder.config.sections import SamplerConfig
from ladder.config.train import TrainConfig
from ladder.sampling.architecture import MOST_PACKED_PARAMETERS

GIB = 1 << 30
HALF, SINGLE = 2, 4
"""The bytes of a bfloat16 and of a float32."""

# TRL's fused head works on tiles of this many tokens and words.
TILE_TOKENS, TILE_WORDS = 4096, 32768
# Python with torch, transformers and MLflow, and a few of the verifier's workers.
PROCESS = 1.0 * GIB
# What a vLLM adds to its process.
ENGINE = 2.0 * GIB
# CUDA's context, and the workspaces of cuBLAS and NCCL.
CUDA = 1.0 * GIB
# Tensors change size from pass to pass, and the allocator keeps what it cannot reuse. The CPU's figure is
# fitted to measured peaks.
CPU_SLACK, GPU_SLACK = 1.9, 1.2

TTRL_STAGE, LOADING = "test-time RL", "loading the weights"

Resource = Literal["GPU memory", "host memory", "disk"]
Sampling = tuple[Measured | None, SamplerConfig, int]
"""A model, what runs it, and its longest completion."""


@dataclass(frozen=True)
class Part:
    name: str
    size: float
    """In bytes."""
    is_certain: bool = False
    """It follows from a count of parameters, whatever the model writes."""


@dataclass(frozen=True)
class Engine:
    """A vLLM takes a share of the GPU, whatever its size, and has to fit into that."""

    key: str
    share: float
    weights: float
    cache: float
    """For one sequence of the greatest length, without which it does not start."""


@dataclass(frozen=True)
class Need:
    """What one stage takes of one GPU, or of one node."""

    resource: Resource
    stage: str
    parts: Sequence[Part]
    remedy: str
    engines: Sequence[Engine] = ()

    @property
    def subject(self) -> str:
        """The stage, as the start of a sentence."""
        return self.stage[0].upper() + self.stage[1:]

    @property
    def size(self) -> float:
        """The smallest memory or disk on which it all fits."""
        inside = [(engine.weights + engine.cache) / engine.share for engine in self.engines]
        return max([self._beside_engines(sum(part.size for part in self.parts)), *inside])

    @property
    def floor(self) -> float:
        """The size below which the stage is certain to fail."""
        inside = [engine.weights / engine.share for engine in self.engines]
        certain = sum(part.size for part in self.parts if part.is_certain)
        return max([self._beside_engines(certain), *inside])

    def _beside_engines(self, size: float) -> float:
        share = sum(engine.share for engine in self.engines)
        return size / (1 - share) if share < 1 else size


@dataclass(frozen=True)
class Demand:
    """The most that any stage needs of something, and how much of it there is, if that is known."""

    name: str
    need: Need
    available: float | None

    @classmethod
    def largest(cls, name: str, needs: Iterable[Need], available: float | None = None) -> "Demand":
        return cls(name, max(needs, key=lambda need: need.size), available)


def gib(size: float) -> str:
    if size < GIB / 10:
        return f"{size / (1 << 20):.0f} MiB"
    return f"{size / GIB:,.{0 if size >= 10 * GIB else 1}f} GiB"


def memory_needs(scope: Scope, *, has_gpu: bool, gpus: int = 1) -> Iterator[Need]:
    """Yield what each stage needs. `gpus` are those that sampling may spread over."""
    config, policy, new_tokens = scope.config, scope.policy, scope.config.prompt.max_new_tokens
    gpus = max(gpus, 1) if has_gpu else 0
    for writing in scope.writings:
        models = [(scope.writer, writer_sampler(writing), writing.variants.writer.max_new_tokens)]
        if loads_both(writing):
            models.append((policy, config.sampler, new_tokens))
        yield from _sampling_needs("writing", models, gpus=gpus)
    if "evaluate" in scope.stages or scope.probes:
        # No server has the weights that are trained here.
        sampler = config.sampler.local() if scope.trainings else config.sampler
        yield from _sampling_needs("sampling", [(policy, sampler, new_tokens)], gpus=gpus)
    if not (policy and scope.trained):
        return
    for training in scope.trainings:
        stage = "training" if training is config else TTRL_STAGE
        on_gpu = has_gpu and config.train.gpus != 0
        yield from _training_needs(stage, training, policy, scope.trained, on_gpu=on_gpu)
    if "train" in scope.stages and config.train.lora and config.tracking.register_as:
        parts = [Part("the merged model", SINGLE * policy.shape.parameters, True), Part("libraries", PROCESS)]
        yield Need("host memory", "registering", parts, "Set tracking.register_as=null.")


def worst(needs: Iterable[Need], limit: float) -> Need:
    """Return the largest need, or the largest of those that are certain to exceed the limit."""
    return max(needs, key=lambda need: (need.floor > limit, need.size))


def _sampling_needs(stage: str, models: Sequence[Sampling], *, gpus: int) -> Iterator[Need]:
    """The models are loaded at the same time. One that a server has takes nothing here."""
    parts, engines, largest_model, processes = [], [], 0, 0
    for model, sampler, new_tokens in models:
        if not model or sampler.backend == "openai":
            continue
        shape, width = model.shape, HALF if gpus else SINGLE
        largest_model = max(largest_model, shape.stored_bytes)
        if sampler.backend == "vllm":
            context = sampler.context or shape.context or model.prompts.longest + new_tokens
            weights = HALF * shape.parameters / sampler.gpus
            cache = HALF * shape.cached * context / sampler.gpus
            engines.append(Engine("sampler.gpu_memory", sampler.gpu_memory, weights, cache))
            processes += sampler.gpus * min(sampler.engines or gpus, max(gpus // sampler.gpus, 1))
        else:
            cache = _decoding_bytes(model, sampler.batch_size, new_tokens, width)
            parts += [Part("weights", width * shape.parameters, True), Part("KV cache", cache)]
            if not gpus and shape.parameters <= MOST_PACKED_PARAMETERS:
                parts.append(Part("working copies", width * shape.parameters))
    if not largest_model:
        return
    libraries = Part("libraries", PROCESS + processes * (PROCESS + ENGINE))
    remedy = "Raise sampler.gpus, or lower sampler.context." if engines else "Lower sampler.batch_size."
    if gpus:
        yield Need("GPU memory", stage, [*parts, Part("CUDA", CUDA)], remedy, engines)
        yield Need("host memory", stage, [Part(LOADING, largest_model), libraries], "Use a smaller model.")
    else:
        yield Need("host memory", stage, [*parts, libraries], remedy)


def _training_needs(
    stage: str, config: Config, policy: Measured, trained: Trained, *, on_gpu: bool
) -> Iterator[Need]:
    train, shape, new_tokens = config.train, policy.shape, config.prompt.max_new_tokens
    width = HALF if on_gpu and train.bf16 else SINGLE
    processes, shards = train.processes_per_node, train.processes if train.fsdp else 1
    weights = (width if train.lora else SINGLE) * shape.parameters + SINGLE * trained.adapter
    reference = width * shape.parameters if train.kl and not train.lora else 0
    gradients = SINGLE * trained.parameters

    # What one process has between updates, and at the peak of one. Sampling and the backward pass take turns.
    resting = [
        Part("weights", weights / shards, True),
        Part("gradients and Adam", 2 * gradients / shards, True),
        Part("reference model", reference / shards, True),
        Part("working copies", _working_copies(train, shape, trained, width)),
        # DDP copies the gradients. A lone process trains without it.
        Part("DDP's buckets", gradients if train.processes > 1 and not train.fsdp else 0, True),
    ]
    tokens = _tokens_per_pass(train, policy, new_tokens)
    activations = _activation_bytes(train, shape, tokens, width, TILE_WORDS)
    if not on_gpu and train.lora and train.bf16:
        # A processor that has bfloat16 keeps less of each layer, but the logits of the whole vocabulary.
        activations = max(activations, _activation_bytes(train, shape, tokens, HALF, shape.vocabulary))
    peak = Part("activations", (GPU_SLACK if on_gpu else CPU_SLACK) * activations)
    if train.rollouts.backend == "transformers":
        rows = min(train.problems_per_step // train.processes * train.group_size, config.sampler.batch_size)
        cache = _decoding_bytes(policy, rows, new_tokens, width)
        if cache > peak.size:
            peak = Part("KV cache", cache)
    updating = [*resting, Part("gradients and Adam", gradients / shards, True), peak]
    remedy = _remedy(train, peak, on_gpu=on_gpu)

    engines = []
    if train.rollouts.is_colocated:
        inside = HALF * shape.parameters, HALF * shape.cached * _longest_sequence(policy, new_tokens)
        engines.append(Engine("train.rollouts.gpu_memory", train.rollouts.gpu_memory, *inside))
    libraries = Part("libraries", processes * (PROCESS + ENGINE * len(engines)))
    rollback = []
    if stage == TTRL_STAGE and not train.lora:
        rollback = [Part("the weights to go back to", gradients / (train.nodes if train.fsdp else 1), True)]

    if not on_gpu:
        of_all_processes = [replace(part, size=processes * part.size) for part in updating]
        yield Need("host memory", stage, [*of_all_processes, *rollback, libraries], remedy)
        return
    if engines and train.rollouts.sleep:
        # A vLLM that sleeps keeps its CUDA graphs.
        yield Need("GPU memory", stage, [*updating, Part("CUDA", 2 * CUDA)], remedy)
        yield Need("GPU memory", stage, [*resting, Part("CUDA", CUDA)], remedy, engines)
    else:
        yield Need("GPU memory", stage, [*updating, Part("CUDA", CUDA)], remedy, engines)

    # The host has one peak while loading, and one later. A file that needs no converting is only mapped, and
    # the kernel can drop its pages.
    is_converted = not train.lora and shape.stored_bytes < weights
    if train.fsdp:
        loading = [Part(LOADING, weights, is_converted), Part(LOADING, reference)]
        later = rollback or [Part("gathering a checkpoint", 2 * gradients, True)]
        remedy = "The first process holds the whole model: give it more memory, or use train.lora."
    else:
        # The policy is on the GPU before the reference loads.
        loading, later = [Part(LOADING, processes * weights, is_converted)], rollback
        remedy = "Each process loads the whole model: use train.fsdp, train.lora or fewer GPUs a node."
    yield Need("host memory", stage, [*loading, libraries], remedy)
    if engines and train.rollouts.sleep and train.lora:
        later = [*later, Part("a sleeping vLLM's weights", processes * HALF * shape.parameters)]
    if later:
        yield Need("host memory", stage, [*later, libraries], remedy)


def _working_copies(train: TrainConfig, shape: Shape, trained: Trained, width: int) -> float:
    if train.fsdp:
        # The embeddings and two layers are gathered at a time, each with its whole gradient.
        layer = (shape.parameters - shape.embeddings) / shape.layers
        return (width + SINGLE) * (shape.embeddings + 2 * layer)
    return HALF * shape.parameters if width == HALF and not train.lora else 0


def _remedy(train: TrainConfig, peak: Part, *, on_gpu: bool) -> str:
    is_cache, rollouts = peak.name == "KV cache", train.rollouts
    options = {
        "train.lora={}": not train.lora,
        "train.kl=0": not train.lora and train.kl,
        "train.fsdp=true on several GPUs": on_gpu and not train.lora and not train.fsdp,
        "more GPUs": train.fsdp,
        "train.rollouts.sleep=true": rollouts.backend == "vllm" and not (rollouts.url or rollouts.sleep),
        "train.activation_checkpointing=true": not is_cache and not train.activation_checkpointing,
        "a lower sampler.batch_size" if is_cache else "a lower train.tokens_per_pass": True,
    }
    return f"Try {', '.join(option for option, helps in options.items() if helps)}, or a smaller model."


def kept_for_backward(shape: Shape, tokens: int, width: int) -> int:
    """Return the bytes that one layer keeps of a pass. Its norms work in float32.

    A pack has a square mask, or in its place copies of the tokens that attention reads.
    """
    a_token = SINGLE * 4 * shape.hidden + width * (6 * shape.hidden + 4 * shape.intermediate)
    return tokens * a_token + width * tokens**2 * shape.packs


def _tokens_per_pass(train: TrainConfig, policy: Measured, new_tokens: int) -> int:
    """Return the most tokens in one pass. Packed, a prompt counts once, and so does the opening of all."""
    prompts, length = policy.prompts, _longest_sequence(policy, new_tokens)
    if not policy.shape.packs:
        return length
    updates = train.processes * train.updates_per_step
    rollouts = train.problems_per_step * train.group_size // updates
    sft_examples = ceil(train.hindsight.pairs_per_step / updates) if train.hindsight else 0
    problems = min(rollouts, train.problems_per_step) + sft_examples
    update = prompts.shared + problems * (prompts.longest - prompts.shared)
    update += (rollouts + sft_examples) * new_tokens
    return max(length, min(train.tokens_per_pass, update))


def _activation_bytes(train: TrainConfig, shape: Shape, tokens: int, width: int, words: int) -> float:
    layers, layer = shape.layers - (train.frozen_layers or 0), kept_for_backward(shape, tokens, width)
    # With checkpointing each layer keeps its input alone, and one at a time is computed again.
    kept = layers * tokens * SINGLE * shape.hidden if train.activation_checkpointing else layers * layer
    # The logits, their probabilities and their gradient.
    logits = 3 * SINGLE * min(tokens, TILE_TOKENS) * min(shape.vocabulary, words)
    return kept + layer + logits


def _decoding_bytes(model: Measured, rows: int, new_tokens: int, width: int) -> int:
    """A draw takes five float32s for each logit."""
    shape, tokens = model.shape, rows * _longest_sequence(model, new_tokens)
    return width * shape.cached * tokens + 5 * SINGLE * rows * shape.vocabulary


def _longest_sequence(model: Measured, new_tokens: int) -> int:
    length = model.prompts.longest + new_tokens
    return min(length, model.shape.context or length)
