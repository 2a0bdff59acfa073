"""A copy of the weights that training changes, in host memory."""

import torch
from torch.distributed.fsdp import FSDPModule
from torch.distributed.tensor import DTensor

from ladder.trainer.world import World


class Snapshot:
    """The ranks hold one copy between them: each its shards under FSDP, and otherwise the first all of it."""

    def __init__(self, model: torch.nn.Module, world: World) -> None:
        self._model = model
        self._is_replicated = world.size > 1 and not isinstance(model, FSDPModule)
        kept = self._weights() if world.is_first or not self._is_replicated else []
        self._copies = [weight.to("cpu", copy=True) for weight in kept]

    def restore(self) -> None:
        """All ranks must call this together."""
        for number, weight in enumerate(self._weights()):
            if self._copies:
                weight.copy_(self._copies[number])
            if self._is_replicated:
                torch.distributed.broadcast(weight, src=0)

    def _weights(self) -> list[torch.Tensor]:
        for module in self._model.modules():
            if isinstance(module, FSDPModule):
                # After a forward pass alone, some layers hold gathered weights in place of their shards.
                module.reshard()
        trained = (weight.detach() for weight in self._model.parameters() if weight.requires_grad)
        return [weight.to_local() if isinstance(weight, DTensor) else weight for weight in trained]
