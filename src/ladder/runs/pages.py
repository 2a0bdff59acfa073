"""The templates of the report and of a comparison. They escape all text."""

from collections.abc import Callable, Iterable
from typing import TypeVar

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from ladder.runs.charts import MAX_POINTS

Item = TypeVar("Item")


def templates() -> Environment:
    environment = Environment(
        loader=PackageLoader("ladder.runs"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"percent": "{:.1%}".format, "count": "{:,.0f}".format, "cut": cut}
    environment.globals |= {"MAX_POINTS": MAX_POINTS, "fill": fill}
    return environment


def cut(text: str, limit: int = 300) -> str:
    """Leave out the middle of a long text. A reply has its answer at the end."""
    if len(text) <= limit:
        return text
    return f"{text[: limit // 2]} [… {len(text) - limit:,} characters left out …] {text[-limit // 2 :]}"


def fill(items: Iterable[Item], render: Callable[[Item], str], room: int) -> tuple[Markup, int]:
    """Render items with a macro for as long as they fit in `room` bytes. Return that, and their number."""
    parts = []
    for item in items:
        part = render(item)
        room -= len(part.encode())
        if room < 0:
            break
        parts.append(part)
    return Markup().join(parts), len(parts)
