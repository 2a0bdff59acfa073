"""Makes each step's batch through TRL's `rollout_func` hook: draws the problems, samples, and grades."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from accelerate.utils import gather_object, set_seed

from ladder.config import Config
from ladder.problems import Problem, Variant
from ladder.sampling.codec import Codec
from ladder.sampling.decoding import Decoded, Job
from ladder.seeds import derive_seed
from ladder.solver import Attempt, Solver
from ladder.training.curriculum import Curriculum
from ladder.training.policy import sample_policy

# Well inside the 30 minutes for which the other ranks wait at a collective.
MAX_GRADING_SECONDS = 600


@dataclass(frozen=True)
class Group:
    """The attempts at one variant."""

    variant: Variant
    attempts: Sequence[Attempt]
    rewards: Sequence[float]
    logprob: float
    """Summed over all tokens of all attempts."""

    @property
    def solved(self) -> int:
        return sum(bool(attempt.verdict) for attempt in self.attempts)


@dataclass(frozen=True)
class Rollout:
    """A step's groups from all ranks, and this rank's times."""

    step: int
    groups: Sequence[Group]
    started: float
    sampling_seconds: float
    verifying_seconds: float


def reward(rewards: list[float], **_: Any) -> list[float]:
    """TRL's reward function. The attempts were graded with the rollout, for the curriculum's sake."""
    return rewards


class Rollouts:
    """Each rank samples whole groups, and every rank's curriculum observes them all."""

    latest: Rollout

    def __init__(self, config: Config, curriculum: Curriculum, solver: Solver, codec: Codec) -> None:
        self._config = config
        self.curriculum = curriculum
        self._solver = solver
        self.codec = codec

    def __call__(self, prompts: list[Any], trainer: Any) -> dict[str, Any]:
        """Ignore the placeholder `prompts`: a data loader reads ahead of what the curriculum knows."""
        train, rank = self._config.train, trainer.accelerator.process_index
        step = trainer.state.global_step // train.updates_per_step + 1
        set_seed(derive_seed(self._config.seed, "step", step, rank))
        share = train.problems_per_step // train.processes
        slots = list(enumerate(self.curriculum.draw(step)))[rank * share : (rank + 1) * share]

        started = time.perf_counter()
        jobs = [job for slot, variant in slots for job in self._jobs(variant, step, slot)]
        decoded = sample_policy(
            trainer, jobs, repeats=train.group_size, batch_size=self._config.sampler.batch_size
        )
        sampled = time.perf_counter()
        groups = self._grade([variant for _, variant in slots], decoded)
        graded = time.perf_counter()

        self.latest = Rollout(step, gather_object(groups), started, sampled - started, graded - sampled)
        for group in self.latest.groups:
            self.curriculum.observe(step, group.variant, solved=group.solved, attempts=train.group_size)
        return {
            "prompt_ids": [list(job.prompt) for job in jobs],
            "completion_ids": [result.tokens for result in decoded],
            "logprobs": None,
            # A shift changes no advantage, and this one makes those of an equal group exactly zero.
            "rewards": [reward - min(group.rewards) for group in groups for reward in group.rewards],
        }

    def _jobs(self, variant: Variant, step: int, slot: int) -> list[Job]:
        request = self._solver.request(
            variant.problem,
            count=self._config.train.group_size,
            temperature=self._config.train.temperature,
            seed=derive_seed(self._config.seed, "rollout", step, slot),
        )
        return self.codec.jobs(request)

    def _grade(self, variants: list[Variant], decoded: list[Decoded]) -> list[Group]:
        size, weights = self._config.train.group_size, self._config.train.rewards
        results = [decoded[start : start + size] for start in range(0, len(decoded), size)]
        graded = self._solver.grade(
            [Problem(id=variant.id, problem=variant.problem) for variant in variants],
            [
                [self.codec.completion(r.tokens, self._config.prompt.style) for r in group]
                for group in results
            ],
            seconds=MAX_GRADING_SECONDS,
        )
        return [
            Group(
                variant,
                attempts,
                rewards=[
                    weights.accuracy * bool(a.verdict) + weights.format * a.well_formed for a in attempts
                ],
                logprob=sum(sum(result.logprobs) for result in group),
            )
            for variant, attempts, group in zip(variants, graded, results, strict=True)
        ]
