"""TRL's GRPO trainer, given only the tokens that matter. The advantages and the loss stay TRL's own.

This is the one file that touches TRL's private methods. tests/training/test_trainer.py holds it to the
gradient of the unchanged trainer.
"""

from collections import defaultdict
from collections.abc import Mapping
from contextlib import nullcontext
from copy import copy
from typing import Any
from unittest.mock import patch

import torch
from torch.nn.parallel import DistributedDataParallel
from trl.models.utils import prepare_fsdp
from trl.trainer.grpo_trainer import GRPOTrainer

from ladder.sampling.token_tree import reads_trees
from ladder.training.packing import Tokens, score_pack, split_into_packs

Batch = Mapping[str, torch.Tensor]

# The other losses are sums over tokens, which TRL divides by the token count of the whole batch.
LOSSES_AVERAGED_OVER_ROWS = ("grpo", "dr_grpo")
MEANS_OVER_TOKENS = ("kl", "clip_ratio/region_mean", "cispo_clip_ratio")


class PackedTrainer(GRPOTrainer):
    """Takes a whole mini-batch at a time, and accumulates its gradient pack by pack."""

    def __init__(self, *, model: Any, tokens_per_pass: int, **options: Any) -> None:
        self._tokens_per_pass = tokens_per_pass if reads_trees(model) else 0
        with patch("trl.trainer.grpo_trainer.prepare_fsdp", _shard_by_layer):
            super().__init__(model=model, **options)

    def training_step(self, model: Any, inputs: Any, num_items_in_batch: Any = None) -> torch.Tensor:
        model.train()
        batch: Batch = self._prepare_inputs(inputs)
        # With no advantage and no KL term, a row's gradient is zero.
        rows = [row for row, advantage in enumerate(batch["advantages"].tolist()) if advantage or self.beta]
        sequences = _sequences(
            torch.cat([batch["prompt_ids"], batch["completion_ids"]], dim=1)[rows],
            torch.cat([batch["prompt_mask"], batch["completion_mask"]], dim=1)[rows],
        )
        packs = self._split(sequences)

        total = torch.zeros((), device=self.accelerator.device)
        sums: dict[str, float] = defaultdict(float)
        for number, pack in enumerate(packs, start=1):
            part = _select(batch, [rows[index] for index in pack]) if pack else _filler(batch)
            share = len(pack) / len(batch["advantages"])
            weight = share if self.loss_type in LOSSES_AVERAGED_OVER_ROWS else float(bool(pack))
            # FSDP has to reduce after every pass, or it would hold the whole unsharded gradient.
            defer = number < len(packs) and isinstance(model, DistributedDataParallel)
            with model.no_sync() if defer else nullcontext():
                loss, means = self._own_loss(model, part)
                self.accelerator.backward(weight * loss)
            total = total + weight * loss.detach()
            for name, mean in means.items():
                sums[name] += mean * int(part["completion_mask"].sum()) * bool(pack)

        own = torch.tensor([int(batch["completion_mask"].sum()), *sums.values()], device=total.device)
        tokens, *shared = self.accelerator.reduce(own).tolist()
        for name, figure in zip(sums, shared, strict=True):
            self._metrics["train"][name].append(figure / tokens)
        self._step += 1
        return total

    def send_weights_to_vllm(self) -> None:
        """Do early, and in its place, what TRL does before the next rollout."""
        if self._last_loaded_step != self.state.global_step:
            self.vllm_generation.sync_weights()
            self._last_loaded_step = self.state.global_step

    def _own_loss(self, model: Any, part: Batch) -> tuple[torch.Tensor, dict[str, float]]:
        """Return TRL's loss of one pack, and its means over the pack's tokens, with no word to other ranks.

        For its logs TRL gathers a figure for each row, which fails where ranks have packs of different sizes.
        """
        alone: Any = copy(self)
        alone.accelerator = copy(self.accelerator)
        alone.accelerator.gather = alone.accelerator.reduce = lambda tensor, **_: tensor
        logged: dict[str, list[float]] = defaultdict(list)
        alone._metrics = {"train": logged}
        loss = alone.compute_loss(model, part)
        return loss, {name: logged[name][0] for name in MEANS_OVER_TOKENS if name in logged}

    def _get_per_token_logps_and_entropies(
        self, model: Any, input_ids: torch.Tensor, attention_mask: torch.Tensor, logits_to_keep: int, **_: Any
    ) -> tuple[torch.Tensor, torch.Tensor, None]:
        sequences = _sequences(input_ids, attention_mask)
        lengths = attention_mask[:, -logits_to_keep:].sum(dim=1).tolist()
        scores: dict[int, torch.Tensor] = {}
        for pack in self._split(sequences):
            tokens = [sequences[row] for row in pack] or [sequences[0][:2]]
            with self.accelerator.autocast():
                scored = score_pack(model, tokens, [lengths[row] for row in pack] or [1], input_ids.device)
            scores.update(zip(pack, scored, strict=False))
        padded = torch.stack(
            [torch.nn.functional.pad(scores[row], (0, logits_to_keep - n)) for row, n in enumerate(lengths)]
        )
        # The entropy is measured on the rollouts, where it covers the skipped rows too.
        return padded, torch.zeros_like(padded), None

    def _save_rng_state(self, output_dir: str) -> None:
        """Every step seeds itself from the run's seed and its number, so no rank has a state to write."""

    def _split(self, sequences: list[Tokens]) -> list[list[int]]:
        """Return at least one pack, and as many as any rank has: each pass holds collectives."""
        packs = split_into_packs(sequences, self._tokens_per_pass)
        most = self.accelerator.gather(torch.tensor([len(packs)], device=self.accelerator.device)).max()
        return packs + [[] for _ in range(max(int(most), 1) - len(packs))]


def _shard_by_layer(reference: Any, accelerator: Any) -> Any:
    """TRL shards its reference model as one unit, which every GPU would then gather whole for each pass."""
    for module in list(reference.modules()):
        if type(module).__name__ in reference._no_split_modules:
            prepare_fsdp(module, accelerator)
    return prepare_fsdp(reference, accelerator)


def _sequences(ids: torch.Tensor, mask: torch.Tensor) -> list[Tokens]:
    return [tuple(row[keep].tolist()) for row, keep in zip(ids.cpu(), mask.bool().cpu(), strict=True)]


def _select(batch: Batch, rows: list[int]) -> dict[str, torch.Tensor]:
    return {name: value[rows] if value.ndim else value for name, value in batch.items()}


def _filler(batch: Batch) -> Batch:
    """Return a row of one token. Weighted by zero, it still gives the optimizer a gradient to read."""
    row = _select(batch, [0])
    row["prompt_mask"][:, :-1] = 0
    row["completion_mask"][:, 1:] = 0
    return row
