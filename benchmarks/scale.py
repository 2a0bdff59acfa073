"""Times what grows with a run: a step's draws, and the first push of a folder to S3.

    taskset -c 0 python -m benchmarks.scale [--variants N...] [--roots N...] [--files N...]

All times are CPU time. The push goes to a store that keeps nothing, so the figure is the mirror's own work.
It exits with 1 if a draw takes over 0.1 s, or if a root or a file costs twice as much in the largest
run as in the smallest.
"""

import argparse
import sys
import time
from pathlib import Path
from random import Random
from statistics import median
from string import ascii_lowercase
from tempfile import TemporaryDirectory
from typing import BinaryIO

from ladder.curriculum.draws import ProblemSampler
from ladder.curriculum.likeness import Likeness, LikenessSampler
from ladder.data import Variant
from ladder.runs.mirrored import HEAVY
from ladder.storage.mirror import Mirror
from ladder.storage.s3 import Prefix

MAX_DRAW_SECONDS = 0.1
MAX_GROWTH = 2
PROBLEMS_PER_STEP, GROUP, STEPS, DEPTH = 128, 8, 20, 4


class Sink(Prefix):
    def upload(self, name: str, file: BinaryIO) -> None:
        file.read()


def forest(count: int, per_root: int, rng: Random) -> list[Variant]:
    """Every variant has a probed pass rate, so each has a tally from the first step."""
    variants: list[Variant] = []
    texts = ["x" * length for length in range(8, 120)]
    for place in range(count):
        if place % per_root == 0:
            root, parents = str(place), []
        parent = rng.choice(parents) if parents else None
        variant = Variant(
            id=str(place),
            problem=rng.choice(texts),
            root=root,
            parent=parent and parent.id,
            depth=parent.depth + 1 if parent else 0,
            pass_rate=rng.randint(0, GROUP) / GROUP,
        )
        variants.append(variant)
        parents += [variant] * (variant.depth < DEPTH)
    return sorted(variants, key=lambda variant: variant.depth)


def draws(count: int, per_root: int) -> list[float]:
    rng, seconds = Random(0), []
    sampler = ProblemSampler(forest(count, per_root, rng), problems_per_step=PROBLEMS_PER_STEP, seed=0)
    for step in range(1, STEPS + 1):
        started = time.process_time()
        drawn = sampler.draw(step)
        seconds.append(time.process_time() - started)
        for variant in drawn:
            sampler.observe(step, variant, solved=rng.randint(0, GROUP), attempts=GROUP)
    return seconds


def hindsight_draw(count: int) -> float:
    """Score roots that have words and numbers of their own, and draw a step's share, as hindsight does."""
    rng = Random(0)
    names = ("".join(rng.choices(ascii_lowercase, k=6)) for _ in range(count))
    roots = [f"{name} has {rng.randrange(10**6)} and gets {rng.randrange(10**6)}." for name in names]
    likeness = Likeness(roots)
    started = time.process_time()
    LikenessSampler(likeness).draw_by_cost(
        [(root, likeness.nll(root)) for root in roots], PROBLEMS_PER_STEP, rng
    )
    return time.process_time() - started


def first_push(count: int) -> float:
    with TemporaryDirectory() as folder:
        (trees := Path(folder, "generation", "trees")).mkdir(parents=True)
        for number in range(count):
            (trees / f"{number}.json").touch()
        started = time.process_time()
        Mirror(Sink("s3://bucket/run"), Path(folder), wholes=HEAVY).push()
        return time.process_time() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--variants", type=int, nargs="*", default=[55_000, 500_000])
    parser.add_argument("--per-root", type=int, default=500)
    parser.add_argument("--roots", type=int, nargs="*", default=[1_000, 10_000])
    parser.add_argument("--files", type=int, nargs="*", default=[2_200, 8_800, 35_200])
    arguments = parser.parse_args()
    typical, each_root, each = [], [], []
    for count in arguments.variants:
        seconds = draws(count, arguments.per_root)
        typical.append(median(seconds))
        print(
            f"{count:,} variants: a draw takes {typical[-1]:.3f} s (median), and at most {max(seconds):.3f} s"
        )
    for count in sorted(arguments.roots):
        total = hindsight_draw(count)
        each_root.append(total / count)
        print(f"{count:,} roots: hindsight's first draw takes {total:.2f} s")
    for count in sorted(arguments.files):
        each.append((total := first_push(count)) / count)
        print(f"{count:,} files: the first push takes {total:.2f} s, or {1e6 * each[-1]:.0f} µs a file")
    grows_too_fast = any(costs and costs[-1] > MAX_GROWTH * costs[0] for costs in (each_root, each))
    if max(typical, default=0) > MAX_DRAW_SECONDS or grows_too_fast:
        sys.exit("Too slow.")


if __name__ == "__main__":
    main()
