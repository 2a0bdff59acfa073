"""One process's part in test-time RL. Its trainer, with the reference and the engine, serves all problems."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from transformers import PreTrainedModel

from ladder.config import Config
from ladder.data import Problem, Variant
from ladder.errors import LadderError
from ladder.grading.solver import Solver
from ladder.sampling.codec import Codec
from ladder.sampling.models import load_tokenizer
from ladder.sampling.sampler import Completion, Request
from ladder.trainer.adapter import reset_adapter
from ladder.trainer.callback import StepCallback
from ladder.trainer.grpo import bench_for, explaining_memory, fitting_context, new_trainer, set_rollouts
from ladder.trainer.history import History
from ladder.trainer.loading import load_policy
from ladder.trainer.periodic import PeriodicEvaluation
from ladder.trainer.policy import sample_policy
from ladder.trainer.reporting import reporting
from ladder.trainer.ttrl.snapshot import Snapshot
from ladder.trainer.world import World

# Room in the engine's context for prompts, which are not written yet when it starts.
PROMPT_TOKENS = 4096


class Rank:
    """Every rank must get the same calls."""

    trainer: Any

    def __init__(self, config: Config, scratch: Path) -> None:
        self._config = config
        self._world = World.of(config.train)
        with explaining_memory():
            model, tokenizer = load_policy(config), load_tokenizer(config.model)
            self._codec = Codec(model, tokenizer)
            self.trainer = new_trainer(
                config, model, tokenizer, scratch=scratch, context=_context(config, model)
            )
            if config.train.fsdp:
                # Training would shard the weights, but the snapshot and the engine need them before that.
                self.trainer.accelerator.prepare(self.trainer.model, self.trainer.create_optimizer())
            self._snapshot = None if config.train.lora else Snapshot(self.trainer.model, self._world)
        self._is_trained = False

    def roll_back(self) -> None:
        """Be as before any training. The engine gets the weights again, which also empties its cache."""
        model = self.trainer.model
        self.trainer.start_over()
        if self._config.train.activation_checkpointing and not self._config.train.fsdp:
            # Each `train()` enables both again, and would add one more hook for input gradients every time.
            model.activation_checkpointing_disable()
            model.disable_input_require_grads()
        if not self._snapshot:
            reset_adapter(model, self._config.seed)
        elif self._is_trained:
            self._snapshot.restore()
        self._is_trained = False

    def at_once(self) -> int:
        trainer = self.trainer
        return int(
            trainer.vllm_generation.max_num_seqs if trainer.use_vllm else self._config.sampler.batch_size
        )

    def sample(self, requests: Sequence[Request]) -> list[Completion]:
        """Return this rank's `World.share` of all the requests' completions."""
        every = [(request, decoding) for request in requests for decoding in self._codec.encode(request)]
        own = self._world.share(every)
        try:
            decoded = sample_policy(
                self.trainer,
                [decoding for _, decoding in own],
                batch_size=self._config.sampler.batch_size,
            )
        except torch.OutOfMemoryError:
            raise LadderError("Out of memory while sampling. Lower sampler.batch_size.") from None
        return [
            self._codec.completion(result.tokens, request.style, decoding.prompt)
            for (request, decoding), result in zip(own, decoded, strict=True)
        ]

    def train(
        self, variants: Sequence[Variant], target: Problem, *, test: Sequence[Problem], seed: int
    ) -> History:
        """Train from the first weights until the target has a verified answer or the steps run out.

        Hindsight makes no pair for the target: an answer that was fitted to it would not be the model's own.
        """
        self._config = config = self._config.replace({"seed": seed})
        self.roll_back()
        self._is_trained, trainer = True, self.trainer
        with (
            explaining_memory(),
            Solver(config) as solver,
            bench_for(config, [*test, target]) as bench,
            reporting(config) as report,
        ):
            callback = StepCallback(
                config,
                rollouts=set_rollouts(trainer, config, variants, solver, self._codec, History(), bench=bench),
                evaluation=PeriodicEvaluation(config, trainer, solver, self._codec, target=target),
                checkpoints=None,
                history=History(),
                report=report,
                signalled=lambda: False,
            )
            trainer.add_callback(callback)
            trainer.train()
            trainer.remove_callback(callback)
        return callback.history()

    def close(self) -> None:
        del self.trainer, self._snapshot


def _context(config: Config, model: PreTrainedModel) -> int:
    """It does not depend on the problems, so that no result depends on which others there are."""
    replies = max(config.prompt.max_new_tokens, config.variants.writer.max_new_tokens)
    return fitting_context(model, max(PROMPT_TOKENS + replies, config.sampler.context or 0))
