"""Finds settings that are valid, and probably not what was meant."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count

from ladder.check.work import Measured, Scope, writer_sampler
from ladder.config.sections import SamplerConfig
from ladder.config.train import ADAPTER_RATE, FULL_RATE, TrainConfig
from ladder.data.copies import copy_notes, without_copies
from ladder.domain.base import overrides
from ladder.errors import LadderError
from ladder.results.scores import CONFIDENCE
from ladder.results.significance import p_over_problems

ADAPTER_RATES = (5e-6, 3e-3)
HIGHEST_FULL_RATE = 3e-5
TEMPERATURES = (0.4, 1.6)
# A run this short is a trial, with nothing to lose and no gain to show.
TRIAL_STEPS = 10
FEW_TEST_PROBLEMS = 20
SHORTEST_CHAT = 64
TOO_SHORT_FOR_REASONING = 2048
# The fewest problems that must be gained, with none lost, for the paired test to rule out chance.
FEWEST_GAINS = next(gained for gained in count() if p_over_problems([1] * gained) < 1 - CONFIDENCE)


@dataclass(frozen=True)
class Concern:
    """What is wrong, and what to change. It is fatal only if the run is certain to fail."""

    text: str
    is_fatal: bool = False


@contextmanager
def noting(concerns: list[Concern], *, fatal: bool = True) -> Iterator[None]:
    """Turn a `LadderError` in the block into a concern, so that the check continues."""
    try:
        yield
    except LadderError as error:
        concerns.append(Concern(str(error), fatal))


def find_mistakes(scope: Scope) -> list[Concern]:
    config = scope.config
    found: list[str] = []
    if scope.policy:
        found += _lengths(scope.policy, config.sampler, "prompt", config.prompt.max_new_tokens)
    if scope.writer:
        new_tokens = config.variants.writer.max_new_tokens
        found += _lengths(scope.writer, writer_sampler(config), "variants.writer", new_tokens)
    found += _prompt(scope)
    if scope.trainings:
        found += [*_learning_rates(scope), *_signal(scope)]
    if "train" in scope.stages:
        found += _too_few_variants(scope)
    if scope.ttrl:
        found += _too_few_ttrl_variants(config.ttrl.variants, scope.ttrl.train)
    if "train" in scope.stages:
        found += [*_schedule(scope), *_test_set(scope)]
    found += [
        *copy_notes(scope.plan.test, "data.test"),
        *copy_notes(scope.plan.validation, "data.validation"),
    ]
    return [Concern(text) for text in found]


def _learning_rates(scope: Scope) -> Iterator[str]:
    config, (low, high) = scope.config, ADAPTER_RATES
    rates: dict[str, float | None] = {"train.learning_rate": config.train.learning_rate}
    if scope.ttrl:
        rates["ttrl.learning_rate"] = config.ttrl.learning_rate
    if config.controls.grpo_only:
        rates["controls.grpo_learning_rate"] = config.controls.grpo_learning_rate
    for key, rate in rates.items():
        if not rate:
            continue
        if config.train.lora and rate < low:
            yield (
                f"{key} is {rate:g}, a rate for full weights, at which an adapter barely moves. "
                f"Try {ADAPTER_RATE:g}."
            )
        elif config.train.lora and rate > high:
            yield f"{key} is {rate:g}, at which even an adapter is likely to diverge. Try {ADAPTER_RATE:g}."
        elif not config.train.lora and rate > HIGHEST_FULL_RATE:
            yield (
                f"{key} is {rate:g}, a rate for an adapter, which can wreck full weights. Try {FULL_RATE:g}, "
                "or set train.lora={}."
            )


def _signal(scope: Scope) -> Iterator[str]:
    train, (low, high) = scope.config.train, TEMPERATURES
    if train.temperature < low:
        yield (
            f"train.temperature is {train.temperature:g}, so the rollouts of a group will be alike, and give "
            "no gradient. Try 1."
        )
    if train.temperature > high:
        yield f"train.temperature is {train.temperature:g}, at which most models write noise. Try 1."
    if train.rewards.format >= train.rewards.accuracy:
        yield "train.rewards.format pays as much for form as for a right answer, or more. Try 0.05."
    if train.lora and train.lora.whiten and scope.policy and not scope.policy.shape.packs:
        yield "train.lora.whiten needs a model with plain attention in every layer. Turn it off."


def _schedule(scope: Scope) -> Iterator[str]:
    config, train = scope.config, scope.config.train
    if 2 * train.warmup_steps > train.steps:
        yield (
            f"train.warmup_steps is {train.warmup_steps}, of {train.steps} steps in all, so most of training "
            f"is below its learning rate. Try {train.steps // 10}."
        )
    if train.checkpoint_every >= train.steps > TRIAL_STEPS and not train.checkpoint_minutes:
        yield (
            f"train.checkpoint_every is {train.checkpoint_every}, so no checkpoint is taken before the "
            f"last of {train.steps} steps, and a crash loses them all. Lower it, or set "
            "train.checkpoint_minutes."
        )
    periods = {"evaluation.every": config.evaluation.every}
    if scope.plan.validation:
        periods["validation.every"] = config.validation.every
    for key, every in periods.items():
        if every and every > train.steps:
            yield f"{key} is {every}, and training ends at step {train.steps}. Lower it."


def _too_few_variants(scope: Scope) -> Iterator[str]:
    config, train, roots = scope.config, scope.config.train, len(scope.plan.roots)
    if not roots:
        return
    variants = roots * config.variants.per_root + len(scope.plan.variants)
    if roots + variants < train.problems_per_step and not train.growth:
        yield (
            f"A step draws {train.problems_per_step} problems, and there will be at most {roots + variants}, "
            "so it repeats them. Raise variants.per_root, add roots, or lower train.problems_per_step."
        )
    if too_large := [size for size in config.controls.variants if size > variants]:
        yield (
            f"controls.variants asks for {min(too_large)} variants, of at most {variants}, so that arm "
            "will be left out. Lower it, or raise variants.per_root."
        )


def _too_few_ttrl_variants(variants: int, train: TrainConfig) -> Iterator[str]:
    if 1 + variants < train.problems_per_step and not train.growth:
        yield (
            f"A step of test-time RL draws {train.problems_per_step} problems from {variants} variants. "
            "Raise ttrl.variants, or lower ttrl.problems_per_step."
        )


def _test_set(scope: Scope) -> Iterator[str]:
    test, texts = without_copies(scope.plan.test), {problem.problem for problem in scope.plan.test}
    # Test-time RL trains once for each problem, so its sets are small on purpose.
    fewest = FEWEST_GAINS if scope.ttrl else FEW_TEST_PROBLEMS
    if 0 < len(test) < fewest and scope.config.train.steps > TRIAL_STEPS:
        yield (
            f"data.test has {len(test)} problem(s), and it takes {FEWEST_GAINS} gained, with none lost, "
            "to tell a gain from chance. Give it 100 or more."
        )
    if shared := sum(root.problem in texts for root in scope.plan.roots):
        yield (
            f"{shared} of the {len(scope.plan.roots)} roots are test problems too, and will not be "
            "trained on. Take them out of data.train or data.test."
        )


def _prompt(scope: Scope) -> Iterator[str]:
    prompt = scope.config.prompt
    if prompt.style != "chat":
        return
    marks = ["<answer>", "boxed", "```", "code block"] if prompt.accept_boxed else ["<answer>"]
    domain = scope.config.load_domain()
    finds_its_own = domain.checker.reads_completions or overrides(domain, "extract_answer")
    asks = any(mark in f"{prompt.solve}{prompt.system}" for mark in marks)
    if prompt.solve and not asks and not finds_its_own:
        yield "prompt.solve does not ask for <answer> tags, without which no answer is found. Add that."
    if scope.policy and scope.policy.prompts.reasons and prompt.max_new_tokens <= TOO_SHORT_FOR_REASONING:
        yield (
            f"The model reasons before it answers, and prompt.max_new_tokens is {prompt.max_new_tokens}. A "
            "reply that is cut off earns nothing. Try 8192."
        )
    elif prompt.max_new_tokens < SHORTEST_CHAT:
        yield (
            f"prompt.max_new_tokens is {prompt.max_new_tokens}, which cuts off most chat replies. Raise it, "
            "or set prompt.style=completion."
        )


def _lengths(model: Measured, sampler: SamplerConfig, section: str, new_tokens: int) -> Iterator[str]:
    own, chosen = model.shape.context, sampler.context if sampler.backend == "vllm" else None
    if own and chosen and chosen > own:
        yield f"sampler.context is {chosen}, beyond the model's {own}, which vLLM refuses. Lower it."
    context, limit = own, f"the model's context of {own}"
    if chosen and (not own or chosen < own):
        context, limit = chosen, f"the {chosen} of sampler.context"
    prompt = model.prompts.longest
    # A prompt that fills the context is an error, which names its problem.
    if context and prompt < context < prompt + new_tokens:
        yield (
            f"{section}.max_new_tokens is {new_tokens}, which with a prompt of {prompt} is beyond {limit}. "
            f"Lower it to {context - prompt}."
        )
