"""The one table of what each result depends on. Every config key is in it, and a test holds that.

Refusals, `--redo`, `--from`, and new MLflow runs and model versions follow from it.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from enum import StrEnum

from ladder.config.run import Config


class Result(StrEnum):
    """In the order in which they are made."""

    VARIANTS = "the variants"
    SCREENING = "their screening"
    TRAINING = "training and its models"
    GRPO_ONLY = "the control grpo_only"
    BASE_SCORE = "the base model's score"
    SCORES = "the trained models' scores"
    SAMPLES = "the samples for pass@k"
    TTRL = "test-time RL"


@dataclass(frozen=True)
class Row:
    """`result` depends on these keys, and on what `after` depends on, in configs for which `when` holds."""

    result: Result
    keys: Collection[str]
    after: Collection[Result] = ()
    when: Callable[[Config], object] = lambda _: True


def _keys(**sections: str) -> tuple[str, ...]:
    """`top` stands for no section, and `__` for a dot."""
    return tuple(
        f"{section.replace('__', '.')}.{name}".removeprefix("top.")
        for section, names in sections.items()
        for name in names.split()
    )


def _probes(config: Config) -> bool:
    return config.variants.growth != "blind"


def _replaces_the_unsolvable(config: Config) -> bool:
    return config.variants.top_ups > 0 and config.screen.unsolvable == "drop"


def _policy_writes(config: Config) -> bool:
    return config.variants.rule_share < 1 and config.variants.writer.model in (None, config.model)


def _sampler_writes(config: Config) -> bool:
    return config.variants.rule_share < 1 and not config.variants.writer.sampler


def _vllm_samples_rollouts(config: Config) -> bool:
    return config.train.rollouts.backend == "vllm"


_MODEL = _keys(top="model revision")
_SAMPLING = _keys(sampler="backend extra_body")
_SOLVING = _MODEL + _keys(
    top="seed domain domain_options",
    prompt="style solve max_new_tokens system chat_template_kwargs accept_boxed",
)
_SCORING = _keys(verifier="seconds", sampler="context")
_WRITING = _keys(
    top="seed domain domain_options",
    data="train variants",
    prompt="style",
    variants="""per_root depth growth per_prompt temperatures transformations personas equivalent_share
    rule_share hints top_ups""",
    variants__writer="""model style prompt max_new_tokens min_p system chat_template_kwargs
    sampler.extra_body""",
    variants__library="source size prompt",
    variants__probe="attempts share first_attempts temperature solved_at",
    # Trees are screened as they grow.
    screen="unrelated",
    verifier="needs",
)
_LEARNING = _keys(
    verifier="protocol",
    train="""problems_per_step group_size updates_per_step temperature curriculum loss clip clip_high kl
    scale_advantages frozen_layers learning_rate adam_betas weight_decay max_grad_norm schedule warmup_steps
    kl_on_equal_groups grpo fsdp bf16 rollouts.backend""",
    train__rewards="accuracy format functions",
    train__hindsight="pairs_per_step weight survey explore relabel vary combine",
    train__solutions="weight repeats",
    train__growth="easier harder depth",
    train__lora="rank alpha target_modules whiten",
)
_TTRL = _keys(ttrl="tokens variants depth writer_prompt steps every samples problems_per_step learning_rate")

TABLE = (
    Row(Result.VARIANTS, _WRITING),
    Row(Result.VARIANTS, (*_MODEL, "prompt.chat_template_kwargs"), when=_policy_writes),
    Row(Result.VARIANTS, _SAMPLING, when=_sampler_writes),
    Row(Result.VARIANTS, _SOLVING + _SAMPLING, when=_probes),
    Row(Result.VARIANTS, _keys(screen="unsolvable seconds"), when=_replaces_the_unsolvable),
    Row(Result.SCREENING, _keys(data="validation", screen="unsolvable seconds"), after=[Result.VARIANTS]),
    Row(Result.TRAINING, _SOLVING + _LEARNING, after=[Result.SCREENING]),
    Row(Result.TRAINING, _keys(validation="every keep_best"), when=lambda config: config.data.validation),
    Row(Result.TRAINING, _keys(train__rollouts="importance_cap"), when=_vllm_samples_rollouts),
    Row(Result.GRPO_ONLY, _keys(controls="grpo_learning_rate"), after=[Result.TRAINING]),
    Row(Result.BASE_SCORE, (*_SOLVING, *_SAMPLING, *_SCORING, "sampler.url")),
    Row(Result.SCORES, _SAMPLING + _SCORING, after=[Result.TRAINING]),
    # Each arm's samples go with its score.
    Row(Result.SAMPLES, _keys(evaluation="samples temperature")),
    Row(Result.TTRL, _TTRL, after=[Result.BASE_SCORE, Result.SCORES]),
)

STOPPING = _keys(train="steps patience", validation="patience")
"""These say when training ends. It resumes if it has not got there, and is invalid if it is past it."""

TESTING = _keys(data="test")
"""The test set steers nothing. Another one is scored beside the last, with the same models."""

LIMITS = _keys(verifier="seconds", prompt="max_new_tokens")
"""A command that does not train takes these as the limits of scoring, and scores the same models again."""

GRADING = _keys(
    top="domain domain_options", data="validation", verifier="needs seconds", prompt="accept_boxed"
)
"""These decide what a validation score means. A sweep chooses no best among runs that differ in one."""

_SERVING = "batch_size gpus engines gpu_memory key_variable concurrency seconds retries token_limit_field"
OPERATIONAL = _keys(
    top="reproduces",
    # What these do shows in the problems, which are compared by content.
    data="columns description",
    sampler=_SERVING,
    verifier="workers",
    variants="roots_at_once",
    variants__writer__sampler=f"backend context url {_SERVING}",
    train="""gpus nodes cpu_processes activation_checkpointing tokens_per_pass checkpoint_every
    checkpoint_minutes keep_checkpoints keep_after_training""",
    train__rollouts="url gpu_memory sleep max_gap",
    evaluation="every",
    controls="roots_only grpo_only sft_only variants",
    ttrl="enabled",
    tracking="experiment tags register_as champion_must_beat_base",
)
"""These say how the work is done, or add to it. They change no result."""


def keys_of(result: Result, config: Config) -> set[str]:
    """Return every key that the result depends on, itself or through earlier results."""
    rows = [row for row in TABLE if row.result == result and row.when(config)]
    return {key for row in rows for key in row.keys}.union(
        *(keys_of(earlier, config) for row in rows for earlier in row.after)
    )


def with_later(result: Result) -> set[Result]:
    """Return the result, and all that are made from it."""
    return {result}.union(*(with_later(row.result) for row in TABLE if result in row.after))
