"""Calls a user's function with the keywords that its signature asks for, and no others."""

import inspect
from collections.abc import Callable, Mapping
from copy import deepcopy
from typing import Any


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
