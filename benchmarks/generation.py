"""Times generation by rules and screening, to show that they grow in proportion to the number of roots.

    python -m benchmarks.generation [--roots N N] [--per-root N]

The roots are random Countdown puzzles. Their rules and fingerprints are cheap, so any cost that grows faster
than the roots stands out. CPU time includes the workers. It exits with 1 if a root costs over 1.2 times as
much CPU time in the larger run as in the smaller.
"""

import argparse
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import NamedTuple

from ladder.config import Config, load_config
from ladder.curriculum.generation import generate
from ladder.curriculum.screening import screen
from ladder.data import Problem
from ladder.storage.files import write_records

MAX_GROWTH = 1.2
TEST_PROBLEMS = 100


class Seconds(NamedTuple):
    cpu: float
    wall: float


def puzzles(count: int, random: Random) -> list[Problem]:
    problems = []
    for number in range(count):
        numbers = sorted(random.sample(range(1, 100), 4))
        text = f"{' '.join(map(str, numbers))} -> {sum(numbers)}"
        problems.append(Problem(id=str(number), problem=text))
    return problems


@contextmanager
def timed(stage: str, times: dict[str, Seconds]) -> Iterator[None]:
    cpu, wall = sum(os.times()[:4]), time.perf_counter()
    yield
    times[stage] = Seconds(sum(os.times()[:4]) - cpu, time.perf_counter() - wall)


def measure(config: Config, count: int) -> dict[str, Seconds]:
    times: dict[str, Seconds] = {}
    with TemporaryDirectory() as folder:
        roots, test, variants = (Path(folder, name) for name in ("roots", "test", "variants"))
        write_records(roots, puzzles(count, Random(0)))
        write_records(test, puzzles(TEST_PROBLEMS, Random(1)))
        with timed("generation", times):
            generate(config, roots=roots, test=test, out=variants, work=Path(folder))
        with timed("screening", times):
            screen(config, variants=variants, test=test, out=Path(folder, "screened"))
        print(f"{count:,} roots, {len(variants.read_bytes().splitlines()) - count:,} variants")
    for stage, seconds in times.items():
        print(f"  {stage}: {seconds.cpu:.1f} s of CPU, {seconds.wall:.1f} s of wall time", flush=True)
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--roots", type=int, nargs=2, default=[5_000, 50_000])
    parser.add_argument("--per-root", type=int, default=2)
    arguments = parser.parse_args()
    variants = {"rule_share": 1, "per_root": arguments.per_root, "depth": 2}
    config = load_config({"model": "unused", "domain": "countdown", "variants": variants})
    config = config.replace({"screen.unsolvable": "keep"})
    few, many = sorted(arguments.roots)
    small, large = measure(config, few), measure(config, many)
    is_too_slow = False
    for stage in small:
        cpu, wall = large[stage].cpu / small[stage].cpu, large[stage].wall / small[stage].wall
        print(f"{stage}: {cpu:.1f} times the CPU time, {wall:.1f} times the wall time")
        is_too_slow |= cpu > MAX_GROWTH * many / few
    if is_too_slow:
        sys.exit("Too slow.")


if __name__ == "__main__":
    main()
