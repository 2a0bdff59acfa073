"""What a kind of problem supplies to LADDER, and how one is found by its name."""

from ladder.domain.base import Domain, Hindsight, Typesetter
from ladder.domain.default_prompts import Prompts
from ladder.domain.records import (
    DOES_NOT_APPLY,
    REFERENCE,
    Columns,
    Effect,
    Fingerprint,
    Outcome,
    Pair,
    Rewrite,
    Transformation,
    Verdict,
    lacking,
)
from ladder.domain.registry import DEFAULT_DOMAIN, ENTRY_POINT_GROUP, LoadedDomain, load_domain

__all__ = [
    "DEFAULT_DOMAIN",
    "DOES_NOT_APPLY",
    "ENTRY_POINT_GROUP",
    "REFERENCE",
    "Columns",
    "Domain",
    "Effect",
    "Fingerprint",
    "Hindsight",
    "LoadedDomain",
    "Outcome",
    "Pair",
    "Prompts",
    "Rewrite",
    "Transformation",
    "Typesetter",
    "Verdict",
    "lacking",
    "load_domain",
]
