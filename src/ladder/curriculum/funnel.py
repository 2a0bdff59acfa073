"""What screening left of the trees, in figures."""

from collections import Counter
from collections.abc import Sequence
from typing import get_args

from pydantic import BaseModel, ConfigDict, Field

from ladder.config import Config
from ladder.data import Status, Variant


class Funnel(BaseModel):
    model_config = ConfigDict(frozen=True)

    statuses: dict[Status, int]
    """The rows of each status, roots among them."""
    writers: dict[str, int]
    """The kept variants of each writer."""
    roots_without_ground: list[str]
    """Probed roots in whose tree the policy solved nothing."""
    solutions: int = Field(default=0, exclude_if=lambda count: not count)
    """The kept roots that have a verified solution."""

    @property
    def variants(self) -> int:
        """The kept rows that are not roots."""
        return sum(self.writers.values())


def funnel(variants: Sequence[Variant]) -> Funnel:
    statuses = Counter(variant.status for variant in variants)
    writers = Counter(variant.writer for variant in variants if variant.status == "kept" and variant.writer)
    probed = dict.fromkeys(variant.root for variant in variants if variant.pass_rate is not None)
    grounded = {variant.root for variant in variants if variant.pass_rate}
    return Funnel(
        # Most checkers need no columns, and their runs have no use for a count of `uncheckable`.
        statuses={s: statuses[s] for s in get_args(Status) if statuses[s] or s != "uncheckable"},
        writers=dict(writers.most_common()),
        roots_without_ground=[root for root in probed if root not in grounded],
        solutions=sum(variant.status == "kept" and variant.solution is not None for variant in variants),
    )


def shortfall(variants: Sequence[Variant], config: Config) -> str | None:
    """Say which of the screened trees have kept fewer variants than their budget, if it counts those.

    Adaptive growth is meant to stop short, and a task whose checker needs columns may have only hints.
    """
    settings = config.variants
    if not settings.top_ups or settings.growth == "adaptive" or config.verifier.needs:
        return None
    roots = [row.id for row in variants if row.depth == 0 and row.status == "kept"]
    kept = Counter(row.root for row in variants if row.depth and row.status == "kept" and not row.hint)
    short = [root for root in roots if kept[root] < settings.per_root]
    if not short:
        return None
    missing = sum(settings.per_root - kept[root] for root in short)
    more = "variants.depth, or lower variants.rule_share" if settings.rule_share == 1 else "variants.depth"
    return (
        f"{len(short):,} of the {len(roots):,} kept roots have fewer than {settings.per_root:,} kept "
        f"variants, and {sum(not kept[root] for root in short):,} have none. That leaves the budget of "
        f"{settings.per_root * len(roots):,} short by {missing:,}. A higher variants.top_ups helps only "
        f"while the writer has variants that no tree has yet. For more of those, raise {more}."
    )


def describe(statuses: Sequence[Status | None]) -> str:
    counts = Counter(statuses)
    return f"Screened {len(statuses)}: " + ", ".join(
        f"{counts[s]} {s}" for s in get_args(Status) if counts[s]
    )
