"""Problems and their variants, and the reading of users' problem files."""

from glob import glob
from pathlib import Path
from typing import Literal

from ladder.domain import Domain, Effect
from ladder.errors import LadderError, UnreadableError
from ladder.remote.fetch import s3_files
from ladder.remote.s3 import is_s3
from ladder.rows import read_rows
from ladder.storage import Record

MAX_FAULTS_SHOWN = 10
RULES = "rules"

Status = Literal["kept", "unparsable", "trivial", "leak", "duplicate", "unrelated", "unsolvable"]


class Problem(Record):
    """A root or a test problem. `answer` is the official one, which only the final grade may use."""

    id: str
    problem: str
    answer: str | None = None

    def without_answer(self) -> "Problem":
        return Problem(id=self.id, problem=self.problem)


class Variant(Record):
    """A node of a tree. The root is the node of depth 0, and has neither parent nor writer."""

    id: str
    problem: str
    root: str
    parent: str | None = None
    depth: int = 0
    writer: str | None = None
    """A model's name, or `RULES`."""
    effect: Effect | None = None
    transformations: tuple[str, ...] = ()
    persona: str | None = None
    temperature: float | None = None
    pass_rate: float | None = None
    """The share of the starting model's attempts that were right, where that was probed."""
    status: Status | None = None
    """Set by screening."""


def load_problems(source: str, domain: Domain) -> list[Problem]:
    """Read a shipped set by its name, a file, or the files that match a pattern.

    Every bad row is reported at once.
    """
    paths = _files(source, domain)
    problems: list[Problem] = []
    taken: dict[str, tuple[Path, int]] = {}
    faults: list[str] = []
    for position, (path, row) in enumerate(((p, row) for p in paths for row in read_rows(p)), start=1):
        name, where = row.cells.get("id") or str(position), f"{path}, line {row.line}"
        owner, line = taken.setdefault(name, (path, row.line))
        if (owner, line) != (path, row.line):
            faults.append(
                f"{where}: the id {name!r} is taken by line {line}{f' of {owner}' * (owner != path)}."
            )
        try:
            text = domain.read(row.cells["problem"])
            problems.append(Problem(id=name, problem=text, answer=row.cells.get("answer") or None))
        except UnreadableError as error:
            faults.append(f"{where}: cannot read {row.cells['problem'][:80]!r}: {error}")
        if len(faults) >= MAX_FAULTS_SHOWN:
            faults.append("The rest was not checked.")
            break
    if faults:
        raise LadderError("\n".join(faults))
    if not problems:
        raise LadderError(f"{source} holds no problems.")
    return problems


def _files(source: str, domain: Domain) -> list[Path]:
    if is_s3(source):
        if not (copies := s3_files(source, pattern=True)):
            raise LadderError(
                f"No object is at {source}. Name one, or a pattern such as s3://bucket/exams/*.csv."
            )
        return copies
    path = domain.problem_sets.get(source) or Path(source).expanduser()
    if path.is_dir():
        raise LadderError(f"{source} is a folder. Name a file, or a pattern such as '{path / '*.jsonl'}'.")
    if paths := [path] if path.exists() else sorted(map(Path, glob(str(path)))):  # noqa: PTH207
        return paths
    shipped = ", ".join(sorted(domain.problem_sets)) or "none"
    raise LadderError(f"{source} is neither a file nor a shipped problem set (shipped: {shipped}).")
