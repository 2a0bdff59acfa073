"""Which weights are trained: frozen layers, and the LoRA adapter from its settings to its merging."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import accumulate
from typing import Any

import torch
from accelerate.utils import broadcast
from peft import LoraConfig, get_peft_model
from peft.tuners.lora import Linear, LoraLayer
from transformers import AutoModelForCausalLM, PreTrainedConfig, PreTrainedModel

from ladder.config.train import TrainConfig
from ladder.errors import LadderError, first_line
from ladder.sampling.token_tree import reads_trees
from ladder.trainer.packing import Tokens, score_pack

# The merged weights are a second copy. A small model has room for it, and gains most: its time goes to
# the number of operations, not their size.
MAX_MERGED_PARAMETERS = 1_000_000_000
WHITENING_TOKENS = 4096
# A direction weaker than this, beside the median one, is rounding noise.
WEAKEST = 0.05


def prepare_for_training(model: PreTrainedModel, train: TrainConfig) -> LoraConfig | None:
    """Freeze the layers that stay as they are, and return the settings of the adapter, if there is one."""
    if train.frozen_layers is not None:
        freeze(model, train.frozen_layers)
    if train.lora is None:
        return None
    targets = train.lora.target_modules
    _check_targets(model, targets or ())
    frozen = "|".join(map(str, range(train.frozen_layers or 0)))
    return LoraConfig(
        r=train.lora.rank,
        lora_alpha=train.lora.alpha,
        target_modules=list(targets) if targets else "all-linear",
        # The first number in a module's name is that of its layer.
        exclude_modules=rf"\D*\.({frozen})\..*" if frozen else None,
        task_type="CAUSAL_LM",
    )


def rehearse(architecture: PreTrainedConfig, train: TrainConfig) -> Any:
    """Return the model as training would freeze and adapt it, without weights, to find what does not fit."""
    with torch.device("meta"):
        model = AutoModelForCausalLM.from_config(architecture, trust_remote_code=False)
        adapter = prepare_for_training(model, train)
        try:
            return get_peft_model(model, adapter) if adapter else model
        except ValueError as error:
            raise LadderError(f"train.lora does not fit the model: {first_line(error)}") from None


def freeze(model: PreTrainedModel, count: int) -> None:
    """Freeze all but the layers above the lowest `count`, so that the backward pass ends above those."""
    total = model.config.get_text_config().num_hidden_layers
    if count >= total:
        raise LadderError(
            f"train.frozen_layers is {count}, which leaves none of the model's {total} to train."
        )
    stacks = (
        m for m in model.get_decoder().modules() if isinstance(m, torch.nn.ModuleList) and len(m) == total
    )
    if (layers := next(stacks, None)) is None:
        raise LadderError(f"Cannot find the layers of {type(model).__name__}. Set train.frozen_layers=null.")
    model.requires_grad_(False)
    layers[count:].requires_grad_(True)


def _check_targets(model: Any, targets: Sequence[str]) -> None:
    """PEFT passes over a misspelt name in silence, as long as another one matches."""
    layers = [name for name, module in model.named_modules() if hasattr(module, "weight")]
    for target in targets:
        if not any(f".{name}".endswith(f".{target}") for name in layers):
            kinds = ", ".join(dict.fromkeys(name.rpartition(".")[2] for name in layers if "norm" not in name))
            raise LadderError(
                f"train.lora.target_modules has {target!r}, which the model lacks. It has: {kinds}."
            )


@contextmanager
def merged_adapter(model: torch.nn.Module) -> Iterator[None]:
    """Swap each adapted layer for a plain one with the same output.

    PEFT's own merge and unmerge work in place and round the base weights a little each time, after
    which a resumed run differs from an unbroken one. Here the base is never written to.
    """
    adapted: list[tuple[torch.nn.Module, str, Any]] = [
        (parent, name, layer)
        for parent in model.modules()
        for name, layer in parent.named_children()
        # In half precision, adding a small update to a weight would round most of it away.
        if isinstance(layer, Linear) and not layer.fan_in_fan_out and layer.weight.dtype == torch.float32
    ]
    if sum(layer.weight.numel() for _, _, layer in adapted) > MAX_MERGED_PARAMETERS:
        adapted = []
    try:
        for parent, name, layer in adapted:
            setattr(parent, name, _merge(layer))
        yield
    finally:
        for parent, name, layer in adapted:
            setattr(parent, name, layer)


def reset_adapter(model: torch.nn.Module, seed: int) -> None:
    """Give the adapter the weights that a new one has under that seed, with which its output is zero."""
    torch.manual_seed(seed)
    adapted: list[Any] = [layer for layer in model.modules() if isinstance(layer, LoraLayer)]
    for layer in adapted:
        # PEFT makes these layers, which takes random numbers, and then sets them.
        for projection in (*layer.lora_A.values(), *layer.lora_B.values()):
            projection.reset_parameters()
        layer.reset_lora_parameters(layer.active_adapters[0], init_lora_weights=True)


@torch.no_grad()
def _merge(layer: Any) -> torch.nn.Linear:
    [adapter] = layer.active_adapters
    up, down = layer.lora_B[adapter].weight, layer.lora_A[adapter].weight
    merged = torch.nn.Linear(layer.in_features, layer.out_features, bias=False, device="meta")
    merged.weight = torch.nn.Parameter(torch.addmm(layer.weight, up, down, alpha=layer.scaling[adapter]))
    merged.bias = layer.bias
    return merged


def down_projections(model: Any) -> dict[torch.nn.Module, Any]:
    """Return the weight of each adapted layer's down-projection."""
    layers = (layer for layer in model.modules() if isinstance(layer, Linear))
    return {layer: layer.lora_A[layer.active_adapters[0]].weight for layer in layers}


@torch.no_grad()
def whiten(model: Any, sequences: Sequence[Tokens], device: torch.device) -> None:
    """Fit a new adapter's down-projections to the inputs that they will see.

    On a narrow task a few directions hold nearly all of a layer's input, and so nearly all of its gradient.
    What tells one digit from another lies in the weak ones. An adapter that reads the main directions, each
    scaled to the same variance, learns along all of them at one speed. That pays on a CPU, which trains on
    few tokens. It is saved as an ordinary PEFT adapter.

    The adapter must not have been trained: its output is then zero, whatever it reads.
    """
    if not reads_trees(model.get_base_model()):
        raise LadderError("train.lora.whiten needs a model with plain attention in every layer. Turn it off.")
    sizes = accumulate(map(len, sequences), initial=0)
    sample = [tokens for tokens, before in zip(sequences, sizes, strict=False) if before < WHITENING_TOKENS]
    weights = down_projections(model)
    hooks = [layer.register_forward_pre_hook(partial(_fit, weight)) for layer, weight in weights.items()]
    try:
        score_pack(model, sample, [1] * len(sample), device, temperature=1.0)
    finally:
        for hook in hooks:
            hook.remove()


def _fit(weight: torch.Tensor, _layer: torch.nn.Module, inputs: tuple[torch.Tensor, ...]) -> None:
    rank, width = weight.shape
    rows = inputs[0].reshape(-1, width).float()
    with torch.autocast(rows.device.type, enabled=False):
        _, spreads, directions = torch.svd_lowrank(rows, q=min(rank + rank // 4, *rows.shape), niter=1)
    spreads, directions = spreads[:rank], directions[:, :rank]
    scales = (width / rank) ** 0.5 / (spreads / spreads.median()).clamp(min=WEAKEST)
    weight[: len(spreads)] = (directions * scales).T
    # All ranks must hold the first one's.
    weight.copy_(broadcast(weight.data))
