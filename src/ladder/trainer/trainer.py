"""TRL's GRPO trainer, given only the tokens that matter. The advantages and the loss stay TRL's own.

This is the one file that touches TRL's private methods. tests/trainer/test_trainer.py holds it to the
gradient of the unchanged trainer.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from contextlib import nullcontext
from copy import copy
from inspect import signature
from typing import Any
from unittest.mock import patch

import torch
from accelerate.utils import fsdp2_prepare_model, gather_object
from torch.nn.parallel import DistributedDataParallel
from transformers import TrainerState
from trl.trainer.grpo_trainer import GRPOTrainer

from ladder.sampling.token_tree import reads_trees
from ladder.sampling.vllm_training import connect
from ladder.trainer.balance import deal_packs
from ladder.trainer.batches import Batch, attempts, filler, gathered, padded, select, unpadded
from ladder.trainer.loading import load_reference
from ladder.trainer.packing import Tokens, score_pack
from ladder.trainer.replay import Example, Replay

# The other losses are sums over tokens, which TRL divides by the token count of the whole batch.
LOSSES_AVERAGED_OVER_ROWS = ("grpo", "dr_grpo")
MEANS_OVER_TOKENS = ("kl", "clip_ratio/region_mean", "cispo_clip_ratio")
SUPERVISED_LOSS = "loss/supervised"


class PackedTrainer(GRPOTrainer):
    """Takes a whole mini-batch at a time, and accumulates its gradient pack by pack.

    The ranks' gradients are averaged, so any rank can compute any row, and they share them out by cost.
    `replay` gives the examples of an update, by its number. They share the packs with GRPO's rows.
    """

    model: Any
    model_wrapped: Any
    idle_rows: Collection[int] = ()
    """The rows of this step that have no advantage, where whoever sampled them says so."""
    fixed: Sequence[torch.Tensor] = ()
    """Weights of the adapter that are not trained."""

    def __init__(
        self,
        *,
        model: Any,
        tokens_per_pass: int,
        kl_on_equal_groups: bool = True,
        replay: Callable[[int], Replay] | None = None,
        **options: Any,
    ) -> None:
        self._tokens_per_pass = tokens_per_pass if reads_trees(model) else 0
        self._width = model.get_input_embeddings().weight.size(1)
        self._kl_on_equal_groups = kl_on_equal_groups
        self.replay = replay
        keeps_logits = "logits_to_keep" in signature(model.forward).parameters
        self._own_head = bool(replay) and options["args"].use_cpu and keeps_logits
        with patch.multiple(
            GRPOTrainer.__module__,
            VLLMGeneration=connect,
            create_model_from_path=lambda *_, **__: load_reference(model.name_or_path, options["args"]),
            # TRL shards its reference as one unit, which every GPU would gather whole for each pass.
            prepare_fsdp=lambda reference, accelerator: fsdp2_prepare_model(accelerator, reference),
        ):
            super().__init__(model=model, **options)

    def start_over(self) -> None:
        """Forget all of the last training but the weights, so that the next `train()` is like the first."""
        self.optimizer = self.lr_scheduler = None
        self.callback_handler.optimizer = self.callback_handler.lr_scheduler = None
        # DDP orders its buckets by the first backward pass, and with them its sums, so it is made anew.
        # That adds autocast again. accelerate's way of taking it off would take off TRL's fused head too.
        if isinstance(self.model_wrapped, DistributedDataParallel) and self.accelerator.native_amp:
            self.model.forward = vars(self.model).pop("_original_forward")
        self.model_wrapped = self.model
        self.state = TrainerState()
        self._step, self._buffered_inputs, self._last_loaded_step = 0, None, -1
        self._metrics["train"].clear()
        self.accelerator.free_memory()

    def create_optimizer(self, *arguments: Any, **options: Any) -> Any:
        self._freeze()
        return super().create_optimizer(*arguments, **options)

    def training_step(self, model: Any, inputs: Any, num_items_in_batch: Any = None) -> torch.Tensor:
        model.train()
        sampled: Batch = self._prepare_inputs(inputs)
        batch = gathered(sampled, self.accelerator)
        replay = self.replay(self._step) if self.replay else Replay()
        replayed: list[Example] = gather_object(list(replay.examples)) if self.replay else []
        # With no advantage and no KL term, a row's gradient is zero.
        rows = (batch["advantages"].bool() | batch["penalized"]).nonzero()[:, 0].tolist()
        packs = self._deal([*attempts(select(batch, rows)), *(e.prompt + e.completion for e in replayed)])

        total = torch.zeros((), device=self.accelerator.device)
        supervised = torch.zeros_like(total)
        sums: dict[str, float] = defaultdict(float)
        for number, pack in enumerate(packs, start=1):
            own = [rows[index] for index in pack if index < len(rows)]
            examples = [replayed[index - len(rows)] for index in pack if index >= len(rows)]
            part = select(batch, own) if own else filler(batch)
            share = len(own) / len(sampled["advantages"])
            weight = share if self.loss_type in LOSSES_AVERAGED_OVER_ROWS else float(bool(own))
            # FSDP has to reduce after every pass, or it would hold the whole unsharded gradient.
            defer = number < len(packs) and isinstance(model, DistributedDataParallel)
            with model.no_sync() if defer else nullcontext():
                loss, means, surprise = self._losses(model, part, examples, is_filler=not own)
                self.accelerator.backward(weight * loss + replay.weight * replay.share * surprise)
            total = total + weight * loss.detach()
            supervised = supervised + replay.share * surprise.detach()
            for name, mean in means.items():
                sums[name] += mean * int(part["completion_mask"].sum()) * bool(own)

        if self.replay:
            self._metrics["train"][SUPERVISED_LOSS].append(self.accelerator.reduce(supervised, "mean").item())
        shared = self.accelerator.reduce(torch.tensor([*sums.values()], device=total.device)).tolist()
        for name, figure in zip(sums, shared, strict=True):
            counted = batch["completion_mask"][batch["penalized"] if name == "kl" else ...]
            if tokens := int(counted.sum()):
                self._metrics["train"][name].append(figure / tokens)
        self._step += 1
        return total

    def send_weights_to_vllm(self) -> None:
        """Do early, and in its place, what TRL does before the next rollout."""
        if self._last_loaded_step != self.state.global_step:
            self.vllm_generation.sync_weights()
            self._last_loaded_step = self.state.global_step

    def _freeze(self) -> None:
        """PEFT makes the whole adapter trainable when it loads a checkpoint, and after a reference's pass."""
        for weight in self.fixed:
            weight.requires_grad_(False)

    def _losses(
        self, model: Any, part: Batch, examples: Sequence[Example], *, is_filler: bool
    ) -> tuple[torch.Tensor, dict[str, float], torch.Tensor]:
        """Score a pack. Return TRL's loss and means for its rows, and the examples' summed loss.

        For its logs TRL gathers a figure for each row, which fails where ranks have packs of different sizes.
        So it runs with no word to other ranks.
        """
        # Beside an example a filler would make a tree, which not every model reads.
        sampled = [] if is_filler and examples else attempts(part)
        lengths = part["completion_mask"][: len(sampled)].sum(dim=1).tolist()
        scores = self._score(
            model,
            [*sampled, *(example.prompt + example.completion for example in examples)],
            [*lengths, *(len(example.completion) for example in examples)],
        )
        # A filler's own score could overflow the KL term, and zero times that is NaN.
        own = [0 * scores[0][:1]] if is_filler else scores[: len(lengths)]
        rows = padded(own, part["completion_mask"].size(1))
        surprise = -sum((score.sum() for score in scores[len(lengths) :]), rows.new_zeros(()))

        alone: Any = copy(self)
        alone.accelerator = copy(self.accelerator)
        alone.accelerator.gather = alone.accelerator.reduce = lambda tensor, **_: tensor
        alone._get_per_token_logps_and_entropies = lambda *_, **__: _with_entropies(rows)
        logged: dict[str, list[float]] = defaultdict(list)
        alone._metrics = {"train": logged}
        loss = alone.compute_loss(model, part)
        return loss, {name: logged[name][0] for name in MEANS_OVER_TOKENS if name in logged}, surprise

    def _generate_and_score_completions(self, inputs: Any) -> Any:
        """Mark the rows that the KL term covers, before TRL shuffles them."""
        batch = super()._generate_and_score_completions(inputs)
        self._freeze()
        penalized = self._needed(len(batch["advantages"]), by_kl=True) & bool(self.beta)
        return batch | {"penalized": penalized}

    def _needed(self, count: int, *, by_kl: bool) -> torch.Tensor:
        """Say which of the step's rows count. An idle one has no advantage to scale by its ratio."""
        every = by_kl and self._kl_on_equal_groups
        needed = [every or row not in self.idle_rows for row in range(count)]
        return torch.tensor(needed, device=self.accelerator.device)

    def _get_per_token_logps_and_entropies(
        self, model: Any, input_ids: torch.Tensor, attention_mask: torch.Tensor, logits_to_keep: int, **_: Any
    ) -> tuple[torch.Tensor, torch.Tensor, None]:
        """Score a step's attempts under the weights that wrote them, or under the reference model."""
        is_reference = model is self.ref_model or _has_adapter_off(model)
        sampled = {
            "ids": input_ids,
            "mask": attention_mask,
            "lengths": attention_mask[:, -logits_to_keep:].sum(dim=1),
            "needed": self._needed(len(input_ids), by_kl=is_reference),
        }
        batch = gathered(sampled, self.accelerator)
        rows, lengths = batch["needed"].nonzero()[:, 0].tolist(), batch["lengths"].tolist()
        sequences = unpadded(batch["ids"][rows], batch["mask"][rows])
        scores = torch.zeros(len(lengths), max(lengths), device=input_ids.device)
        for pack in self._deal(sequences):
            own = [rows[index] for index in pack]
            tokens = [sequences[index] for index in pack] or [(0, 0)]
            scored = self._score(model, tokens, [lengths[row] for row in own] or [1])
            for row, score in zip(own, scored, strict=False):
                scores[row, : len(score)] = score
        scores = self.accelerator.reduce(scores).split(len(input_ids))[self.accelerator.process_index]
        return _with_entropies(torch.nn.functional.pad(scores, (0, logits_to_keep - max(lengths))))

    def _score(self, model: Any, sequences: list[Tokens], lengths: list[int]) -> list[torch.Tensor]:
        temperature = self.temperature if self._own_head else None
        with self.accelerator.autocast():
            return score_pack(model, sequences, lengths, self.accelerator.device, temperature)

    def _load_from_checkpoint(self, *arguments: Any, **options: Any) -> None:
        """Under FSDP the model comes with the checkpoint's weights, which then need no second file."""
        if not self.args.fsdp:
            super()._load_from_checkpoint(*arguments, **options)

    def _save_rng_state(self, output_dir: str) -> None:
        """Every step seeds itself from the run's seed and its number, so no rank has a state to write."""

    def _deal(self, sequences: list[Tokens]) -> list[list[int]]:
        """Return this rank's packs of all ranks' sequences."""
        ranks = self.accelerator.num_processes
        dealt = deal_packs(sequences, ranks=ranks, max_tokens=self._tokens_per_pass, width=self._width)
        return dealt[self.accelerator.process_index]


def _has_adapter_off(model: Any) -> bool:
    """That is how TRL makes a reference of a model with an adapter."""
    return any(getattr(layer, "disable_adapters", None) is True for layer in model.modules())


def _with_entropies(scores: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor, None]:
    """The entropy is measured on the rollouts, where it covers the skipped rows too."""
    return scores, torch.zeros_like(scores), None
