"""One process's part in test-time RL. Its policy, with the reference and the engine, serves all problems."""

from collections.abc import Sequence
from pathlib import Path

import torch
from torch.distributed.fsdp import FSDPModule
from torch.distributed.tensor import DTensor

from ladder.config import Config
from ladder.curriculum.curriculum import CurriculumState, open_curriculum
from ladder.data import Problem, Variant
from ladder.errors import LadderError
from ladder.grading.solver import Solver
from ladder.results.rollouts import RolloutWriter
from ladder.sampling.sampler import Completion, Request
from ladder.trainer.adapter import reset_adapter
from ladder.trainer.evaluation import TargetTries
from ladder.trainer.grpo import GRPOPolicy, explaining_memory
from ladder.trainer.history import History
from ladder.trainer.reporting import reporting
from ladder.trainer.step import TrainingLoop
from ladder.trainer.world import World

# Room in the engine's context for prompts, which are not written yet when it starts.
PROMPT_TOKENS = 4096


class Rank:
    """Every rank must get the same calls."""

    def __init__(self, config: Config, scratch: Path) -> None:
        self._config = config
        self._world = World.of(config.train)
        # It does not depend on the problems, so that no result depends on which others there are.
        replies = max(config.prompt.max_new_tokens, config.variants.writer.max_new_tokens)
        context = max(PROMPT_TOKENS + replies, config.sampler.context or 0)
        with explaining_memory():
            self.policy = policy = GRPOPolicy(config, scratch, spare_tokens=context)
            if config.train.fsdp:
                # Training would shard the weights, but the snapshot and the engine need them before that.
                policy.accelerator.prepare(policy.model, policy.create_optimizer())
            self._snapshot = None if config.train.lora else Snapshot(policy.model, self._world)
        self._is_trained = False
        self._told: set[str] = set()

    def roll_back(self) -> None:
        """Be as before any training. The engine gets the weights again, which also empties its cache."""
        self.policy.start_over(self._config)
        if not self._snapshot:
            reset_adapter(self.policy.model, self._config.seed)
        elif self._is_trained:
            self._snapshot.restore()
        self._is_trained = False

    def at_once(self) -> int:
        """Return how many completions keep this rank busy."""
        engine = self.policy.engine
        return engine.max_num_seqs if engine else self._config.sampler.batch_size

    def sample(self, requests: Sequence[Request]) -> list[Completion]:
        """Return this rank's `World.share` of all the requests' completions."""
        wanted = [(request, one) for request in requests for one in self.policy.codec.encode(request)]
        try:
            return [sample.completion for sample in self.policy.sample_each(self._world.share(wanted))]
        except torch.OutOfMemoryError:
            raise LadderError("Out of memory while sampling. Lower sampler.batch_size.") from None

    def train(
        self,
        variants: Sequence[Variant],
        target: Problem,
        *,
        test: Sequence[Problem],
        seed: int,
        tokens: int,
        rollouts: RolloutWriter | None = None,
    ) -> History:
        """Train from the first weights until the target is solved, or the steps or the tokens run out.

        The target is held out from hindsight: an answer that was fitted to it would not be the model's own.
        """
        self._config = config = self._config.replace({"seed": seed})
        self.roll_back()
        self._is_trained = True
        with (
            explaining_memory(),
            Solver(config) as solver,
            open_curriculum(
                config, variants, held_out=[*test, target], state=CurriculumState(), spread=self._world.spread
            ) as curriculum,
            reporting(config.train, rollouts=rollouts, told=self._told) as report,
        ):
            tries = TargetTries(config, self.policy, solver, target, tokens)
            loop = TrainingLoop(
                config,
                self.policy,
                curriculum,
                solver,
                tries,
                report=report,
                is_interrupted=lambda: tries.is_last,
                rollouts=rollouts,
            )
            self.policy.fit(loop.run())
        return loop.history

    def close(self) -> None:
        del self.policy, self._snapshot


class Snapshot:
    """A copy of the trained weights in host memory.

    The ranks have one between them: each its shards under FSDP, and otherwise the first all of it.
    """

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
