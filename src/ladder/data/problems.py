"""Problems and their variants, as they are stored."""

import json
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from ladder.domain import REFERENCE, Columns, Effect, LoadedDomain
from ladder.storage.files import Record

OWN_COLUMNS = ("id", "problem", "answer")
"""The columns that ladder reads itself. Any others are for the domain."""

RULES = "rules"
GIVEN = "file"
"""The writer of the variants in `data.variants`."""

Status = Literal[
    "kept", "unparsable", "trivial", "leak", "duplicate", "unrelated", "unsolvable", "uncheckable"
]


def _plain(columns: Columns) -> Any:
    """A checker gets the same values before and after they are stored. `reference` is always text."""
    filled = {name: str(it) if name == REFERENCE else it for name, it in columns.items() if it is not None}
    return json.loads(json.dumps(filled, default=str)) if filled else {}


StoredColumns = Annotated[dict[str, Any], BeforeValidator(_plain), Field(exclude_if=lambda it: not it)]


class Problem(Record):
    """A root or a test problem. Of a test problem, only the final grade may use `answer` and `columns`."""

    id: str
    problem: str
    answer: str | None = None
    """The official one."""
    columns: StoredColumns = Field(default_factory=dict)
    """Those of its file's other columns that the domain takes. No prompt shows them."""

    def __hash__(self) -> int:
        return hash((self.id, self.problem))

    def without_answer(self) -> "Problem":
        """The columns go too, as they may give the answer away."""
        return Problem(id=self.id, problem=self.problem)

    def for_training(self, domain: LoadedDomain) -> "Problem":
        return self if domain.keeps(REFERENCE) else self.model_copy(update={"answer": None})

    def for_checker(self) -> Columns:
        return self.columns if self.answer is None else self.columns | {REFERENCE: self.answer}


class Variant(Record):
    """A node of a tree. The root is the node of depth 0, and has neither parent nor writer."""

    id: str
    problem: str
    root: str
    parent: str | None = None
    depth: int = 0
    writer: str | None = None
    """A model's name, `RULES`, `GIVEN`, or the name of a source in training."""
    effect: Effect | None = None
    transformations: tuple[str, ...] = ()
    persona: str | None = None
    temperature: float | None = None
    pass_rate: float | None = None
    """The share of the starting model's rollouts that were right, where that was probed."""
    status: Status | None = None
    """Set by screening."""
    columns: StoredColumns = Field(default_factory=dict)
    """For the checker, with the official answer under `reference`."""

    def __hash__(self) -> int:
        return hash((self.id, self.problem))

    def as_problem(self) -> Problem:
        others = {name: value for name, value in self.columns.items() if name != REFERENCE}
        return Problem(id=self.id, problem=self.problem, answer=self.columns.get(REFERENCE), columns=others)
