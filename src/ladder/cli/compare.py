"""`ladder compare`: prints how runs differ in settings and scores, and writes a page of their curves."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Annotated

import typer
from rich.box import SIMPLE_HEAD
from rich.console import Console
from rich.table import Column, Table

from ladder.process.output import printable
from ladder.runs.compare import Compared, Difference, ScoreTable, compare_runs
from ladder.runs.compare_page import PAGE, write_comparison

# In a pipe, a row stays on one line for `grep`.
PIPE_WIDTH = 200


def compare(
    runs: Annotated[
        list[str],
        typer.Argument(metavar="RUN...", help="Runs, or folders of seeds or sweeps, here or in S3."),
    ],
    out: Annotated[str, typer.Option(help="The page's file, or a folder for it.")] = PAGE,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON in place of the tables.")] = False,
) -> None:
    """Compare runs with the first: the settings that differ, the scores with paired tests, and the curves."""
    compared = compare_runs(runs)
    if as_json:
        typer.echo(compared.model_dump_json(indent=2, ensure_ascii=True))
    else:
        print_comparison(compared)
    typer.echo(f"Page: {printable(write_comparison(compared, out))}", err=as_json)


def print_comparison(compared: Compared) -> None:
    out = Console(markup=False, highlight=False, emoji=False)
    if not out.is_terminal:
        out.width = max(out.width, PIPE_WIDTH)

    rows = [(it.name, _listed(it.runs), _listed(it.steps.values())) for it in compared.groups]
    out.print(_table(["Run", "Seeds", "Steps"], rows))
    if compared.settings:
        out.print(_settings_table(compared))
    elif len(compared.groups) > 1:
        out.print("No setting differs.")
    for table in compared.tables:
        out.print(_score_table(table))
    for difference in compared.differences:
        out.print(printable(_sentence(difference)), soft_wrap=True)
    if compared.coverage:
        out.print("\n" + "\n".join(compared.coverage), soft_wrap=True)
    for note in compared.notes:
        out.print(f"Note: {printable(note)}", style="yellow", soft_wrap=True)


def _settings_table(compared: Compared) -> Table:
    rows = []
    for key, values in compared.settings.items():
        groups = defaultdict(list)
        for group, value in values.items():
            groups[value].append(group)
        for place, (value, names) in enumerate(groups.items()):
            rows.append(("" if place else key, value, _listed(names)))
    return _table(["Setting that differs", "Value", "In"], rows)


def _score_table(table: ScoreTable) -> Table:
    headings = [f"On {table.problems:,} test problems", "Arm", "Accuracy", "95% interval"]
    has_seeds = any(len(score.by_seed) > 1 for score in table.scores)
    rows = []
    for score in table.scores:
        low, high = score.interval
        row = [score.group, score.arm, f"{score.accuracy:6.1%}", f"{100 * low:.1f} to {100 * high:.1f}"]
        seeds = _listed(f"{accuracy:.1%}" for accuracy in score.by_seed.values())
        rows.append([*row, seeds] if has_seeds else row)
    return _table([*headings, "By seed"] if has_seeds else headings, rows)


def _sentence(test: Difference) -> str:
    if test.group == test.against_group:
        subject = f"{test.group}, {test.arm} against {test.against_arm}"
    else:
        subject = f"{test.group} against {test.against_group}, {test.arm}"
    verdict = f"no p: {test.why_no_p}"
    if test.p_value is not None:
        verdict = f"paired p = {test.p_value:.2g} over problems{' and seeds' if test.covers_seeds else ''}"
    return (
        f"{subject}: {100 * test.difference:+.1f} points on {test.problems:,} problems "
        f"({test.gained} gained, {test.lost} lost, {verdict})"
    )


def _table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> Table:
    table = Table(*(Column(heading, overflow="fold") for heading in headings), box=SIMPLE_HEAD)
    for row in rows:
        table.add_row(*map(printable, row))
    return table


def _listed(items: Iterable[object]) -> str:
    return ", ".join(map(str, items))
