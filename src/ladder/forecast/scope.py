"""The work that is estimated: a plan, the stages that will run, and the models that they load."""

from collections.abc import Collection
from dataclasses import dataclass

from ladder.config import Config
from ladder.config.sampler import SamplerConfig
from ladder.evaluation.arms import GRPO_ONLY, control_sizes
from ladder.forecast.models import Prompted, Shape, Trained
from ladder.runs.plan import Plan
from ladder.sampling.kept import can_share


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
