"""The arms of a run: their names, what the controls train on, and which arms are compared."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from random import Random

from ladder.config import Config
from ladder.config.sections import ControlsConfig
from ladder.data import Variant
from ladder.seeds import derive_seed

BASE, LADDER, ROOTS_ONLY, TTRL, BEST_OF_N = "base", "ladder", "roots_only", "ttrl", "best_of_n"
GRPO_ONLY, SFT_ONLY = "grpo_only", "sft_only"
TIMED = (GRPO_ONLY, SFT_ONLY)
"""The controls that train for as long as LADDER did, and so after it."""
SEARCHES = (TTRL, BEST_OF_N)
"""The arms that begin with another arm's answers, and look for better ones with the verifier."""
# A number of steps that no training reaches. A timed control ends when its time is up.
ENDLESS = 10**6


def arm_config(config: Config, arm: str) -> Config:
    """Return the config that the arm trains with.

    A control's trees do not grow, so that it has just the variants that its name says. One that leaves out a
    part of the method never stops early: if it earns no reward, that is the result.
    """
    if arm == LADDER:
        return config
    changes: dict[str, object] = {"train.growth": None, "variants.hints": False}
    if arm in (ROOTS_ONLY, *TIMED):
        changes |= {"train.patience": ENDLESS, "validation.patience": None}
    if arm in (ROOTS_ONLY, GRPO_ONLY):
        changes |= {"train.hindsight": None, "train.solutions": None, "train.grpo": True}
    if arm in TIMED:
        changes["train.steps"] = ENDLESS
    if arm == GRPO_ONLY:
        changes["train.learning_rate"] = config.controls.grpo_learning_rate or config.train.learning_rate
    if arm == SFT_ONLY:
        changes["train.grpo"] = False
    return config.replace(changes)


def timed_controls(controls: ControlsConfig) -> list[str]:
    wanted = {GRPO_ONLY: controls.grpo_only, SFT_ONLY: controls.sft_only}
    return [arm for arm in TIMED if wanted[arm]]


def control_sizes(controls: ControlsConfig) -> dict[str, int]:
    """Return the number of variants that each control trains on, beside the roots."""
    sizes = {f"variants_{size}": size for size in sorted(controls.variants)}
    return {ROOTS_ONLY: 0} | sizes if controls.roots_only else sizes


def control_set(variants: Sequence[Variant], size: int, seed: int) -> list[Variant]:
    """Return the kept roots, and `size` kept variants drawn at random from each tree in turn.

    A smaller set is part of every larger one, so the arms differ in nothing but the variants added.
    """
    kept = [variant for variant in variants if variant.status == "kept"]
    below = [variant for variant in kept if variant.depth]
    Random(derive_seed(seed, "control")).shuffle(below)
    seen: Counter[str] = Counter()
    turns = {}
    for variant in below:
        turns[variant.id] = seen[variant.root]
        seen[variant.root] += 1
    drawn = set(sorted(turns, key=turns.__getitem__)[:size])
    return [variant for variant in kept if not variant.depth or variant.id in drawn]


def pairs(arms: Collection[str]) -> list[tuple[str, str]]:
    """Return LADDER against what it should beat, and test-time RL against its start and its baseline."""
    start = LADDER if LADDER in arms else BASE
    wanted = [(LADDER, arm) for arm in arms if arm not in (LADDER, *SEARCHES)]
    wanted += [(TTRL, start), (BEST_OF_N, start), (TTRL, BEST_OF_N)]
    return [(arm, against) for arm, against in wanted if arm in arms and against in arms]


def why_no_p(arm: str, against: str, untestable: Mapping[str, str]) -> str | None:
    """Say why a p-value between the two arms would mean nothing, if so.

    `untestable` has, by arm, the reason why its score may enter no test.
    """
    if (arm in SEARCHES) != (against in SEARCHES):
        return "a search keeps the verified answers that it starts from, so it can only gain"
    return untestable.get(arm) or untestable.get(against)
