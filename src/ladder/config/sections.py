"""The sections of the config, but for those of training, with the types that they share."""

import re
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    StringConstraints,
    model_validator,
)

from ladder.config.passed_on import ExtraBody, TemplateKwargs
from ladder.process.secrets import holds_a_secret
from ladder.prompts import Chat, Style

_COLUMNS = ("problem", "answer", "solution", "id", "lower", "upper")
_OWN_TAGS = ("mlflow.", "ladder.", "version.", "digest.", "kfp.", "image.", "task.")
_MAX_TAG_LENGTH = 5000


class Section(BaseModel):
    """Refuses unknown keys. The docstring under each key is its entry in docs/reference.md."""

    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True, allow_inf_nan=False)


def _shows_the_problem(template: str) -> str:
    if "{problem}" not in template:
        raise ValueError("a prompt needs {problem} where the problem goes")
    return template


def plain_url(url: str) -> str:
    """A config is stored and logged, so a secret is refused, and is not repeated in the error."""
    if any(mark in url for mark in "@?#"):
        raise ValueError("a URL may hold no credentials or query; put the key in the environment")
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("give a URL that starts with http:// or https:// and a host")
    return url


Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
ProblemTemplate = Annotated[str, AfterValidator(_shows_the_problem)]
PlainUrl = Annotated[str, AfterValidator(plain_url)]
Share = Annotated[float, Field(ge=0, le=1)]
Text = Annotated[str, Field(min_length=1)]


def _column_names(columns: dict[str, str | None]) -> dict[str, str | None]:
    names = {_any_case(theirs): ours and _any_case(ours) for theirs, ours in columns.items()}
    # `problem: question` can mean only one thing, though it is the wrong way round.
    are_all_ours = all(theirs in _COLUMNS and ours for theirs, ours in names.items())
    if are_all_ours and any(ours not in _COLUMNS for ours in names.values()):
        return {str(theirs): ours for ours, theirs in names.items()}
    for theirs, ours in names.items():
        if ours not in (*_COLUMNS, None):
            raise ValueError(f"{theirs!r} is mapped to {ours!r}; map it to {', '.join(_COLUMNS)} or null")
    return names


def _any_case(name: str) -> str:
    """The text of a template reaches the model, and so keeps its capitals."""
    return name if "{" in name else name.lower()


class DataConfig(Section):
    train: Name | None = None
    """The roots: a file or an `s3://` URI, a pattern, a Hugging Face data set, or a shipped set's name."""
    test: Name | None = None
    """The held-out problems, likewise."""
    validation: Name | None = None
    """Held-out problems that may [steer training](method.md#validation), likewise."""
    variants: Name | None = None
    """[Variants of your own](your-task.md#your-own-variants), likewise. They join those that are written."""
    columns: Annotated[dict[Name, Name | None], AfterValidator(_column_names)] = Field(default={})
    """Maps the files' [columns](your-task.md#columns) to ours: `{task: problem, meta.key: answer}`."""
    description: str | None = None
    """What the problems are. It heads the report, and is shown when they are missing."""


class PromptConfig(Section):
    model_config = ConfigDict(hide_input_in_errors=True)

    style: Style = "chat"
    """`chat` asks for answer tags, as in the paper. `completion` shows examples to a very small model."""
    solve: ProblemTemplate | None = None
    """Replaces the domain's prompt for solving `{problem}`."""
    max_new_tokens: PositiveInt = 1024
    """The longest completion. A truncated one earns 0. [Reasoning](your-task.md#reasoning) gets more."""
    system: str | None = None
    """With `chat`, the system prompt for solving, by default the chat template's own."""
    chat_template_kwargs: TemplateKwargs | None = None
    """With `chat`, variables of the chat template, such as `{enable_thinking: false}`."""
    accept_boxed: bool = True
    r"""With `chat`, a `\boxed{}` or a fenced block counts if there is no tag, but earns no format reward."""

    @model_validator(mode="after")
    def _chat_settings_have_a_chat(self) -> Self:
        if self.style != "chat" and self.chat != Chat():
            raise ValueError("`system` and `chat_template_kwargs` need `style: chat`")
        return self

    @property
    def chat(self) -> Chat:
        return Chat(self.system, self.chat_template_kwargs or {})


def _variable_name(name: str) -> str:
    """A config is stored and logged, so a key is refused, and is not repeated in the error."""
    if not re.fullmatch(r"[A-Z_][A-Z0-9_]*", name):
        raise ValueError("give the name of an environment variable, such as OPENAI_API_KEY, not the key")
    return name


class SamplerConfig(Section):
    model_config = ConfigDict(hide_input_in_errors=True)

    backend: Literal["transformers", "vllm", "openai"] = "transformers"
    """What runs the model: transformers, vLLM on the visible GPUs, or an OpenAI-compatible server."""
    batch_size: PositiveInt = 64
    """With `transformers`, the most completions sampled at once."""
    gpus: PositiveInt = 1
    """With `vllm`, the number of GPUs that each engine splits the model over."""
    engines: PositiveInt | None = None
    """With `vllm`, the most engines that share the work. By default as many as the visible GPUs allow."""
    gpu_memory: Annotated[float, Field(gt=0, le=1)] = 0.85
    """With `vllm`, the share of each GPU's memory that it takes."""
    context: PositiveInt | None = None
    """With `vllm`, the most tokens in a prompt and its completion, by default the model's own limit."""
    url: PlainUrl | None = None
    """With `openai`, the server's base URL, such as `http://localhost:8000/v1`."""
    key_variable: Annotated[str, AfterValidator(_variable_name)] | None = None
    """With `openai`, the environment variable that holds the [server's key](gpus.md#the-servers-key)."""
    concurrency: PositiveInt = 64
    """With `openai`, the most requests in flight."""
    seconds: PositiveFloat = 600.0
    """With `openai`, how long a request may wait for its reply."""
    retries: NonNegativeInt = 8
    """With `openai`, how often a failed request is sent again, each time after a longer pause."""
    token_limit_field: Literal["max_tokens", "max_completion_tokens"] = "max_tokens"
    """With `openai`, what a chat request calls its limit. Some servers want `max_completion_tokens`."""
    extra_body: ExtraBody | None = None
    """With `openai`, more fields for each request, such as `{top_k: 0}`. A null leaves its field out."""

    @model_validator(mode="after")
    def _url_goes_with_openai(self) -> Self:
        if (self.backend == "openai") != (self.url is not None):
            raise ValueError("set both `backend: openai` and `url`, or neither")
        return self

    def local(self) -> "SamplerConfig":
        """Return the sampler for weights that were trained here, which no server has."""
        return SamplerConfig(batch_size=self.batch_size) if self.backend == "openai" else self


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
    """Tokens under this share of the likeliest's probability are [never sampled](method.md#trees)."""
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
    """The policy's rollouts at each node, from which its pass rate is measured."""
    share: Annotated[float, Field(gt=0, le=1)] = 0.25
    """With `adaptive` growth, the share of each level that is probed, the smallest nodes first."""
    first_attempts: PositiveInt = 2
    """With `adaptive` growth, a node that fails this many rollouts is given no more."""
    temperature: PositiveFloat = 1.0
    """The temperature of those rollouts."""
    solved_at: Annotated[float, Field(gt=0, le=1)] = 0.5
    """The pass rate from which adaptive growth writes nothing more under a node."""


class VariantsConfig(Section):
    per_root: NonNegativeInt = 500
    """The budget: how many variants are to be [kept](method.md#the-budget) under each root."""
    top_ups: NonNegativeInt = 3
    """How often a short tree is asked for up to `per_root` more. With 0, the budget counts requests."""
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
    hints: bool = True
    """Give roots with a key, tests or a solution easier forms that [keep their answer](method.md#hints)."""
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


class EvaluationConfig(Section):
    samples: NonNegativeInt = 0
    """Sampled completions for each test problem, beside the greedy one. They give pass@k up to this k."""
    temperature: PositiveFloat = 1.0
    """The temperature of those samples."""
    every: PositiveInt | None = None
    """The training steps between points of the learning curve, which steers nothing."""


class ValidationConfig(Section):
    every: PositiveInt = 10
    """With `data.validation`, the training steps between scores."""
    keep_best: bool = True
    """The model is that of the best score, and not of the last step."""
    patience: PositiveInt | None = 5
    """Training stops after this many scores in a row that are no better than the best."""


class ControlsConfig(Section):
    roots_only: bool = False
    """Add the arm `roots_only`: as many steps of training, on the roots alone."""
    grpo_only: bool = False
    """Add the arm `grpo_only`: as much time of training, without the supervised loss and growing trees."""
    grpo_learning_rate: PositiveFloat | None = None
    """That arm's peak rate, by default as in `train`. Alone, GRPO may need a lower one."""
    sft_only: bool = False
    """Add the arm `sft_only`: as much time of training, with the supervised loss alone."""
    variants: tuple[PositiveInt, ...] = ()
    """Add an arm `variants_N` for each N: the same training, on the roots and N of the variants."""


class TtrlConfig(Section):
    enabled: bool = False
    """Have `ladder run` add the arms `ttrl` and `best_of_n`."""
    tokens: PositiveInt | None = None
    """What each search may generate for a problem. By default, the most that the tree and steps can take."""
    variants: NonNegativeInt = 800
    """The size of the tree under each unsolved test problem, as `variants.per_root` is for a root."""
    depth: PositiveInt = 2
    """The most steps from that problem to a variant."""
    writer_prompt: ProblemTemplate | None = None
    """Replaces `variants.writer.prompt`, for test problems that look unlike the roots."""
    steps: PositiveInt = 100
    """The training steps for one problem, unless it is solved sooner or `tokens` run out."""
    every: PositiveInt = 1
    """The steps between tries at the problem."""
    samples: NonNegativeInt = 0
    """Sampled completions in each try, beside the greedy one."""
    problems_per_step: PositiveInt | None = None
    """By default as in `train`."""
    learning_rate: PositiveFloat | None = None
    """A constant rate, by default the peak rate of `train`."""


def _tags(value: object) -> dict[str, str]:
    """A config is stored and logged, so a secret is refused. No error repeats a value."""
    if not isinstance(value, dict) or any(isinstance(text, dict | list | None) for text in value.values()):
        raise ValueError("give names, each with one plain value, such as {team: maths, sweep: 3}")
    tags = {str(name): str(text) for name, text in value.items()}
    if holds_a_secret(tags):
        raise ValueError("a tag looks like a secret, and a config is stored and logged")
    for name, text in tags.items():
        if not re.fullmatch(r"\w[\w .:-]*(/\w[\w .:-]*)*", name) or len(name) > 250:
            raise ValueError(f"MLflow takes no tag named {name!r}; use letters, digits and _ - . : /")
        if name.startswith(_OWN_TAGS):
            raise ValueError(f"the tag {name!r} has a prefix that ladder or MLflow uses; rename it")
        if len(text) > _MAX_TAG_LENGTH:
            raise ValueError(f"the tag {name!r} is over {_MAX_TAG_LENGTH} characters long")
    return tags


class TrackingConfig(Section):
    model_config = ConfigDict(hide_input_in_errors=True)

    experiment: Name = "ladder"
    """The MLflow experiment."""
    tags: Annotated[dict[str, str], BeforeValidator(_tags)] = Field(default={})
    """Tags for the MLflow run and those of its arms, such as `{team: maths}`."""
    register_as: Annotated[str, StringConstraints(pattern=r"^[\w.-]+$")] | None = None
    """Register the trained model in MLflow under this name."""
    champion_must_beat_base: bool = True
    """Withhold the alias `champion` from a model that does not score higher than its base."""
