"""The library of transformations, which the writer makes once and each of its prompts draws on."""

import logging
import re
from collections.abc import Sequence
from pathlib import Path

from ladder.config import Config
from ladder.curriculum.sources.writer_requests import list_items, sample_writer, writer_request
from ladder.domain import Domain, Effect, Transformation
from ladder.errors import LadderError
from ladder.prompts import fill
from ladder.sampling.sampler import Sampler
from ladder.seeds import derive_seed
from ladder.storage.files import Record, read_record, write_record

LIBRARY = "library.json"
EFFECTS: tuple[Effect, ...] = ("easier", "equivalent")
"""What a prompt may ask for. A library's entries of another effect are never drawn."""
MAX_INSTRUCTION_LENGTH = 300
EXAMPLES = 3
NO_TRANSFORMATIONS = "- Any change that you see fit."

_BOLD_OPENING = re.compile(r"\*\*(.+?)\*\*(?=[:\s]|\Z)")
_MADE_UP_TAG = re.compile(r"</[A-Za-z ]{3,60}>|<([A-Za-z][A-Za-z ]{2,59})>")

log = logging.getLogger(__name__)


class Library(Record):
    writer: str
    """The model that wrote it, or `shipped`."""
    transformations: tuple[Transformation, ...]

    def instructions(self, effect: Effect) -> list[str]:
        return [entry.instruction for entry in self.transformations if entry.effect == effect]


def shipped_library(domain: Domain) -> Library:
    return Library(writer="shipped", transformations=tuple(domain.transformations))


def given_library(source: str, domain: Domain) -> Library | None:
    """Return what `variants.library.source` names, or None if the writer is to write its own."""
    match source:
        case "model":
            return None
        case "shipped":
            return shipped_library(domain)
        case path if Path(path).expanduser().is_file():
            return read_record(Path(path).expanduser(), Library)
        case other:
            raise LadderError(f"variants.library.source is {other!r}. Give `model`, `shipped` or a file.")


def own_library(config: Config, domain: Domain, sampler: Sampler, work: Path) -> Library:
    """Return the writer's own library, which is written once and stored in `work`."""
    path = work / LIBRARY
    if path.exists():
        return read_record(path, Library)
    log.info("Writing the library of transformations")
    library = write_library(config, domain, sampler)
    found = len(library.instructions("easier"))
    if found < config.variants.transformations[1]:
        log.warning(
            "%s wrote only %d transformations that make a problem easier, so the shipped library is used.",
            library.writer,
            found,
        )
        library = shipped_library(domain)
    write_record(path, library)
    return library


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
    for effect, [reply] in zip(EFFECTS, sample_writer(sampler, requests), strict=True):
        for item in list_items(reply, "transformation")[: settings.size]:
            instruction = plain_sentence(item)
            if 0 < len(instruction) <= MAX_INSTRUCTION_LENGTH:
                entries.setdefault(instruction.casefold(), Transformation(instruction, effect))
    return Library(
        writer=config.variants.writer.model or config.model, transformations=tuple(entries.values())
    )


def as_list(instructions: Sequence[str]) -> str:
    """Return transformations as a prompt shows them."""
    return "\n".join(f"- {instruction}" for instruction in instructions) or NO_TRANSFORMATIONS


def plain_sentence(item: str) -> str:
    """Put an item on one line, without the bold type and the made-up tags in which models set a title."""
    bold = _BOLD_OPENING.match(item)
    if bold:
        item = bold[1] + item[bold.end() :]
    return " ".join(_MADE_UP_TAG.sub(r" \1 ", item).split()).replace(" :", ":")
