"""The policy: TRL's `GRPOTrainer`, fed by the step loop and given only the tokens that matter.

TRL and transformers keep the adapter, the fused head, DDP and FSDP, mixed precision, the optimizer's loop and
the checkpoints' files. ladder brings the rollouts, the loss, the reference model and vLLM: TRL builds the
last two in its constructor with no hook, so it is told to have neither.

Some overridden methods are private, which is why TRL is held to one minor version.
"""

from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

import torch
from accelerate.utils import fsdp2_prepare_model, set_seed
from datasets import Dataset
from torch.nn.parallel import DistributedDataParallel
from transformers import PrinterCallback, TrainerState
from trl.trainer.grpo_trainer import GRPOTrainer
from trl.trainer.utils import add_fused_lm_head

from ladder.config import Config
from ladder.curriculum.groups import Group
from ladder.errors import LadderError
from ladder.grading.rewards import accuracy_reward
from ladder.sampling.architecture import rope_switch
from ladder.sampling.codec import Codec
from ladder.sampling.decoding import SamplingRequest, decode
from ladder.sampling.models import load_tokenizer
from ladder.sampling.packed_weights import pack_weights
from ladder.sampling.sampler import Request
from ladder.sampling.token_tree import reads_trees
from ladder.sampling.vllm_training import start_engine
from ladder.seeds import derive_seed
from ladder.storage.hub import split_revision
from ladder.trainer.adapter import down_projections, merged_adapter, prepare_for_training, whiten
from ladder.trainer.cpu_bfloat16 import fuse_adapter
from ladder.trainer.launch import hiding_launcher_if_alone, uses_gpu
from ladder.trainer.loading import follow_vllm_rope, load_policy, load_reference
from ladder.trainer.loss import (
    GRPO_LOSS,
    SFT_LOSS,
    RolloutRow,
    Row,
    SftRow,
    pack_loss,
    rollout_minibatches,
    tokens_by_metric,
)
from ladder.trainer.packing import assign_packs, score_pack
from ladder.trainer.policy import Batch, Demonstration, Sample
from ladder.trainer.sampler_gap import SAMPLER_GAP, mean_gap, rollouts_to_compare
from ladder.trainer.trial import needs_own_head, skips_weights
from ladder.trainer.trl_arguments import trl_arguments

OUT_OF_MEMORY = (
    "Out of memory while training. Lower train.tokens_per_pass, prompt.max_new_tokens, sampler.batch_size or "
    "train.rollouts.gpu_memory; or turn on train.activation_checkpointing, train.lora or train.fsdp."
)
# A rank with nothing to score still makes the pass, which the others meet it in and the optimizer reads.
FILLER = SftRow(prompt=(0,), completion=(0,))

AnyRow = TypeVar("AnyRow", bound=Row)


class GRPOPolicy(GRPOTrainer):
    """Loads the config's model for training. `fit` runs a `TrainingLoop` on it:

        policy = GRPOPolicy(config, scratch)
        policy.fit(TrainingLoop(config, policy, curriculum, solver, evaluation).run())

    A colocated vLLM gets a context for the longest of `prompts` and `spare_tokens` more. `weights` are the
    checkpoint that `fit` will resume from. The config's model stays the reference.
    """

    model: Any
    model_wrapped: Any
    optimizer: Any

    def __init__(
        self,
        config: Config,
        scratch: Path,
        *,
        prompts: Sequence[Request] = (),
        spare_tokens: int = 0,
        has_solutions: bool = False,
        weights: Path | None = None,
    ) -> None:
        self.config, train = config, config.train
        model, tokenizer = load_policy(config, weights), load_tokenizer(config.model)
        self.codec = Codec(model, tokenizer)
        longest_prompt = max((len(self.codec.encode(request)[0].prompt) for request in prompts), default=0)
        with hiding_launcher_if_alone(train):
            arguments = trl_arguments(config, gpu=uses_gpu(train), scratch=scratch)
        arguments.ddp_find_unused_parameters = skips_weights(model.config, train)
        self._tokens_per_pass = train.tokens_per_pass if reads_trees(model) else 0
        embeddings: Any = model.get_input_embeddings()
        self._width = embeddings.weight.size(1)
        # SFT examples are mostly prompt, which on a CPU the fused head would score too.
        has_sft = has_solutions or bool(train.hindsight)
        is_half_on_cpu = arguments.use_cpu and model.dtype == torch.bfloat16
        is_own_head_faster = (has_sft and arguments.use_cpu) or is_half_on_cpu
        self._uses_own_head = is_own_head_faster or needs_own_head(model.config)

        super().__init__(
            model=model,
            processing_class=tokenizer,
            args=arguments,
            peft_config=prepare_for_training(model, train, weights),
            # The constructor insists on these two. The loop draws the problems, and grades the rollouts.
            train_dataset=Dataset.from_dict({"prompt": [""]}),
            reward_funcs=accuracy_reward,
        )
        self.remove_callback(PrinterCallback)
        if is_half_on_cpu:
            fuse_adapter(self.model)
            pack_weights(model)
        for adapter in getattr(self.model, "peft_config", {}).values():
            # As the user named it, which may be a URI or another adapter, and not as the cache has it.
            adapter.base_model_name_or_path, adapter.revision = split_revision(config.model)

        context = longest_prompt + spare_tokens
        self.engine = start_engine(train, self.model, self.accelerator, context=context)
        if self.engine:
            follow_vllm_rope(self.model, self.engine.context)
        self._is_engine_stale = True
        self.reference = self._load_reference() if train.kl and not train.lora else None
        self._minibatches: Iterator[list[Row]] = iter(())

    # What the step loop calls.

    def sample(self, requests: Sequence[Request]) -> list[list[Sample]]:
        wanted = [(request, one) for request in requests for one in self.codec.encode(request)]
        samples = iter(self.sample_each(wanted))
        return [list(islice(samples, request.count)) for request in requests]

    def sample_each(self, wanted: Sequence[tuple[Request, SamplingRequest]]) -> list[Sample]:
        """Write one reply to each encoded request, with vLLM or else with the weights in training."""
        encoded = [one for _, one in wanted]
        if self.engine:
            if self._is_engine_stale:
                self.engine.sync_weights()
                self._is_engine_stale = False
            replies = self.engine.sample(encoded)
        else:
            model = self.accelerator.unwrap_model(self.model)
            model.eval()
            with merged_adapter(model), self.accelerator.autocast():
                replies = decode(model, encoded, self.config.sampler.batch_size)
            model.train()
        samples = []
        for (request, one), reply in zip(wanted, replies, strict=True):
            completion = self.codec.continuation(reply.tokens, request.style, one)
            samples.append(Sample(completion, one.prompt, tuple(reply.tokens), tuple(reply.logprobs)))
        return samples

    def update(self, batch: Batch) -> Generator[list[Row], None, dict[str, float]]:
        """Yield the mini-batches. For each, `train()` calls `training_step` and then steps the optimizer."""
        train = self.config.train
        # Whitening draws random numbers, and so does any dropout that TRL cannot turn off.
        set_seed(derive_seed(self.config.seed, "update", self.state.global_step, self.args.process_index))
        minibatches = rollout_minibatches(
            batch.groups, train, max_new_tokens=self.config.prompt.max_new_tokens
        )
        rollouts = [row for minibatch in minibatches for row in minibatch]
        examples = [self._sft_row(example) for example in batch.examples]
        if train.lora and train.lora.whiten and self.state.global_step == 0:
            rows: list[Row] = [*examples, *rollouts]
            sequences = [row.prompt + row.completion for row in rows]
            whiten(self.accelerator.unwrap_model(self.model), sequences, self.accelerator.device)

        gap = self._sampler_gap(batch.groups)
        # The first update still has the weights that sampled, and a row without an advantage has no ratio.
        off_policy = [row for minibatch in minibatches[1:] for row in minibatch if row.advantage]
        for row, logprobs in zip(off_policy, self._logprobs(self.model, off_policy), strict=True):
            row.old_logprobs = logprobs
        penalized = [row for row in rollouts if row.has_kl]
        for row, logprobs in zip(penalized, self._reference_logprobs(penalized), strict=True):
            row.reference_logprobs = logprobs

        for number, (minibatch, rate) in enumerate(zip(minibatches, batch.learning_rates, strict=True)):
            for parameters in self.optimizer.param_groups:
                parameters["lr"] = rate
            yield [*minibatch, *examples[number :: len(minibatches)]]
        self._is_engine_stale = True

        logged = next(entry for entry in reversed(self.state.log_history) if "loss" in entry)
        metrics = {name: value for name, value in logged.items() if name not in ("epoch", "step")}
        if train.hindsight or examples:
            metrics["pairs/tokens"] = sum(len(row.prompt) + len(row.completion) for row in examples)
        return metrics | {"learning_rate": batch.learning_rates[-1], SAMPLER_GAP: gap}

    def save(self) -> Path:
        self._save_checkpoint(self.model_wrapped, trial=None)  # type: ignore[no-untyped-call]
        return Path(str(self.args.output_dir), f"checkpoint-{self.state.global_step}")

    # Running a loop.

    def fit(self, minibatches: Iterator[list[Row]], *, resume: Path | None = None) -> None:
        """Take an optimizer step on each mini-batch, from the checkpoint `resume` if there is one."""
        self._minibatches = minibatches
        self.train(resume_from_checkpoint=str(resume) if resume else None)
        # After its last planned update the trainer asks for no more, and the loop has yet to close that step.
        next(minibatches, None)

    def start_over(self, config: Config) -> None:
        """Forget all of the last `fit` but the weights. The next one has that config's seed."""
        self.config = config
        self.optimizer = self.lr_scheduler = None
        self.callback_handler.optimizer = self.callback_handler.lr_scheduler = None
        # DDP orders its buckets by the first backward pass, and with them its sums, so it is made anew.
        # That adds autocast again. accelerate's way of taking it off would take off TRL's fused head too.
        if isinstance(self.model_wrapped, DistributedDataParallel) and self.accelerator.native_amp:
            self.model.forward = vars(self.model).pop("_original_forward")
        self.model_wrapped = self.model
        if self.args.activation_checkpointing:
            # Each `train()` enables both again, and would add one more hook for input gradients every time.
            self.model.activation_checkpointing_disable()
            self.model.disable_input_require_grads()
        self.state = TrainerState()
        self._is_engine_stale = True
        self._metrics["train"].clear()
        self.accelerator.free_memory()

    # What the trainer's `train()` calls.

    def get_train_dataloader(self) -> Any:
        """Unlike a `DataLoader` this reads nothing ahead, so each draw knows the step before it."""
        return iter(self._next_minibatch, None)

    def training_step(self, model: Any, inputs: Any, num_items_in_batch: Any = None) -> Any:
        """Accumulate the gradient of a mini-batch, pack by pack, and return GRPO's part of the loss."""
        model.train()
        train, ranks = self.config.train, self.accelerator.num_processes
        tokens = tokens_by_metric(inputs)
        sums = {name: torch.zeros((), device=self.accelerator.device) for name in (GRPO_LOSS, *tokens)}
        packs = self._packs([row for row in inputs if row.has_gradient])
        for number, pack in enumerate(packs, start=1):
            # FSDP has to reduce after every pass, or it would hold the whole unsharded gradient.
            is_deferred = number < len(packs) and isinstance(model, DistributedDataParallel)
            with model.no_sync() if is_deferred else nullcontext():
                scores = self._score(model, pack or [FILLER])
                loss, own_sums = pack_loss(pack, scores[: len(pack)], train, sft_tokens=tokens[SFT_LOSS])
                # The ranks' gradients are averaged, and each holds only a part of the sum.
                self.accelerator.backward(ranks * loss if pack else 0 * scores[0].sum())
            for name, value in own_sums.items():
                sums[name] += value.detach()

        totals = self.accelerator.reduce(torch.stack([sums[name] for name in tokens]), "sum").tolist()
        for (name, count), total in zip(tokens.items(), totals, strict=True):
            if count:
                self._metrics["train"][name].append(total / count)
        return ranks * sums[GRPO_LOSS]

    def create_optimizer(self, *arguments: Any, **options: Any) -> Any:
        self._fix_whitened_weights()
        return super().create_optimizer(*arguments, **options)

    def _load_from_checkpoint(self, *arguments: Any, **options: Any) -> None:
        """Full weights come with the model. The trainer would pass over those that saving has renamed."""
        if self.config.train.lora:
            super()._load_from_checkpoint(*arguments, **options)

    def _save_rng_state(self, output_dir: str) -> None:
        """All randomness comes from the run's seed and the step's number, so there is no state to write."""

    # Scoring.

    def _next_minibatch(self) -> list[Row] | None:
        minibatch = next(self._minibatches, None)
        if minibatch is None:
            self.control.should_training_stop = True
        return minibatch

    def _packs(self, rows: Sequence[AnyRow]) -> list[list[AnyRow]]:
        """Return this rank's packs of the rows. All ranks get equally many, so one may be empty."""
        assigned = assign_packs(
            [row.prompt + row.completion for row in rows],
            ranks=self.accelerator.num_processes,
            max_tokens=self._tokens_per_pass,
            width=self._width,
        )
        return [[rows[index] for index in pack] for pack in assigned[self.accelerator.process_index]]

    def _score(self, model: Any, pack: Sequence[Row]) -> list[torch.Tensor]:
        sequences = [row.prompt + row.completion for row in pack]
        lengths = [len(row.completion) for row in pack]
        temperature = self.temperature if self._uses_own_head else None
        with self.accelerator.autocast():
            return score_pack(model, sequences, lengths, self.accelerator.device, temperature)

    @torch.no_grad()
    def _logprobs(self, model: Any, rows: Sequence[Row]) -> Sequence[torch.Tensor]:
        """Return the log-probabilities of each row's completion. The ranks share the work."""
        if not rows:
            return []
        lengths = [len(row.completion) for row in rows]
        scores = torch.zeros(sum(lengths), device=self.accelerator.device)
        scores_of = dict(zip(rows, scores.split(lengths), strict=True))
        for pack in self._packs(rows):
            for row, logprobs in zip(pack, self._score(model, pack or [FILLER]), strict=False):
                scores_of[row].copy_(logprobs)
        return list(self.accelerator.reduce(scores, "sum").split(lengths))

    def _sampler_gap(self, groups: Sequence[Group]) -> float:
        """Return the gap of the rank whose sampler is furthest off. Each has an engine of its own."""
        switch = None if self.engine else rope_switch(self.model.config)
        chosen = rollouts_to_compare(groups, self.accelerator.num_processes, switch)
        rows = [SftRow(rollout.prompt, rollout.completion) for own in chosen for rollout in own]
        scores = iter(self._logprobs(self.model, rows))
        return max(mean_gap(own, list(islice(scores, len(own)))) for own in chosen)

    def _reference_logprobs(self, rows: Sequence[RolloutRow]) -> Sequence[torch.Tensor]:
        """With an adapter, the reference is the same model with the adapter off."""
        if self.reference or not rows:
            return self._logprobs(self.reference, rows)
        with self.accelerator.unwrap_model(self.model).disable_adapter():
            logprobs = self._logprobs(self.model, rows)
        self._fix_whitened_weights()
        return logprobs

    def _load_reference(self) -> Any:
        reference = load_reference(self.model.name_or_path, self.args)
        if self.engine:
            follow_vllm_rope(reference, self.engine.context)
        add_fused_lm_head(reference, temperature=self.temperature)
        if self.args.fsdp:
            # Sharded layer by layer. TRL would make one unit of it, which every GPU gathers whole.
            return fsdp2_prepare_model(self.accelerator, reference)
        return self.accelerator.prepare_model(reference, evaluation_mode=True)

    def _fix_whitened_weights(self) -> None:
        """PEFT makes the whole adapter trainable when it loads a checkpoint, and when it turns it back on."""
        lora = self.config.train.lora
        if lora and lora.whiten:
            for weight in down_projections(self.model).values():
                weight.requires_grad_(False)

    def _sft_row(self, example: Demonstration) -> SftRow:
        prompt, tokens = self.codec.demonstration(example.request, example.reply)
        return SftRow(prompt, example.completion or tokens, example.weight)


@contextmanager
def explaining_memory() -> Iterator[None]:
    try:
        yield
    except (torch.OutOfMemoryError, MemoryError):
        raise LadderError(OUT_OF_MEMORY) from None
