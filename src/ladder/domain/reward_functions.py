"""Loads the functions that `train.rewards.functions` names, which add to the reward and decide no verdict."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ladder.domain import code
from ladder.domain.checker import Checker, number
from ladder.domain.records import Columns
from ladder.domain.trl_functions import Context, TrlFunction, is_trl_function
from ladder.errors import LadderError

KEY = "train.rewards.functions"


def reward_name(source: str) -> str:
    """Return the `NAME` of `FILE.py:NAME`, under which the reward is logged."""
    return source.rpartition(":")[2]


def require_trust(source: str) -> None:
    if not code.is_trusted(source):
        raise LadderError(
            f"The stored config names the reward function {source!a}, and ladder imports only code that you "
            f"name. If you trust it, name it yourself, with any others and their weights: --set "
            f"'{KEY}={{FILE.py:NAME: WEIGHT}}'"
        )


class RewardFunction:
    """A TRL function, or one that is written like a checker. It is pickled by name, as a domain is."""

    def __init__(self, source: str, renamed: Mapping[str, str | None]) -> None:
        self.source, self.name, self._renamed = source, reward_name(source), dict(renamed)
        function = code.find(source)
        if inspect.isclass(function):
            raise LadderError(
                f"{source} in {KEY} is a class. Name a function, or an instance that is called."
            )
        self.signature: TrlFunction | Checker = (
            TrlFunction(function, renamed)
            if is_trl_function(function)
            else Checker(source, function, options={})
        )

    def __reduce__(self) -> tuple[Callable[..., "RewardFunction"], tuple[Any, ...]]:
        return RewardFunction, (self.source, self._renamed)

    def __call__(
        self,
        problem: str,
        columns: Columns,
        texts: Sequence[str],
        token_ids: Sequence[Sequence[int]],
        context: Context,
    ) -> list[float | None]:
        """Return a value for each text: a whole completion for a TRL function, and else a final answer."""
        if isinstance(self.signature, TrlFunction):
            return self.signature.values(problem, columns, texts, token_ids, context)
        results = [self.signature.call(problem, answer, columns) for answer in texts]
        return [None if result is None else number(getattr(result, "score", result)) for result in results]


def load_reward(source: str, renamed: Mapping[str, str | None]) -> RewardFunction:
    """Return the function at `FILE.py:NAME` or `MODULE:NAME`, if the user has named it."""
    require_trust(source)
    return RewardFunction(code.absolute(source), renamed)
