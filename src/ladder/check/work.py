"""What a check covers, and the most rollouts and tokens that each part of it can sample."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from math import ceil
from typing import Literal

from ladder.check.models import Prompted, Shape, Trained
from ladder.config import Config
from ladder.config.sections import SamplerConfig
from ladder.config.train import TrainConfig
from ladder.curriculum.most_replies import model_writes, probes_per_tree, writers_replies
from ladder.data.copies import without_copies
from ladder.results.arms import GRPO_ONLY, ROOTS_ONLY, TIMED, control_sizes, timed_controls
from ladder.runs.plan import Plan
from ladder.sampling.backends import can_share
from ladder.trainer.ttrl.budget import token_budget

WITHOUT_HINDSIGHT = (ROOTS_ONLY, GRPO_ONLY)

Pace = Literal["variants", "sampler", "rollouts", "steps"]
"""Which of the live trial's timings holds: of its trees, its groups, its step's rollouts or its step."""


@dataclass(frozen=True)
class Measured:
    """A model, and the prompts that the run gives it."""

    shape: Shape
    prompts: Prompted


@dataclass(frozen=True)
class Scope:
    """A plan, the stages that will run, and the models that they load."""

    plan: Plan
    stages: Collection[str]
    finished: Collection[str] = ()
    """The other stages of the run, which are done already."""
    seeds: int = 1
    in_s3: bool = False
    policy: Measured | None = None
    """None if a server has the model, or it could not be read."""
    writer: Measured | None = None
    """Likewise, and also None if no model writes variants."""
    trained: Trained | None = None
    ttrl: Config | None = None
    """The config under which test-time RL writes and trains, if it runs."""

    @property
    def config(self) -> Config:
        return self.plan.config

    @property
    def controls(self) -> list[str]:
        controls = self.config.controls
        return [*control_sizes(controls), *timed_controls(controls)]

    @property
    def trainings(self) -> list[Config]:
        """The configs under which a model is trained."""
        return self._configs("train")

    @property
    def writings(self) -> list[Config]:
        """The configs under which a model, and not rules alone, writes variants."""
        return [config for config in self._configs("generate") if model_writes(config)]

    @property
    def probes(self) -> bool:
        """Whether the policy is sampled for pass rates while the variants are written."""
        return "generate" in self.stages and self.config.variants.growth != "blind"

    def _configs(self, stage: str) -> list[Config]:
        configs = [self.config] if stage in self.stages else []
        # Test-time RL does the work of that stage too, under its own config.
        return [*configs, self.ttrl] if self.ttrl else configs


@dataclass(frozen=True)
class Work:
    """What one part of a run samples."""

    name: str
    rollouts: int | None
    """None where the budget is in tokens."""
    tokens: int
    pace: Pace
    note: str = ""
    trained: int = 0
    """Within a budget of tokens, the most rollouts that are trained on. The rest are only sampled."""


def writer_sampler(config: Config) -> SamplerConfig:
    return config.variants.writer.sampler or config.sampler


def loads_both(config: Config) -> bool:
    """Whether the policy is probed while another model writes, and the two need not take turns."""
    writer = (config.variants.writer.model or config.model, writer_sampler(config))
    is_probed = config.variants.growth != "blind"
    is_other = writer != (config.model, config.sampler)
    return model_writes(config) and is_probed and is_other and can_share(config.sampler, writer[1])


def count_work(scope: Scope) -> list[Work]:
    """Return what each part of the run samples, if every completion takes its whole token limit."""
    rows = []
    for row in _work_of_one_seed(scope):
        if row.tokens:
            rollouts = None if row.rollouts is None else row.rollouts * scope.seeds
            tokens, trained = row.tokens * scope.seeds, row.trained * scope.seeds
            rows.append(replace(row, rollouts=rollouts, tokens=tokens, trained=trained))
    return rows


def _work_of_one_seed(scope: Scope) -> Iterator[Work]:
    config, train = scope.config, scope.config.train
    roots, test = len(scope.plan.roots), len(without_copies(scope.plan.test))
    arms = 1 + len(scope.controls) if "train" in (*scope.stages, *scope.finished) else 0

    def solving(name: str, rollouts: int, pace: Pace, note: str = "") -> Work:
        return Work(name, rollouts, rollouts * config.prompt.max_new_tokens, pace, note)

    if "generate" in scope.stages:
        replies = writers_replies(config, roots)
        yield Work("writing", replies, replies * config.variants.writer.max_new_tokens, "variants")
        yield solving("probing", roots * probes_per_tree(config.variants), "variants")
    if "train" in scope.stages:
        survey = min(train.hindsight.survey, roots) * train.group_size if train.hindsight else 0
        yield solving("training", _rollouts(train) + survey, "steps")
        for arm in scope.controls:
            note = "a guess: it trains by the clock" if arm in TIMED else ""
            yield solving(arm, _rollouts(train) + (0 if arm in WITHOUT_HINDSIGHT else survey), "steps", note)
        yield solving(
            "learning curve", arms * test * _times(train.steps, config.evaluation.every), "rollouts"
        )
        problems = len(without_copies(scope.plan.validation))
        validations = _times(train.steps, config.validation.every)
        yield solving("validation", arms * problems * validations, "rollouts")
    if "evaluate" in scope.stages:
        yield solving("evaluation", (1 + arms) * test * (1 + config.evaluation.samples), "sampler")
    if ttrl := scope.ttrl:
        budget = token_budget(ttrl)
        note = f"{budget:,} tokens for each test problem, if none is ever solved"
        yield Work("test-time RL", None, test * budget, "rollouts", note, test * _rollouts(ttrl.train))
        yield Work("best-of-n", None, test * budget, "rollouts", "the same budget")


def _rollouts(train: TrainConfig) -> int:
    return train.steps * train.problems_per_step * train.group_size


def _times(steps: int, every: int | None) -> int:
    """Return how often something happens that comes every so many steps, and at the last."""
    return ceil(steps / every) if every else 0
