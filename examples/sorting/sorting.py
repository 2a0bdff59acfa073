"""Sorting six numbers, as files of questions and answers. `python sorting.py` writes them beside itself."""

import json
from pathlib import Path
from random import Random


def check(problem: str, answer: str, reference: str) -> bool:
    return answer.split() == reference.split()


def rows(count: int, random: Random, seen: set[frozenset[int]]) -> list[dict[str, str]]:
    """Return new questions. No two, in any file, have the same numbers."""
    made: list[dict[str, str]] = []
    while len(made) < count:
        numbers = random.sample(range(10, 100), 6)
        if frozenset(numbers) not in seen:
            seen.add(frozenset(numbers))
            made.append({"question": spaced(numbers), "answer": spaced(sorted(numbers))})
    return made


def spaced(numbers: list[int]) -> str:
    return " ".join(map(str, numbers))


def write(name: str, questions: list[dict[str, str]], *, solutions: int = 0) -> None:
    """The first `solutions` rows get one. This task has no working, so it is the answer again."""
    with Path(__file__).with_name(f"{name}.jsonl").open("w", encoding="utf-8") as file:
        for number, row in enumerate(questions):
            solution = {"solution": row["answer"]} if number < solutions else {}
            file.write(json.dumps(row | solution) + "\n")


if __name__ == "__main__":
    seen: set[frozenset[int]] = set()
    train = rows(600, Random(0), seen)
    write("test", rows(100, Random(1), seen))
    write("tune", rows(100, Random(2), seen))
    write("train", train, solutions=len(train))
    write("train-16", train, solutions=16)
    write("train-keys", train)
