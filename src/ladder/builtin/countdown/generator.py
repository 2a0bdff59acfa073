"""Makes the shipped sets: `python -m ladder.builtin.countdown.generator` writes them again, byte for byte."""

from collections.abc import Iterator
from pathlib import Path
from random import Random

from ladder.builtin.countdown.expression import OPERATORS, Expression, join, value

SETS = Path(__file__).with_name("sets")
SEED = 0
SIZES = {"countdown-test": 200, "countdown-tune": 200, "countdown-train": 400}
COUNTS = (3, 4)
NUMBERS = range(1, 51)
TARGETS = range(10, 101)
HEADER = (
    f"# Made by ladder.builtin.countdown.generator: numbers from {NUMBERS[0]} to {NUMBERS[-1]}, "
    f"targets from {TARGETS[0]} to {TARGETS[-1]}.\n"
)


def make_sets() -> dict[str, str]:
    """Return each set's text. No two puzzles, in one set or in two, have the same set of numbers."""
    random = Random(SEED)
    taken: set[frozenset[int]] = set()
    sets = {}
    for name, size in SIZES.items():
        lines = [HEADER]
        for row in range(size):
            puzzles = _puzzles(COUNTS[row % len(COUNTS)], random)
            numbers, target = next(puzzle for puzzle in puzzles if frozenset(puzzle[0]) not in taken)
            taken.add(frozenset(numbers))
            lines.append(f"{' '.join(map(str, numbers))} -> {target}\n")
        sets[name] = "".join(lines)
    return sets


def _puzzles(count: int, random: Random) -> Iterator[tuple[list[int], int]]:
    """Draw numbers and play them at random, and keep the games that end at a target in range."""
    while True:
        numbers = random.choices(NUMBERS, k=count)
        if (game := _play([*numbers], random)) and (target := int(value(game))) in TARGETS:
            yield numbers, target


def _play(hand: list[Expression], random: Random) -> Expression | None:
    """Join any two by any of the four operations, until one is left or a step is against the rules."""
    while len(hand) > 1:
        random.shuffle(hand)
        if not (step := join(random.choice(list(OPERATORS)), hand.pop(), hand.pop())):
            return None
        hand.append(step)
    return hand[0]


if __name__ == "__main__":
    for name, text in make_sets().items():
        (SETS / f"{name}.txt").write_text(text)
