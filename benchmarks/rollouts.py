"""Times what keeping every rollout costs: storing a step, and reading one back from a short and a long run.

    python -m benchmarks.rollouts [--rollouts N] [--tokens N] [--steps N N...]

The completions are random words of Python's manual and random numbers, which compress worse than a model's
replies. The long runs' other steps are links to one file. It exits with 1 if storing takes a second, or if
reading takes twice the processor time in the longest run as in the shortest.
"""

import argparse
import sys
import time
from collections.abc import Callable
from pathlib import Path
from pydoc_data.topics import topics
from random import Random
from statistics import median
from tempfile import TemporaryDirectory

from ladder.config.train import TrainConfig
from ladder.curriculum.groups import Group, Rollout
from ladder.data import Variant
from ladder.grading.attempts import Attempt
from ladder.results.rollouts import Rollouts, RolloutWriter, step_file
from ladder.trainer.rollout_rows import rollout_rows

MAX_STORING_SECONDS, MAX_GROWTH = 1, 2
GROUP_SIZE, CHARACTERS_PER_TOKEN, REPEATS = 8, 4, 7


def make_groups(rollouts: int, tokens: int) -> list[Group]:
    random = Random(0)
    words = " ".join(topics.values()).split()
    words += [f"{random.randrange(1000)}·x" for _ in range(len(words) // 5)]
    groups = []
    for number in range(rollouts // GROUP_SIZE):
        variant = Variant(id=f"v{number}", root=f"r{number}", problem=" ".join(random.choices(words, k=30)))
        own = []
        for _ in range(GROUP_SIZE):
            text = " ".join(random.choices(words, k=tokens))[: CHARACTERS_PER_TOKEN * tokens]
            is_right = random.random() < 0.3
            attempt = Attempt(
                id=variant.id,
                problem=variant.problem,
                completion=text,
                answer=text[-20:],
                verdict="correct" if is_right else "wrong",
                reason="",
                truncated=False,
                tokens=tokens,
            )
            own.append(
                Rollout(attempt, is_right + 0.05, rewards={"accuracy": float(is_right), "format": 1.0})
            )
        groups.append(Group(variant, tuple(own)))
    return groups


def timed(work: Callable[[], object]) -> tuple[float, float]:
    """Return the median seconds by the clock and of the processor. The first call also imports pyarrow."""
    clock, processor = [], []
    for _ in range(REPEATS):
        started = time.perf_counter(), time.process_time()
        work()
        clock.append(time.perf_counter() - started[0])
        processor.append(time.process_time() - started[1])
    return median(clock), median(processor)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rollouts", type=int, default=2048)
    parser.add_argument("--tokens", type=int, default=1024)
    parser.add_argument("--steps", type=int, nargs="+", default=[10, 1000, 10_000])
    given = parser.parse_args()
    groups = make_groups(given.rollouts, given.tokens)

    with TemporaryDirectory() as scratch:
        writer, reader = RolloutWriter(Path(scratch, "ladder"), "ladder"), Rollouts(scratch)
        storing, processor = timed(lambda: writer.write(1, rollout_rows(groups, [], TrainConfig())))
        first = writer.folder / step_file(1)
        size = first.stat().st_size
        print(
            f"storing {given.rollouts:,} rollouts of {given.tokens:,} tokens: {storing:.3f} s, "
            f"{processor:.3f} s of processor, {size / 1e6:.1f} MB, "
            f"{size / given.rollouts / given.tokens:.2f} bytes a token"
        )
        stored, readings = 1, []
        for steps in sorted(given.steps):
            for step in range(stored + 1, steps + 1):
                (writer.folder / step_file(step)).hardlink_to(first)
            stored = steps
            clock, processor = timed(lambda last=steps: list(reader.rows(steps=[last])))
            readings.append(processor)
            print(f"reading one of {steps:,} steps: {clock:.3f} s, {processor:.3f} s of processor")
    return int(storing >= MAX_STORING_SECONDS or readings[-1] >= MAX_GROWTH * readings[0])


if __name__ == "__main__":
    sys.exit(main())
