"""Prints the end of a run: the scores of its arms, and where to look next."""

import logging
from pathlib import Path

from rich.box import SIMPLE_HEAD
from rich.console import Console
from rich.table import Column, Table

from ladder.cli.compare import print_comparison
from ladder.errors import LadderError
from ladder.results.arms import BASE, LADDER
from ladder.results.links import result_links
from ladder.results.scores import Score
from ladder.results.tracker import linked_tracker
from ladder.runs.layout import RunFolder
from ladder.runs.seeds import Repeats, Spread
from ladder.runs.summary import Summary
from ladder.runs.sweep_folder import COMPARISON, mlflow_home
from ladder.runs.sweep_results import Outcome
from ladder.storage.mlflow_store import ui_command, ui_hint

LABELS = {BASE: "before (base)", LADDER: "after (ladder)"}

log = logging.getLogger(__name__)


def print_results(summary: Summary, folder: RunFolder) -> None:
    out = _console()
    if summary.scores:
        table = _table("Accuracy", "95% interval", "Solved", "Not solved")
        for arm, score in summary.scores.items():
            solved, interval = f"{score.correct} of {score.problems}", _range(score.interval)
            table.add_row(LABELS.get(arm, arm), f"{score.accuracy:.1%}", interval, solved, _misses(score))
            for k in sorted({1, max(score.pass_at)}) if score.pass_at else ():
                sampled = score.pass_at[k]
                table.add_row(f"  pass@{k}", f"{sampled.value:.1%}", _range(sampled.interval))
        out.print(table)
    for pair in summary.comparisons:
        verdict = f"no p: {pair.why_no_p}"
        if pair.p_value is not None:
            verdict = f"paired p = {pair.p_value:.2g} over problems, for this one seed"
        out.print(
            f"{pair.arm} against {pair.against}: {100 * pair.difference:+.1f} points "
            f"({pair.gained} gained, {pair.lost} lost, {verdict})",
            soft_wrap=True,
        )
    for note in summary.notes:
        log.warning("%s", note)
    if summary.funnel and summary.funnel.writers:
        writers = ", ".join(f"{count} by {writer}" for writer, count in summary.funnel.writers.items())
        out.print(f"Variants: {writers}", soft_wrap=True)
    if summary.ttrl and summary.ttrl.budget:
        out.print(f"Budget:   {summary.ttrl.budget:,} tokens for each search on a problem", soft_wrap=True)
    out.print(f"Results:  {folder.location}", soft_wrap=True)
    out.print(f"Report:   {folder.locate(folder.report)}", soft_wrap=True)
    for label, text in _mlflow_lines(folder).items():
        out.print(f"{label + ':':<9} {text}", soft_wrap=True)


def _mlflow_lines(folder: RunFolder) -> dict[str, str]:
    try:
        links = result_links(linked_tracker(folder.parent, folder.tracking))
    except LadderError as error:  # The results are stored, so this fails nothing.
        log.warning("%s", error)
        links = {}
    return _with_command(links, folder.parent)


def _with_command(links: dict[str, str], home: Path) -> dict[str, str]:
    """Return the links, after the command that serves them if no server does."""
    if links and not ui_command(home):
        return {"MLflow" if label == "Run" else label: url for label, url in links.items()}
    return {"MLflow": ui_hint(home)} | links


def print_sweep(outcome: Outcome) -> None:
    out, summary = _console(), outcome.summary
    if outcome.repeats and outcome.repeats.scores:
        _print_repeats(outcome.repeats)
    elif outcome.compared:
        print_comparison(outcome.compared)
    validated = {run.name: run.validation for run in summary.runs if run.validation is not None}
    if validated:
        table = _table("Validation")
        table.columns[0].overflow = "fold"
        for name, accuracy in validated.items():
            table.add_row(name, f"{accuracy:.1%}")
        out.print(table)
    for note in summary.notes:
        out.print(note, soft_wrap=True)
    lines = {"Best": f"{outcome.location}/{summary.best}"} if summary.best else {}
    if outcome.compared:
        lines["Page"] = f"{outcome.location}/{COMPARISON}"
    for label, text in (lines | _with_command(outcome.links, mlflow_home(outcome.location))).items():
        out.print(f"{label + ':':<9} {text}", soft_wrap=True)


def _print_repeats(repeats: Repeats) -> None:
    seeds = repeats.seeds
    table = _table(*(f"Seed {seed}" for seed in seeds), "Mean", "Deviation")
    for arm, spread in repeats.scores.items():
        table.add_row(arm, *_figures(spread, seeds))
        for k in sorted({1, max(spread.pass_at)}) if spread.pass_at else ():
            table.add_row(f"  pass@{k}", *_figures(spread.pass_at[k], seeds))
    _console().print(table)


def _figures(spread: Spread, seeds: list[int]) -> list[str]:
    figures = (*map(spread.accuracy.get, seeds), spread.mean, spread.deviation)
    return ["" if figure is None else f"{figure:.1%}" for figure in figures]


def _console() -> Console:
    return Console(markup=False, highlight=False, emoji=False)


def _table(*headings: str) -> Table:
    return Table("", *(Column(heading, justify="right") for heading in headings), box=SIMPLE_HEAD)


def _range(interval: tuple[float, float]) -> str:
    return f"{100 * interval[0]:.1f} to {100 * interval[1]:.1f}"


def _misses(score: Score) -> str:
    counts = {
        "wrong": score.wrong,
        "unverifiable": score.unverifiable,
        "unformatted": score.unformatted,
        "cut off": score.truncated,
    }
    return "\n".join(f"{count} {kind}" for kind, count in counts.items() if count)
