"""The templates of the report and of a comparison. They escape all text."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from ladder.runs.charts import MAX_POINTS


def templates() -> Environment:
    environment = Environment(
        loader=PackageLoader("ladder.runs"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"percent": "{:.1%}".format, "count": "{:,.0f}".format, "cut": cut}
    environment.globals["MAX_POINTS"] = MAX_POINTS
    return environment


def cut(text: str, limit: int = 300) -> str:
    """Leave out the middle of a long text. A reply has its answer at the end."""
    if len(text) <= limit:
        return text
    return f"{text[: limit // 2]} [… {len(text) - limit:,} characters left out …] {text[-limit // 2 :]}"
