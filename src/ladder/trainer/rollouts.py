"""Makes each step's batch through TRL's `rollout_func` hook: draws the problems, samples, and grades."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from accelerate.utils import set_seed

from ladder.config import Config
from ladder.curriculum.draws import Curriculum
from ladder.curriculum.records import Outcome, Reply
from ladder.data import Variant
from ladder.grading.attempts import Attempt
from ladder.grading.solver import Solver
from ladder.sampling.codec import Codec
from ladder.sampling.decoding import SampledTokens, SamplingRequest
from ladder.seeds import derive_seed
from ladder.trainer.adapter import whiten
from ladder.trainer.packing import Tokens
from ladder.trainer.policy import sample_policy
from ladder.trainer.replay import Replayer
from ladder.trainer.world import World

# Well inside the 30 minutes for which the other ranks wait at a collective.
MAX_GRADING_SECONDS = 600


@dataclass(frozen=True)
class Group:
    """The attempts at one variant."""

    variant: Variant
    attempts: Sequence[Attempt]
    rewards: Sequence[float | None]
    """None for an attempt that was never graded."""
    well_formed: int
    """How many of the attempts are."""
    logprob: float
    """Summed over all tokens of all attempts."""
    tokens: Sequence[Tokens]
    """Of each attempt."""

    @property
    def solved(self) -> int:
        return sum(attempt.is_correct for attempt in self.attempts)

    @property
    def graded_rewards(self) -> list[float]:
        return [reward for reward in self.rewards if reward is not None]

    @property
    def has_gradient(self) -> bool:
        return len(set(self.graded_rewards)) > 1

    def shifted_rewards(self) -> list[float | None]:
        """A shift changes no advantage, and this one makes those of an equal group exactly zero."""
        lowest = min(self.graded_rewards, default=0.0)
        return [None if reward is None else reward - lowest for reward in self.rewards]

    def outcome(self) -> Outcome:
        replies = (
            Reply(attempt.answer, attempt.is_correct, tokens)
            for attempt, tokens in zip(self.attempts, self.tokens, strict=True)
            if attempt.answer is not None
        )
        return Outcome(self.variant, tuple(replies), self.solved / len(self.attempts))


@dataclass(frozen=True)
class StepBatch:
    """A step's groups from all ranks, and this rank's times."""

    step: int
    groups: Sequence[Group]
    started: float
    sampling_seconds: float
    verifying_seconds: float
    found: Mapping[str, float]
    """The metrics of solved roots, of pairs and of growth."""


def reward(rewards: list[float | None], **_: Any) -> list[float | None]:
    """TRL's reward function. The attempts were graded with the rollout, for the curriculum's sake.

    TRL gives a None no advantage, and leaves it out of its group's mean and deviation.
    """
    return rewards


class Rollouts:
    """Each rank samples whole groups, and every rank's curriculum observes them all."""

    latest: StepBatch

    def __init__(
        self,
        config: Config,
        curriculum: Curriculum,
        solver: Solver,
        codec: Codec,
        *,
        replayer: Replayer | None,
        solved_roots: Mapping[str, int],
    ) -> None:
        self._config = config
        self._world = World.of(config.train)
        self.curriculum = curriculum
        self._solver = solver
        self.codec = codec
        self.replayer = replayer
        self.solved_roots = dict(solved_roots)

    def __call__(self, prompts: list[Any], trainer: Any) -> dict[str, Any]:
        """Ignore the placeholder `prompts`: a data loader reads ahead of what the curriculum knows."""
        train, rank = self._config.train, self._world.rank
        step = trainer.state.global_step // train.updates_per_step + 1
        set_seed(derive_seed(self._config.seed, "step", step, rank))
        drawn = self._draw(step)
        slots = [(slot, drawn[slot]) for slot in self._world.places(len(drawn))]

        started = time.perf_counter()
        surveyed = self._survey(trainer) if step == 1 else []
        decodings = [decoding for slot, variant in slots for decoding in self._decodings(variant, step, slot)]
        decoded = self._sample(trainer, decodings)
        sampled = time.perf_counter()
        groups = self._grade([variant for _, variant in slots], decodings, decoded)
        graded = time.perf_counter()

        every = self._world.gather(groups)
        metrics = self._observe(step, [*surveyed, *every])
        if surveyed:
            metrics["survey/tokens"] = sum(len(tokens) for group in surveyed for tokens in group.tokens)
        self.latest = StepBatch(step, every, started, sampled - started, graded - sampled, metrics)
        if step == 1 and train.lora and train.lora.whiten:
            pairs = [e.prompt + e.completion for e in self.replayer.examples] if self.replayer else []
            attempts = self._world.gather(
                (*decoding.prompt, *result.tokens)
                for decoding, result in zip(decodings, decoded, strict=True)
            )
            whiten(
                trainer.accelerator.unwrap_model(trainer.model), pairs + attempts, trainer.accelerator.device
            )
        is_idle = [not group.has_gradient for group in groups for _ in group.rewards]
        trainer.idle_rows = {row for row, idle in enumerate(is_idle) if idle}
        return {
            "prompt_ids": [list(decoding.prompt) for decoding in decodings],
            "completion_ids": [result.tokens for result in decoded],
            "logprobs": None,
            "rewards": [reward for group in groups for reward in group.shifted_rewards()],
        }

    def _survey(self, trainer: Any) -> list[Group]:
        """Put roots to the untrained model, whose answers vary more than they ever will again."""
        if not (roots := self.replayer.learner.survey() if self.replayer else []):
            return []
        places = self._world.places(len(roots))
        decodings = [decoding for place in places for decoding in self._decodings(roots[place], 0, place)]
        groups = self._grade([roots[place] for place in places], decodings, self._sample(trainer, decodings))
        return self._world.gather(groups)[: len(roots)]

    def _sample(self, trainer: Any, decodings: list[SamplingRequest]) -> list[SampledTokens]:
        return sample_policy(trainer, decodings, batch_size=self._config.sampler.batch_size)

    def _draw(self, step: int) -> list[Variant]:
        explored = self.replayer.learner.explore(step) if self.replayer else []
        drawn = self.curriculum.draw(step)
        # The curriculum may have drawn one of those roots itself.
        others = sorted(drawn, key=explored.__contains__)
        return [*others[: len(drawn) - len(explored)], *explored]

    def _observe(self, step: int, groups: Sequence[Group]) -> dict[str, float]:
        for group in groups:
            # A group with no graded attempt counts as failed, or its variant would be drawn for ever.
            attempts = len(group.graded_rewards) or len(group.attempts)
            self.curriculum.observe(step, group.variant, solved=group.solved, attempts=attempts)
            if group.solved and not group.variant.depth:
                self.solved_roots.setdefault(group.variant.id, step)
        metrics: dict[str, float] = {"roots/solved": len(self.solved_roots)}
        if self.replayer:
            lesson = self.replayer.prepare(step, [group.outcome() for group in groups])
            self.curriculum.add(lesson.variants)
            metrics |= lesson.metrics
        return metrics

    def _decodings(self, variant: Variant, step: int, slot: int) -> list[SamplingRequest]:
        request = self._solver.request(
            variant.problem,
            count=self._config.train.group_size,
            temperature=self._config.train.temperature,
            seed=derive_seed(self._config.seed, "rollout", step, slot),
        )
        return self.codec.encode(request)

    def _grade(
        self, variants: list[Variant], decodings: list[SamplingRequest], decoded: list[SampledTokens]
    ) -> list[Group]:
        size = self._config.train.group_size
        results = [decoded[start : start + size] for start in range(0, len(decoded), size)]
        graded = self._solver.grade(
            [variant.as_problem() for variant in variants],
            [
                [self.codec.completion(r.tokens, self._config.prompt.style, decoding.prompt) for r in group]
                for decoding, group in zip(decodings[::size], results, strict=True)
            ],
            seconds=MAX_GRADING_SECONDS,
        )
        return [
            Group(
                variant,
                attempts,
                rewards=[self._solver.reward(attempt) for attempt in attempts],
                well_formed=sum(map(self._solver.is_well_formed, attempts)),
                logprob=sum(sum(result.logprobs) for result in group),
                tokens=[tuple(result.tokens) for result in group],
            )
            for variant, attempts, group in zip(variants, graded, results, strict=True)
        ]
