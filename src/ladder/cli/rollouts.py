"""`ladder rollouts`: prints what a model wrote in training, and what it earned."""

import json
import logging
import os
import re
import sys
from collections.abc import Collection, Iterable, Sequence
from typing import Annotated, get_args

import typer

from ladder.domain import Outcome
from ladder.errors import LadderError
from ladder.process.output import printable
from ladder.results.arms import LADDER
from ladder.results.rollouts import Row
from ladder.runs.location import stored_rollouts

VERDICTS = get_args(Outcome)
LAST_STEP = 999_999

log = logging.getLogger(__name__)


def rollouts(
    run: Annotated[str, typer.Argument(metavar="RUN", help="A run's folder, here or in S3.")],
    step: Annotated[
        list[str] | None, typer.Option(metavar="STEPS", help="Only these steps, as in 7, 10-20, 90- or 1,5.")
    ] = None,
    root: Annotated[list[str] | None, typer.Option(metavar="ID", help="Only this root's tree.")] = None,
    verdict: Annotated[list[str] | None, typer.Option(help=f"Only one of {', '.join(VERDICTS)}.")] = None,
    arm: Annotated[list[str] | None, typer.Option(help="Only ladder, a control or ttrl.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print a line of JSON for each.")] = False,
) -> None:
    """Print training's rollouts with their verdicts and rewards, also while the run trains."""
    steps = _parse_steps(",".join(step)) if step else None
    _check_choices("--verdict", verdict or (), VERDICTS)
    stored = stored_rollouts(run)
    arms = stored.arms()
    if not arms:
        log.info(
            "%s has no rollouts. It has not taken a step yet, or it was trained by a release that kept only "
            "the `samples` in training.json.",
            run,
        )
        return
    _check_choices("--arm", arm or (), arms)
    rows = stored.rows(arms=arm or (), steps=steps, roots=root or (), verdicts=verdict or ())
    if not _print(map(json.dumps if as_json else _describe, rows)):
        last = max((file.step for file in stored.files(arm or ())), default=0)
        log.info("No rollout matches. The last stored step is %d.", last)


def _parse_steps(text: str) -> Collection[int]:
    ranges = []
    for part in text.split(","):
        match = re.fullmatch(r"\s*([0-9]{1,6})(-([0-9]{0,6}))?\s*", part)
        if match:
            last = (match[3] or LAST_STEP) if match[2] else match[1]
            ranges.append(range(int(match[1]), int(last) + 1))
        if not (match and ranges[-1]):
            raise LadderError(f"--step takes steps such as 7, 10-20, 90- or 1,5, and not {part!r}.")
    return ranges[0] if len(ranges) == 1 else {step for steps in ranges for step in steps}


def _check_choices(flag: str, given: Sequence[str], choices: Sequence[str]) -> None:
    for value in given:
        if value not in choices:
            raise LadderError(f"{flag} takes one of {printable(', '.join(choices))}, and not {value!r}.")


def _print(texts: Iterable[str]) -> bool:
    """Return whether there was any. A reader that has seen enough, such as `head`, is no error."""
    has_printed = False
    try:
        for text in texts:
            has_printed = True
            typer.echo(text)
    except BrokenPipeError:
        # Python flushes once more at its exit, and would report that.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return has_printed


def _describe(row: Row) -> str:
    place = [f"step {row['step']}", f"root {row['root']}", f"depth {row['depth']}"]
    if row["arm"] != LADDER:
        place.insert(0, row["arm"])
    if row["survey"]:
        place.append("survey")
    parts = ", ".join(f"{name} {_number(value)}" for name, value in (row["rewards"] or {}).items())
    grade = [
        row["verdict"],
        f"reward {_number(row['reward'])}" + (f" ({parts})" if parts else ""),
        f"advantage {_number(row['advantage'])}",
        f"{row['tokens']} tokens" + (", cut off" if row["truncated"] else ""),
    ]
    lines = [printable(f"{', '.join(place)}: {', '.join(grade)}")]
    for name in ("problem", "hint", "completion", "answer", "reason"):
        if row[name]:
            # Every line of a text is indented, so that none can pass for another rollout's heading.
            first, *others = map(printable, row[name].rstrip("\n").split("\n"))
            lines += [f"  {name:<11}| {first}", *(f"  {'':<11}| {line}" for line in others)]
    return "\n".join(lines) + "\n"


def _number(value: float | None) -> str:
    return "none" if value is None else f"{value:.3g}"
