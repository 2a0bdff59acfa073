"""Renders the page of `ladder compare`, and writes it here or to S3."""

from io import BytesIO
from pathlib import Path

from ladder.errors import LadderError
from ladder.runs.charts import metric_charts, styles
from ladder.runs.compare import Compared
from ladder.runs.layout import RunFolder
from ladder.runs.pages import templates
from ladder.storage.files import write_text
from ladder.storage.s3 import Prefix, is_s3

PAGE = "compare.html"


def render_comparison(compared: Compared) -> str:
    page = templates().get_template("compare.html")
    return page.render(
        dict(compared),
        coverage=compared.coverage,
        styles=styles([group.name for group in compared.groups]),
        training_charts=metric_charts({group.name: group.curves for group in compared.groups}),
    )


def write_comparison(compared: Compared, out: str) -> str:
    """Write the page to an `.html` file, or into a folder, and return where it is."""
    place = str(Prefix(out) if is_s3(out) else Path(out).expanduser().resolve())
    if not place.lower().endswith((".html", ".htm")):
        place = f"{place}/{PAGE}"
    for group in compared.groups:
        for run in group.runs.values():
            for own in RunFolder(Path()).own_paths():
                if f"{place}/".startswith(f"{run}/{own}/"):
                    raise LadderError(f"The page would change {own} of the run {run}. Change --out.")
    page = render_comparison(compared)
    if is_s3(place):
        folder, _, name = place.rpartition("/")
        Prefix(folder).upload(name, BytesIO(page.encode()))
    else:
        write_text(Path(place), page)
    return place
