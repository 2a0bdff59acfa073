"""The few rollouts that MLflow shows as a table. Its size does not grow with the run."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from ladder.errors import LadderError
from ladder.results.rollouts import Row, StepFile, read_steps, step_files
from ladder.results.steps import Step

COLUMNS = [
    *("step", "problem", "depth", "completion", "verdict", "reason", "reward"),
    *("advantage", "root", "hint", "answer", "tokens", "truncated"),
]
MAX_STEPS, GROUPS_A_STEP, MAX_CHARACTERS = 25, 4, 4000

log = logging.getLogger(__name__)


def sample_table(steps: Sequence[Step], places: Sequence[str]) -> dict[str, Any]:
    """Return the best and the worst rollout of a few groups, at steps spread over the training.

    `places` are the folders that may have the training's rollouts, the nearest first.
    """
    rows = [{"step": step.step, **dict(sample)} for step in steps for sample in step.samples]
    try:
        for table in read_steps(_spread(places, last=len(steps)), ["group", *COLUMNS]):
            for place in _worst_and_best(table.select(["group", "verdict", "reward"]).to_pylist()):
                rows += table.slice(place, 1).to_pylist()
    except LadderError as error:  # A damaged file must not cost a run its report.
        log.warning("%s", error)
    return {"columns": COLUMNS, "data": [[_shortened(row.get(name)) for name in COLUMNS] for row in rows]}


def _spread(places: Sequence[str], *, last: int) -> list[StepFile]:
    by_step = {file.step: file for place in reversed(places) for file in step_files(place)}
    files = [by_step[step] for step in sorted(by_step) if step <= last]
    if len(files) <= MAX_STEPS:
        return files
    return [files[round(number * (len(files) - 1) / (MAX_STEPS - 1))] for number in range(MAX_STEPS)]


def _worst_and_best(rows: Sequence[Row]) -> list[int]:
    """Return their places. Groups with a right answer come first, as a reward that is hacked shows there."""
    groups = defaultdict(list)
    for place, row in enumerate(rows):
        groups[row["group"]].append(place)
    ranked = sorted(groups.values(), key=lambda group: all(rows[at]["verdict"] != "correct" for at in group))
    chosen = set()
    for group in ranked[:GROUPS_A_STEP]:
        by_reward = sorted(group, key=lambda at: rows[at]["reward"] or 0)
        chosen |= {by_reward[0], by_reward[-1]}
    return sorted(chosen)


def _shortened(value: object) -> object:
    """The end stays, as a reply has its answer there."""
    if isinstance(value, str) and len(value) > MAX_CHARACTERS:
        return f"{value[: MAX_CHARACTERS // 2]} […] {value[-MAX_CHARACTERS // 2 :]}"
    return value
