"""Calls a user's checker, or any other function of theirs, with just the keywords that it asks for."""

import inspect
from collections.abc import Callable, Mapping
from copy import deepcopy
from typing import Any, get_args

from ladder.domain.records import REFERENCE, Columns, Outcome, Verdict
from ladder.errors import LadderError

_SETTINGS = frozenset({"protocol", "seed"})
_LONGEST_SHOWN = 80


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
        self._takes_any = any(p.kind is p.VAR_KEYWORD for p in parameters)

    def takes(self, name: str) -> bool:
        return name in self.named or (self._takes_any and name not in self._filled)

    def call(self, *arguments: object, offered: Mapping[str, object]) -> Any:
        """Pass copies, which the function may change. A required keyword that is not offered gets None."""
        taken = {name: deepcopy(value) for name, value in offered.items() if self.takes(name)}
        return self._function(*arguments, **(dict.fromkeys(self.required) | taken))


class Checker:
    """A plain function or a domain's `verify`, and the columns that its signature asks for.

    A function also gets its `options`. A method has None for those, and gets `protocol` and `seed`.
    """

    def __init__(
        self,
        name: str,
        check: Callable[..., Any],
        *,
        options: Mapping[str, Any] | None = None,
        trains_with_reference: bool = True,
    ) -> None:
        try:
            inspect.signature(check).bind_partial("problem", "answer")
        except TypeError:
            raise LadderError(f"The checker of {name} must take the problem and the answer first.") from None
        self._keywords = Keywords(check, 2)
        self._options = options
        self._trains_with_reference = trains_with_reference
        self._settings = _SETTINGS if options is None else frozenset(options)
        for option in options or ():
            if not self._keywords.takes(option):
                raise LadderError(f"{name} takes no option {option!r}. Remove it from domain_options.")

        self.shadowed = self._keywords.named & self._settings
        """Its keywords that get a setting or an option, even where a column has the same name."""
        self.named = self._keywords.named - self._settings
        """The columns that its signature names."""
        self.required = self._keywords.required - self._settings
        """Those that it names without a default."""

    def takes(self, column: str) -> bool:
        """Whether it is given that column in training."""
        if column == REFERENCE and not self._trains_with_reference:
            return False
        return self._keywords.takes(column) and column not in self._settings

    def __call__(self, problem: str, answer: str, columns: Columns, *, protocol: str, seed: int) -> Verdict:
        # `**columns` always has a `reference`, and a keyword of that name keeps its own default.
        offered: dict[str, Any] = {} if REFERENCE in self.named else {REFERENCE: None}
        offered.update(columns)
        offered.update({"protocol": protocol, "seed": seed} if self._options is None else self._options)
        return _verdict(self._keywords.call(problem, answer, offered=offered))


def _verdict(result: Any) -> Verdict:
    """A score such as 0.01, or a text such as "wrong", is true to Python, and must not earn a reward."""
    if getattr(result, "verdict", None) in get_args(Outcome):
        return Verdict(result.verdict, str(result.reason))
    if result in (True, False):
        return Verdict("correct" if result else "wrong")
    # Part of a long value could be part of a key, which would no longer be recognized and hidden.
    shown = repr(result) if len(repr(result)) <= _LONGEST_SHOWN else f"a {type(result).__name__}"
    raise TypeError(f"the checker returned {shown}, where True, False or a ladder.Verdict is needed")
