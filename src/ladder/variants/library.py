"""The library of transformations, which the writer makes once and each prompt draws on."""

from collections.abc import Sequence
from typing import get_args

from ladder.config import Config
from ladder.domain import Domain, Effect, Transformation
from ladder.prompts import fill
from ladder.sampling.sampler import Sampler
from ladder.seeds import derive_seed
from ladder.storage.files import Record
from ladder.variants.replies import list_items, plain_sentence
from ladder.variants.requests import sample, writer_request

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
