"""Draws the charts of the report and of a comparison, as SVG images.

Names stay out of the images. The page writes the legend, and so escapes it.
"""

import base64
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from io import BytesIO
from statistics import fmean

import numpy as np

from ladder.results.steps import TEST_ACCURACY, VALIDATION_ACCURACY
from ladder.runs.curves import Curves, Line

COLOURS = (
    *("#1f6feb", "#d1680b", "#1a7f37", "#8250df", "#bf3989"),
    *("#57606a", "#0e9aa7", "#9a8400", "#c2202b", "#6e4a2e"),
)
# Once the colours run out.
STROKES = ("solid", "dashed", "dotted")
MAX_MARKED_POINTS = 25
MAX_POINTS = 150
# From here on, the ticks read 200k or 5M.
MAX_PLAIN_TICK = 100_000
MAX_OTHER_METRICS = 12
NO_GRADIENT = "share/no_gradient_groups"

SHARES = {
    TEST_ACCURACY: "Test accuracy",
    VALIDATION_ACCURACY: "Validation accuracy",
    "reward/accuracy": "Pass rate in training",
    NO_GRADIENT: "Groups with a gradient",
    "share/truncated": "Rollouts cut off",
    "hints/accuracy": "Pass rate with a hint",
}
AMOUNTS = {
    "loss": "Loss",
    "loss/supervised": "Supervised loss",
    "completion_length": "Length, in tokens",
    "entropy": "Entropy",
    "kl": "KL from the starting model",
    "reward/total": "Reward",
}
# Each metric that begins so is plotted too, under its own name.
FAMILIES = ("reward/", "hints/", "solutions/", "loss/")


@dataclass(frozen=True)
class Style:
    colour: str
    stroke: str


@dataclass(frozen=True)
class Chart:
    title: str
    source: str = field(repr=False)
    """A `data:` URL."""
    legend: Mapping[str, Style]


def styles(names: Sequence[str]) -> dict[str, Style]:
    found = {}
    for index, name in enumerate(names):
        turn, colour = divmod(index, len(COLOURS))
        found[name] = Style(COLOURS[colour], STROKES[turn % len(STROKES)])
    return found


def metric_charts(trainings: Mapping[str, Sequence[Curves]]) -> list[Chart]:
    """Return a chart of each metric that some training has. `trainings` has each one's seeds, by its name."""
    present = {metric for seeds in trainings.values() for curves in seeds for metric in curves}
    titles = SHARES | AMOUNTS
    others = sorted(metric for metric in present - titles.keys() if metric.startswith(FAMILIES))
    charts = []
    for metric in (*titles, *others[:MAX_OTHER_METRICS]):
        lines = {}
        for name, seeds in trainings.items():
            lines[name] = [_as_shown(metric, curves[metric]) for curves in seeds if metric in curves]
        charts.append(line_chart(titles.get(metric, metric), lines, is_share=metric in SHARES))
    return [chart for chart in charts if chart]


def line_chart(
    title: str,
    lines: Mapping[str, Sequence[Line]],
    *,
    x_label: str = "step",
    is_share: bool = True,
    stepped: bool = False,
) -> Chart | None:
    """Plot the mean of each name's lines, in a band from the lowest to the highest. None has no point."""
    legend = {name: style for name, style in styles(list(lines)).items() if any(lines[name])}
    if not legend:
        return None
    from matplotlib import rc_context
    from matplotlib.figure import Figure
    from matplotlib.ticker import EngFormatter, MaxNLocator

    # The salt makes the same data give the same bytes.
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "ladder", "font.size": 10}):
        # Fixed margins line the charts up, and spare a second drawing to measure the labels.
        figure = Figure(figsize=(4.2, 2.5))
        axes = figure.add_axes((0.15, 0.18, 0.82, 0.75))
        for name, style in legend.items():
            steps, mean, lowest, highest = _points(lines[name])
            if len(lines[name]) > 1:
                axes.fill_between(steps, lowest, highest, color=style.colour, alpha=0.15, linewidth=0)
            axes.plot(
                steps,
                mean,
                color=style.colour,
                linestyle=style.stroke,
                linewidth=1.4,
                marker="o" if len(steps) <= MAX_MARKED_POINTS else "",
                markersize=3,
                drawstyle="steps-post" if stepped else "default",
            )
        axes.set_xlabel(x_label)
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))
        if axes.dataLim.xmax >= MAX_PLAIN_TICK:
            axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 2.5, 5, 10]))
        if is_share:
            # A rise from 1% to 4% would not show on a scale to 100%.
            top = min(1.0, max(0.04, 1.15 * axes.dataLim.ymax))
            axes.set_ylim(-0.04 * top, 1.04 * top)
            axes.yaxis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
        else:
            axes.ticklabel_format(axis="y", scilimits=(-4, 5), useOffset=False)
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(axis="y", color="#e6e8eb")
        image = BytesIO()
        figure.savefig(image, format="svg", metadata={"Date": None})
    return Chart(title, f"data:image/svg+xml;base64,{base64.b64encode(image.getvalue()).decode()}", legend)


def _as_shown(metric: str, line: Line) -> Line:
    return {step: 1 - share for step, share in line.items()} if metric == NO_GRADIENT else line


def _points(lines: Sequence[Line]) -> np.ndarray:
    """Return four rows: the steps, and the mean, lowest and highest value of the lines that have each.

    A long line is averaged over runs of steps, so that a chart's size does not grow with training.
    """
    points = []
    for step in sorted(set().union(*lines)):
        values = [line[step] for line in lines if step in line]
        points.append((step, fmean(values), min(values), max(values)))
    parts = np.array_split(np.array(points), min(len(points), MAX_POINTS))
    return np.array([part.mean(axis=0) for part in parts]).T
