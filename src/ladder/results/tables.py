"""Records as rows that `pandas.DataFrame` takes as they are. Nothing here imports pandas."""

from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel

from ladder.data import Variant
from ladder.domain import REFERENCE


class Row(dict[str, Any]):
    """A record's plain values by name, which also has the record's attributes.

    So `attempt["verdict"]`, `attempt.verdict` and `attempt.is_correct` all work.
    """

    def __init__(self, record: BaseModel, cells: Mapping[str, Any] | None = None) -> None:
        super().__init__(_fields(record) if cells is None else cells)
        self._record = record

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):  # Copying and unpickling ask before there is a record.
            raise AttributeError(name)
        if name in self and not hasattr(self._record, name):
            return self[name]
        return getattr(self._record, name)

    def __eq__(self, other: object) -> bool:
        return self._record == other if isinstance(other, BaseModel) else super().__eq__(other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(self._record)


class Table(list[dict[str, Any]]):
    """A list of rows. A cell shows its size and its columns, since the rows may take megabytes."""

    def __repr__(self) -> str:
        columns = dict.fromkeys(name for row in self for name in row)
        return f"<{len(self):,} rows: {', '.join(columns)}>" if self else "<0 rows>"


def variant_row(variant: Variant) -> Row:
    """Spread the nested fields over columns. Those of a hint are named as in the rollouts."""
    cells, hint = _fields(variant), variant.hint
    cells |= {
        "transformations": "; ".join(variant.transformations),
        "hint": hint.text if hint else None,
        "hint_kind": hint.kind if hint else None,
        "hint_share": hint.share if hint else None,
    }
    columns = dict(cells.pop("columns"))
    cells["answer"] = columns.pop(REFERENCE, None)
    return Row(variant, cells | {f"columns.{name}": value for name, value in columns.items()})


def _fields(record: BaseModel) -> dict[str, Any]:
    """Unlike `model_dump`, this keeps the empty fields, so that every table has the same columns."""
    return {name: value for name, value in record if name != "format"}
