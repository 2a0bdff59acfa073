"""Calls a reward function that was written for TRL's `GRPOTrainer`, with what that trainer would give it."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

from ladder.domain.checker import Keywords, number, scored, shown
from ladder.domain.records import DOES_NOT_APPLY, REFERENCE, Columns, Verdict
from ladder.errors import LadderError

FULL_MARKS = "full_marks"
"""The entry of `domain_options` that says what the function pays for a right answer."""
TYPED_ANSWER = "answer"
"""The column that keeps an official answer that its file has as a number, a list or an object."""

_FROM_THE_TRAINER = frozenset(
    ["prompts", "completions", "completion_ids", "trainer_state", "log_metric", "log_extra"]
)
_PROBLEM = "problem"


class AboveFullMarksError(Exception):
    """The function paid more than what was taken for a right answer."""


@dataclass(frozen=True)
class Context:
    """How the model was asked, and how far training has come."""

    prompt: Callable[[str], str | list[dict[str, str]]]
    """Gives a problem's prompt: messages in the chat style, and text in the completion style."""
    step: int = 0
    """The steps that have been taken."""
    steps: int = 1


def is_trl_function(function: Callable[..., Any]) -> bool:
    """Whether its signature is that of a TRL reward function, which gets everything by keyword."""
    parameters = inspect.signature(function).parameters
    if list(parameters)[:2] == ["problem", "answer"]:
        return False
    takes_only_keywords = [p.kind for p in parameters.values()] == [inspect.Parameter.VAR_KEYWORD]
    return takes_only_keywords or not parameters.keys().isdisjoint(["completions", "completion_ids"])


class TrlFunction:
    """A function `f(completions, **columns)`. It names columns as the user's file does.

    `takes`, `named` and `required` speak of them as ladder does, with the official answer under `reference`.
    `renamed` is `data.columns`, and `options` are further keywords for the function.
    """

    reads_completions = True

    def __init__(
        self,
        function: Callable[..., Any],
        renamed: Mapping[str, str | None],
        options: Mapping[str, Any] | None = None,
    ) -> None:
        self._keywords = Keywords(function, 0)
        self._options = dict(options or {})
        self.is_async = self._keywords.is_async
        # Of a nested column, such as `reward_model.ground_truth`, the last part is the name.
        aliases = {old.rpartition(".")[2]: new for old, new in renamed.items() if new}
        self._columns = {"answer": REFERENCE}
        for old, new in aliases.items():
            if old.isidentifier():
                self._columns[old] = REFERENCE if new == "answer" else new

        given = _FROM_THE_TRAINER | self._options.keys()
        self._own_keywords = self._keywords.named - given
        self.shadowed = self._keywords.named & self._options.keys()
        self.named = frozenset(map(self._column, self._own_keywords)) - {_PROBLEM}
        self.required = frozenset(map(self._column, self._keywords.required - given)) - {_PROBLEM}

    def takes(self, column: str) -> bool:
        is_hidden = column in _FROM_THE_TRAINER or column in self._options or column == TYPED_ANSWER
        return column in self.named or (self._keywords.takes_any and not is_hidden)

    def values(
        self,
        problem: str,
        columns: Columns,
        completions: Sequence[str],
        token_ids: Sequence[Sequence[int | None]],
        context: Context,
    ) -> list[float | None]:
        """Return what it pays for each of one problem's completions, or None where it does not apply."""
        count = len(completions)
        offered: dict[str, object] = {
            name: [cell] * count for name, cell in self.row(problem, columns).items()
        }
        prompts = [context.prompt(problem) for _ in completions]
        messages = [[{"role": "assistant", "content": text}] for text in completions]
        offered |= {
            "prompts": prompts,
            "completions": list(completions) if isinstance(prompts[0], str) else messages,
            "completion_ids": [list(ids) for ids in token_ids],
            "trainer_state": SimpleNamespace(global_step=context.step, max_steps=context.steps),
            "log_metric": _ignore,
            "log_extra": _ignore,
        }
        result = self._keywords.call(offered=offered | self._options)
        values = result.tolist() if hasattr(result, "tolist") else result
        if not isinstance(values, list | tuple) or len(values) != count:
            raise TypeError(
                f"the function returned {shown(result)} for {count} completion(s), and not a list with a "
                "reward for each"
            )
        return [None if value is None else number(value) for value in values]

    def _column(self, keyword: str) -> str:
        return self._columns.get(keyword.lower(), keyword.lower())

    def row(self, problem: str, columns: Columns) -> dict[str, object]:
        """Return the problem's cells under each name that the function may know them by."""
        cells = {**columns, _PROBLEM: problem}
        typed = cells.pop(TYPED_ANSWER, None)
        if typed is not None and REFERENCE in cells:
            cells[REFERENCE] = typed
        row = dict(cells)
        for keyword in (*self._columns, *self._own_keywords):
            if self._column(keyword) in cells:
                row[keyword] = cells[self._column(keyword)]
        return row


class TrlChecker(TrlFunction):
    """A TRL function as the domain. It judges one whole completion at a time, and full marks are correct."""

    def __init__(
        self,
        name: str,
        function: Callable[..., Any],
        renamed: Mapping[str, str | None],
        options: Mapping[str, Any],
    ) -> None:
        passed_on = {option: value for option, value in options.items() if option != FULL_MARKS}
        super().__init__(function, renamed, passed_on)
        self._keywords.require_options(name, passed_on)
        self._full_marks = options.get(FULL_MARKS, 1)
        if type(self._full_marks) not in (int, float) or not self._full_marks > 0:
            raise LadderError(
                f"domain_options.{FULL_MARKS} is {self._full_marks!r}. Give what {name} pays for a right "
                "answer, as a number above 0."
            )

    def judge(
        self, problem: str, completion: str, columns: Columns, *, tokens: int, context: Context | None
    ) -> Verdict:
        """Outside a run there is no `context`, so the function is tried on text and then on messages."""
        if context is None:
            # A function for messages always raises on text, whereas `in` would quietly search a list.
            with suppress(TypeError, AttributeError, IndexError, ValueError):
                return self._verdict(problem, completion, columns, tokens, Context(str))
            context = Context(lambda text: [{"role": "user", "content": text}])
        return self._verdict(problem, completion, columns, tokens, context)

    def _verdict(self, problem: str, text: str, columns: Columns, tokens: int, context: Context) -> Verdict:
        # A server and a stored attempt tell only how many tokens there were.
        [value] = self.values(problem, columns, [text], [[None] * tokens], context)
        if value is None:
            return Verdict("unverifiable", DOES_NOT_APPLY)
        verdict = scored(value / self._full_marks)
        if not verdict and verdict.score > 1:
            raise AboveFullMarksError(
                f"the function paid {value:g}, though full marks are {self._full_marks:g}. Give what it pays "
                f"for a right answer as an option, such as domain_options.{FULL_MARKS}={value:g}"
            )
        return verdict


def _ignore(*_: object, **__: object) -> None:
    """Stands in for the trainer's logging."""
