"""Finds the test problems that other problems give away."""

from collections.abc import Sequence

from ladder.config import Config
from ladder.problems import Problem
from ladder.storage.files import Record
from ladder.variants.leaks import HeldOut
from ladder.variants.screening import leak_keys, open_inspectors


class Seen(Record):
    """The test problems that a model has been trained on."""

    ids: tuple[str, ...]


def overlap(config: Config, test: Sequence[Problem], others: Sequence[Problem]) -> list[str]:
    """Return the ids of the test problems that one of the `others` gives away, by screening's rule.

    A variant also gives away the problems above it in its tree, so `others` should include those.
    """
    given_away: set[int] = set()
    with open_inspectors(config.load_domain()) as inspectors:
        held_out = HeldOut(leak_keys(inspectors, [problem.problem for problem in test]))
        for key in leak_keys(inspectors, list(dict.fromkeys(other.problem for other in others))):
            given_away.update(held_out.given_away_by(key))
    return [test[position].id for position in sorted(given_away)]
