"""Renders `report.html`: `render` fills the templates with the `Contents` and their charts and trees.

All text is escaped; only a domain's typesetting goes in as markup. Whatever grows with a run has its `ROOM`
on the page, and says what it left out.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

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
from ladder.results.arms import BASE, LADDER, TTRL
from ladder.results.scores import Comparison, Score
from ladder.results.steps import PASS_RATE_AT_DEPTH, TEST_ACCURACY
from ladder.runs.charts import Chart, line_chart, metric_charts
from ladder.runs.climbs import Climbs, Reach
from ladder.runs.curves import Curves, curves_of
from ladder.runs.departures import Departure
from ladder.runs.pages import cut, templates
from ladder.trainer.history import History
from ladder.trainer.ttrl.results import Result, Totals

# In bytes. With the parts of a fixed size, a report stays under 10 MB.
ROOM = {
    "notes": 100_000,
    "charts": 1_200_000,
    "climbs": 2_000_000,
    "ttrl": 400_000,
    "trees": 2_500_000,
    "problems": 3_000_000,
}
# A page with more formulas than this is slow to open.
MAX_VARIANTS_SHOWN = 3000
MAX_TREES_SHOWN = 300
MAX_VARIANTS_OF_A_TREE = 400
# In characters. Between these, the replies share half of their part's room.
MIN_REPLY_SHOWN, MAX_REPLY_SHOWN = 1200, 30_000
MAX_FORMULA, MAX_MATHML = 1000, 10_000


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
    copies: Mapping[str, str] = field(default_factory=dict)
    climbs: Climbs | None = None
    shortfall: str | None = None
    departures: Sequence[Departure] = ()

    def training_charts(self) -> list[Chart]:
        curves = {arm: curves_of(history.steps) for arm, history in self.histories.items()}
        for own in curves.values():
            if TEST_ACCURACY in own and BASE in self.scores:
                own[TEST_ACCURACY][0] = self.scores[BASE].accuracy
        sizes = {
            size: self.scores[arm].accuracy for arm, size in self.trained_on.items() if arm in self.scores
        }
        charts = [
            *metric_charts({arm: [own] for arm, own in curves.items()}),
            self._depth_chart(curves.get(LADDER, {})),
            self._root_chart(curves.get(LADDER, {})),
        ]
        if len(sizes) > 1:
            title = "Test accuracy by the number of variants"
            charts.append(line_chart(title, {"greedy": [sizes]}, x_label="variants"))
        return [chart for chart in charts if chart]

    def ttrl_charts(self) -> list[Chart]:
        if not (self.totals and self.results):
            return []
        title, curves = "Searched problems with a verified answer", self.totals.solved_by_tokens
        by_tokens = {arm: [dict(points)] for arm, points in curves.items()}
        searches = [result.ttrl for result in self.results]
        solved = [search.steps for search in searches if search.solution and not search.attempts]
        marks = {0, *solved, max(search.steps for search in searches)}
        by_steps = {mark: sum(steps <= mark for steps in solved) / self.totals.attacked for mark in marks}
        charts = [
            line_chart(title, by_tokens, x_label="tokens spent on a problem", stepped=True),
            line_chart("Those solved in training", {TTRL: [by_steps]}, x_label="steps", stepped=True),
        ]
        return [chart for chart in charts if chart]

    def problems_by_interest(self) -> list[Problem]:
        """Those on which the arms disagree come first, as the page may have no room for all."""

        def do_arms_agree(problem: Problem) -> bool:
            return len({rows[problem.id].is_correct for rows in self.answers.values()}) <= 1

        return sorted(self.test, key=lambda problem: (problem.id in self.copies, do_arms_agree(problem)))

    def trees(self) -> list[Tree]:
        """Show the shallowest kept variants of each tree, with whatever dropped ones stand above them."""
        # The roots come before the given variants that have no parent.
        tops = [variant for variant in self.variants if variant.parent is None]
        roots = sorted(tops, key=lambda variant: variant.depth)[:MAX_TREES_SHOWN]
        shown = {root.id for root in roots}
        by_id = {row.id: row for row in (*self.variants, *self.account.grown) if row.root in shown}
        kept: dict[str, list[Variant]] = defaultdict(list)
        for variant in sorted(by_id.values(), key=lambda variant: variant.depth):
            if variant.status == "kept" and variant.parent is not None:
                kept[variant.root].append(variant)
        room = min(MAX_VARIANTS_OF_A_TREE, MAX_VARIANTS_SHOWN // max(len(kept), 1))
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

    def _depth_chart(self, curves: Curves) -> Chart | None:
        lines = {}
        for depth in sorted({variant.depth for variant in (*self.variants, *self.account.grown)}):
            lines[f"depth {depth}" if depth else "roots"] = [curves.get(f"{PASS_RATE_AT_DEPTH}{depth}", {})]
        return line_chart("Pass rate by depth", lines)

    def _root_chart(self, curves: Curves) -> Chart | None:
        roots = sum(variant.status == "kept" and not variant.depth for variant in self.variants)
        lines = {}
        if roots and self.config.train.hindsight:
            for name, metric in (("by the model", "roots/solved"), ("by any means", "roots/answered")):
                lines[name] = [{step: count / roots for step, count in curves.get(metric, {}).items()}]
        return line_chart("Roots with a verified answer", lines)


def render(contents: Contents) -> str:
    config = contents.config
    domain = None
    if is_trusted(config.domain):
        with suppress(NotADomainError):  # The report needs it only to typeset.
            domain = config.load_domain()

    def typeset(problem: str, answer: str | None = None, *, limit: int = 2000) -> Markup:
        """What is not typeset is shown as text, of `limit` characters at most."""
        if isinstance(domain, Typesetter) and max(len(problem), len(answer or "")) <= MAX_FORMULA:
            with suppress(UnreadableError):
                mathml = domain.typeset(problem, answer)
                if len(mathml) <= MAX_MATHML:
                    return Markup(mathml)
        return Markup("<code>{}</code>").format(cut(problem if answer is None else answer, limit))

    def reply_limit(part: str, replies: int) -> int:
        return min(MAX_REPLY_SHOWN, max(MIN_REPLY_SHOWN, ROOM[part] // (2 * max(replies, 1))))

    page = templates().get_template("report.html")
    return page.render(
        vars(contents),
        training_charts=contents.training_charts(),
        ttrl_charts=contents.ttrl_charts(),
        trees=contents.trees(),
        problems=contents.problems_by_interest(),
        config_text=to_yaml(config),
        typeset=typeset,
        reply_limit=reply_limit,
        Reach=Reach,
        ROOM=ROOM,
        RULES=RULES,
    )
