"""How the writer is sampled, for its library and for variants alike.

Takes a list out of a model's reply. The text is only ever cut up, never interpreted.

The library of transformations, which the writer makes once and each prompt draws on.

The paper's recipe: what each prompt asks of the writer.

The two kinds of writer: a model that follows the recipe, and the domain's rules.
"""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest
from random import Random
from typing import get_args

from ladder.config import Config
from ladder.data import RULES, Variant
from ladder.domain import Domain, Effect, LoadedDomain, Transformation
from ladder.prompts import Chat, Style, fill
from ladder.sampling.reasoning import after_reasoning
from ladder.sampling.sampler import Completion, Request, Sampler
from ladder.seeds import derive_seed
from ladder.storage.files import Record

CHAT_MIN_P = 0.05
# The share of a batch that one cause may spoil without a warning.
FEW_LOST = 0.1

log = logging.getLogger(__name__)


def writer_request(
    config: Config, prompt: str, style: Style, *, temperature: float, seed: int, count: int = 1
) -> Request:
    return Request(
        prompt=prompt,
        style=style,
        max_new_tokens=config.variants.writer.max_new_tokens,
        count=count,
        temperature=temperature,
        seed=seed,
        chat=_chat(config),
        min_p=_min_p(config, style),
    )


def sample(sampler: Sampler, requests: Sequence[Request]) -> list[list[Completion]]:
    """Sample the writer, and name the likely cause if many of its replies are cut off."""
    groups = sampler.sample(requests)
    in_reasoning = in_noise = 0
    for request, group in zip(requests, groups, strict=True):
        for reply in group:
            if reply.truncated and after_reasoning(reply.text) is None:
                in_reasoning += 1
            elif reply.truncated and request.style == "chat":
                in_noise += request.temperature > 1 and not request.min_p
    replies = sum(map(len, groups))
    if in_reasoning > FEW_LOST * replies:
        log.warning(
            "%d of the writer's %d replies were cut off while it was still reasoning, and gave nothing. "
            "Raise variants.writer.max_new_tokens, or turn its reasoning off: for SmolLM3 and Qwen3, set "
            "variants.writer.chat_template_kwargs={enable_thinking: false}.",
            in_reasoning,
            replies,
        )
    if in_noise > FEW_LOST * replies:
        log.warning(
            "%d of the writer's %d replies ran to their limit at a temperature above 1, where a model may "
            "write noise. Set variants.writer.min_p=%g, or lower variants.temperatures.",
            in_noise,
            replies,
            CHAT_MIN_P,
        )
    return groups


def _chat(config: Config) -> Chat:
    """Variables belong to one model's template, so only the policy inherits those under `prompt`."""
    writer = config.variants.writer
    variables = writer.chat_template_kwargs
    if variables is None and writer.model is None:
        variables = config.prompt.chat_template_kwargs
    return Chat(writer.system, variables or {})


def _min_p(config: Config, style: Style) -> float:
    """One stray token can turn the rest of a list into noise, while in `completion` it costs one line."""
    writer = config.variants.writer
    if writer.min_p is not None:
        return writer.min_p
    return CHAT_MIN_P if style == "chat" else 0.0


LIST_MARK = re.compile(r"\s*(?:\d{1,3}[.):]|[-*•])\s+")
BOLD_OPENING = re.compile(r"\*\*(.+?)\*\*(?=[:\s]|\Z)")
MADE_UP_TAG = re.compile(r"</[A-Za-z ]{3,60}>|<([A-Za-z][A-Za-z ]{2,59})>")


def list_items(reply: Completion, tag: str) -> list[str]:
    """Return what stands between `<tag>` tags, or failing that the items of a list, or else every line.

    Reasoning is skipped, and so is an item that the token limit cut short. The plain lines of a reply that
    was cut off are no list: they may be reasoning whose marks a server dropped.
    """
    text = after_reasoning(reply.text) or ""
    if f"<{tag}>" in text:
        pieces = (piece.partition(f"</{tag}>") for piece in text.split(f"<{tag}>")[1:])
        items = [item for item, closed, _ in pieces if closed]
    else:
        lines = text.split("\n")[: -1 if reply.truncated else None]
        items = [line[mark.end() :] for line in lines if (mark := LIST_MARK.match(line))]
        if not (items or reply.truncated):
            items = lines
    return [item.strip() for item in items if item.strip()]


def plain_sentence(item: str) -> str:
    """Put an item on one line, without the bold type and the made-up tags in which models set a title."""
    if bold := BOLD_OPENING.match(item):
        item = bold[1] + item[bold.end() :]
    return " ".join(MADE_UP_TAG.sub(r" \1 ", item).split()).replace(" :", ":")


EFFECTS: tuple[Effect, ...] = get_args(Effect)
MAX_INSTRUCTION_LENGTH = 300
EXAMPLES = 3
NO_TRANSFORMATIONS = "- Any change that you see fit."


class Library(Record):
    writer: str
    """The model that wrote it, or `shipped`."""
    transformations: tuple[Transformation, ...]

    def instructions(self, effect: Effect) -> list[str]:
        return [entry.instruction for entry in self.transformations if entry.effect == effect]


def shipped_library(domain: Domain) -> Library:
    return Library(writer="shipped", transformations=tuple(domain.transformations))


def as_list(instructions: Sequence[str]) -> str:
    """Return transformations as a prompt shows them."""
    return "\n".join(f"- {instruction}" for instruction in instructions) or NO_TRANSFORMATIONS


def write_library(config: Config, domain: Domain, sampler: Sampler) -> Library:
    """Ask the writer for one list for each effect on difficulty. A repeated entry is filed only once."""
    settings = config.variants.library
    template = settings.prompt or domain.prompts.write_library
    shipped = shipped_library(domain)
    requests = [
        writer_request(
            config,
            fill(
                template,
                count=str(settings.size),
                effect=effect,
                examples=as_list(shipped.instructions(effect)[:EXAMPLES]),
            ),
            "chat",
            temperature=config.variants.temperatures[0],
            seed=derive_seed(config.seed, "library", effect),
        )
        for effect in EFFECTS
    ]
    entries: dict[str, Transformation] = {}
    for effect, [reply] in zip(EFFECTS, sample(sampler, requests), strict=True):
        for item in list_items(reply, "transformation")[: settings.size]:
            if 0 < len(instruction := plain_sentence(item)) <= MAX_INSTRUCTION_LENGTH:
                entries.setdefault(instruction.casefold(), Transformation(instruction, effect))
    return Library(
        writer=config.variants.writer.model or config.model, transformations=tuple(entries.values())
    )


NO_PERSONA = "an expert"


@dataclass(frozen=True)
class Order:
    """One prompt for `count` variants of a parent, and what went into it."""

    parent: Variant
    count: int
    effect: Effect
    transformations: tuple[str, ...]
    persona: str | None
    request: Request


@dataclass(frozen=True)
class Level:
    """A tree's next level: the nodes that it may go under, best first, and how many variants to ask for."""

    parents: Sequence[Variant]
    budget: int
    temperatures: Sequence[float]
    seed: int


class Recipe:
    """A part of the recipe is used only if the prompt has a place for it.

    So a variant never records a persona or a transformation that its writer was not shown.
    """

    def __init__(self, config: Config, domain: Domain) -> None:
        self._config = config
        self._settings = settings = config.variants
        self._style = settings.writer.style or config.prompt.style
        self._template = settings.writer.prompt or (
            domain.prompts.write_chat if self._style == "chat" else domain.prompts.write_completion
        )
        personas = domain.personas if settings.personas is None else settings.personas
        self._personas = personas if "{persona}" in self._template else ()
        self._equivalent_share = settings.equivalent_share if "{effect}" in self._template else 0.0
        self.uses_library = "{transformations}" in self._template and settings.transformations[1] > 0

    def orders(self, level: Level, library: Library) -> list[Order]:
        """Share out the level's budget among prompts, which go to the parents in turn."""
        random = Random(level.seed)
        parents, temperatures, per_prompt = level.parents, level.temperatures, self._settings.per_prompt
        counts = [min(per_prompt, left) for left in range(level.budget, 0, -per_prompt)]
        start = random.randrange(len(temperatures))
        # Each parent's prompts are consecutive, so that the cycle gives it a spread of temperatures.
        turns = sorted(index % len(parents) for index in range(len(counts)))
        return [
            self._order(parents[turn], count, temperatures[index % len(temperatures)], library, random)
            for index, (turn, count) in enumerate(zip(turns, counts, strict=True), start)
        ]

    def _order(
        self, parent: Variant, count: int, temperature: float, library: Library, random: Random
    ) -> Order:
        effect: Effect = "equivalent" if random.random() < self._equivalent_share else "easier"
        shelf = library.instructions(effect) if self.uses_library else []
        drawn = random.sample(shelf, min(random.randint(*self._settings.transformations), len(shelf)))
        persona = random.choice(self._personas) if self._personas else None
        prompt = fill(
            self._template,
            problem=parent.problem,
            count=str(count),
            effect=effect,
            transformations=as_list(drawn),
            persona=persona or NO_PERSONA,
        )
        request = writer_request(
            self._config,
            prompt,
            self._style,
            count=1 if self._style == "chat" else count,
            temperature=temperature,
            seed=random.getrandbits(31),
        )
        return Order(parent, count, effect, tuple(drawn), persona, request)


@dataclass(frozen=True)
class Drafts:
    """Unscreened variants, whose ids are not yet given, and what they cost."""

    variants: tuple[Variant, ...] = ()
    tokens: int = 0
    cut_off: int = 0
    """Replies that reached the token limit."""


@dataclass(frozen=True)
class ModelWriter:
    name: str
    sampler: Sampler
    recipe: Recipe
    library: Library

    def write(self, levels: Sequence[Level]) -> list[Drafts]:
        """Write all the levels in one batch."""
        orders = [self.recipe.orders(level, self.library) for level in levels]
        groups = iter(sample(self.sampler, [order.request for own in orders for order in own]))
        return [self._drafts([(order, reply) for order in own for reply in next(groups)]) for own in orders]

    def _drafts(self, replies: Sequence[tuple[Order, Completion]]) -> Drafts:
        return Drafts(
            variants=tuple(
                Variant(
                    id="",
                    problem=text,
                    root=order.parent.root,
                    parent=order.parent.id,
                    depth=order.parent.depth + 1,
                    writer=self.name,
                    effect=order.effect,
                    transformations=order.transformations,
                    persona=order.persona,
                    temperature=order.request.temperature,
                )
                for order, reply in replies
                for text in _problems(order, reply)
            ),
            tokens=sum(reply.tokens for _, reply in replies),
            cut_off=sum(reply.truncated for _, reply in replies),
        )


def _problems(order: Order, reply: Completion) -> list[str]:
    if order.request.style == "chat":
        return list_items(reply, "variant")[: order.count]
    return [] if reply.truncated else [reply.text.strip()]


def write_by_rule(domain: LoadedDomain, level: Level) -> list[Variant]:
    """Take a rewrite of each parent in turn, until the budget or the rules run out."""
    random = Random(level.seed)
    offers = []
    for parent in level.parents:
        rewrites = list(domain.call("rewrite", parent.problem, columns=parent.columns))
        offers.append([(parent, rewrite) for rewrite in random.sample(rewrites, len(rewrites))])
    variants: dict[str, Variant] = {}
    for turn in zip_longest(*offers):
        for parent, rewrite in filter(None, turn):
            variant = Variant(
                id="",
                problem=rewrite.problem,
                root=parent.root,
                parent=parent.id,
                depth=parent.depth + 1,
                writer=RULES,
                effect="easier",
                transformations=(rewrite.rule,),
                columns=rewrite.columns,
            )
            variants.setdefault(rewrite.problem, variant)
    return list(variants.values())[: level.budget]
