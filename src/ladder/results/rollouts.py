"""Every rollout of a run's training, as one Parquet file a step. `pandas.read_parquet` opens any folder here.

    rollouts/ARM/step-000001.parquet
    rollouts/ttrl/START/PROBLEM/step-000001.parquet

A file appears whole and is named by its step, so a step that is taken again replaces itself, and a reader
needs no lock. From S3 a reader fetches only the columns that it asks for.
"""

import os
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ladder.errors import LadderError
from ladder.results.arms import LADDER, TTRL
from ladder.storage.files import atomic
from ladder.storage.retry import retrying
from ladder.storage.s3 import Prefix, is_s3
from ladder.storage.s3_file import S3File

if TYPE_CHECKING:
    import pyarrow

ROLLOUTS = "rollouts"
STEP_FILE = re.compile(r"step-(\d+)\.parquet")
FILES_AT_ONCE = 8

Row = dict[str, Any]
"""A rollout, with the columns of `schema` as its keys."""


@cache
def schema() -> "pyarrow.Schema":
    """Return the columns of every file. docs/runs.md defines them."""
    import pyarrow as pa

    text, count, number, flag = pa.string(), pa.int32(), pa.float64(), pa.bool_()
    columns = {
        "arm": text,
        "started_from": text,
        "step": count,
        "group": count,
        "survey": flag,
        "root": text,
        "variant": text,
        "depth": count,
        "problem": text,
        "hint": text,
        "hint_kind": text,
        "hint_share": number,
        "completion": text,
        "answer": text,
        "verdict": text,
        "reason": text,
        "reward": number,
        "rewards": pa.map_(text, number),
        "advantage": number,
        "tokens": count,
        "truncated": flag,
    }
    return pa.schema(columns.items())


def step_file(step: int) -> str:
    return f"step-{step:06d}.parquet"


@dataclass(frozen=True)
class RolloutWriter:
    """Writes the steps of one training. Only its first rank may."""

    folder: Path
    arm: str
    started_from: str | None = None
    """In test-time RL, the arm whose weights it trains."""
    uploaded_to: str | None = None
    """Where the folder is kept, if that is S3. The steps from before a resume are only there."""

    @property
    def places(self) -> list[str]:
        return [str(self.folder), *filter(None, [self.uploaded_to])]

    def write(self, step: int, rows: Sequence[Mapping[str, Any]]) -> None:
        """Store a step. The rows need no `arm`, `started_from` or `step`."""
        import pyarrow
        import pyarrow.parquet

        shared = {"arm": self.arm, "started_from": self.started_from, "step": step}
        table = pyarrow.Table.from_pylist([{**row, **shared} for row in rows], schema())
        with atomic(self.folder / step_file(step)) as scratch, scratch.open("wb") as file:
            pyarrow.parquet.write_table(table, file, compression="zstd", write_statistics=False)


@dataclass(frozen=True)
class StepFile:
    """One step of one training."""

    step: int
    folder: str
    name: str
    size: int

    @property
    def location(self) -> str:
        return f"{self.folder}/{self.name}"


@dataclass(frozen=True)
class Rollouts:
    """Reads a run's rollouts, on this machine or in S3.

    Nothing is read until it is asked for:

        rollouts = ladder.load("runs/first").rollouts
        frame = rollouts.table(["step", "root", "verdict"], arms=["ladder"]).to_pandas()
        for row in rollouts.rows(steps=range(10, 21), verdicts=["correct"]):
            print(row["completion"])
    """

    location: str
    """The run's folder `rollouts`."""

    def __iter__(self) -> Iterator[Row]:
        return self.rows()

    def __len__(self) -> int:
        return sum(map(len, read_steps(self.files(), ["step"])))

    def arms(self) -> list[str]:
        """Return the arms that have a folder: LADDER, the controls, and then test-time RL."""
        if is_s3(self.location):
            names = retrying(Prefix(self.location).folders)()
        else:
            names = [path.name for path in Path(self.location).glob("[!.]*") if path.is_dir()]
        return sorted(names, key=lambda arm: (arm != LADDER, arm == TTRL, arm))

    def files(self, arms: Collection[str] = (), steps: Collection[int] | None = None) -> list[StepFile]:
        """Return the stored steps in order, by default of all arms."""
        found = []
        for arm in self.arms():
            if not arms or arm in arms:
                # Test-time RL has a folder for each problem, so its names do not start with their step.
                start = "" if arm == TTRL else _shared_start(steps)
                found += step_files(f"{self.location}/{arm}", start)
        return [file for file in found if steps is None or file.step in steps]

    def rows(
        self,
        columns: Sequence[str] | None = None,
        *,
        arms: Collection[str] = (),
        steps: Collection[int] | None = None,
        roots: Collection[str] = (),
        verdicts: Collection[str] = (),
    ) -> Iterator[Row]:
        """Yield the rollouts that pass every filter, with only a few steps in memory at a time."""
        for table in read_steps(self.files(arms, steps), columns, {"root": roots, "verdict": verdicts}):
            yield from table.to_pylist(maps_as_pydicts="strict")

    def table(
        self,
        columns: Sequence[str] | None = None,
        *,
        arms: Collection[str] = (),
        steps: Collection[int] | None = None,
        roots: Collection[str] = (),
        verdicts: Collection[str] = (),
    ) -> "pyarrow.Table":
        """Return the same as `rows`, in one table. Its `to_pandas()` gives a data frame."""
        import pyarrow

        tables = read_steps(self.files(arms, steps), columns, {"root": roots, "verdict": verdicts})
        return pyarrow.concat_tables([_empty_table(columns), *tables])


def step_files(folder: str, start: str = "") -> list[StepFile]:
    """Return the steps at any depth under a folder, of which the names begin with `start`."""
    sizes = retrying(Prefix(folder).sizes)(start) if is_s3(folder) else _local_sizes(Path(folder), start)
    files = []
    for name, size in sorted(sizes.items()):
        match = STEP_FILE.fullmatch(name.rpartition("/")[2])
        if match and "/." not in f"/{name}":
            files.append(StepFile(int(match[1]), folder, name, size))
    return files


def read_steps(
    files: Sequence[StepFile],
    columns: Sequence[str] | None = None,
    filters: Mapping[str, Collection[str]] | None = None,
) -> Iterator["pyarrow.Table"]:
    """Yield a table for each file. `filters` has, by column, the values to keep, or none to keep all."""
    import pyarrow.compute
    import pyarrow.parquet  # noqa: F401 - Threads that import a library at once can see it half initialised.

    empty = _empty_table(columns)
    wanted = {column: values for column, values in (filters or {}).items() if values}
    with ThreadPoolExecutor(FILES_AT_ONCE) as pool:

        def read_some(some: Sequence[StepFile]) -> list["pyarrow.Table"]:
            return list(pool.map(partial(_read, empty, wanted), some))

        for first in range(0, len(files), FILES_AT_ONCE):
            # This thread waits out an outage, since only it can be interrupted.
            yield from retrying(read_some)(files[first : first + FILES_AT_ONCE])


def _read(empty: "pyarrow.Table", filters: Mapping[str, Collection[str]], file: StepFile) -> "pyarrow.Table":
    """The filters' columns come first, so that a step with no match costs none of its text."""
    import pyarrow
    from pyarrow import compute, parquet

    try:
        with _open(file) as stream:
            stored = parquet.ParquetFile(stream, pre_buffer=False)
            keys, matches = stored.read(list(filters), use_threads=False), None
            for column, values in filters.items():
                own = compute.is_in(keys[column], pyarrow.array(list(values), pyarrow.string()))
                matches = own if matches is None else compute.and_(matches, own)
            if matches is not None and not compute.any(matches).as_py():
                return empty
            table = stored.read(empty.column_names, use_threads=False).cast(empty.schema)
            return table if matches is None else table.filter(matches)
    except FileNotFoundError:  # A training that resumes drops the steps past its checkpoint.
        return empty
    except (pyarrow.ArrowException, OSError, ValueError, KeyError) as error:
        raise LadderError(
            f"Cannot read {file.location}: {error}. Restore it from a copy, or delete it to read the others."
        ) from None


def _open(file: StepFile) -> Any:
    if is_s3(file.folder):
        return S3File(Prefix(file.folder), file.name, file.size)
    return Path(file.location).open("rb")


def _empty_table(columns: Sequence[str] | None) -> "pyarrow.Table":
    names = schema().names
    unknown = [column for column in columns or () if column not in names]
    if unknown:
        raise LadderError(f"Rollouts have no column {unknown[0]!r}. Choose from: {', '.join(names)}.")
    return schema().empty_table().select(list(columns or names))


def _shared_start(steps: Collection[int] | None) -> str:
    """Return what the names of those steps' files begin with, so that a listing can skip the others."""
    if not steps:
        return ""
    ends = (steps[0], steps[-1]) if isinstance(steps, range) else (min(steps), max(steps))
    first, last = map(step_file, ends)
    if len(first) != len(last):
        return ""
    return os.path.commonprefix([first, last])  # noqa: RUF071 - These are names, not paths.


def _local_sizes(folder: Path, start: str) -> dict[str, int]:
    paths = [folder / start] if STEP_FILE.fullmatch(start) else folder.rglob(f"{start}*")
    sizes = {}
    for path in paths:
        with suppress(FileNotFoundError):
            sizes[path.relative_to(folder).as_posix()] = path.stat().st_size
    return sizes
