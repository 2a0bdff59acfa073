"""The screen stage: puts every root and variant through the gate, and stores each with its status."""

import logging
from collections.abc import Sequence
from pathlib import Path

from ladder.config import Config
from ladder.curriculum.funnel import describe, funnel, shortfall
from ladder.curriculum.gate import candidates, open_gate
from ladder.curriculum.leaks import HeldOut, leak_keys, open_inspectors
from ladder.data import Problem, Variant
from ladder.storage.files import read_records, write_records

MAX_IDS_SHOWN = 10

log = logging.getLogger(__name__)


def screen(config: Config, *, variants: Path, test: Path, out: Path, target: str | None = None) -> None:
    """Write the rows of `variants` to `out`, each with its status.

    `target` is a test problem that does not count as leaked, for test-time training on its own tree.
    """
    rows, problems = read_records(variants, Variant), read_records(test, Problem)
    domain, needs = config.load_domain(), config.verifier.needs
    with open_gate(domain, config.screen, problems, target=target, needs=needs) as gate:
        statuses = gate.statuses(candidates(rows))
    rows = [row.model_copy(update={"status": status}) for row, status in zip(rows, statuses, strict=True)]
    write_records(out, rows)
    _tell(rows)
    if short := shortfall(rows, config):
        log.info("%s", short)


def overlap(config: Config, test: Sequence[Problem], others: Sequence[Problem]) -> list[str]:
    """Return the ids of the test problems that one of the `others` gives away, by the gate's rule.

    A variant also gives away the problems above it in its tree, so `others` should include those.
    """
    given_away: set[int] = set()
    with open_inspectors(config.load_domain()) as inspectors:
        held_out = HeldOut(leak_keys(inspectors, [problem.problem for problem in test]))
        for key in leak_keys(inspectors, list(dict.fromkeys(other.problem for other in others))):
            given_away.update(held_out.given_away_by(key))
    return [test[position].id for position in sorted(given_away)]


def _tell(rows: Sequence[Variant]) -> None:
    log.info(describe([row.status for row in rows]))
    leaks = [row.id for row in rows if row.depth == 0 and row.status == "leak"]
    if leaks:
        log.warning(
            "These roots give test problems away, and are left out with their trees: %s.", _some(leaks)
        )
    lost = [row.id for row in rows if row.status == "uncheckable"]
    if lost:
        log.warning("These rows lack a column that the checker needs, and are left out: %s.", _some(lost))
    unsolved = funnel(rows).roots_without_ground
    if unsolved:
        log.warning(
            "The model solved nothing in the trees of these roots: %s. Raise variants.depth or per_root.",
            _some(unsolved),
        )


def _some(ids: Sequence[str]) -> str:
    more = f" and {len(ids) - MAX_IDS_SHOWN} more" if len(ids) > MAX_IDS_SHOWN else ""
    return ", ".join(map(repr, ids[:MAX_IDS_SHOWN])) + more
