"""How variants are written and screened. The defaults are the paper's recipe."""

from typing import Annotated, Literal, Self

from pydantic import (
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from ladder.config.passed_on import TemplateKwargs
from ladder.config.sampler import SamplerConfig
from ladder.config.section import ProblemTemplate, Section
from ladder.prompts import Style

Share = Annotated[float, Field(ge=0, le=1)]
Text = Annotated[str, Field(min_length=1)]


class WriterConfig(Section):
    model_config = ConfigDict(hide_input_in_errors=True)

    model: Text | None = None
    """The model that writes variants, by default the policy."""
    sampler: SamplerConfig | None = None
    """What runs `variants.writer.model`, by default as in `sampler`."""
    style: Style | None = None
    """`chat` asks for a list and `completion` continues examples, by default as in `prompt.style`."""
    prompt: ProblemTemplate | None = None
    """Replaces the domain's prompt for writing variants of `{problem}`."""
    max_new_tokens: PositiveInt = 2048
    """The longest reply, which holds a list of variants in the `chat` style and one in `completion`."""
    min_p: Share | None = None
    """Tokens under this share of the likeliest's probability are [never drawn](variants.md#sampling)."""
    system: str | None = None
    """With `chat`, the writer's system prompt. It never gets `prompt.system`, which is for solving."""
    chat_template_kwargs: TemplateKwargs | None = None
    """With `chat`, variables of the writer's template; if the policy writes, by default as in `prompt`."""

    @model_validator(mode="after")
    def _sampler_has_a_model(self) -> Self:
        if self.sampler and not self.model:
            raise ValueError("a sampler of the writer's own needs variants.writer.model")
        return self


class LibraryConfig(Section):
    source: Text = "model"
    """Where transformations come from: `model` (the writer), `shipped`, or an earlier run's library.json."""
    size: PositiveInt = 20
    """How many transformations the writer is asked for, for each effect on difficulty."""
    prompt: Text | None = None
    """Replaces the domain's prompt for `{count}` transformations of an `{effect}`, like its `{examples}`."""


class ProbeConfig(Section):
    attempts: PositiveInt = 8
    """The policy's attempts at each node, from which its pass rate is measured."""
    share: Annotated[float, Field(gt=0, le=1)] = 0.25
    """With `adaptive` growth, the share of each level that is probed, the smallest nodes first."""
    first_attempts: PositiveInt = 2
    """With `adaptive` growth, a node that fails this many attempts is given no more."""
    temperature: PositiveFloat = 1.0
    """The temperature of those attempts."""
    solved_at: Annotated[float, Field(gt=0, le=1)] = 0.5
    """The pass rate from which adaptive growth writes nothing more under a node."""


class VariantsConfig(Section):
    per_root: NonNegativeInt = 500
    """The budget: how many variants are asked for under each root, before screening."""
    depth: PositiveInt = 3
    """The most steps from a root to a variant."""
    growth: Literal["blind", "probed", "adaptive"] = "blind"
    """`blind` is the paper's, `probed` also measures pass rates, and `adaptive` lets them steer growth."""
    per_prompt: PositiveInt = 10
    """Variants asked of one prompt: as one list in the `chat` style, as that many samples in `completion`."""
    temperatures: Annotated[tuple[NonNegativeFloat, ...], Field(min_length=1)] = (0.8, 1.0, 1.2, 1.4)
    """The writer's temperatures, which cycle from prompt to prompt unless growth is `adaptive`."""
    transformations: tuple[NonNegativeInt, NonNegativeInt] = (3, 5)
    """The fewest and the most transformations in a prompt, or `[0, 0]` for none."""
    personas: tuple[Text, ...] | None = None
    """Replaces the domain's personas, or with `[]` turns them off."""
    equivalent_share: Share = 0.3
    """The share of prompts that ask for variants as hard as their parent, not easier."""
    rule_share: Share = 0.0
    """The share of the budget that rules fill without a model, from 0 (none) to 1 (rules alone)."""
    roots_at_once: PositiveInt = 32
    """Trees that grow together on each vLLM engine. More fill a GPU better; a kill loses a level of each."""
    writer: WriterConfig = WriterConfig()
    library: LibraryConfig = LibraryConfig()
    probe: ProbeConfig = ProbeConfig()

    @model_validator(mode="after")
    def _transformations_are_a_range(self) -> Self:
        if self.transformations[0] > self.transformations[1]:
            raise ValueError(f"transformations is {list(self.transformations)}; put the smaller number first")
        return self


class ScreenConfig(Section):
    unrelated: Literal["drop", "keep_equivalent", "keep"] = "keep_equivalent"
    """What becomes of variants that are larger than their parent or bring in something new."""
    unsolvable: Literal["drop", "keep"] = "drop"
    """What becomes of written variants that neither the domain nor the policy solves; `keep` skips this."""
    seconds: PositiveFloat = 5.0
    """The CPU time in which the domain may look for a solution to one problem."""
