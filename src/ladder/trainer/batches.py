"""TRL's padded batches: a tensor for each name, with a row for each attempt."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch

from ladder.trainer.packing import Tokens

Batch = Mapping[str, torch.Tensor]


def gathered(batch: Batch, accelerator: Any) -> Batch:
    """Return the rows of all ranks, which have equally many. A single number is the same on all."""

    def gather(name: str, value: torch.Tensor) -> torch.Tensor:
        wide = accelerator.pad_across_processes(value, dim=1, pad_first=name.startswith("prompt"))
        rows: torch.Tensor = accelerator.gather(wide)
        return rows

    return {name: gather(name, value) if value.ndim else value for name, value in batch.items()}


def select(batch: Batch, rows: list[int]) -> dict[str, torch.Tensor]:
    return {name: value[rows] if value.ndim else value for name, value in batch.items()}


def filler(batch: Batch) -> Batch:
    """Return a row of one token. Weighted by zero, it still gives the optimizer a gradient to read."""
    row = select(batch, [0])
    row["prompt_mask"][:, :-1] = 0
    row["completion_mask"][:, 1:] = 0
    return row


def unpadded(ids: torch.Tensor, mask: torch.Tensor) -> list[Tokens]:
    return [tuple(row[keep].tolist()) for row, keep in zip(ids.cpu(), mask.bool().cpu(), strict=True)]


def attempts(batch: Batch) -> list[Tokens]:
    """Return each row's prompt and completion as one sequence."""
    return unpadded(
        torch.cat([batch["prompt_ids"], batch["completion_ids"]], dim=1),
        torch.cat([batch["prompt_mask"], batch["completion_mask"]], dim=1),
    )


def padded(scores: Sequence[torch.Tensor], width: int) -> torch.Tensor:
    return torch.stack([torch.nn.functional.pad(score, (0, width - len(score))) for score in scores])
