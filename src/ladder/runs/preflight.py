"""Refuses, before any model loads, what would stop a run or spoil its results later."""

import logging
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import urlsplit

from ladder.config import Config
from ladder.config.admission import check_config
from ladder.config.sections import SamplerConfig
from ladder.config.server_keys import require_trusted_keys
from ladder.curriculum.proposals import Level
from ladder.curriculum.screening import overlap
from ladder.curriculum.sources.library import shipped_library
from ladder.curriculum.sources.model_writer import Recipe
from ladder.data import Problem, Variant
from ladder.errors import LadderError, first_line
from ladder.grading.further_rewards import check_rewards
from ladder.grading.needs import check_columns, needs_note, refuse_ttrl, warn_of_test_only_columns
from ladder.grading.official_answers import check_answers
from ladder.grading.solver import solving_template
from ladder.prompts import fill
from ladder.results.arms import control_sizes
from ladder.runs.contamination import among, seen_by
from ladder.runs.location import run_of
from ladder.runs.plan import Plan
from ladder.sampling.adapters import adapter_base
from ladder.sampling.models import check_model, find_model, load_tokenizer
from ladder.sampling.outline import Outline
from ladder.sampling.sampler import Request
from ladder.sampling.templates import encode_prompt
from ladder.storage.fetch import contains_model, pinned
from ladder.trainer.ttrl.search import ttrl_config

THIS_MACHINE = ("localhost", "127.0.0.1", "::1", "0.0.0.0")
# A problem takes no more tokens than it has bytes, but may change the tokens next to it.
MARGIN_TOKENS = 16

Problems = Mapping[str, Sequence[Problem]]
"""By the config key that names them."""

log = logging.getLogger(__name__)


def preflight(planned: Plan, stages: Collection[str], *, training: bool) -> None:
    """Make every check that the stages need. `training` says that some training is left to do."""
    config = planned.config
    check_config(config)
    require_trusted_keys(config, writing="generate" in stages or "ttrl" in stages)
    check_samplers(config)
    check_checkable(planned, stages)
    if training:
        check_adapter(config)
        _check_supervised_loss(planned)
        check_validation(planned)
    if "ttrl" in stages:
        ttrl_config(config, model=config.model)
    check_models(config, writing="generate" in stages and not config.verifier.needs, training=training)
    if training:
        _check_validation_is_unseen(planned)
    if training or "ttrl" in stages:
        check_trainable(config)
    check_prompt_lengths(planned, [stage for stage in stages if training or stage != "train"])
    if "evaluate" in stages:
        check_answers(config, planned.test)


def check_checkable(planned: Plan, stages: Collection[str]) -> None:
    """Refuse problems that lack a column that the checker needs. Roots may, if variants have it."""
    config = planned.config
    if "ttrl" in stages:
        refuse_ttrl(config)
    check_columns(config, planned.test, "data.test")
    check_columns(config, planned.validation, "data.validation")
    given = [variant.as_problem() for variant in planned.variants]
    if not config.verifier.needs and ("generate" in stages or "ttrl" in stages):
        warn_of_test_only_columns(config, planned.test, [*planned.roots, *given])
    if "train" in stages:
        check_rewards(config, [*planned.roots, *given])
    if "generate" in stages:
        source = "data.train with data.variants" if given else "data.train"
        check_columns(config, [*planned.roots, *given], source)
        if note := needs_note(config):
            log.info("%s", note)


def _check_supervised_loss(planned: Plan) -> None:
    """Refuse a training that has nothing but the supervised loss, and nothing for that."""
    train = planned.config.train
    has_sft = train.hindsight or (train.solutions and any(root.solution for root in planned.roots))
    if not has_sft and (planned.config.controls.sft_only or not train.grpo):
        key = "controls.sft_only" if train.grpo else "train.grpo=false"
        raise LadderError(
            f"{key} trains by the supervised loss alone, and this run has none. Give data.train a column "
            "'solution', with train.solutions on, or set train.hindsight={}."
        )


def check_models(config: Config, *, writing: bool, training: bool) -> None:
    """Raise a `LadderError` if a model that will be loaded here cannot be had, or a key is not trusted."""
    require_trusted_keys(config, writing=writing)
    if (run := run_of(config.model)) and not contains_model(config.model):
        raise LadderError(
            f"{run} no longer has the model {config.model}. To score or to train a model that was made of "
            "it, give that one: --set model=RUN --out NEW."
        )
    if training or config.sampler.backend != "openai":
        check_model(config.model, by_vllm=not training and config.sampler.backend == "vllm")
    writer = config.variants.writer
    backend = (writer.sampler or config.sampler).backend
    if writing and writer.model and backend != "openai":
        check_model(writer.model, by_vllm=backend == "vllm")


def check_trainable(config: Config) -> None:
    """Refuse a model that these settings would not train rightly. It has passed `find_model`."""
    from transformers import AutoConfig

    from ladder.trainer.trial import try_training

    with TemporaryDirectory() as scratch:
        folder = Outline.fetch(config.model, Path(scratch)).config_folder
        try:
            architecture = AutoConfig.from_pretrained(folder, trust_remote_code=False)
            try_training(architecture, config.train, name=config.model)
        except (OSError, ValueError, ImportError) as error:
            raise LadderError(f"Cannot train {config.model}: {first_line(error)}") from None


def check_adapter(config: Config) -> None:
    if adapter_base(config.model) and config.train.rollouts.is_colocated:
        raise LadderError(
            f"{config.model} is an adapter, which a colocated vLLM cannot load. Set train.rollouts.url, "
            "or merge the adapter into its base first."
        )


def check_validation(planned: Plan) -> None:
    """Refuse a validation set that gives away a test problem."""
    if planned.validation and (shared := overlap(planned.config, planned.test, planned.validation)):
        raise LadderError(
            f"data.validation contains {len(shared)} of the test problems, such as {shared[0]!r}, which "
            "would then steer training. Give validation problems of its own."
        )


def _check_validation_is_unseen(planned: Plan) -> None:
    """Refuse validation problems that the model was trained on. Those that it was validated on may stay."""
    config = planned.config
    trained = seen_by(config, config.model).problems if planned.validation else ()
    if seen := among(config, planned.validation, trained):
        raise LadderError(
            f"data.validation contains {len(seen)} problem(s) that {config.model} was trained on, such as "
            f"{seen[0]!r}. Take them out."
        )


def check_samplers(config: Config) -> None:
    """Refuse a sampler on the rollout server, which keeps the weights that training sends it.

    The same server under another name gets past this, and is then known by the label on its weights.
    """
    url = config.train.rollouts.url
    if not url:
        return
    samplers = {"sampler": config.sampler, "variants.writer.sampler": config.variants.writer.sampler}
    for key, sampler in samplers.items():
        if sampler and sampler.url and _server(sampler.url) == _server(url):
            raise LadderError(
                f"{key}.url is the server at train.rollouts.url, whose weights training replaces, so trained "
                f"weights would pass for the untrained model. Give {key} another server or backend."
            )


def check_parallel_trainings(config: Config, stages: Collection[str]) -> None:
    """Refuse one rollout server for a pipeline's trainings, which run side by side."""
    has_arms = "train" in stages and control_sizes(config.controls)
    if config.train.rollouts.url and (has_arms or "ttrl" in stages):
        raise LadderError(
            f"A pipeline runs {'the controls' if has_arms else 'test-time RL'} as several trainings at once, "
            "which would overwrite each other's weights at train.rollouts.url. Set it to null, for a vLLM on "
            "each pod's own GPUs, or use `ladder run`, which takes them in turn."
        )


def _server(url: str) -> tuple[str | None, int]:
    parts = urlsplit(url)
    host = "localhost" if parts.hostname in THIS_MACHINE else parts.hostname
    return host, parts.port or (443 if parts.scheme == "https" else 80)


@dataclass(frozen=True)
class _Use:
    """Problems that a model is given, and the request that is made of each."""

    model: str
    sampler: SamplerConfig
    problems: Problems
    request: Callable[[str], Request]
    prompt_name: str


def check_prompt_lengths(planned: Plan, stages: Collection[str]) -> None:
    """Refuse a problem whose prompt fills a model's context.

    A model that is on a server, or cannot be read, is left to the other checks.
    """
    with TemporaryDirectory() as scratch:

        @cache
        def read(model: str) -> tuple[Outline, Any]:
            find_model(pinned(model))
            outline = Outline.fetch(model, Path(scratch))
            tokenizer = load_tokenizer(str(outline.tokenizer_folder))
            tokenizer.name_or_path = model
            return outline, tokenizer

        for use in _uses(planned, stages):
            if use.sampler.backend == "openai" or not any(use.problems.values()):
                continue
            try:
                outline, tokenizer = read(use.model)
            except LadderError:
                continue
            if context := outline.context(use.sampler):
                _refuse_too_long(use, tokenizer, context)


def _uses(planned: Plan, stages: Collection[str]) -> Iterator[_Use]:
    config = planned.config
    test = {"data.test": planned.test}
    trees = {"data.train": planned.roots, "data.variants": [v.as_problem() for v in planned.variants]}
    if "train" in stages:
        # Training has the model here, and takes no limit from the sampler.
        yield _solving(config, SamplerConfig(), trees | {"data.validation": planned.validation})
    if "evaluate" in stages or ("train" in stages and config.evaluation.every):
        yield _solving(config, config.sampler, test)
    if "generate" in stages and config.variants.growth != "blind":
        yield _solving(config, config.sampler, {"data.train": planned.roots})
    if config.variants.rule_share < 1 and not config.verifier.needs:
        if "generate" in stages and config.variants.per_root:
            yield _writing(config, {"data.train": planned.roots})
        if "ttrl" in stages:
            yield _writing(ttrl_config(config, model=config.model), test)


def _solving(config: Config, sampler: SamplerConfig, problems: Problems) -> _Use:
    template, prompt = solving_template(config), config.prompt

    def request(text: str) -> Request:
        return Request(fill(template, problem=text), prompt.style, prompt.max_new_tokens, chat=prompt.chat)

    return _Use(config.model, sampler, problems, request, "prompt")


def _writing(config: Config, problems: Problems) -> _Use:
    domain, writer = config.load_domain(), config.variants.writer
    recipe, library = Recipe(config, domain), shipped_library(domain)

    def request(text: str) -> Request:
        level = Level([Variant(id="", problem=text, root="")], budget=1, temperatures=[0.0], seed=0)
        return recipe.orders(level, library)[0].request

    model, sampler = writer.model or config.model, writer.sampler or config.sampler
    return _Use(model, sampler, problems, request, "writer's prompt")


def _refuse_too_long(use: _Use, tokenizer: Any, context: int) -> None:
    is_lowered = use.sampler.backend == "vllm" and use.sampler.context == context
    limit = f"the {context:,} of sampler.context" if is_lowered else f"the model's context of {context:,}"
    empty = use.request("")
    own_tokens = len(encode_prompt(tokenizer, empty))
    if own_tokens >= context:
        raise LadderError(
            f"The {use.prompt_name} has {own_tokens:,} tokens without a problem, which leaves no room in "
            f"{limit}. Shorten it."
        )
    showings = len(use.request("x").prompt) - len(empty.prompt)
    for key, problems in use.problems.items():
        too_long = []
        for problem in problems:
            # There may be a million, so only those that could be too long are tokenized.
            if own_tokens + showings * len(problem.problem.encode()) + MARGIN_TOKENS < context:
                continue
            tokens = len(encode_prompt(tokenizer, use.request(problem.problem)))
            if tokens >= context:
                too_long.append((problem.id, tokens))
        if too_long:
            name, tokens = too_long[0]
            raise LadderError(
                f"{key} has {len(too_long)} problem(s) that are too long for {use.model}. With {name!r}, the "
                f"{use.prompt_name} has {tokens:,} tokens, which leaves no room in {limit}. Shorten or "
                "remove them."
            )
