"""Random points with no pattern that an answer could rely on.

A double is a multiple of a power of two, so `sin(pi*2**70*x)` is zero at every one. A point here is random in
all the bits of the working precision, and an answer sees it as a ball that leaves the further bits open.
"""

from collections.abc import Iterable
from functools import lru_cache
from random import Random

from flint import arb, ctx

_BITS_OF_A_DOUBLE = 52


def uniform(random: Random, ranges: Iterable[tuple[float, float]]) -> list[arb]:
    """Return an exact point in each range."""
    return extended([random.uniform(*ends) for ends in ranges], _BITS_OF_A_DOUBLE, random)


def extended(points: Iterable[arb | float], bits: int, random: Random) -> list[arb]:
    """Return points that have about the first `bits` bits of these, and random ones up to the precision."""
    about_one = 1 + random.getrandbits(ctx.prec) * _bit(ctx.prec + bits)
    return [(about_one * point).mid() for point in points]


def blurred(points: list[arb]) -> list[arb]:
    """Return a ball around each point, as wide as its last bit."""
    about_one = arb(1, _bit(ctx.prec))
    return [point * about_one for point in points]


@lru_cache(maxsize=64)
def _bit(place: int) -> arb:
    return arb((1, -place))
