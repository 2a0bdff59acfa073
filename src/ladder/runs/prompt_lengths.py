"""Finds the problems whose prompt fills a model's context, which would stop a run in the middle."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ladder.config import Config
from ladder.config.sampler import SamplerConfig
from ladder.errors import LadderError
from ladder.grading.solver import solving_template
from ladder.models import load_tokenizer
from ladder.models.checking import find_model
from ladder.problems import Problem, Variant
from ladder.prompts import fill
from ladder.runs.plan import Plan
from ladder.sampling.outline import Outline
from ladder.sampling.sampler import Request
from ladder.sampling.templates import encode_prompt
from ladder.storage.fetch import pinned
from ladder.ttrl.search import ttrl_config
from ladder.variants.library import shipped_library
from ladder.variants.recipe import Level, Recipe

# A problem takes no more tokens than it has bytes, but may change the tokens next to it.
MARGIN_TOKENS = 16

Problems = Mapping[str, Sequence[Problem]]
"""By the config key that names them."""


@dataclass(frozen=True)
class _Use:
    """Problems that a model is given, and the request that is made of each."""

    model: str
    sampler: SamplerConfig
    problems: Problems
    request: Callable[[str], Request]
    prompt_name: str


def check_prompt_lengths(planned: Plan, stages: Collection[str]) -> None:
    """A model that is on a server, or cannot be read, is left to the other checks."""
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
