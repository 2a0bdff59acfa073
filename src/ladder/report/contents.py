"""What a report shows, and the charts and trees that are made of it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ladder.config import Config
from ladder.evaluation.arms import BASE, LADDER
from ladder.evaluation.scores import Comparison, Score
from ladder.grading.checker_errors import CheckerErrors
from ladder.grading.records import Attempt
from ladder.hindsight.account import Account
from ladder.problems import Problem, Variant
from ladder.report.charts import Chart, Line, line_chart
from ladder.tracking.steps import PASS_RATE_AT_DEPTH, TEST_ACCURACY
from ladder.training.history import History
from ladder.ttrl.results import Result, Totals
from ladder.variants.funnel import Funnel

# A page with more formulas than this is slow to open.
MOST_VARIANTS_SHOWN = 3000


@dataclass(frozen=True)
class Branch:
    variant: Variant
    trained_rate: float | None
    """The pass rate of its latest groups in training."""
    children: Sequence["Branch"]


@dataclass(frozen=True)
class Outline:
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
        curves = {
            arm: {**start, **line} for arm in self.histories if (line := self._line(arm, TEST_ACCURACY))
        }
        rewards = {arm: self._line(arm, "reward/accuracy") for arm in self.histories}
        depths = sorted({variant.depth for variant in self.variants}) if LADDER in self.histories else []
        by_depth = {
            f"depth {depth}" if depth else "roots": self._line(LADDER, f"{PASS_RATE_AT_DEPTH}{depth}")
            for depth in depths
        }
        sizes = {
            size: self.scores[arm].accuracy for arm, size in self.trained_on.items() if arm in self.scores
        }
        charts = (
            line_chart("Test accuracy during training", "step", curves),
            line_chart("Correct attempts in training", "step", rewards),
            line_chart("Pass rate by depth", "step", by_depth),
            line_chart("Roots with a verified answer", "step", self._root_lines()),
            line_chart("Test accuracy by the number of variants", "variants", {"greedy": sizes})
            if len(sizes) > 1
            else None,
        )
        return [chart for chart in charts if chart]

    def ttrl_chart(self) -> Chart | None:
        if not self.results:
            return None
        solved = [result.ttrl.steps for result in self.results if result.ttrl.solution]
        marks = {0, *solved, max(result.ttrl.steps for result in self.results)}
        line = {mark: sum(steps <= mark for steps in solved) / len(self.results) for mark in marks}
        return line_chart("Attacked problems with a verified answer", "steps", {"ttrl": line}, stepped=True)

    def outlines(self) -> list[Outline]:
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

        return [Outline(branch(root), len(kept[root.id]), len(kept[root.id][room:])) for root in roots]

    def _root_lines(self) -> dict[str, Line]:
        roots = sum(variant.status == "kept" and not variant.depth for variant in self.variants)
        metrics = {"by the model": "roots/solved", "by any means": "roots/answered"}
        return {
            name: {step: count / roots for step, count in self._line(LADDER, metric).items()}
            for name, metric in metrics.items()
            if roots and LADDER in self.histories and self.config.train.hindsight
        }

    def _line(self, arm: str, metric: str) -> Line:
        return {
            step.step: step.metrics[metric] for step in self.histories[arm].steps if metric in step.metrics
        }
