"""Prints the end of a run: the scores before and after, and where to look next."""

import logging

from rich.box import SIMPLE_HEAD
from rich.console import Console
from rich.table import Column, Table

from ladder.stages.folder import RunFolder
from ladder.stages.summary import Summary
from ladder.tracking.store import ui_hint

LABELS = {"base": "before (base)", "ladder": "after (ladder)"}

log = logging.getLogger(__name__)


def print_results(summary: Summary, folder: RunFolder) -> None:
    out = Console(markup=False, highlight=False, emoji=False)
    if summary.scores:
        headings = ("Accuracy", "Solved", "Unverifiable", "Cut off")
        table = Table("", *(Column(heading, justify="right") for heading in headings), box=SIMPLE_HEAD)
        for arm, score in summary.scores.items():
            solved = f"{score.correct} of {score.problems}"
            table.add_row(
                LABELS[arm], f"{score.accuracy:.1%}", solved, str(score.unverifiable), str(score.truncated)
            )
        out.print(table)
    for note in summary.notes:
        log.warning("%s", note)
    if summary.funnel and summary.funnel.writers:
        writers = ", ".join(f"{count} by {writer}" for writer, count in summary.funnel.writers.items())
        out.print(f"Variants: {writers}", soft_wrap=True)
    out.print(f"Results:  {folder.path}", soft_wrap=True)
    out.print(f"MLflow:   {ui_hint(folder.parent)}", soft_wrap=True)
