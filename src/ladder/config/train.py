"""How the policy is trained. The defaults are the paper's objective, on a smaller batch."""

from typing import Annotated, Literal, Self

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    field_validator,
    model_validator,
)

from ladder.config.sections import Name, PlainUrl, Section

Fraction = Annotated[float, Field(gt=0, lt=1)]

FULL_RATE, ADAPTER_RATE = 1e-6, 5e-5


class HindsightConfig(Section):
    """Supervised fine-tuning (SFT) on examples that are made of the rollouts. The paper has none."""

    pairs_per_step: PositiveInt = 128
    """The verified SFT examples that a step trains on, over all processes and updates."""
    weight: PositiveFloat = 1.0
    """The weight of their supervised loss, beside GRPO's."""
    survey: NonNegativeInt = 0
    """How many roots the untrained model is sampled on before the first update, for its wrong answers."""
    explore: Annotated[float, Field(ge=0, le=1)] = 0.25
    """The share of a step's problems that are roots without an answer yet, whatever the curriculum says."""
    relabel: bool = True
    """Make an SFT example of each wrong answer, with the problem that it does solve."""
    vary: NonNegativeInt = 128
    """How many verified answers a step changes a little, and gives a part of another, for SFT examples."""
    combine: NonNegativeInt = 128
    """For how many problems, beside its own, a step tries to combine parts of the model's answers."""


class SolutionsConfig(Section):
    """Supervised fine-tuning on the worked solutions of the roots that the model fails."""

    weight: PositiveFloat = 1.0
    """The weight of their supervised loss while the model fails every root. It falls as fewer fail."""
    repeats: PositiveInt = 4
    """The steps that train on a solution after a group with no right answer. Then its root is tried again."""


class GrowthConfig(Section):
    """Trees that grow while training runs. The paper's do not."""

    easier: NonNegativeInt = 2
    """The variants that grow under a problem when a group has no right answer."""
    harder: NonNegativeInt = 2
    """The equivalent or harder ones that grow beside a problem when a group has no wrong answer."""
    depth: PositiveInt = 8
    """The most steps from a root to a variant that grows in training."""


class LoraConfig(Section):
    rank: PositiveInt = 16
    """The adapter's rank."""
    alpha: PositiveInt = 32
    """The adapter's update is scaled by `alpha / rank`."""
    target_modules: Annotated[tuple[Name, ...], Field(min_length=1)] | None = None
    """The layers that get it, such as `[q_proj, v_proj]`. By default all linear ones but routers."""
    whiten: bool = False
    """Fix the down-projections to the whitened main directions of the first step's inputs."""


class RewardsConfig(Section):
    accuracy: PositiveFloat = 1.0
    """The reward for a verified answer. Partial credit earns its share of that."""
    format: NonNegativeFloat = 0.05
    """The reward for one answer tag, or for what a domain's `extract_answer` finds. A bare line has none."""
    functions: dict[str, float] = Field(default={})
    """[Further rewards](your-task.md#several-rewards) with their weights, as in `{mine.py:short: 0.2}`."""

    def __hash__(self) -> int:
        return hash((self.accuracy, self.format, frozenset(self.functions.items())))

    @field_validator("functions")
    @classmethod
    def _each_has_its_own_name(cls, functions: dict[str, float]) -> dict[str, float]:
        taken = {"total", "accuracy", "score", "format"}
        for source in functions:
            place, _, name = source.rpartition(":")
            if not (place and name.isidentifier() and name.isascii()):
                raise ValueError(f"give FILE.py:NAME or MODULE:NAME with a weight, and not {source!r}")
            if name in taken:
                raise ValueError(f"the metric reward/{name} is taken; give {source} another name in its file")
            taken.add(name)
        return functions


class RolloutsConfig(Section):
    backend: Literal["transformers", "vllm"] = "transformers"
    """What samples during training. `vllm` shares the training GPUs unless `url` is set."""
    url: PlainUrl | None = None
    """A vLLM server on other GPUs, which gets the new weights before each step."""
    gpu_memory: Fraction = 0.3
    """The share of each training GPU that a colocated vLLM takes."""
    sleep: bool = False
    """A colocated vLLM gives its share back during each update, so `gpu_memory` can be higher."""
    importance_cap: Annotated[float, Field(ge=1)] | None = 3.0
    """With vLLM, a token's loss is weighted by the trainer's probability over vLLM's, up to this."""
    max_gap: PositiveFloat | None = 0.2
    """Training stops if `sampler_gap` is above this at its first step, or for three steps in a row."""

    @model_validator(mode="after")
    def _url_goes_with_vllm(self) -> Self:
        if self.url and self.backend != "vllm":
            raise ValueError("url needs backend: vllm")
        if self.sleep and self.url:
            raise ValueError("sleep is for a vLLM on the training GPUs; with url, set sleep: false")
        return self

    @property
    def is_colocated(self) -> bool:
        """Whether vLLM shares the training GPUs. It loads the model by its path, and no adapter."""
        return self.backend == "vllm" and not self.url


class TrainConfig(Section):
    steps: PositiveInt = 250
    """A step samples one batch and learns from it."""
    problems_per_step: PositiveInt = 32
    """The groups in a batch, over all processes."""
    group_size: Annotated[int, Field(ge=2)] = 8
    """The rollouts for each problem."""
    updates_per_step: PositiveInt = 1
    """The mini-batches that a batch is split into, each with an optimizer step of its own."""
    temperature: PositiveFloat = 1.0
    """The temperature of the rollouts."""
    curriculum: Literal["live", "uniform"] = "live"
    """`live` draws the variants that the policy sometimes solves. `uniform` is the paper's shuffle."""
    patience: PositiveInt = 20
    """Training stops after this many steps in a row with no correct answer and no partial credit."""
    rewards: RewardsConfig = RewardsConfig()
    grpo: bool = True
    """Train on the rollouts. Without it there is only the supervised loss, which then takes all solutions."""
    solutions: SolutionsConfig | None = SolutionsConfig()
    """Also train on the column `solution`, where a root has one. `null` turns it off."""
    hindsight: HindsightConfig | None = None
    """Also train on verified SFT examples that are made of the rollouts. `{}` turns it on."""
    growth: GrowthConfig | None = None
    """Let rules grow the trees while training runs. `{}` turns it on."""

    loss: Literal["grpo", "dapo", "dr_grpo", "cispo"] = "grpo"
    """TRL's loss of that name. `grpo` averages over each sequence first, as the paper does."""
    clip: Fraction = 0.2
    """How far the probability ratio may move from 1."""
    clip_high: PositiveFloat | None = None
    """A separate upper bound, as DAPO uses. With `cispo` it caps the ratio itself, by default at 5."""
    kl: NonNegativeFloat = 0.001
    """The weight of the KL penalty against the starting model."""
    kl_on_equal_groups: bool = True
    """Whether the KL penalty covers zero-advantage groups too. If not, they cost no forward pass."""
    scale_advantages: bool = True
    """Divide each advantage by its group's standard deviation."""
    lora: LoraConfig | None = None
    """Train an adapter. Without it, all weights are trained."""
    frozen_layers: NonNegativeInt | None = None
    """Leave the embeddings, the output head and this many of the lowest layers untrained, which is faster."""
    learning_rate: PositiveFloat = FULL_RATE
    """AdamW's peak rate. With `train.lora`, the default is `5e-05`."""
    adam_betas: tuple[Fraction, Fraction] = (0.9, 0.999)
    """AdamW's two decay rates. Lower ones suit a short run."""
    weight_decay: NonNegativeFloat = 0.0
    """AdamW's decay of the trained weights."""
    max_grad_norm: NonNegativeFloat = 1.0
    """A gradient with a larger norm is scaled down to it. 0 turns that off."""
    schedule: Literal["constant", "linear", "cosine"] = "constant"
    """How the rate falls after the warm-up."""
    warmup_steps: NonNegativeInt = 0
    """The steps over which the rate rises from zero."""

    gpus: NonNegativeInt | None = None
    """The GPUs on each node, with one process each. By default one, if there is one. 0 uses the CPU."""
    nodes: PositiveInt = 1
    """The machines that train together."""
    cpu_processes: PositiveInt = 1
    """The processes on each node when there is no GPU."""
    fsdp: bool = False
    """Shard the weights, gradients and optimizer over the GPUs."""
    bf16: bool = True
    """Compute in bfloat16 on a GPU, and with an adapter on a CPU that has it. What trains stays float32."""
    activation_checkpointing: bool = False
    """Recompute activations in the backward pass, which trades time for memory."""
    tokens_per_pass: PositiveInt = 4096
    """The most tokens in one forward pass, unless one sequence is longer. It changes no gradient."""
    rollouts: RolloutsConfig = RolloutsConfig()

    checkpoint_every: PositiveInt = 10
    """The steps between checkpoints."""
    checkpoint_minutes: PositiveFloat | None = 30.0
    """A checkpoint is also taken after the step in which this much time has passed since the last."""
    keep_checkpoints: Annotated[int, Field(ge=2)] = 2
    """How many stay on disk. A damaged one falls back to the one before, so at least two."""
    keep_after_training: bool = False
    """Keep them all once the model is saved. The last and the best stay in any case."""

    @property
    def processes_per_node(self) -> int:
        return self.gpus or self.cpu_processes

    @property
    def processes(self) -> int:
        return self.nodes * self.processes_per_node

    @model_validator(mode="after")
    def _default_rate_suits_an_adapter(self) -> Self:
        """The key stays unset, so that `Config.replace` chooses again if it turns the adapter off."""
        if self.lora and "learning_rate" not in self.model_fields_set:
            object.__setattr__(self, "learning_rate", ADAPTER_RATE)
        return self

    @model_validator(mode="after")
    def _batch_divides(self) -> Self:
        if fault := batch_fault(self, self.problems_per_step, self.processes):
            raise ValueError(fault)
        return self

    @model_validator(mode="after")
    def _hardware_agrees(self) -> Self:
        if self.cpu_processes > 1 and self.gpus != 0:
            raise ValueError("cpu_processes needs gpus: 0")
        if self.rollouts.backend == "vllm" and self.gpus == 0:
            raise ValueError("vLLM needs a GPU; with gpus: 0, set rollouts.backend: transformers")
        if self.fsdp and (self.processes < 2 or self.lora or self.rollouts.backend != "vllm"):
            raise ValueError("fsdp needs two or more GPUs, full weights (lora: null) and rollouts by vLLM")
        return self


def batch_fault(train: TrainConfig, problems: int, processes: int) -> str | None:
    """Say why a step of that many problems cannot be split among the processes, if it cannot."""
    if problems % processes:
        return f"problems_per_step ({problems}) must be a multiple of the {processes} training processes"
    rollouts = problems // processes * train.group_size
    if rollouts % train.updates_per_step:
        return (
            f"updates_per_step ({train.updates_per_step}) must divide the {rollouts} rollouts that "
            "each process samples in a step"
        )
    return None
