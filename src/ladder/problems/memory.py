"""Reads problems that a Python program holds, by the rules for a file."""

import json
import re
from collections.abc import Iterable, Mapping
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ladder.domain import LoadedDomain
from ladder.errors import LadderError
from ladder.problems import loading
from ladder.problems.loading import Renamed, load_problems
from ladder.problems.records import Problem

IN_MEMORY = "<in memory>"
"""Stands for such problems in the config. The run's folder keeps the problems themselves."""

Rows = Iterable[str | Mapping[str, Any]]
"""Texts, or rows with a `problem`: a list, a Hugging Face `Dataset`, or a pandas `DataFrame`."""


def read_in_memory(rows: Rows, domain: LoadedDomain, *, role: str, columns: Renamed) -> list[Problem]:
    if isinstance(rows, str | Path | Mapping):
        raise LadderError(f"`{role}` takes a list of problems. For a file, set data.{role}.")
    if hasattr(rows, "to_json") and hasattr(rows, "iterrows"):
        rows = json.loads(rows.to_json(orient="records", double_precision=15))
    records = (dict(row) if isinstance(row, Mapping) else {"problem": row} for row in rows)
    with TemporaryDirectory() as scratch:
        path = Path(scratch, f"{role}.jsonl")
        with path.open("w", encoding="utf-8") as file:
            for record in islice(records, loading.MAX_PROBLEMS + 1):
                file.write(json.dumps(record, default=str) + "\n")
        try:
            return load_problems(str(path), domain, role=role, columns=columns)
        except LadderError as error:
            # The caller knows its argument and its rows, and not the scratch file.
            message = str(error).replace(str(path), f"`{role}`")
            raise LadderError(re.sub(r"(`,| in| by) line (?=\d)", r"\1 row ", message)) from None
