"""A sweep's folder: the names of its runs, and `sweep.json`, which lists them.

Several commands or pods may work on one sweep at once, each on runs of its own. So the record is only ever
changed by `update_sweep`, which locks it for that moment.
"""

import fcntl
import hashlib
import json
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, Field

from ladder.config.grid import SEED
from ladder.errors import LadderError, NewerFormatError
from ladder.runs.layout import RunFolder
from ladder.runs.plan import SETTINGS
from ladder.runs.seeds import REPEATS, Repeats
from ladder.storage.fetch import contains_file
from ladder.storage.files import Record, read_record, write_text
from ladder.storage.lease import Lease
from ladder.storage.mlflow_store import DEFAULT_HOME
from ladder.storage.retry import retrying
from ladder.storage.s3 import Prefix, is_s3

SWEEP, COMPARISON, LOCK = "sweep.json", "compare.html", ".sweep-lock"
RUN_NAME = r"(?:seed-|[^/]+,seed=)\d+"
MAX_VALUE_LENGTH, MAX_NAME_LENGTH = 32, 160
LOCK_SECONDS = 300

R = TypeVar("R", bound=Record)


class SweptRun(BaseModel):
    model_config = ConfigDict(frozen=True)

    name: str = Field(pattern=f"^{RUN_NAME}$")
    """Its folder, in the sweep's."""
    settings: dict[str, Any]
    """The swept keys and the seed."""
    validation: float | None = None
    """The trained model's accuracy on the validation problems."""
    test: dict[str, float] = Field(default_factory=dict)
    """By arm, the accuracy on the test problems. It is empty unless the run is finished and counts."""
    error: str | None = None
    """Why its last start failed."""

    @property
    def combination(self) -> str:
        """What the seeds of one combination have in common."""
        return self.name.rpartition(",")[0]


class SweepSummary(Record):
    """The content of `sweep.json`."""

    runs: tuple[SweptRun, ...]
    best: str | None = None
    """The name of the run that was chosen on the validation problems."""
    notes: tuple[str, ...] = ()
    mlflow_run: str | None = None

    def with_runs(self, *runs: SweptRun) -> "SweepSummary":
        """Add the runs, each in the place of any that has its name."""
        by_name = {run.name: run for run in (*self.runs, *runs)}
        return self.model_copy(update={"runs": tuple(by_name.values())})


def run_name(settings: Mapping[str, Any]) -> str:
    """Return `seed-0`, or such as `learning_rate=1e-05,seed=0`, whatever the order of the keys."""
    keys = sorted(settings.keys() - {SEED})
    if not keys:
        return f"seed-{settings[SEED]}"
    endings = [key.rpartition(".")[2] for key in keys]
    parts = []
    for key, ending in zip(keys, endings, strict=True):
        label = ending if [*endings, SEED].count(ending) == 1 else key
        parts.append(f"{_plain(label, MAX_NAME_LENGTH)}={_plain(shown(settings[key]), MAX_VALUE_LENGTH)}")
    name = ",".join(parts)
    return f"{name if len(name) <= MAX_NAME_LENGTH else _plain(name, MAX_NAME_LENGTH)},seed={settings[SEED]}"


def shown(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, sort_keys=True)


def _plain(text: str, length: int) -> str:
    """Return text that a folder's name can hold. Where it has to be changed, a digest keeps it unique."""
    words = re.findall(r"[A-Za-z0-9_.-]+", text)
    if words == [text] and len(text) <= length:
        return text
    digest = hashlib.sha256(text.encode(errors="replace")).hexdigest()[:8]
    return f"{'-'.join(words)[len(digest) + 1 - length :]}-{digest}".lstrip("-.")


def sweep_location(out: str) -> str:
    return str(Prefix(out) if is_s3(out) else Path(out).expanduser())


def mlflow_home(location: str) -> Path:
    """Return where the embedded MLflow store of the sweep's runs is, as `RunFolder.parent` does."""
    return (DEFAULT_HOME if is_s3(location) else Path(location)).resolve()


def runs_in(location: str) -> list[str]:
    """Return the names of the runs that `--seeds` or `--sweep` has begun in a folder, even in a run's."""
    folders = Prefix(location).folders() if is_s3(location) else [p.name for p in Path(location).glob("*")]
    names = [name for name in folders if re.fullmatch(RUN_NAME, name)]
    begun = [name for name in names if contains_file(f"{location}/{name}", f"plan/{SETTINGS}")]
    return sorted(begun, key=in_natural_order)


def begun_runs(location: str) -> list[SweptRun]:
    """Return the sweep's runs that have a plan. There are none if the folder is no sweep's."""
    begun = runs_in(location)
    return [run for run in read_sweep(location).runs if run.name in begun] if begun else []


def in_natural_order(name: str) -> str:
    """`seed-2` comes before `seed-10`."""
    return re.sub(r"\d+", lambda number: number[0].zfill(12), name)


def read_sweep(location: str) -> SweepSummary:
    """Return the record, which is empty for a new sweep. Earlier releases kept no list of their seeds."""
    _read(location, REPEATS, Repeats)  # This refuses a user's own file, which the sweep would write over.
    stored = _read(location, SWEEP, SweepSummary)
    if stored:
        return stored
    runs = []
    for name in runs_in(location):
        seed = re.fullmatch(r"seed-(0|[1-9]\d*)", name)
        if seed:
            runs.append(SweptRun(name=name, settings={SEED: int(seed[1])}))
    return SweepSummary(runs=tuple(runs))


def update_sweep(location: str, change: Callable[[SweepSummary], SweepSummary]) -> SweepSummary:
    with _locked(location):
        changed = change(read_sweep(location))
        store(location, SWEEP, changed.model_dump_json(indent=2) + "\n")
    return changed


def note_failure(location: str, name: str, error: str) -> None:
    def change(sweep: SweepSummary) -> SweepSummary:
        return sweep.with_runs(*(r.model_copy(update={"error": error}) for r in sweep.runs if r.name == name))

    update_sweep(location, change)


def sweep_of(folder: RunFolder) -> SweepSummary | None:
    """Return the sweep that a run is part of, however the run was opened."""
    if not re.fullmatch(RUN_NAME, folder.name):
        return None
    above = folder.location.rpartition("/")[0] if is_s3(folder.location) else str(folder.parent)
    sweep = retrying(_read)(above, SWEEP, SweepSummary)
    return sweep if sweep and any(run.name == folder.name for run in sweep.runs) else None


def store(location: str, name: str, text: str) -> None:
    """Write one of the sweep's own files."""
    if is_s3(location):
        retrying(Prefix(location).upload)(name, BytesIO(text.encode()))
    else:
        write_text(Path(location, name), text)


def _read(location: str, name: str, kind: type[R]) -> R | None:
    with TemporaryDirectory() as scratch:
        path = Path(scratch if is_s3(location) else location, name)
        if not (Prefix(location).download(name, path) if is_s3(location) else path.is_file()):
            return None
        try:
            return read_record(path, kind)
        except NewerFormatError:
            raise
        except LadderError:
            raise LadderError(f"{location} has a {name} that is not ladder's. Change --out.") from None


@contextmanager
def _locked(location: str) -> Iterator[None]:
    with ExitStack() as stack:
        if is_s3(location):
            lease = Lease(Prefix(f"{location}/{LOCK}"))
            retrying(lease.acquire)(patience=LOCK_SECONDS)
            stack.enter_context(lease.kept())
        else:
            try:
                Path(location).mkdir(parents=True, exist_ok=True)
                fcntl.flock(stack.enter_context(Path(location, LOCK).open("w")), fcntl.LOCK_EX)
            except OSError as error:
                raise LadderError(f"Cannot write to {location}: {error.strerror}. Change --out.") from None
        yield
