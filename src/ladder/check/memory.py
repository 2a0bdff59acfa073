"""An amount of memory or disk, and what it is made of.

The sizes of what passes through a model: a pack's activations, and a sampled batch's cache.

Estimates the peak memory of each stage, on a GPU and on its host. docs/check.md gives the method.

Estimates the most disk that a run's weights take. Its records are small beside them.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import ceil
from pathlib import Path
from typing import Literal

from ladder.check.models import Shape, Trained
from ladder.check.work import Measured, Scope, loads_both, writer_sampler
from ladder.config import Config
from ladder.config.sections import SamplerConfig
from ladder.config.train import TrainConfig
from ladder.storage.mlflow_store import DEFAULT_HOME, artifact_location

GIB = 1 << 30
HALF, SINGLE = 2, 4
"""The bytes of a bfloat16 and of a float32."""

Resource = Literal["GPU memory", "host memory", "disk"]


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
    def share(self) -> float:
        return sum(engine.share for engine in self.engines)

    @property
    def size(self) -> float:
        """The smallest memory or disk that holds it all."""
        inside = [(engine.weights + engine.cache) / engine.share for engine in self.engines]
        return max([self._beside(sum(part.size for part in self.parts)), *inside])

    @property
    def floor(self) -> float:
        """The size below which the stage is certain to fail."""
        inside = [engine.weights / engine.share for engine in self.engines]
        return max([self._beside(sum(part.size for part in self.parts if part.is_certain)), *inside])

    def _beside(self, size: float) -> float:
        return size / (1 - self.share) if self.share < 1 else size


def gib(size: float) -> str:
    if size < GIB / 10:
        return f"{size / (1 << 20):.0f} MiB"
    return f"{size / GIB:,.{0 if size >= 10 * GIB else 1}f} GiB"


# TRL's fused head works on tiles of this many tokens and words.
TILE_TOKENS, TILE_WORDS = 4096, 32768


def kept_for_backward(shape: Shape, tokens: int, width: int) -> int:
    """Return the bytes that one layer keeps of a pass. Its norms work in float32.

    A pack has a square mask, or in its place copies of the tokens that attention reads.
    """
    a_token = SINGLE * 4 * shape.hidden + width * (6 * shape.hidden + 4 * shape.intermediate)
    return tokens * a_token + width * tokens**2 * shape.packs


def pass_tokens(config: Config, policy: Measured) -> int:
    """Return the most tokens in one pass. Packed, a prompt counts once, and so does the opening of all."""
    train, prompts = config.train, policy.prompts
    length = longest_sequence(policy, config.prompt.max_new_tokens)
    if not policy.shape.packs:
        return length
    updates = train.processes * train.updates_per_step
    attempts = train.problems_per_step * train.group_size // updates
    pairs = ceil(train.hindsight.pairs_per_step / updates) if train.hindsight else 0
    problems = min(attempts, train.problems_per_step) + pairs
    update = prompts.shared + problems * (prompts.longest - prompts.shared)
    update += (attempts + pairs) * config.prompt.max_new_tokens
    return max(length, min(train.tokens_per_pass, update))


def activation_bytes(train: TrainConfig, shape: Shape, tokens: int, width: int) -> float:
    layers, layer = shape.layers - (train.frozen_layers or 0), kept_for_backward(shape, tokens, width)
    # With checkpointing each layer keeps its input alone, and one at a time is computed again.
    kept = layers * tokens * SINGLE * shape.hidden if train.activation_checkpointing else layers * layer
    # The logits, their probabilities and their gradient.
    logits = 3 * SINGLE * min(tokens, TILE_TOKENS) * min(shape.vocabulary, TILE_WORDS)
    return kept + layer + logits


def decoding_bytes(model: Measured, rows: int, new_tokens: int, width: int) -> int:
    """A small batch caches its prompts' opening once. A draw holds five float32s for each logit."""
    from ladder.sampling.kv_cache import MAX_TREE_NODES

    shape, tokens = model.shape, rows * longest_sequence(model, new_tokens)
    if shape.packs and (tree := tokens - (rows - 1) * model.prompts.shared) <= MAX_TREE_NODES:
        tokens = tree
    return width * shape.cached * tokens + 5 * SINGLE * rows * shape.vocabulary


def longest_sequence(model: Measured, new_tokens: int) -> int:
    length = model.prompts.longest + new_tokens
    return min(length, model.shape.context or length)


# Python with torch, transformers and MLflow, and a few of the verifier's workers.
PROCESS = 1.0 * GIB
# What a vLLM adds to its process.
ENGINE = 2.0 * GIB
# CUDA's context, and the workspaces of cuBLAS and NCCL.
CUDA = 1.0 * GIB
# Tensors change size from pass to pass, and the allocator keeps what it cannot reuse. The CPU's figure is
# fitted to the peaks in docs/results.md.
CPU_SLACK, GPU_SLACK = 1.9, 1.2

Sampling = tuple[Measured | None, SamplerConfig, int]
"""A model, what runs it, and its longest completion."""


def memory_needs(scope: Scope, *, has_gpu: bool, gpus: int = 1) -> Iterator[Need]:
    """`gpus` are those that sampling may spread over."""
    config, policy, gpus = scope.config, scope.policy, max(gpus, 1) * has_gpu
    solving: Sampling = (policy, config.sampler, config.prompt.max_new_tokens)
    for growing in scope.writings:
        writing = (scope.writer, writer_sampler(growing), growing.variants.writer.max_new_tokens)
        models = [writing, solving] if loads_both(growing) else [writing]
        yield from sampling_needs("writing", models, gpus=gpus)
    if "evaluate" in scope.stages or ("generate" in scope.stages and config.variants.growth != "blind"):
        # No server has the weights that are trained here.
        sampler = config.sampler.local() if scope.trainings else config.sampler
        yield from sampling_needs("sampling", [(policy, sampler, solving[2])], gpus=gpus)
    if not (policy and scope.trained):
        return
    for training in scope.trainings:
        gpu = has_gpu and config.train.gpus != 0
        yield from _training(training, policy, scope.trained, gpu=gpu, is_ttrl=training is not config)
    if "train" in scope.stages and config.train.lora and config.tracking.register_as:
        parts = [Part("the merged model", SINGLE * policy.shape.parameters, True), Part("libraries", PROCESS)]
        yield Need("host memory", "registering", parts, "Set tracking.register_as=null.")


def sampling_needs(stage: str, models: Sequence[Sampling], *, gpus: int) -> Iterator[Need]:
    """The models are loaded at the same time. One that a server has takes nothing here."""
    parts, engines, loading, processes = [], [], 0, 0
    for model, sampler, new_tokens in models:
        if not model or sampler.backend == "openai":
            continue
        shape, width = model.shape, HALF if gpus else SINGLE
        loading = max(loading, shape.stored_bytes)
        if sampler.backend == "vllm":
            context = sampler.context or shape.context or model.prompts.longest + new_tokens
            weights, cache = (HALF * n / sampler.gpus for n in (shape.parameters, shape.cached * context))
            engines.append(Engine("sampler.gpu_memory", sampler.gpu_memory, weights, cache))
            processes += sampler.gpus * min(sampler.engines or gpus, max(gpus // sampler.gpus, 1))
        else:
            cache = decoding_bytes(model, sampler.batch_size, new_tokens, width)
            parts += [Part("weights", width * shape.parameters, True), Part("KV cache", cache)]
    if not loading:
        return
    remedy = "Raise sampler.gpus, or lower sampler.context." if engines else "Lower sampler.batch_size."
    if gpus:
        yield Need("GPU memory", stage, [*parts, Part("CUDA", CUDA)], remedy, engines)
        parts, remedy = [Part("loading the weights", loading)], "Use a smaller model."
    yield Need(
        "host memory", stage, [*parts, Part("libraries", PROCESS + processes * (PROCESS + ENGINE))], remedy
    )


def _training(
    config: Config, policy: Measured, trained: Trained, *, gpu: bool, is_ttrl: bool
) -> Iterator[Need]:
    stage, train, shape = "test-time RL" if is_ttrl else "training", config.train, policy.shape
    width = HALF if gpu and train.bf16 else SINGLE
    length = longest_sequence(policy, config.prompt.max_new_tokens)
    rows = train.problems_per_step // train.processes * train.group_size

    weights = (width if train.lora else SINGLE) * shape.parameters + SINGLE * trained.adapter
    reference = width * shape.parameters if train.kl and not train.lora else 0
    shards = train.processes if train.fsdp else 1
    resting = [
        Part("weights", weights / shards, True),
        Part("gradients and Adam", 2 * SINGLE * trained.parameters / shards, True),
        Part("reference model", reference / shards, True),
        Part("working copies", _working_copies(train, shape, trained, width)),
    ]
    slack = GPU_SLACK if gpu else CPU_SLACK
    # Sampling and the backward pass take turns.
    turns = [Part("activations", slack * activation_bytes(train, shape, pass_tokens(config, policy), width))]
    if train.rollouts.backend == "transformers":
        batch = min(rows, config.sampler.batch_size)
        turns.append(Part("KV cache", decoding_bytes(policy, batch, config.prompt.max_new_tokens, width)))
    peak = max(turns, key=lambda part: part.size)
    parts = [*resting, Part("gradients and Adam", SINGLE * trained.parameters / shards, True), peak]
    remedy, processes = _remedy(train, peak, gpu=gpu), train.processes_per_node
    engines = []
    if train.rollouts.is_colocated:
        inside = HALF * shape.parameters, HALF * shape.cached * length
        engines.append(Engine("train.rollouts.gpu_memory", train.rollouts.gpu_memory, *inside))

    libraries = Part("libraries", processes * (PROCESS + ENGINE * len(engines)))
    original = SINGLE * trained.parameters / (train.nodes if train.fsdp else 1)
    rollback = [Part("the weights to go back to", original, True)] if is_ttrl and not train.lora else []
    if not gpu:
        own = [Part(part.name, processes * part.size, part.is_certain) for part in parts]
        yield Need("host memory", stage, [*own, *rollback, libraries], remedy)
        return
    if engines and train.rollouts.sleep:
        # A vLLM that sleeps keeps its CUDA graphs.
        yield Need("GPU memory", stage, [*parts, Part("CUDA", 2 * CUDA)], remedy)
        parts = resting
    yield Need("GPU memory", stage, [*parts, Part("CUDA", CUDA)], remedy, engines)

    # A file that needs no converting is only mapped, and the kernel can drop its pages.
    is_converted = not train.lora and shape.stored_bytes < weights
    if train.fsdp:
        loading = [Part("loading the weights", weights, is_converted), Part("loading the weights", reference)]
        later = rollback or [Part("gathering a checkpoint", 2 * SINGLE * trained.parameters, True)]
        remedy = "The first process holds the whole model: give it more memory, or use train.lora."
    else:
        # The policy is on the GPU before the reference loads.
        loading, later = [Part("loading the weights", processes * weights, is_converted)], rollback
        remedy = "Each process loads the whole model: use train.fsdp, train.lora or fewer GPUs a node."
    for turn in filter(None, (loading, later)):
        yield Need("host memory", stage, [*turn, libraries], remedy)


def _working_copies(train: TrainConfig, shape: Shape, trained: Trained, width: int) -> float:
    if train.fsdp:
        # The embeddings and two layers are gathered at a time, each with its whole gradient.
        layer = (shape.parameters - shape.embeddings) / shape.layers
        return (width + SINGLE) * (shape.embeddings + 2 * layer)
    casts = HALF * shape.parameters if width == HALF and not train.lora else 0
    buckets = SINGLE * trained.parameters if train.processes > 1 else 0
    return casts + buckets


def _remedy(train: TrainConfig, peak: Part, *, gpu: bool) -> str:
    is_cache, rollouts = peak.name == "KV cache", train.rollouts
    options = {
        "train.lora={}": not train.lora,
        "train.kl=0": not train.lora and train.kl,
        "train.fsdp=true on several GPUs": gpu and not train.lora and not train.fsdp,
        "more GPUs": train.fsdp,
        "train.rollouts.sleep=true": rollouts.backend == "vllm" and not (rollouts.url or rollouts.sleep),
        "train.activation_checkpointing=true": not is_cache and not train.activation_checkpointing,
        "a lower sampler.batch_size" if is_cache else "a lower train.tokens_per_pass": True,
    }
    return f"Try {', '.join(option for option, helps in options.items() if helps)}, or a smaller model."


REMEDY = "Free some, put --out on another disk, or lower train.keep_checkpoints."


def model_bytes(shape: Shape, trained: Trained) -> int:
    return SINGLE * (trained.adapter or shape.parameters)


def checkpoint_bytes(shape: Shape, trained: Trained) -> int:
    """The weights and Adam's two moments."""
    return model_bytes(shape, trained) + 2 * SINGLE * trained.parameters


def disk_need(scope: Scope) -> Need:
    config, policy, trained = scope.config, scope.policy, scope.trained
    loaded = {config.model: policy} if scope.trainings or config.sampler.backend != "openai" else {}
    if scope.writings and writer_sampler(config).backend != "openai":
        loaded[config.variants.writer.model or config.model] = scope.writer
    fetched = [model.shape for name, model in loaded.items() if model and not Path(name).is_dir()]
    parts = [Part("downloads", sum(shape.stored_bytes for shape in fetched))]
    if policy and trained and "train" in scope.stages:
        parts += _trained(scope, policy.shape, trained)
    return Need("disk", "the run", parts, REMEDY)


def _trained(scope: Scope, shape: Shape, trained: Trained) -> list[Part]:
    config, train = scope.config, scope.config.train
    arms = scope.seeds * (1 + len(scope.controls))
    checkpoint, model = checkpoint_bytes(shape, trained), model_bytes(shape, trained)
    keeps_best = bool(scope.plan.validation) and config.validation.keep_best
    staying = train.keep_checkpoints + keeps_best
    is_by_steps_alone = not (train.checkpoint_minutes or keeps_best)
    taken = ceil(train.steps / train.checkpoint_every) if is_by_steps_alone else train.steps
    left_by_an_arm = min(taken, staying if train.keep_after_training else 1 + keeps_best)
    # The oldest checkpoint goes only once a new one is whole.
    count = (arms - 1) * left_by_an_arm + min(taken, staying + 1)
    merged = SINGLE * shape.parameters
    registered = merged if config.tracking.register_as else 0
    is_stored_here = not scope.in_s3 and artifact_location(DEFAULT_HOME.resolve()) is not None
    # Registering merges the model and packages it. Test-time RL merges an adapter that it has to load again.
    merges = scope.ttrl and train.lora and scope.ttrl.train.rollouts.is_colocated
    scratch = 2 * registered or (merged if merges else 0)
    return [
        Part("checkpoints", checkpoint, True),
        Part("checkpoints", (count - 1) * checkpoint),
        Part("trained models", arms * model),
        Part("MLflow's copies", scope.seeds * (model + registered) * is_stored_here),
        # FSDP writes the weights twice, and the second copy is then removed.
        Part("temporary copies", max(scratch, model * train.fsdp)),
    ]
