"""The work that is estimated: a plan, the stages that will run, and the models that they load.

Counts what each part of a run samples, if every completion takes its whole token limit.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from math import ceil

from ladder.check.models import Prompted, Shape, Trained
from ladder.config import Config
from ladder.config.sections import SamplerConfig
from ladder.curriculum.writers import EFFECTS, Recipe
from ladder.results.arms import GRPO_ONLY, ROOTS_ONLY, control_sizes
from ladder.runs.plan import Plan
from ladder.sampling.backends import can_share


@dataclass(frozen=True)
class Measured:
    shape: Shape
    prompts: Prompted


@dataclass(frozen=True)
class Scope:
    plan: Plan
    stages: Collection[str]
    finished: Collection[str] = ()
    """The other stages of the run, which its folder holds already."""
    seeds: int = 1
    in_s3: bool = False
    policy: Measured | None = None
    """None if a server has the model, or it could not be read. So is the writer, and if it is not used."""
    writer: Measured | None = None
    trained: Trained | None = None
    ttrl: Config | None = None
    """The config under which test-time RL writes and trains, if it runs."""

    @property
    def config(self) -> Config:
        return self.plan.config

    @property
    def controls(self) -> list[str]:
        controls = self.config.controls
        return [*control_sizes(controls), *([GRPO_ONLY] if controls.grpo_only else [])]

    @property
    def trainings(self) -> list[Config]:
        return self._configs("train")

    @property
    def writings(self) -> list[Config]:
        """The configs under which a model, and not rules alone, writes variants."""
        return [config for config in self._configs("generate") if model_writes(config)]

    def _configs(self, stage: str) -> list[Config]:
        """Test-time RL does the work of that stage too, under its own config."""
        return [config for config in (self.config if stage in self.stages else None, self.ttrl) if config]


def model_writes(config: Config) -> bool:
    return config.variants.rule_share < 1 and config.variants.per_root > 0 and not config.verifier.needs


def writer_sampler(config: Config) -> SamplerConfig:
    return config.variants.writer.sampler or config.sampler


def loads_both(config: Config) -> bool:
    """Whether the policy is probed while another model writes, and the two need not take turns."""
    writer = (config.variants.writer.model or config.model, writer_sampler(config))
    is_probed = config.variants.growth != "blind"
    is_other = writer != (config.model, config.sampler)
    return model_writes(config) and is_probed and is_other and can_share(config.sampler, writer[1])


@dataclass(frozen=True)
class Work:
    name: str
    rollouts: int | None
    """None where the budget is in tokens."""
    tokens: int
    note: str = ""


def count_work(scope: Scope) -> list[Work]:
    return [
        replace(row, rollouts=row.rollouts and row.rollouts * scope.seeds, tokens=row.tokens * scope.seeds)
        for row in _one_seed(scope)
        if row.tokens
    ]


def count_pairs(scope: Scope) -> int:
    """Return the most pairs that hindsight trains on. They are not sampled."""
    train, ttrl = scope.config.train, scope.ttrl
    arms = 1 + sum(arm not in (ROOTS_ONLY, GRPO_ONLY) for arm in scope.controls)
    steps = train.steps * arms * ("train" in scope.stages)
    steps += ttrl.train.steps * len(scope.plan.test) if ttrl else 0
    return scope.seeds * steps * train.hindsight.pairs_per_step if train.hindsight else 0


def _one_seed(scope: Scope) -> Iterator[Work]:
    config, roots, test = scope.config, len(scope.plan.roots), len(scope.plan.test)

    def attempts(name: str, count: int, note: str = "") -> Work:
        return Work(name, count, count * config.prompt.max_new_tokens, note)

    if "generate" in scope.stages:
        yield _writing(config, roots)
        yield attempts("probing", roots * _probes(config))
    arms = 1 + len(scope.controls) if "train" in (*scope.stages, *scope.finished) else 0
    if "train" in scope.stages:
        hindsight = config.train.hindsight
        survey = min(hindsight.survey, roots) * config.train.group_size if hindsight else 0
        yield attempts("training", _rollouts(config) + survey)
        for arm in scope.controls:
            note = "a guess: it trains by the clock" if arm == GRPO_ONLY else ""
            yield attempts(arm, _rollouts(config) + survey * (arm not in (ROOTS_ONLY, GRPO_ONLY)), note)
        yield attempts("learning curve", arms * test * _times(config.train.steps, config.evaluation.every))
        times = _times(config.train.steps, config.validation.every)
        yield attempts("validation", arms * len(scope.plan.validation) * times)
    if "evaluate" in scope.stages:
        yield attempts("evaluation", (1 + arms) * test * (1 + config.evaluation.samples))
    if ttrl := scope.ttrl:
        tries = _times(ttrl.train.steps, ttrl.ttrl.every) * (1 + ttrl.ttrl.samples)
        writing, solving = (
            _writing(ttrl, test),
            attempts("", test * (_probes(ttrl) + _rollouts(ttrl) + tries)),
        )
        tokens = writing.tokens + solving.tokens
        rollouts = (writing.rollouts or 0) + (solving.rollouts or 0)
        yield Work("test-time RL", rollouts, tokens, "if no test problem is ever solved")
        yield Work("best-of-n", None, tokens)


def _rollouts(config: Config) -> int:
    return config.train.steps * config.train.problems_per_step * config.train.group_size


def _times(steps: int, every: int | None) -> int:
    """The last step always counts."""
    return ceil(steps / every) if every else 0


def _levels(config: Config) -> list[int]:
    """Return the budget of each level of a tree."""
    per_root, depth = config.variants.per_root, config.variants.depth
    return [per_root // depth + (level < per_root % depth) for level in range(depth)]


def _writing(config: Config, roots: int) -> Work:
    """The model is counted for the rules' share too, which falls to it where they run out."""
    settings, replies = config.variants, 0
    if model_writes(config) and roots:
        per_reply = settings.per_prompt if (settings.writer.style or config.prompt.style) == "chat" else 1
        replies = roots * sum(ceil(budget / per_reply) for budget in _levels(config))
        if settings.library.source == "model" and Recipe(config, config.load_domain()).uses_library:
            replies += len(EFFECTS)
    return Work("writing", replies, replies * settings.writer.max_new_tokens)


def _probes(config: Config) -> int:
    """Return the attempts that probe one tree."""
    settings = config.variants
    if settings.growth == "blind":
        return 0
    share = settings.probe.share if settings.growth == "adaptive" else 1
    return settings.probe.attempts * (1 + sum(ceil(budget * share) for budget in _levels(config)))
