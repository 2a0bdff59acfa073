"""The grid of a sweep: the values of each swept key, and their combinations."""

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from math import prod
from typing import Any

from ladder.config.admission import refuse_secrets
from ladder.config.loading import read_overrides
from ladder.errors import LadderError
from ladder.process.secrets import hide_secrets

SEED = "seed"
MAX_RUNS = 100
QUOTES = ("'", '"')

Grid = Mapping[str, Sequence[Any]]
"""The values to try, by dotted key."""


def read_grid(texts: Sequence[str], seeds: str | None = None) -> Grid:
    """Read `KEY=A,B` texts, and seeds as `0,1`. A value is read as by `--set`, or in quotes as text."""
    grid: dict[str, list[Any]] = {}
    for text in texts:
        key, equals, values = (part.strip() for part in text.partition("="))
        if not (key and equals):
            raise LadderError(
                f"--sweep takes KEY=A,B, such as train.learning_rate=1e-5,1e-4, not {hide_secrets(text)!r}."
            )
        if key in grid:
            raise LadderError(f"{key} is swept twice. Give all its values at once: {key}=A,B")
        grid[key] = [_read_value(key, value.strip()) for value in _split(values, ",", f"--sweep {key}")]
    return checked_grid(grid, None if seeds is None else _read_seeds(seeds))


def split_sweep(text: str) -> list[str]:
    """Split a form's field into its `KEY=A,B` texts. A text that holds ` KEY=` has to be in quotes."""
    texts: list[str] = []
    for word in _split(text, " ", "The field `sweep`"):
        if not texts or re.match(r"[\w.]+=", word):
            texts.append(word)
        else:
            texts[-1] += f" {word}"
    return [part.strip() for part in texts if part.strip()]


def checked_grid(grid: Mapping[str, Iterable[Any]], seeds: Iterable[int] | None = None) -> Grid:
    """Return the grid with the seeds as its last key, or refuse it."""
    if seeds is not None and SEED in grid:
        raise LadderError("The seeds are given twice. Keep --seeds, and take `seed` out of the sweep.")
    given = {**grid} if seeds is None else {**grid, SEED: seeds}
    checked = {}
    for key in sorted(given, key=lambda key: key == SEED):
        values = given[key]
        is_list = isinstance(values, Iterable) and not isinstance(values, str | Mapping)
        checked[key] = list(values) if is_list else []
        if not checked[key]:
            raise LadderError(f"The sweep needs a list of one or more values for {key}.")
        if key.partition(".")[0] == "tracking":
            raise LadderError(f"{key} cannot be swept: the runs are tracked and registered together.")
        refuse_secrets((key, value) for value in checked[key])
    check_count(prod(map(len, checked.values())))
    return checked


def check_count(count: int) -> None:
    if count > MAX_RUNS:
        raise LadderError(
            f"That is {count:,} runs, and one sweep starts at most {MAX_RUNS}. Give fewer values now, and "
            "the others later with the same --out."
        )


def combinations(grid: Grid) -> list[dict[str, Any]]:
    """Return each run's settings. The last key changes fastest."""
    return [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]


def _read_seeds(text: str) -> list[int]:
    if not re.fullmatch(r"\s*[0-9]{1,9}([\s,]+[0-9]{1,9})*\s*", text):
        raise LadderError(f"--seeds takes whole numbers of up to 9 digits, such as 0,1,2, not {text!r}.")
    return [int(number) for number in re.findall("[0-9]+", text)]


def _split(text: str, separator: str, where: str) -> list[str]:
    """Split at the separators that are outside brackets and quotes. An apostrophe in a word is no quote."""
    values, depth, quote, previous = [""], 0, "", ","
    for character in text:
        if quote:
            quote = "" if character == quote else quote
        elif character in QUOTES and (previous in "=,[{" or (depth and previous == ":")):
            quote = character
        elif character in "([{":
            depth += 1
        elif character in ")]}":
            depth -= 1
        if character == separator and not (quote or depth):
            values.append("")
        else:
            values[-1] += character
        previous = character.strip() or previous
    if quote or depth:
        raise LadderError(f"{where}: a quote or a bracket has no partner. Put such a value in quotes.")
    return values


def _read_value(key: str, text: str) -> Any:
    if not text:
        raise LadderError(f'--sweep {key}: a value is empty. Write null for none, or "" for empty text.')
    if text[0] in QUOTES and text[-1] == text[0]:
        return text[1:-1]
    [(_, value)] = read_overrides([f"{key}={text}"])
    return value
