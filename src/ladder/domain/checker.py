"""Calls a user's checker, or any other function of theirs, with just the keywords that it asks for."""

import inspect
import math
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from copy import deepcopy
from typing import Any, get_args

from ladder.domain.event_loop import awaited, is_async
from ladder.domain.records import REFERENCE, Columns, Outcome, Verdict
from ladder.errors import LadderError

_SETTINGS = frozenset({"protocol", "seed"})
_LONGEST_SHOWN = 80
# Ten tenths do not add up to 1 in floating point.
_ROUNDING = 1e-9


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
        self.is_async = is_async(function)

    def takes(self, name: str) -> bool:
        return name in self.named or (self.takes_any and name not in self._filled)

    def require_options(self, name: str, options: Iterable[str]) -> None:
        for option in options:
            if not self.takes(option):
                raise LadderError(f"{name} takes no option {option!r}. Remove it from domain_options.")

    def call(self, *arguments: object, offered: Mapping[str, object]) -> Any:
        """Pass copies, which the function may change. A required keyword that is not offered gets None."""
        taken = {name: deepcopy(value) for name, value in offered.items() if self.takes(name)}
        return awaited(self._function(*arguments, **(dict.fromkeys(self.required) | taken)))


class Checker:
    """A plain function or a domain's `verify`, and the columns that its signature asks for.

    A function also gets its `options`. A method has None for those, and gets `protocol` and `seed`.
    """

    reads_completions = False
    """It gets the final answer, and not the whole completion."""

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
            raise LadderError(
                f"The checker of {name} must take the problem and the answer first, or TRL's `completions`."
            ) from None
        self._keywords = Keywords(check, 2)
        self._options = options
        self._trains_with_reference = trains_with_reference
        self._settings = _SETTINGS if options is None else frozenset(options)
        self._keywords.require_options(name, options or ())
        self.is_async = self._keywords.is_async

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
        return _verdict(self.call(problem, answer, columns, protocol=protocol, seed=seed))

    def call(self, problem: str, answer: str, columns: Columns, **settings: object) -> Any:
        """Return whatever the function does."""
        # `**columns` always has a `reference`, and a keyword of that name keeps its own default.
        offered: dict[str, Any] = {} if REFERENCE in self.named else {REFERENCE: None}
        offered.update(columns)
        offered.update(settings if self._options is None else self._options)
        return self._keywords.call(problem, answer, offered=offered)


def number(result: Any) -> float:
    """Return a finite number of any type, such as numpy's, as a float. A text such as "1" is none."""
    value = result.item() if getattr(result, "shape", None) in ((), (1,)) else result
    if isinstance(value, str) or not hasattr(value, "__float__"):
        raise TypeError(f"the function returned {shown(result)}, where a number is needed")
    if not math.isfinite(value):
        raise ValueError(f"the function returned {shown(result)}, where a finite number is needed")
    return float(value)


def scored(score: float) -> Verdict:
    """Return the verdict for a share of full marks."""
    return Verdict("correct") if abs(score - 1) <= _ROUNDING else Verdict("wrong", score=score)


def shown(result: object) -> str:
    """Part of a long value could be part of a key, which would no longer be recognized and hidden."""
    return repr(result) if len(repr(result)) <= _LONGEST_SHOWN else f"a {type(result).__name__}"


def _verdict(result: Any) -> Verdict:
    """A score such as 7, or a text such as "wrong", is true to Python, and must not earn a reward."""
    outcome = getattr(result, "verdict", None)
    is_verdict = outcome in get_args(Outcome)
    if is_verdict and outcome != "wrong":
        return Verdict(result.verdict, str(result.reason))
    value = getattr(result, "score", 0.0) if is_verdict else result
    with suppress(TypeError, ValueError):
        score = number(value)
        if is_verdict and 0 <= score < 1:
            return Verdict("wrong", str(result.reason), score=score)
        if not is_verdict and 0 <= score <= 1 + _ROUNDING:
            return scored(score)
    if is_verdict:
        raise ValueError(f"the checker gave a wrong answer the score {shown(value)}, and not one below 1")
    raise TypeError(
        f"the checker returned {shown(result)}, where True, False, a score from 0 to 1 or a ladder.Verdict "
        "is needed"
    )
