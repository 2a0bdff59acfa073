"""Renders `report.html`: `render` fills the templates with the `Contents` and their charts and trees.

All text is escaped; only a domain's typesetting goes in as markup.
"""

import base64
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from io import BytesIO

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from ladder.config import Config
from ladder.config.loading import to_yaml
from ladder.curriculum.findings import Account
from ladder.curriculum.funnel import Funnel
from ladder.data import RULES, Problem, Variant
from ladder.domain import Typesetter
from ladder.domain.code import is_trusted
from ladder.errors import NotADomainError, UnreadableError
from ladder.grading.attempts import Attempt, CheckerErrors
from ladder.results.arms import BASE, LADDER
from ladder.results.scores import Comparison, Score
from ladder.results.steps import PASS_RATE_AT_DEPTH, TEST_ACCURACY
from ladder.trainer.history import History
from ladder.trainer.ttrl.results import Result, Totals

COLOURS = ("#1f6feb", "#d1680b", "#1a7f37", "#8250df", "#bf3989", "#57606a")
MOST_MARKED_POINTS = 25
# A page with more formulas than this is slow to open.
MOST_VARIANTS_SHOWN = 3000

Line = Mapping[int, float]


@dataclass(frozen=True)
class Chart:
    title: str
    source: str
    """A `data:` URL."""


@dataclass(frozen=True)
class Branch:
    variant: Variant
    trained_rate: float | None
    """The pass rate of its latest groups in training."""
    children: Sequence["Branch"]


@dataclass(frozen=True)
class Tree:
    """A root's tree, as far as it is shown."""

    top: Branch
    kept: int
    hidden: int


@dataclass(frozen=True)
class Contents:
    name: str
    config: Config
    versions: Mapping[str, Sequence[str]]
    notes: Sequence[str]
    test: Sequence[Problem]
    scores: Mapping[str, Score]
    comparisons: Sequence[Comparison]
    answers: Mapping[str, Mapping[str, Attempt]]
    """By arm, and then by problem."""
    histories: Mapping[str, History]
    trained_on: Mapping[str, int]
    variants: Sequence[Variant]
    account: Account
    funnel: Funnel | None
    totals: Totals | None
    results: Sequence[Result]
    checker_errors: CheckerErrors | None = None
    contaminated: frozenset[str] = frozenset()

    def training_charts(self) -> list[Chart]:
        start = {0: self.scores[BASE].accuracy} if BASE in self.scores else {}
        curves = {}
        for arm in self.histories:
            if line := self._line(arm, TEST_ACCURACY):
                curves[arm] = {**start, **line}
        rewards = {arm: self._line(arm, "reward/accuracy") for arm in self.histories}
        depths = sorted({variant.depth for variant in self.variants}) if LADDER in self.histories else []
        by_depth = {
            f"depth {depth}" if depth else "roots": self._line(LADDER, f"{PASS_RATE_AT_DEPTH}{depth}")
            for depth in depths
        }
        sizes = {
            size: self.scores[arm].accuracy for arm, size in self.trained_on.items() if arm in self.scores
        }
        charts = [
            _line_chart("Test accuracy during training", "step", curves),
            _line_chart("Correct rollouts in training", "step", rewards),
            _line_chart("Pass rate by depth", "step", by_depth),
            _line_chart("Roots with a verified answer", "step", self._root_lines()),
        ]
        if len(sizes) > 1:
            title = "Test accuracy by the number of variants"
            charts.append(_line_chart(title, "variants", {"greedy": sizes}))
        return [chart for chart in charts if chart]

    def ttrl_chart(self) -> Chart | None:
        if not self.results:
            return None
        solved = [result.ttrl.steps for result in self.results if result.ttrl.solution]
        marks = {0, *solved, max(result.ttrl.steps for result in self.results)}
        line = {mark: sum(steps <= mark for steps in solved) / len(self.results) for mark in marks}
        return _line_chart("Searched problems with a verified answer", "steps", {"ttrl": line}, stepped=True)

    def trees(self) -> list[Tree]:
        """Show the shallowest kept variants of each tree, with whatever dropped ones stand above them."""
        given = [variant for variant in self.variants if variant.parent is None and variant.depth]
        roots = [variant for variant in self.variants if not variant.depth] + given[:MOST_VARIANTS_SHOWN]
        by_id = {variant.id: variant for variant in (*self.variants, *self.account.grown)}
        kept: dict[str, list[Variant]] = defaultdict(list)
        for variant in sorted(by_id.values(), key=lambda variant: variant.depth):
            if variant.status == "kept" and variant.parent is not None:
                kept[variant.root].append(variant)
        room = MOST_VARIANTS_SHOWN // max(len(kept), 1)
        children: dict[str, dict[str, Variant]] = defaultdict(dict)
        for variant in (variant for tree in kept.values() for variant in tree[:room]):
            while variant.parent is not None:
                children[variant.parent][variant.id] = variant
                variant = by_id[variant.parent]
        tallies = self.histories[LADDER].tallies if LADDER in self.histories else {}

        def branch(variant: Variant) -> Branch:
            # A tally of step 0 is only the probe's.
            tally = tallies.get(variant.id)
            rate = tally.solved / (tally.solved + tally.failed) if tally and tally.step else None
            return Branch(variant, rate, [branch(child) for child in children[variant.id].values()])

        return [Tree(branch(root), len(kept[root.id]), len(kept[root.id][room:])) for root in roots]

    def _root_lines(self) -> dict[str, Line]:
        roots = sum(variant.status == "kept" and not variant.depth for variant in self.variants)
        lines: dict[str, Line] = {}
        if roots and LADDER in self.histories and self.config.train.hindsight:
            for name, metric in (("by the model", "roots/solved"), ("by any means", "roots/answered")):
                lines[name] = {step: count / roots for step, count in self._line(LADDER, metric).items()}
        return lines

    def _line(self, arm: str, metric: str) -> Line:
        return {
            step.step: step.metrics[metric] for step in self.histories[arm].steps if metric in step.metrics
        }


def render(contents: Contents) -> str:
    config = contents.config
    domain = None
    if is_trusted(config.domain):
        with suppress(NotADomainError):  # The report needs it only to typeset.
            domain = config.load_domain()

    def typeset(problem: str, answer: str | None = None) -> Markup:
        if isinstance(domain, Typesetter):
            with suppress(UnreadableError):
                return Markup(domain.typeset(problem, answer))
        return Markup("<code>{}</code>").format(problem if answer is None else answer)

    templates = Environment(
        loader=PackageLoader("ladder.runs"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"percent": "{:.1%}".format, "count": "{:,.0f}".format}
    return templates.get_template("report.html").render(
        vars(contents),
        training_charts=contents.training_charts(),
        ttrl_chart=contents.ttrl_chart(),
        trees=contents.trees(),
        config_text=to_yaml(config),
        typeset=typeset,
        RULES=RULES,
    )


def _line_chart(
    title: str, x_label: str, lines: Mapping[str, Line], *, stepped: bool = False
) -> Chart | None:
    """Plot shares from 0 to 1 over steps or counts, or return None if there is no point to draw."""
    lines = {name: line for name, line in lines.items() if line}
    if not lines:
        return None
    from matplotlib import rc_context
    from matplotlib.figure import Figure
    from matplotlib.ticker import MaxNLocator, PercentFormatter

    # The salt makes the same data give the same bytes.
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "ladder", "font.size": 9}):
        figure = Figure(figsize=(4.8, 2.8), layout="constrained")
        axes = figure.subplots()
        for index, (name, line) in enumerate(lines.items()):
            axes.plot(
                *zip(*sorted(line.items()), strict=True),
                label=name,
                color=COLOURS[index % len(COLOURS)],
                marker="o" if len(line) <= MOST_MARKED_POINTS else "",
                markersize=3,
                drawstyle="steps-post" if stepped else "default",
            )
        axes.set(xlabel=x_label, ylim=(-0.03, 1.03))
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(axis="y", color="#e6e8eb")
        figure.legend(loc="outside upper left", ncols=4, frameon=False)
        image = BytesIO()
        figure.savefig(image, format="svg", metadata={"Date": None})
    return Chart(title, f"data:image/svg+xml;base64,{base64.b64encode(image.getvalue()).decode()}")
