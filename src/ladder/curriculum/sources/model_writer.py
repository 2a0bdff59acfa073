"""The source that asks a model for variants, before training."""

from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

from ladder.config import Config
from ladder.curriculum.proposals import Cost, Level, Proposal, child_of
from ladder.curriculum.sources.library import Library, as_list
from ladder.curriculum.sources.writer_requests import list_items, sample_writer, writer_request
from ladder.data import Variant
from ladder.domain import Domain, Effect
from ladder.prompts import fill
from ladder.sampling.sampler import Completion, Request, Sampler

NO_PERSONA = "an expert"


@dataclass(frozen=True)
class ModelWriter:
    """Spends all the budget of each level that it is given."""

    name: str
    sampler: Sampler
    recipe: "Recipe"
    library: Library

    def propose(self, levels: Sequence[Level]) -> list[Proposal]:
        """Write all the levels in one batch."""
        orders_by_level = [self.recipe.orders(level, self.library) for level in levels]
        requests = [order.request for orders in orders_by_level for order in orders]
        replies = iter(sample_writer(self.sampler, requests))
        proposals = []
        for level, orders in zip(levels, orders_by_level, strict=True):
            variants, cost = [], Cost()
            for order in orders:
                for reply in next(replies):
                    variants += self._variants(order, reply)
                    cost += Cost(writing_tokens=reply.tokens, replies_cut_off=int(reply.truncated))
            proposals.append(Proposal(variants, spent=level.budget, cost=cost))
        return proposals

    def _variants(self, order: "Order", reply: Completion) -> list[Variant]:
        if order.request.style == "chat":
            problems = list_items(reply, "variant")[: order.count]
        else:
            problems = [] if reply.truncated else [reply.text.strip()]
        return [
            child_of(
                order.parent,
                problem,
                writer=self.name,
                effect=order.effect,
                transformations=order.transformations,
                persona=order.persona,
                temperature=order.request.temperature,
            )
            for problem in problems
        ]


@dataclass(frozen=True)
class Order:
    """One prompt for `count` variants of a parent, and what went into it."""

    parent: Variant
    count: int
    effect: Effect
    transformations: tuple[str, ...]
    persona: str | None
    request: Request


class Recipe:
    """The paper's recipe for the writer's prompts: a parent, a persona and a few transformations.

    A part is used only if the prompt has a place for it, so a variant never records one that was not shown.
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
        if self._style == "chat" and self._settings.top_ups:
            # Short lists repeat themselves, and a tree takes no more than it wants of a whole one.
            counts = [per_prompt] * len(counts)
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
