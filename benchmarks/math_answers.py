"""Measure the domain `math` beside Math-Verify, on sets' own solutions. Prints a table of docs/results.md.

    python -m benchmarks.math_answers DATA [--every N]

DATA holds `math500.jsonl`, with `problem`, `solution` and `answer`, and `gsm8k-*.jsonl`, with `question` and
`answer`. Each solution is graded as a model's reply: as it is, with its answer written in another way, and
with its answer made wrong. Math-Verify comes with the `bench` extra.
"""

import argparse
import json
import logging
import re
import statistics
import time
from collections import Counter
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

from ladder.domain import load_domain
from ladder.grading.answers import final_answer
from ladder.grading.grader import DEFAULT_SECONDS
from ladder.process.workers import Failure, Workers

OWN, RESPELLED = "own solution", "respelled"
RIGHT_KINDS = (OWN, RESPELLED)
INTEGER = re.compile(r"-?\d+")
FRACTION = re.compile(r"(-?)\\d?frac\{(\d+)\}\{(\d+)\}")
PAIR = re.compile(r"\(([^(),]+),([^(),]+)\)")


@dataclass(frozen=True)
class Case:
    kind: str
    problem: str
    reply: str
    reference: str


def respelled(key, row_number):
    """Return the key as a model might write it, or None. The rows take the ways in turn."""
    if INTEGER.fullmatch(key):
        ways = [f"{key}.0", f"x = {key}", rf"{key} \text{{ units}}", rf"\mathbf{{{key}}}", f"{int(key):,}"]
    else:
        plain = key.replace(r"\left", "").replace(r"\right", "").replace(r"^\circ", "°")
        ways = [
            plain.replace(r"\frac", r"\dfrac"),
            FRACTION.sub(r"\1\2/\3", key) if FRACTION.fullmatch(key) else plain,
        ]
    answer = ways[row_number % len(ways)]
    return answer if answer != key else None


def perturbed(key):
    """Return wrong answers by kind. They are made from the key's text, with no help from either checker."""
    wrong = {}
    if numbers := list(re.finditer(r"(?<![_\d])(?<!_\{)\d+", key)):
        first = numbers[0]
        other = f"{key[: first.start()]}{int(first[0]) + 1}{key[first.end() :]}"
        wrong = {"off by one": other, "hedge": rf"{other} \text{{ or }} {key}"}
    fraction = FRACTION.fullmatch(key)
    if (INTEGER.fullmatch(key) or fraction) and key != "0":
        wrong["sign"] = key[1:] if key.startswith("-") else f"-{key}"
    if INTEGER.fullmatch(key):
        wrong["nearly"] = f"{key}.0000001"
    if fraction:
        value = Fraction(int(fraction[1] + fraction[2]), int(fraction[3]))
        if Fraction(f"{float(value):.6f}") != value:
            wrong["nearly"] = f"{float(value):.6f}"
    if pair := PAIR.fullmatch(key.replace(r"\left", "").replace(r"\right", "").replace(" ", "")):
        wrong |= {"order": f"({pair[2]},{pair[1]})", "brackets": f"[{pair[1]},{pair[2]}]"}
    return wrong


def cases(problem, reference, key, row_number, reply_with):
    """`key` is as the solution writes it, and `reply_with` puts an answer in its place."""
    yield Case(OWN, problem, reply_with(key), reference)
    plain = re.sub(r"(?<=\d),(?:\\! ?)?(?=\d{3}\b)", "", key) if re.fullmatch(r"[-\d,\\! ]+", key) else key
    for kind, answer in {RESPELLED: respelled(plain, row_number), **perturbed(plain)}.items():
        if answer is not None:
            yield Case(kind, problem, reply_with(answer), reference)


def math_cases(row, row_number):
    def reply_with(answer):
        return row["solution"].replace(rf"\boxed{{{row['answer']}}}", rf"\boxed{{{answer}}}")

    return cases(row["problem"], row["answer"], row["answer"], row_number, reply_with)


def gsm8k_cases(row, row_number):
    """The reference is the whole cell, as the set has it."""
    working, _, key = row["answer"].rpartition("#### ")

    def reply_with(answer):
        return rf"{working}The answer is $\boxed{{{answer}}}$."

    return cases(row["question"], row["answer"], key, row_number, reply_with)


SETS = {"MATH-500": ("math500.jsonl", math_cases), "GSM8K": ("gsm8k-*.jsonl", gsm8k_cases)}


def load(data, name, every=1):
    pattern, make_cases = SETS[name]
    lines = [line for path in sorted(data.glob(pattern)) for line in path.read_text().split("\n") if line]
    return [case for at, line in enumerate(lines[::every]) for case in make_cases(json.loads(line), at)]


def by_ladder(case):
    domain = load_domain("math")
    answer = final_answer(domain, case.reply)
    return answer is not None and bool(domain.verify(case.problem, answer, reference=case.reference))


def by_math_verify(case):
    import math_verify

    logging.disable()
    key = case.reference.rpartition("#### ")[2]
    gold, found = (
        math_verify.parse(text, parsing_timeout=None) for text in (rf"\boxed{{{key}}}", case.reply)
    )
    return math_verify.verify(gold, found, timeout_seconds=None)


CHECKERS = {"math": by_ladder, "Math-Verify": by_math_verify}


def judge(checker, case):
    """Run in a worker. Returns whether the reply was accepted, and the seconds of processor time."""
    start = time.thread_time()
    return CHECKERS[checker](case), time.thread_time() - start


def measure(checker, graded):
    """Return the table's cells. A reply on which the checker overruns or raises counts as refused."""
    module = import_module("benchmarks.math_answers")  # A worker cannot import `__main__`.
    work = partial(module.judge, checker)
    tasks = [module.Case(**vars(case)) for case in graded]
    with Workers(work, seconds=DEFAULT_SECONDS, workers=1, warm_up=partial(work, tasks[0])) as pool:
        results = [(False, got.seconds) if isinstance(got, Failure) else got for got in pool.map(tasks)]
    total = Counter(case.kind for case in graded)
    accepted = Counter(case.kind for case, (passed, _) in zip(graded, results, strict=True) if passed)
    wrong = [kind for kind in total if kind not in RIGHT_KINDS]
    kinds = ", ".join(f"{kind} {accepted[kind]}" for kind in wrong if accepted[kind])
    return (
        *(f"{accepted[kind]:,} of {total[kind]:,}" for kind in RIGHT_KINDS),
        f"{sum(accepted[kind] for kind in wrong):,} of {sum(total[kind] for kind in wrong):,}",
        kinds,
        f"{1000 * statistics.median(seconds for _, seconds in results):.2f} ms",
    )


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("--every", type=int, default=20, help="Math-Verify grades every Nth row of GSM8K")
    arguments = parser.parse_args()
    checkers = list(CHECKERS) if find_spec("math_verify") else ["math"]
    if len(checkers) == 1:
        print("Math-Verify is not installed: pip install '.[bench]'\n")
    print("| Set | Checker | Own solutions | Respelled | Perturbed | Kinds accepted | Median time |")
    print("|---|---|---|---|---|---|---|")
    for name, (pattern, _) in SETS.items():
        for checker in checkers:
            every = arguments.every if (name, checker) == ("GSM8K", "Math-Verify") else 1
            graded = load(arguments.data, name, every)
            if not graded:
                parser.error(f"{arguments.data} has no {pattern}")
            print("|", " | ".join((name, checker, *measure(checker, graded))), "|", flush=True)


if __name__ == "__main__":
    main()
