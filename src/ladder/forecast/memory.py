"""Estimates the peak memory of each stage, on a GPU and on its host. docs/check.md gives the method."""

from collections.abc import Iterator, Sequence

from ladder.config import Config
from ladder.config.sampler import SamplerConfig
from ladder.config.train import TrainConfig
from ladder.forecast.models import Shape, Trained
from ladder.forecast.needs import GIB, HALF, SINGLE, Engine, Need, Part
from ladder.forecast.passes import activation_bytes, decoding_bytes, longest_sequence, pass_tokens
from ladder.forecast.scope import Measured, Scope, loads_both, writer_sampler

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
