"""Calls a user's function with the keywords that its signature asks for, and no others.

One way to call every domain's checker, be it a function or a class's `verify`.
"""

import inspect
from collections.abc import Callable, Collection, Mapping
from copy import deepcopy
from typing import Any, get_args

from ladder.domain.records import REFERENCE, Columns, Outcome, Verdict
from ladder.errors import LadderError


class Keywords:
    """What a function takes after its first `positional` arguments."""

    def __init__(self, function: Callable[..., Any], positional: int) -> None:
        self._function = function
        parameters = list(inspect.signature(function).parameters.values())
        self._filled = {p.name for p in parameters[:positional] if p.kind is p.POSITIONAL_OR_KEYWORD}
        keywords = [
            p
            for p in parameters
            if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY) and p.name not in self._filled
        ]
        self.named = frozenset(p.name for p in keywords)
        self.required = frozenset(p.name for p in keywords if p.default is p.empty)
        self.takes_any = any(p.kind is p.VAR_KEYWORD for p in parameters)

    def takes(self, name: str) -> bool:
        return name in self.named or (self.takes_any and name not in self._filled)

    def call(self, *arguments: object, offered: Mapping[str, object]) -> Any:
        """Pass copies, which the function may change. A required keyword that is not offered gets None."""
        taken = {name: deepcopy(value) for name, value in offered.items() if self.takes(name)}
        return self._function(*arguments, **(dict.fromkeys(self.required) | taken))


SETTINGS = frozenset({"protocol", "seed"})
_LONGEST_SHOWN = 80


class Checker:
    """Knows which of a problem's columns the user's code takes, and what it may return.

    `options` are a function's, and are None for a method, which is offered the `SETTINGS` in their place.
    With `only`, it is given no columns but those, whatever it would take.
    """

    def __init__(
        self,
        name: str,
        check: Callable[..., Any],
        *,
        options: Mapping[str, Any] | None = None,
        only: Collection[str] | None = None,
    ) -> None:
        try:
            inspect.signature(check).bind_partial("problem", "answer")
        except TypeError:
            raise LadderError(f"The checker of {name} must take the problem and the answer first.") from None
        self._keywords, self._options, self._only = Keywords(check, 2), options, only
        if unknown := [option for option in options or () if not self._keywords.takes(option)]:
            raise LadderError(f"{name} takes no option {unknown[0]!r}. Remove it from domain_options.")
        self._reserved = SETTINGS if options is None else frozenset(options)
        self.shadowed = self._keywords.named & self._reserved
        """Its keywords that get a setting or an option, even where a column has the same name."""
        self.named = self._keywords.named - self._reserved
        """The columns that its signature names."""
        # A method with the signature of `Domain.verify` has no default for `reference`, but accepts None.
        takes_settings = bool(self.shadowed) or (only is not None and self._keywords.takes("seed"))
        optional = {REFERENCE} if options is None and takes_settings else set()
        self.required = self._keywords.required - self._reserved - optional
        """Those that it names without a default."""

    def takes(self, column: str) -> bool:
        """Whether problems keep that column, in training too."""
        if self._only is not None:
            return column in self._only or column in self.required or column in self.named - {REFERENCE}
        return self._keywords.takes(column) and column not in self._reserved

    def __call__(self, problem: str, answer: str, columns: Columns, *, protocol: str, seed: int) -> Verdict:
        given = {name: value for name, value in columns.items() if name == REFERENCE or self.takes(name)}
        fixed = {"protocol": protocol, "seed": seed} if self._options is None else self._options
        absent = {} if REFERENCE in self.named else {REFERENCE: None}  # A default of its own is kept.
        return _verdict(self._keywords.call(problem, answer, offered={**absent, **given, **fixed}))


def _verdict(result: Any) -> Verdict:
    """A score such as 0.01, or a text such as "wrong", is true to Python, and must not earn a reward."""
    if getattr(result, "verdict", None) in get_args(Outcome):
        return Verdict(result.verdict, str(result.reason))
    if result in (True, False):
        return Verdict("correct" if result else "wrong")
    # Part of a long value could be part of a key, which would no longer be recognized and hidden.
    shown = repr(result) if len(repr(result)) <= _LONGEST_SHOWN else f"a {type(result).__name__}"
    raise TypeError(f"the checker returned {shown}, where True, False or a ladder.Verdict is needed")
