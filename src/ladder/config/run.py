"""The whole config of a run."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import (
    Field,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    model_validator,
)

from ladder.config.keys import explain, keys, put
from ladder.config.passed_on import DomainOptions
from ladder.config.sections import (
    ControlsConfig,
    DataConfig,
    EvaluationConfig,
    Name,
    PromptConfig,
    SamplerConfig,
    ScreenConfig,
    Section,
    TrackingConfig,
    TtrlConfig,
    ValidationConfig,
    VariantsConfig,
)
from ladder.config.train import TrainConfig, batch_fault
from ladder.domain import DEFAULT_DOMAIN, LoadedDomain, load_domain
from ladder.domain.code import absolute, is_code, trust
from ladder.domain.reward_functions import RewardFunction, load_reward
from ladder.errors import LadderError, NotADomainError
from ladder.process.secrets import hide_secrets


class VerifierConfig(Section):
    protocol: str | None = None
    """What pays the rewards: for integrals `exact` (the default) or `paper`. Scores are always `exact`."""
    needs: tuple[Name, ...] | None = None
    """The [columns](your-task.md#what-the-checker-needs) that the checker needs, found if not given."""
    seconds: PositiveFloat = 10.0
    """The CPU time for one verdict, after which the answer is ungraded."""
    workers: PositiveInt | None = None
    """Verifier processes. By default, one a core."""


class Config(Section):
    model: Name
    """The policy: a name on the hub, a model's or a run's folder, or an `s3://` or `models:/` URI."""
    revision: Name | None = None
    """The branch, tag or commit of a `model` on the hub. A run stores both as `model: NAME@COMMIT`."""
    seed: Annotated[NonNegativeInt, Field(lt=2**32)] = 0
    """Seeds the variants, the training and the verifier's points."""
    domain: str = DEFAULT_DOMAIN
    """The [kind of problem](your-task.md): an installed one, or code at `FILE.py:NAME` or `MODULE:NAME`."""
    domain_options: DomainOptions = Field(default={})
    """Keyword arguments for the domain's class or function."""
    reproduces: Literal["llama-3b", "mit-bee"] | None = None
    """The paper's experiment, from which the report lists [departures](#departures-from-the-paper)."""
    data: DataConfig = DataConfig()
    prompt: PromptConfig = PromptConfig()
    sampler: SamplerConfig = SamplerConfig()
    verifier: VerifierConfig = VerifierConfig()
    variants: VariantsConfig = VariantsConfig()
    screen: ScreenConfig = ScreenConfig()
    train: TrainConfig = TrainConfig()
    validation: ValidationConfig = ValidationConfig()
    evaluation: EvaluationConfig = EvaluationConfig()
    controls: ControlsConfig = ControlsConfig()
    ttrl: TtrlConfig = TtrlConfig()
    tracking: TrackingConfig = TrackingConfig()

    @classmethod
    def validated(cls, settings: Mapping[str, Any]) -> Self:
        try:
            return cls.model_validate(settings)
        except ValidationError as error:
            known = [key for key, _ in keys(cls)]
            message = "\n".join(explain(fault, known) for fault in error.errors())
            raise LadderError(hide_secrets(message)) from None

    def replace(self, changes: Mapping[str, object]) -> Self:
        """Return a validated copy with those dotted keys changed."""
        settings = self.model_dump(exclude_unset=True)
        for key, value in changes.items():
            put(settings, key, value)
        return self.validated(settings)

    @property
    def has_learning_curve(self) -> bool:
        """Training never sees a test problem's columns, and so cannot ask a checker that needs them."""
        return bool(self.evaluation.every) and not self.verifier.needs

    def load_domain(self) -> LoadedDomain:
        return load_domain(self.domain, self.domain_options, self.data.columns)

    def load_rewards(self) -> list[RewardFunction]:
        """Return the further rewards, which only training calls."""
        return [load_reward(source, self.data.columns) for source in self.train.rewards.functions]

    def domain_for(self, role: str) -> LoadedDomain:
        """Return the domain that reads a set. Training's problems keep the further rewards' columns too."""
        if role != "train" or not self.train.rewards.functions:
            return self.load_domain()
        return self.load_domain().beside([reward.signature for reward in self.load_rewards()])

    @property
    def code(self) -> list[str]:
        """The user's code that it names: the domain unless that is installed, and the further rewards."""
        return list(filter(is_code, [self.domain, *self.train.rewards.functions]))

    def trust_code(self) -> None:
        """Let this process import that code. Only the user's own config may be trusted."""
        for source in self.code:
            trust(source)

    def with_absolute_code(self) -> Self:
        """Return a copy that names the same code from any working folder."""
        functions = {absolute(source): weight for source, weight in self.train.rewards.functions.items()}
        return self.replace({"domain": absolute(self.domain), "train.rewards.functions": functions})

    @model_validator(mode="after")
    def _domain_has_the_protocol(self) -> Self:
        if is_code(self.domain):  # Reading a config imports none of the code that it names.
            return self
        try:
            protocols = self.load_domain().protocols
        except NotADomainError:  # `check_config` refuses it before any work.
            return self
        if self.verifier.protocol not in (None, *protocols):
            raise ValueError(f"verifier.protocol is {self.verifier.protocol!r}; use {' or '.join(protocols)}")
        return self

    @model_validator(mode="after")
    def _revision_is_ours_to_choose(self) -> Self:
        if self.revision and self.sampler.backend == "openai":
            raise ValueError("a server chooses the revision that it serves; set revision=null")
        return self

    @model_validator(mode="after")
    def _ttrl_batch_divides(self) -> Self:
        train, problems = self.train, self.ttrl.problems_per_step
        if problems and (fault := batch_fault(train, problems, train.processes_per_node)):
            raise ValueError(f"under ttrl, {fault}")
        return self
