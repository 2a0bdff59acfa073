"""Problems and their variants, as they are stored."""

import json
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from ladder.domain import REFERENCE, Columns, Effect, LoadedDomain
from ladder.storage.files import Record

OWN_COLUMNS = ("id", "problem", "answer")
"""The columns that ladder reads itself. Any others are for the domain."""

RULES = "rules"
HINTS = "hints"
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
Solution = Annotated[str | None, Field(exclude_if=lambda it: it is None)]


class Problem(Record):
    """A root or a test problem. Of a test problem, only the final grade may use `answer` and `columns`."""

    id: str
    problem: str
    answer: str | None = None
    """The official one."""
    columns: StoredColumns = Field(default_factory=dict)
    """Those of its file's other columns that the domain takes. No prompt shows them."""
    solution: Solution = None
    """A worked solution. That of a held-out problem is never used."""
    system: str | None = Field(default=None, exclude=True)
    """Its row's system message, until the plan has given that a place in the prompt."""

    def __hash__(self) -> int:
        return hash((self.id, self.problem))

    def without_answer(self) -> "Problem":
        """The columns go too, as they may give the answer away."""
        return Problem(id=self.id, problem=self.problem)

    def without_solution(self) -> "Problem":
        return self if self.solution is None else self.model_copy(update={"solution": None})

    def for_training(self, domain: LoadedDomain) -> "Problem":
        answer = self.answer if domain.keeps(REFERENCE) else None
        solution = self.solution if domain.trains_with_reference else None
        return self.model_copy(update={"answer": answer, "solution": solution})

    def for_checker(self) -> Columns:
        return self.columns if self.answer is None else self.columns | {REFERENCE: self.answer}


class Hint(Record):
    """The help that makes a root easier and leaves its answer as it is. The checker never sees it."""

    kind: Literal["solution", "rollout", "masked", "choices"]
    text: str
    """The start of a solution or of a right rollout begins the reply. The others follow the problem."""
    share: float
    """Roughly how much of the work it does, between 0 and 1."""
    chance: float = 0.0
    """The pass rate that guessing would get."""

    @property
    def begins_the_reply(self) -> bool:
        return self.kind in ("solution", "rollout")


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
    solution: Solution = None
    """A root's worked solution."""
    hint: Hint | None = Field(default=None, exclude_if=lambda it: it is None)
    """If it has one, its problem and its columns are those of its parent."""

    def __hash__(self) -> int:
        return hash((self.id, self.problem))

    def as_problem(self) -> Problem:
        others = {name: value for name, value in self.columns.items() if name != REFERENCE}
        return Problem(id=self.id, problem=self.problem, answer=self.columns.get(REFERENCE), columns=others)
