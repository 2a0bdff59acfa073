"""Loads a domain by its name: an installed one, or a function or a class in the user's own code."""

import inspect
import json
from collections.abc import Callable, Mapping, Sequence
from functools import cache, cached_property
from importlib.metadata import entry_points
from typing import Any

from ladder.domain import code
from ladder.domain.base import Domain, Hindsight, Typesetter, overrides
from ladder.domain.checker import Checker, Keywords
from ladder.domain.records import REFERENCE, Columns
from ladder.domain.trl_functions import TrlChecker, TrlFunction, is_trl_function
from ladder.errors import LadderError, NotADomainError

ENTRY_POINT_GROUP = "ladder.domains"
DEFAULT_DOMAIN = "integration"

_MEMBERS = [
    name for kind in (Domain, Hindsight, Typesetter) for name in vars(kind) if not name.startswith("_")
]


class LoadedDomain(Domain):
    """A user's function or class as a whole domain. It is pickled by name, so a worker imports it anew."""

    checker: Checker | TrlChecker
    _rewards: Sequence[Checker | TrlFunction] = ()

    def __init__(self, name: str, options: str, renamed: str = "{}") -> None:
        """`options` are `domain_options` as JSON, and `renamed` is `data.columns`."""
        self.name = name
        self._arguments = (name, options, renamed)
        found = _find(name)
        if not inspect.isclass(found):
            if is_trl_function(found):
                self.checker = TrlChecker(name, found, json.loads(renamed), json.loads(options))
            else:
                self.checker = Checker(name, found, options=json.loads(options))
            return
        instance = _construct(name, found, json.loads(options))
        if not overrides(instance, "verify"):
            raise LadderError(f"The domain {name} needs a method verify(self, problem, answer).")
        for member in _MEMBERS:
            if hasattr(instance, member):
                setattr(self, member, getattr(instance, member))
        self.checker = Checker(name, instance.verify, trains_with_reference=instance.trains_with_reference)

    def __reduce__(self) -> tuple[Callable[[str, str, str], "LoadedDomain"], tuple[str, str, str]]:
        return _load, self._arguments

    def beside(self, rewards: Sequence[Checker | TrlFunction]) -> "LoadedDomain":
        """Return a copy that also keeps the columns that those further rewards take."""
        copy = object.__new__(LoadedDomain)
        vars(copy).update(vars(self), _rewards=rewards)
        return copy

    @property
    def required(self) -> frozenset[str]:
        """The columns that the checker is known to need, without trying it."""
        return self.checker.required.union(self.needs or ())

    def keeps(self, column: str) -> bool:
        """Whether the checker, a rule or a reward takes that column. Reading drops the others."""
        if self.checker.takes(column) or column in self._asked_by_rules:
            return True
        if column == REFERENCE:  # Having a key changes a root's tree, so `**columns` does not ask for it.
            return self.trains_with_reference and any(column in reward.named for reward in self._rewards)
        return any(reward.takes(column) for reward in self._rewards)

    def names(self, column: str) -> bool:
        """Whether the checker or a reward has a keyword for that column."""
        return any(column in function.named for function in (self.checker, *self._rewards))

    @property
    def keeps_typed_answer(self) -> bool:
        """Whether a TRL function takes the official answer, and so expects its type in the file."""
        functions = [self.checker, *self._rewards]
        return self.keeps(REFERENCE) and any(it.reads_completions and it.takes(REFERENCE) for it in functions)

    @cached_property
    def _asked_by_rules(self) -> set[str]:
        rules = [getattr(self, method) for method in ("rewrite", "neighbours") if overrides(self, method)]
        return {name for rule in rules for name in Keywords(rule, 1).named}

    def call(self, method: str, *arguments: object, columns: Columns, **keywords: object) -> Any:
        """Call a method on a problem, with those of the problem's columns that it takes."""
        function = Keywords(getattr(self, method), len(arguments))
        return function.call(*arguments, offered={**columns, **keywords})


def load_domain(
    name: "str | LoadedDomain",
    options: Mapping[str, Any] | None = None,
    renamed: Mapping[str, str | None] | None = None,
) -> LoadedDomain:
    """Return an installed domain, or the one at `FILE.py:NAME` or `MODULE:NAME` if the user has named it.

    `renamed` is `data.columns`, for a TRL function, which names columns as the user's file does.
    """
    if isinstance(name, LoadedDomain):
        return name
    code.require_trust(name)
    columns = json.dumps(dict(renamed or {}) if code.is_code(name) else {})
    return _load(code.absolute(name), json.dumps(dict(options or {}), sort_keys=True), columns)


def _load(name: str, options: str, renamed: str) -> LoadedDomain:
    """A file that has been edited is imported again, as a notebook's user would expect."""
    return _cached(name, options, renamed, code.file_digest(name))


@cache
def _cached(name: str, options: str, renamed: str, _digest: str | None) -> LoadedDomain:
    return LoadedDomain(name, options, renamed)


def _find(name: str) -> Any:
    if code.is_code(name):
        return code.find(name)
    installed = entry_points(group=ENTRY_POINT_GROUP)
    if name not in installed.names:
        raise LadderError(
            f"No domain is named {name!r}. Installed: {', '.join(sorted(installed.names))}. "
            "For a function or a class of your own, give FILE.py:NAME or MODULE:NAME."
        )
    return installed[name].load()


def _construct(name: str, kind: type, options: Mapping[str, Any]) -> Domain:
    if not issubclass(kind, Domain):
        raise NotADomainError(
            f"The domain {name} must subclass ladder.Domain. Write `class {kind.__name__}(ladder.Domain):`."
        )
    try:
        inspect.signature(kind).bind(**options)
    except TypeError as error:
        raise LadderError(f"domain_options do not suit the domain {name}: {error}.") from None
    try:
        return kind(**options)
    except LadderError:
        raise
    except Exception as error:
        raise LadderError(f"The domain {name} could not be made: {code.explain(error)}.") from None
