"""A training step from top to bottom: draw, sample, grade, observe, update, evaluate, checkpoint.

LADDER's training, its controls and test-time RL all run this loop. They differ in the curriculum, in what
is evaluated after a step, and so in when they stop. `job.py` and `ttrl/rank.py` wire the parts:

- the curriculum (`curriculum/curriculum.py`) chooses the problems, and finds new ones;
- the policy (`grpo.py`) samples, and takes gradient steps on the loss in `loss.py`;
- the solver (`grading/solver.py`) has the prompt, the verifier and the rewards.
"""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from ladder.config import Config
from ladder.curriculum.curriculum import Curriculum
from ladder.curriculum.groups import Group, Rollout
from ladder.data import Variant
from ladder.errors import LadderError
from ladder.grading.solver import Solver
from ladder.results.rollouts import RolloutWriter
from ladder.results.steps import Step, training_seconds
from ladder.sampling.sampler import Request
from ladder.seeds import derive_seed
from ladder.trainer.checkpoints import Checkpoints
from ladder.trainer.evaluation import MAX_GRADING_SECONDS, Evaluation
from ladder.trainer.history import History
from ladder.trainer.metrics import summarize, time_spent
from ladder.trainer.policy import Batch, Demonstration, Policy, Sample
from ladder.trainer.rollout_rows import rollout_rows
from ladder.trainer.sampler_gap import SAMPLER_GAP, check_gap
from ladder.trainer.schedule import best_step, is_over, learning_rates, why_early
from ladder.trainer.world import World


@dataclass
class TrainingLoop:
    """Each rank samples and grades its share of the groups. All ranks then see them all, and decide alike."""

    config: Config
    policy: Policy
    curriculum: Curriculum
    solver: Solver
    evaluation: Evaluation
    history: History = field(default_factory=History)
    """The steps so far. A resumed training starts with those of its checkpoint."""
    checkpoints: Checkpoints | None = None
    time_budget: float | None = None
    """Seconds of training, after which it ends whatever `train.steps` is."""
    report: Callable[[Sequence[Step]], None] = lambda steps: None
    """Gets all the steps so far, after each one."""
    is_interrupted: Callable[[], bool] = lambda: False
    """Whether to end, with a checkpoint, after the step under way."""
    rollouts: RolloutWriter | None = None

    def run(self) -> Iterator[Any]:
        """Take steps until training is over.

        This is a generator because TRL owns the optimizer: the loop is its data loader, and it takes a
        gradient step on each mini-batch that `policy.update` yields.
        """
        config, policy, curriculum = self.config, self.policy, self.curriculum
        world = World.of(config.train)
        saved_at = time.monotonic()
        gaps: list[float] = []
        is_last = world.first(is_over(self.history, config, self.time_budget))
        while not is_last:
            step = len(self.history.steps) + 1
            started = time.perf_counter()

            # 1. Draw. Hindsight may also ask for roots while the untrained model's answers still vary.
            drawn = curriculum.draw(step)
            surveyed = curriculum.survey() if step == 1 else []
            problems = [*drawn, *surveyed]

            # 2. Sample a group of rollouts for each problem.
            samples = policy.sample(world.share(self._requests(step, problems)))
            sampled = time.perf_counter()

            # 3. Grade them, and store them before an update that may fail.
            own_groups = self._grade(step, world.share(problems), samples)
            graded = time.perf_counter()
            groups = world.collect(own_groups)
            trained, survey = groups[: len(drawn)], groups[len(drawn) :]
            if self.rollouts and groups and world.is_first:
                self.rollouts.write(step, rollout_rows(trained, survey, config.train))

            # 4. Observe: the pass rates move, and the sources propose new problems and verified answers.
            curriculum.observe(step, [*survey, *trained])
            observed = time.perf_counter()

            # 5. Update, by GRPO's loss on the rollouts and the supervised loss on verified replies.
            rates = learning_rates(config.train, step, self._share_of_time(self.history.steps))
            batch = Batch(trained if config.train.grpo else [], self._sft_examples(step), rates)
            losses = yield from policy.update(batch)
            gaps.append(losses[SAMPLER_GAP])
            check_gap(gaps, config.train, step=step)
            if not math.isfinite(losses["grad_norm"]):
                raise LadderError(f"The gradient was not finite at step {step}. Lower train.learning_rate.")
            times = time_spent(started, sampled, graded, observed, time.perf_counter())
            record = summarize(step, trained, survey, curriculum.metrics() | losses | times)

            # 6. Evaluate: the learning curve and validation, or test-time RL's target.
            steps = (*self.history.steps, record)
            is_at_end = step == config.train.steps or (self._share_of_time(steps) or 0) >= 1
            record = self.evaluation.add_to(record, trained, is_last=is_at_end)
            self.history = self.history.with_step(record)
            if world.is_first:
                self.report(self.history.steps)

            # 7. Decide whether to stop, and checkpoint. Clocks differ, so the first rank's decides.
            is_done = world.first(is_over(self.history, config, self.time_budget))
            is_last = any(world.gather([self.is_interrupted()])) or is_done
            if world.first(is_last or self._is_checkpoint_due(saved_at)):
                self._checkpoint(world)
                saved_at = time.monotonic()

    def _requests(self, step: int, problems: Sequence[Variant]) -> list[Request]:
        """A group's seed depends on its place in the step, and not on the rank that samples it."""
        train = self.config.train
        return [
            self.solver.request(
                variant.problem,
                hint=variant.hint,
                count=train.group_size,
                temperature=train.temperature,
                seed=derive_seed(self.config.seed, "rollout", step, place),
            )
            for place, variant in enumerate(problems)
        ]

    def _grade(
        self, step: int, problems: Sequence[Variant], samples: Sequence[Sequence[Sample]]
    ) -> list[Group]:
        completions = [[sample.completion for sample in group] for group in samples]
        asked = [variant.as_problem() for variant in problems]
        graded = self.solver.grade(asked, completions, seconds=MAX_GRADING_SECONDS)
        token_ids = [[sample.tokens for sample in group] for group in samples]
        paid = self.solver.rewards(asked, graded, token_ids, step=step, seconds=MAX_GRADING_SECONDS)
        groups = []
        for variant, own_samples, attempts, rewards in zip(problems, samples, graded, paid, strict=True):
            rollouts = [
                Rollout(
                    attempt,
                    reward=reward.total,
                    rewards=reward.parts,
                    is_well_formed=self.solver.is_well_formed(attempt),
                    prompt=sample.prompt,
                    completion=sample.tokens,
                    logprobs=sample.logprobs,
                )
                for sample, attempt, reward in zip(own_samples, attempts, rewards, strict=True)
            ]
            groups.append(Group(variant, tuple(rollouts)))
        return groups

    def _sft_examples(self, step: int) -> list[Demonstration]:
        request, hindsight = self.solver.request, self.config.train.hindsight
        roots, weight = self.curriculum.solutions(step)
        examples = [Demonstration(request(root.problem), root.solution or "", (), weight) for root in roots]
        if hindsight:
            for pair in self.curriculum.sft_examples():
                examples.append(
                    Demonstration(request(pair.problem), pair.answer, pair.completion, hindsight.weight)
                )
        return examples

    def _share_of_time(self, steps: Sequence[Step]) -> float | None:
        """Return how much of the time budget those steps took, if there is one."""
        if self.time_budget is None:
            return None
        return World.of(self.config.train).first(training_seconds(steps) / self.time_budget)

    def _is_checkpoint_due(self, saved_at: float) -> bool:
        train, step = self.config.train, len(self.history.steps)
        is_late = time.monotonic() - saved_at >= 60 * (train.checkpoint_minutes or math.inf)
        is_best = best_step(self.history.steps, self.config.validation) == step
        return is_late or is_best or step % train.checkpoint_every == 0

    def _checkpoint(self, world: World) -> None:
        """Put the curriculum's state into the history, and store both beside the weights."""
        state = self.curriculum.state_dict()
        note = why_early(self.history.steps, self.config, self.time_budget)
        self.history = self.history.with_state(state, note=note)
        if self.checkpoints:
            written = self.policy.save()
            if world.is_first:
                best = best_step(self.history.steps, self.config.validation)
                self.checkpoints.commit(written, self.history, state.findings, best=best)
            world.wait()
