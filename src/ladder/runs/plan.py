"""All that a run's results are made from: the config, the problems, and the files that the config names."""

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from pydantic import Field

from ladder.config import Config
from ladder.config.admission import check_config
from ladder.config.keys import get
from ladder.data import Problem, Variant, load_problems
from ladder.data.problem_files import IN_MEMORY
from ladder.data.system_messages import shared_system_message, without_system_messages
from ladder.data.variant_files import load_variants
from ladder.domain import code
from ladder.errors import LadderError
from ladder.grading.further_rewards import reward_digests
from ladder.grading.needs import with_needs
from ladder.prompts import placeholders
from ladder.runs import migrate
from ladder.runs.token_limits import with_token_limits
from ladder.sampling.adapters import adapter_base
from ladder.storage import hub
from ladder.storage.contents import content_digest, settings_digest
from ladder.storage.fetch import is_on_hub, pinned
from ladder.storage.files import (
    Record,
    read_any_records,
    read_record,
    read_records,
    remove,
    write_record,
    write_records,
)

ROOTS, TEST, VALIDATION, HELD_OUT = (f"{name}.jsonl" for name in ("roots", "test", "validation", "held_out"))
SETTINGS, VARIANTS = "settings.json", "variants.jsonl"
ROLES = ("train", "test", "validation")
KEYS_THAT_NAME_FILES = ("model", "variants.writer.model", "variants.library.source")


class _Settings(Record):
    config: Config
    contents: dict[str, str] = Field(default_factory=dict)
    needs_were_tried: bool = False
    defaults: dict[str, Any] = Field(default_factory=dict)
    reads_solutions: bool = False
    scored_by: str | None = None
    from_model: dict[str, Any] = Field(default_factory=dict, exclude_if=lambda keys: not keys)


@dataclass(frozen=True)
class Plan:
    """It is written to the run's `plan/` before any work. The stages read the problems from there."""

    config: Config
    roots: Sequence[Problem]
    test: Sequence[Problem]
    validation: Sequence[Problem] = ()
    contents: Mapping[str, str] = field(default_factory=dict)
    """Digests of the files that the config names, each under `KEY` or `KEY:PART`."""
    variants: Sequence[Variant] = ()
    """Those of `data.variants`."""
    needs_were_tried: bool = False
    """`verifier.needs` is what a trial found, and not the user's setting."""
    once_held_out: Sequence[Problem] = ()
    """The problems of the run's earlier test and validation sets, which may be scored again."""
    defaults: Mapping[str, Any] = field(default_factory=dict)
    """By key, the defaults that the run was made with and that have changed since."""
    reads_solutions: bool = True
    """False for a run that began before roots had solutions, until it gets other roots."""
    scored_by: str | None = None
    """The protocol that gave the stored scores, in a run from when `verifier.protocol` decided that."""
    from_model: Mapping[str, Any] = field(default_factory=dict)
    """By key, what the starting model's own prompt gives to a config that leaves the key open."""

    def problems(self) -> dict[str, Sequence[Problem]]:
        return dict(zip(ROLES, (self.roots, self.test, self.validation), strict=True))

    def held_out(self) -> list[Problem]:
        """Return all that training must not see."""
        return [problem.without_answer() for problem in (*self.test, *self.validation, *self.once_held_out)]

    def remembering(self, problems: Iterable[Problem]) -> "Plan":
        """Also hold out these problems, except for roots: the user means these to be trained on."""
        known = {problem.problem for problem in (*self.held_out(), *self.roots)}
        new = {problem.problem: problem.without_answer() for problem in problems}
        remembered = [problem for text, problem in new.items() if text not in known]
        return replace(self, once_held_out=(*self.once_held_out, *remembered))

    def write(self, folder: Path) -> None:
        """A kill may leave files of two plans. So write it only where all results are valid for both."""
        write_records(folder / HELD_OUT, self.held_out())
        write_records(folder / ROOTS, self.roots)
        write_records(folder / TEST, self.test)
        for name, rows in ((VALIDATION, self.validation), (VARIANTS, self.variants)):
            if rows:
                write_records(folder / name, rows)
            else:
                remove(folder / name)
        settings = _Settings(
            config=self.config,
            contents=dict(self.contents),
            needs_were_tried=self.needs_were_tried,
            defaults=dict(self.defaults),
            reads_solutions=self.reads_solutions,
            scored_by=self.scored_by,
            from_model=dict(self.from_model),
        )
        write_record(folder / SETTINGS, settings)

    def digests(self) -> dict[str, str]:
        sets = self.problems().items()
        return {role: digest_of(rows) for role, rows in sets if rows or role != "validation"}

    def require_same_checker(self) -> None:
        """Workers import the file anew, so an edit takes effect in the middle of a run."""
        for part, digest in reward_digests(self.config).items():
            if digest and self.contents.get(part, digest) != digest:
                raise LadderError(
                    f"The reward function {part.split(':')[1]!r} has been edited since the run began, so "
                    "training may have had two rewards. Run it again with --redo."
                )
        now = _checker_digests(self.config.domain)
        if any(self.contents.get(part, digest) != digest for part, digest in now.items()):
            raise LadderError(
                f"{self.config.domain} has been edited since the run began, and scores from two checkers "
                "cannot be compared. Run it again with --redo."
            )

    @classmethod
    def read(cls, folder: Path) -> "Plan":
        settings = read_record(folder / SETTINGS, _Settings)
        config, defaults = settings.config, settings.defaults
        held_out = read_any_records(folder / HELD_OUT, Problem)
        if migrate.is_format_1(folder / SETTINGS):
            config, defaults = migrate.config_and_defaults(config)
            held_out += migrate.former_test_problems(folder.parent)
        old_budget = migrate.before_top_ups(config)
        config, defaults = config.replace(old_budget), defaults | old_budget
        scored_by = settings.scored_by
        if "scored_by" not in settings.model_fields_set:
            scored_by = config.verifier.protocol
        stored = cls(
            config.replace(migrate.with_first_weights({"model": config.model})),
            read_records(folder / ROOTS, Problem),
            read_records(folder / TEST, Problem),
            read_any_records(folder / VALIDATION, Problem),
            settings.contents,
            given_variants(folder),
            settings.needs_were_tried,
            defaults=defaults,
            reads_solutions=settings.reads_solutions,
            scored_by=migrate.outdated_protocol(config, scored_by),
            from_model=settings.from_model,
        )
        return stored.remembering(held_out)

    @classmethod
    def stored(cls, folder: Path) -> "Plan | None":
        return cls.read(folder) if (folder / SETTINGS).exists() else None


def given_variants(folder: Path) -> tuple[Variant, ...]:
    return tuple(read_any_records(folder / VARIANTS, Variant))


def digest_of(problems: Iterable[Problem]) -> str:
    """Return a digest of the problems and all that comes with them, whatever their order, ids or file."""
    return hashlib.sha256(json.dumps(sorted(map(_content, problems))).encode()).hexdigest()[:16]


def _content(problem: Problem) -> list[str]:
    columns = [json.dumps(problem.columns, sort_keys=True)] if problem.columns else []
    solution = [problem.solution] if problem.solution else []
    return [problem.problem, problem.answer or "", *columns, *solution]


def plan(
    config: Config,
    stored: Plan | None = None,
    given: Mapping[str, Sequence[Problem]] | None = None,
    from_model: Mapping[str, Any] | None = None,
) -> Plan:
    """Read the problems. The roots lose their answers, unless the domain takes them in training.

    Problems that are `IN_MEMORY` are those `given`, or else those of the plan that the run has `stored`.
    A prompt's key is the config's, or else the rows', or else that `from_model`, or else an old default.
    """
    from_model = from_model or {}
    inherited = {key: value for key, value in from_model.items() if not _is_set(config, key)}
    has_own_system = config.prompt.system is not None
    config = config.replace(inherited)
    check_config(config)
    if stored:
        config = _continuing(config, stored)
    at_hand = (stored.problems() if stored else {}) | dict(given or {})
    sets = {role: _problems(config, role, at_hand.get(role)) for role in ROLES}
    if not has_own_system:
        config = _with_their_system_prompt(config, sets["train"] or sets["test"])
    domain, data, system = config.domain_for("train"), config.data, config.prompt.system
    roots, test, validation = (
        without_system_messages(sets[role], domain, system, source=f"data.{role}") for role in ROLES
    )
    roots = [root.for_training(domain) for root in roots]
    reads_solutions = not (stored and _predates_the_solutions(stored, roots))
    if not reads_solutions:
        roots = [root.without_solution() for root in roots]
    variants = []
    if data.variants:
        variants = load_variants(data.variants, domain, roots, columns=data.columns, system=system)
    tried = config.verifier.needs is None
    if tried and stored and stored.needs_were_tried and _is_same_trial(stored, config, roots, variants):
        # Earlier releases also tried the keywords that have a default, and their runs must still resume.
        config = config.replace({"verifier.needs": stored.config.verifier.needs})
    config = with_needs(config, [*roots, *(variant.as_problem() for variant in variants), *validation])
    config = with_token_limits(with_pinned_model(config)).with_absolute_code()
    planned = Plan(
        config, roots, test, validation, _contents(config), tuple(variants), tried, from_model=from_model
    )
    if not stored:
        return planned
    planned = replace(planned, defaults=stored.defaults, reads_solutions=reads_solutions)
    return planned.remembering(stored.held_out())


def _with_their_system_prompt(config: Config, problems: Sequence[Problem]) -> Config:
    """A system message that all the problems share is the run's, and so goes wherever its model goes."""
    if config.prompt.style != "chat":
        return config
    shared = shared_system_message(problems)
    # The run's config would be refused for what looks like a placeholder.
    return config.replace({"prompt.system": shared}) if shared and not placeholders(shared) else config


def _predates_the_solutions(stored: Plan, roots: Sequence[Problem]) -> bool:
    """Whether the run began on these very roots, when their solutions were not yet read."""
    return not stored.reads_solutions and list(stored.roots) == [root.without_solution() for root in roots]


def _continuing(config: Config, stored: Plan) -> Config:
    """Where the config leaves a choice to ladder, keep the one that the run was made with."""
    changes = {key: value for key, value in stored.defaults.items() if not _is_set(config, key)}
    is_at_a_branch = not config.revision and config.sampler.backend != "openai"
    if is_at_a_branch and config.model == hub.split_revision(stored.config.model)[0]:
        changes |= _naming_the_model(config, stored.config.model)
    # What an earlier trial found comes back in the run's config, and may be wrong for an edited checker.
    if stored.needs_were_tried and config.verifier.needs == stored.config.verifier.needs:
        changes["verifier.needs"] = None
    return config.replace(changes)


def _is_same_trial(
    stored: Plan, config: Config, roots: Sequence[Problem], variants: Sequence[Variant]
) -> bool:
    """Whether the checker, and the problems that it would be tried on, are those of the stored plan."""
    digests = _checker_digests(config.domain)
    return (
        # An installed domain has no digest.
        (bool(digests) or config.domain == stored.config.domain)
        and all(stored.contents.get(part, digest) == digest for part, digest in digests.items())
        and config.domain_options == stored.config.domain_options
        and (list(roots), list(variants)) == (list(stored.roots), list(stored.variants))
    )


def _is_set(config: Config, key: str) -> bool:
    section, _, name = key.rpartition(".")
    return name in get(config, section).model_fields_set


def _contents(config: Config) -> dict[str, str]:
    names = {key: get(config, key) for key in KEYS_THAT_NAME_FILES}
    # As a library's source, "model" and "shipped" name no file.
    digests = {key: content_digest(n) for key, n in names.items() if n not in (None, "model", "shipped")}
    digests["model:settings"] = settings_digest(config.model)
    if not is_on_hub(config.model) and (base := adapter_base(config.model)):
        digests |= {"model:base": content_digest(base), "model:base settings": settings_digest(base)}
    digests |= reward_digests(config)
    return {part: digest for part, digest in digests.items() if digest} | _checker_digests(config.domain)


def _checker_digests(domain: str) -> dict[str, str]:
    digests = {"domain": code.digest(domain), "domain:imports": code.imports_digest(domain)}
    return {part: digest for part, digest in digests.items() if digest}


def _problems(config: Config, role: str, at_hand: Sequence[Problem] | None) -> Sequence[Problem]:
    if (source := get(config.data, role)) != IN_MEMORY:
        domain = config.domain_for(role)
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


def at_one_commit(planned: Plan, stored: Plan | None) -> Plan:
    """Name the commit of a model on the hub, whose branch may move while the run or its adapter is in use."""
    config = planned.config
    is_plain_name = is_on_hub(config.model) and not hub.split_revision(config.model)[1]
    is_as_stored = stored and stored.config.model == config.model  # Nobody knows which commit that was.
    if not is_plain_name or is_as_stored or config.sampler.backend == "openai":
        return planned
    try:
        name = hub.at_commit(config.model, "main")
    except LadderError:  # The check of the models says why, in its turn.
        return planned
    return replace(planned, config=config.replace(_naming_the_model(config, name)))


def _naming_the_model(config: Config, name: str) -> dict[str, Any]:
    is_the_writer = config.variants.writer.model == config.model and not config.variants.writer.sampler
    return {"model": name, "variants.writer.model": name} if is_the_writer else {"model": name}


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
