"""Decides how many of a step's problems get a hint, which roots those are, and how much help each gets."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from random import Random
from statistics import fmean

from ladder.curriculum.groups import Group
from ladder.curriculum.pass_rates import Tally
from ladder.data import Variant

# A group counts as evidence for this many steps. After that a root gets no hint until it fails again.
RECENT_STEPS = 5
# Of a step's problems. The rest are always bare.
MAX_SHARE = 7 / 8
# What a model learns with a hint carries over only in part. So hints are drawn only where they give a
# gradient this many times as often as bare problems do.
REQUIRED_GAIN = 2
# They also pause if there is hardly a gradient even with the most help.
MIN_YIELD = 0.15
FIRST_HELP = 0.5
# How far above chance the right answers to masks and choices must be.
STANDARD_ERRORS = 3


class HintSampler:
    """Gives a root that has just failed the least help with which it gets a gradient.

    After a group with no right answer the next hint gives more. After over two thirds right it gives
    less, and then none. A root's first hint gives as much as other roots have lately needed.

    It remembers nothing but the hints. All else follows from the tallies, which checkpoints store.
    """

    def __init__(self, variants: Sequence[Variant]) -> None:
        self._roots = {variant.id: variant for variant in variants if variant.depth == 0}
        self._by_root: dict[str, list[Variant]] = defaultdict(list)
        self._by_id: dict[str, Variant] = {}
        self.add(variants)

    def add(self, variants: Sequence[Variant]) -> None:
        for variant in variants:
            if variant.hint and variant.root in self._roots:
                self._by_id[variant.id] = variant
                self._by_root[variant.root].append(variant)

    def draw(self, step: int, tallies: Mapping[str, Tally], room: int, random: Random) -> list[Variant]:
        """Return up to `room` problems: hinted roots, and bare ones that have outgrown their hints."""
        if not self._by_id:
            return []
        recent = {name: it for name, it in tallies.items() if it.step >= max(step - RECENT_STEPS, 1)}
        if not self._are_hints_better(recent):
            return []
        failing = sorted(name for name, tally in recent.items() if tally.misses and name in self._by_root)
        # A root is drawn more than once only where there are too few to fill a step.
        places = failing * math.ceil(room / len(self._roots))
        count = min(int(room * MAX_SHARE + random.random()), max(room - 1, 1), len(places))
        return self.pick(random.sample(places, count), tallies)

    def pick(self, roots: Sequence[str], tallies: Mapping[str, Tally]) -> list[Variant]:
        """Return the form in which to pose each of these roots, which have hints and have just failed."""
        hinted = {name: tally for name, tally in tallies.items() if name in self._by_id}
        since = max((tally.step for tally in hinted.values()), default=0) - RECENT_STEPS
        needed = [self._after(self._by_id[name], it) for name, it in hinted.items() if it.step > since]
        usual = fmean(map(_help, needed)) if needed else FIRST_HELP
        return [self._next(root, tallies, usual) for root in roots]

    def _are_hints_better(self, recent: Mapping[str, Tally]) -> bool:
        bare = [tally for name, tally in recent.items() if name not in self._by_id and not tally.mastered]
        bare_yield = sum(tally.is_mixed for tally in bare) / max(len(bare), 1)
        hinted = [(self._by_id[name], tally) for name, tally in recent.items() if name in self._by_id]
        mixed = sum(tally.is_mixed for _, tally in hinted)
        hopeless = sum(tally.misses > 0 and self._after(last, tally) == last for last, tally in hinted)
        # Without recent evidence both shares are one half, so hints that were of no use are tried again.
        is_of_use = (mixed + 1) / (mixed + hopeless + 2) > MIN_YIELD
        return is_of_use and (mixed + 1) / (len(hinted) + 2) > REQUIRED_GAIN * bare_yield

    def _next(self, root: str, tallies: Mapping[str, Tally], usual: float) -> Variant:
        ladder = self._ladder(root)
        tried = [variant for variant in ladder if variant.id in tallies]
        if not tried:
            return min(ladder, key=lambda variant: abs(_help(variant) - usual))
        last = max(tried, key=lambda variant: tallies[variant.id].step)
        following = self._after(last, tallies[last.id])
        has_failed_since = tallies[root].step >= tallies[last.id].step
        return last if following.hint is None and has_failed_since else following

    def _after(self, last: Variant, tally: Tally) -> Variant:
        """Return the form of its root that should follow a hint with that tally."""
        ladder = self._ladder(last.root)
        if tally.misses:
            return next((variant for variant in ladder if _help(variant) > _help(last)), last)
        if tally.solved > 2 * tally.failed:
            less = [variant for variant in ladder if _help(variant) < _help(last)]
            return less[-1] if less else self._roots[last.root]
        return last

    def _ladder(self, root: str) -> list[Variant]:
        """Return a root's hints from the least help up. Those from its own rollout replace all others."""
        variants = self._by_root[root]
        own = [variant for variant in variants if variant.hint and variant.hint.kind == "rollout"]
        return sorted(own or variants, key=_help)


def beyond_guessing(groups: Sequence[Group]) -> list[int]:
    """Return how many of each group's right answers count. Those that guessing explains do not.

    One group is too small to tell luck from skill, so a step's guessable groups are judged together first.
    """
    chances = [group.variant.hint.chance if group.variant.hint else 0.0 for group in groups]
    excess = variance = 0.0
    for group, chance in zip(groups, chances, strict=True):
        if chance:
            excess += group.solved - len(group.rollouts) * chance
            variance += len(group.rollouts) * chance * (1 - chance)
    is_skill = excess > STANDARD_ERRORS * math.sqrt(variance)

    counts = []
    for group, chance in zip(groups, chances, strict=True):
        known = (group.solved - len(group.rollouts) * chance) / (1 - chance)
        counts.append(max(round(known), 0) if is_skill or not chance else 0)
    return counts


def _help(variant: Variant) -> float:
    return variant.hint.share if variant.hint else 0.0
