"""Gives each root and variant a status: `kept`, or the reason why not."""

import logging
from collections.abc import Sequence
from pathlib import Path

from ladder.config import Config
from ladder.problems import Problem, Variant
from ladder.storage.files import read_record, read_records, write_record, write_records
from ladder.variants.funnel import describe, funnel
from ladder.variants.screening import candidates, open_screen
from ladder.variants.shards import WHOLE, Part, Shard, join

MAX_IDS_SHOWN = 10

log = logging.getLogger(__name__)


def screen(config: Config, *, variants: Path, test: Path, out: Path, target: str | None = None) -> None:
    """Write the rows of `variants` to `out`, each with its status.

    `target` is a test problem that does not count as leaked, for test-time training on its own tree.
    """
    _write(_screen(config, variants, test, target, WHOLE), out)


def screen_shard(config: Config, *, variants: Path, test: Path, out: Path, shard: Shard) -> None:
    """Screen one shard of the rows, for `merge_screened`."""
    write_record(out, Part[Variant](shard=shard, items=tuple(_screen(config, variants, test, None, shard))))


def merge_screened(*, shards: Sequence[Path], out: Path) -> None:
    """Write the file that `screen` would have written."""
    _write(join([read_record(path, Part[Variant]) for path in shards]), out)


def _screen(config: Config, variants: Path, test: Path, target: str | None, shard: Shard) -> list[Variant]:
    rows, problems = read_records(variants, Variant), read_records(test, Problem)
    domain, needs = config.load_domain(), config.verifier.needs
    with open_screen(domain, config.screen, problems, target=target, needs=needs) as sieve:
        statuses = sieve.statuses(candidates(rows), shard)
    return [row.model_copy(update={"status": s}) for row, s in zip(shard.of(rows), statuses, strict=True)]


def _write(rows: Sequence[Variant], out: Path) -> None:
    write_records(out, rows)
    counts = funnel(rows)
    log.info(describe([row.status for row in rows]))
    if leaks := [row.id for row in rows if row.depth == 0 and row.status == "leak"]:
        log.warning(
            "These roots give test problems away, and are left out with their trees: %s.", _some(leaks)
        )
    if lost := [row.id for row in rows if row.status == "uncheckable"]:
        log.warning("These rows lack a column that the checker needs, and are left out: %s.", _some(lost))
    if counts.roots_without_ground:
        log.warning(
            "The model solved nothing in the trees of these roots: %s. Raise variants.depth or per_root.",
            _some(counts.roots_without_ground),
        )


def _some(ids: Sequence[str]) -> str:
    more = f" and {len(ids) - MAX_IDS_SHOWN} more" if len(ids) > MAX_IDS_SHOWN else ""
    return ", ".join(map(repr, ids[:MAX_IDS_SHOWN])) + more
