"""All that a run's results are made from: the config, the problems, and the files that the config names."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from pydantic import Field

from ladder.config import Config
from ladder.config.keys import get
from ladder.domain import code
from ladder.errors import LadderError
from ladder.grading.needs import with_needs
from ladder.problems import Problem, Variant, load_problems
from ladder.problems.given import load_variants
from ladder.problems.memory import IN_MEMORY
from ladder.storage.contents import content_digest
from ladder.storage.fetch import pinned
from ladder.storage.files import Record, atomic, read_record, read_records, write_record, write_records

ROOTS, TEST, VALIDATION, HELD_OUT = (f"{name}.jsonl" for name in ("roots", "test", "validation", "held_out"))
SETTINGS, VARIANTS = "settings.json", "variants.jsonl"
ROLES = ("train", "test", "validation")
KEYS_THAT_NAME_FILES = ("model", "variants.writer.model", "variants.library.source")


class _Settings(Record):
    config: Config
    contents: dict[str, str] = Field(default_factory=dict)
    needs_were_tried: bool = False


@dataclass(frozen=True)
class Plan:
    """Written to the run's `plan/` before any work. The stages read the problems from there."""

    config: Config
    roots: Sequence[Problem]
    test: Sequence[Problem]
    validation: Sequence[Problem] = ()
    contents: Mapping[str, str] = field(default_factory=dict)
    """By config key, a digest of the files that it names."""
    variants: Sequence[Variant] = ()
    """Those of `data.variants`."""
    needs_were_tried: bool = False
    """`verifier.needs` is what a trial found, and not the user's setting."""

    def problems(self) -> dict[str, Sequence[Problem]]:
        return dict(zip(ROLES, (self.roots, self.test, self.validation), strict=True))

    def write(self, folder: Path) -> None:
        with atomic(folder) as scratch:
            write_records(scratch / ROOTS, self.roots)
            write_records(scratch / TEST, self.test)
            if self.validation:
                write_records(scratch / VALIDATION, self.validation)
                write_records(scratch / HELD_OUT, [*self.test, *self.validation])
            if self.variants:
                write_records(scratch / VARIANTS, self.variants)
            settings = _Settings(
                config=self.config, contents=dict(self.contents), needs_were_tried=self.needs_were_tried
            )
            write_record(scratch / SETTINGS, settings)

    def digests(self) -> dict[str, str]:
        """Return a digest of each set's problems, answers and columns, whatever their order, ids or file."""
        sets = {role: rows for role, rows in self.problems().items() if rows or role != "validation"}
        texts = {role: json.dumps(sorted(map(_content, sets[role]))) for role in sets}
        return {role: hashlib.sha256(text.encode()).hexdigest()[:16] for role, text in texts.items()}

    def require_same_checker(self) -> None:
        """Workers import the file anew, so an edit takes effect in the middle of a run."""
        if code.digest(self.config.domain) != self.contents.get("domain"):
            raise LadderError(
                f"{self.config.domain} has been edited since the run began, and scores from two checkers "
                "cannot be compared. Run it again with --redo."
            )

    def continuing(self, stored: "Plan | None") -> "Plan":
        """Keep the stored run's `prompt.accept_boxed`, unless the config sets it."""
        if not stored or "accept_boxed" in self.config.prompt.model_fields_set:
            return self
        return replace(self, config=_with_boxes(self.config, accepted=stored.config.prompt.accept_boxed))

    @classmethod
    def read(cls, folder: Path) -> "Plan":
        settings = read_record(folder / SETTINGS, _Settings)
        config = settings.config
        # A run that was stored before this key existed took tags alone.
        if config.prompt.style == "chat" and "accept_boxed" not in config.prompt.model_fields_set:
            config = _with_boxes(config, accepted=False)
        roots, test = (read_records(folder / name, Problem) for name in (ROOTS, TEST))
        validation = read_records(folder / VALIDATION, Problem) if (folder / VALIDATION).exists() else []
        return cls(
            config,
            roots,
            test,
            validation,
            settings.contents,
            given_variants(folder),
            settings.needs_were_tried,
        )

    @classmethod
    def stored(cls, folder: Path) -> "Plan | None":
        return cls.read(folder) if (folder / SETTINGS).exists() else None


def given_variants(folder: Path) -> tuple[Variant, ...]:
    return tuple(read_records(folder / VARIANTS, Variant)) if (folder / VARIANTS).exists() else ()


def _content(problem: Problem) -> list[str]:
    columns = [json.dumps(problem.columns, sort_keys=True)] if problem.columns else []
    return [problem.problem, problem.answer or "", *columns]


def _with_boxes(config: Config, *, accepted: bool) -> Config:
    return config.replace({"prompt.accept_boxed": accepted})


def plan(
    config: Config, stored: Plan | None = None, given: Mapping[str, Sequence[Problem]] | None = None
) -> Plan:
    """Read the problems. The roots lose their answers, unless the domain takes them in training.

    Problems that are `IN_MEMORY` are those `given`, or else those of the plan that the run has `stored`.
    """
    at_hand = (stored.problems() if stored else {}) | dict(given or {})
    roots, test, validation = (_problems(config, role, at_hand.get(role)) for role in ROLES)
    domain, data = config.load_domain(), config.data
    roots = [root.for_training(domain) for root in roots]
    variants = load_variants(data.variants, domain, roots, columns=data.columns) if data.variants else []
    # What an earlier trial found comes back in the run's config, and may not hold for an edited checker.
    if stored and stored.needs_were_tried and config.verifier.needs == stored.config.verifier.needs:
        config = config.replace({"verifier.needs": None})
    tried = config.verifier.needs is None
    config = with_needs(config, [*roots, *(variant.as_problem() for variant in variants), *validation])
    config = with_pinned_model(config).replace({"domain": code.absolute(config.domain)})
    names = {key: get(config, key) for key in KEYS_THAT_NAME_FILES}
    # As a library's source, "model" and "shipped" name no file.
    digests = {key: content_digest(n) for key, n in names.items() if n not in (None, "model", "shipped")}
    digests["domain"] = code.digest(config.domain)
    contents = {key: digest for key, digest in digests.items() if digest}
    return Plan(config, roots, test, validation, contents, tuple(variants), tried).continuing(stored)


def _problems(config: Config, role: str, at_hand: Sequence[Problem] | None) -> Sequence[Problem]:
    if (source := get(config.data, role)) != IN_MEMORY:
        domain = config.load_domain()
        return load_problems(source, domain, role=role, columns=config.data.columns) if source else []
    if not at_hand:
        raise LadderError(
            f"data.{role} was given in Python. Give it again, or add --from with that run's folder."
        )
    return at_hand


def with_pinned_model(config: Config) -> Config:
    """A trained adapter names its base model, and has to find the same one from anywhere, at any time.

    The revision becomes part of the name, and so goes wherever the name goes.
    """
    return config.replace({"model": pinned(config.model, config.revision), "revision": None})


def missing_problems(config: Config, *, roots: bool) -> str | None:
    """Say which problem files the work needs and the config does not name."""
    needed = {"train": "the roots", "test": "the test problems"} if roots else {"test": "the test problems"}
    asks = [
        f"{what} (--set data.{key}=FILE)" for key, what in needed.items() if not getattr(config.data, key)
    ]
    if not asks:
        return None
    return (
        f"This needs {' and '.join(asks)}. A file is JSON Lines or CSV with a `problem` field and optionally "
        "`id` and `answer`, or has one problem a line. Parquet and Hugging Face data sets work too. "
        f"{config.data.description or ''}"
    ).strip()
