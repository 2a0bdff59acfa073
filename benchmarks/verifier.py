"""Measure the verifier against the checkers that people use. Prints the figures of docs/results.md.

    python -m benchmarks.verifier DATA [SECTION]...

DATA holds `verdicts.jsonl`, `notation.jsonl`, `hostile.jsonl`, `textbook.jsonl` and `mit-bee/*.jsonl`.
Their rows have `problem` and `answer`, and those of the first two also `correct`. Math-Verify comes with
the `bench` extra.
"""

import argparse
import json
import logging
import os
import platform
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from itertools import cycle, islice
from pathlib import Path

from ladder.builtin.integration import verifier
from ladder.builtin.integration.expression import ZERO, substitute
from ladder.builtin.integration.notation import read_answer, read_problem
from ladder.errors import UnreadableError
from ladder.grading.grader import DEFAULT_SECONDS, Claim, Grader
from ladder.process.workers import Failure, Workers

ADDRESS_SPACE = 4 << 30
CHECKERS = ("exact", "paper", "sympy.simplify", "Math-Verify")
SCORES = ("Checker", "False accepts", "False rejects", "Median", "99th percentile")
SLOW_CHECKERS_STRIDE = 4
"""The last two grade every fourth row, which keeps the run to minutes."""
# Runs the command, and then reports its own peak memory and that of its largest worker.
MEASURED_COMMAND = """
import atexit, resource, sys
from ladder.cli.app import main
usages = (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
atexit.register(lambda: print(*(resource.getrusage(who).ru_maxrss for who in usages), file=sys.stderr))
main()
"""


def by_simplify(problem, answer, reference):
    """`simplify(F' - f) == 0`, or `simplify(answer - reference) == 0`. It reads text with our grammar."""
    import sympy

    from ladder.builtin.integration.symbolic import to_sympy

    integral = read_problem(problem)
    try:
        found = to_sympy(read_answer(answer, integral)[0])
    except UnreadableError:
        return False
    if integral.bounds:
        return sympy.simplify(found - to_sympy(read_answer(reference, integral)[0])) == 0
    slope = found.diff(sympy.Symbol(integral.variable, real=True))
    return sympy.simplify(slope - to_sympy(integral.integrand)) == 0


def as_boxed_latex(problem, text):
    """Math-Verify reads only LaTeX and knows no `+ C`, so our grammar translates for it, off the clock."""
    import sympy

    from ladder.builtin.integration.symbolic import to_sympy

    formula = substitute(read_answer(text, read_problem(problem))[0], {"C": ZERO})
    return f"\\boxed{{{sympy.latex(to_sympy(formula), inv_trig_style='full')}}}"


def by_math_verify(answer, reference):
    import math_verify

    logging.disable()
    gold, found = (math_verify.parse(text, parsing_timeout=None) for text in (reference, answer))
    return math_verify.verify(gold, found, timeout_seconds=None)


def judge(task):
    """Run in a worker. Returns whether the answer was accepted, and the seconds of processor time."""
    checker, problem, answer, reference = task
    if checker == "Math-Verify":
        answer, reference = (as_boxed_latex(problem, text) for text in (answer, reference))
    # While the worker's timer runs, the whole process's clock advances only in ticks of milliseconds.
    start = time.thread_time()
    if checker == "Math-Verify":
        accepted = by_math_verify(answer, reference)
    elif checker == "sympy.simplify":
        accepted = by_simplify(problem, answer, reference)
    else:
        accepted = verifier.verify(problem, answer, reference=reference, protocol=checker)
    return bool(accepted), time.thread_time() - start


def warm_up(checker):
    judge((checker, "integrate(w*sin(w), w)", "sin(w) - w*cos(w) + 1", "sin(w) - w*cos(w)"))


def run_checker(checker, rows):
    """One pass in one fresh worker. A row that overruns or raises counts as refused."""
    module = import_module("benchmarks.verifier")  # A worker cannot import `__main__`.
    tasks = [(checker, row["problem"], row["answer"], row.get("reference")) for row in rows]
    prepare = partial(module.warm_up, checker)
    with Workers(module.judge, seconds=DEFAULT_SECONDS, workers=1, warm_up=prepare) as pool:
        return [(False, got.seconds) if isinstance(got, Failure) else got for got in pool.map(tasks)]


def load(data, pattern):
    return [json.loads(line) for path in sorted(data.glob(pattern)) for line in path.read_text().splitlines()]


def is_definite(row):
    return read_problem(row["problem"]).bounds is not None


def table(*rows):
    for row in (rows[0], ["---"] * len(rows[0]), *rows[1:]):
        print("|", " | ".join(map(str, row)), "|")
    print(flush=True)


def scores(name, rows, results):
    pairs = [(row["correct"], accepted) for row, (accepted, _) in zip(rows, results, strict=True)]
    right = sum(correct for correct, _ in pairs)
    times = [1000 * seconds for _, seconds in results]
    return (
        name,
        f"{pairs.count((False, True))} of {len(rows) - right}",
        f"{pairs.count((True, False))} of {right}",
        f"{statistics.median(times):.2f} ms",
        f"{statistics.quantiles(times, n=100)[-1]:,.0f} ms",
    )


def compare(data):
    rows = load(data, "verdicts.jsonl")
    # The other checkers need a reference: the official answer, or else the first that is labelled correct.
    known = (
        [row for row in rows[::-1] if row["correct"]] + load(data, "textbook.jsonl") + load(data, "mit-bee/*")
    )
    references = {row["problem"]: row["answer"] for row in known}
    referenced = [
        row | {"reference": references[row["problem"]]} for row in rows if row["problem"] in references
    ]
    lines = []
    for checker in CHECKERS:
        graded = rows if checker in verifier.PROTOCOLS else referenced[::SLOW_CHECKERS_STRIDE]
        if checker == "Math-Verify" and not find_spec("math_verify"):
            print("Math-Verify is not installed: pip install '.[bench]'\n")
            continue
        results = run_checker(checker, graded)
        lines.append(scores(checker, graded, results))
    table(SCORES, *lines)


def notation(data):
    """Problems and answers as problem sets and models write them, some with a poor reference."""
    rows = load(data, "notation.jsonl")
    results = run_checker("exact", rows)
    table(SCORES, scores("exact", rows, results))
    mistaken = (row for row, (accepted, _) in zip(rows, results, strict=True) if accepted != row["correct"])
    print(*(f"{row['id']}: {row['kind']}" for row in mistaken), "", sep="\n", flush=True)


def speed(data):
    """One correct answer to each indefinite integral, so that neither protocol has seen a problem before."""
    rows = {row["problem"]: row for row in load(data, "verdicts.jsonl")[::-1] if row["correct"]}
    rows = [row for row in rows.values() if not is_definite(row)]

    def median(protocol):
        return 1000 * statistics.median(seconds for _, seconds in run_checker(protocol, rows))

    passes = [[median(protocol) for protocol in verifier.PROTOCOLS] for _ in range(3)]
    exact, paper = map(min, zip(*passes, strict=True))
    print(f"Median on a correct answer to each of {len(rows)} indefinite integrals, parsing included:")
    print(
        f"exact {exact:.2f} ms, paper {paper:.1f} ms (each the best of 3), a ratio of {paper / exact:.0f}.\n"
    )


def perturbations(row):
    answer, variable = row["answer"], read_problem(row["problem"]).variable
    unit = "1" if is_definite(row) else variable
    return [f"{answer} + {unit}/10**9", f"{unit}/10**4" if answer == "0" else f"1.0001*({answer})"]


def official(data):
    lines, missed = [], []
    for name, pattern in (
        ("textbook", "textbook.jsonl"),
        ("MIT", "mit-bee/*"),
        ("MIT 2025", "mit-bee/2025*"),
    ):
        rows = load(data, pattern)
        spoiled = [Claim(row["problem"], answer) for row in rows for answer in perturbations(row)]
        with Grader("integration", workers=1) as grader:
            verdicts = list(grader.grade(Claim(row["problem"], row["answer"]) for row in rows))
            fooled = sum(map(bool, grader.grade(spoiled)))
        lines.append((name, f"{sum(map(bool, verdicts))} of {len(rows)}", f"{fooled} of {len(spoiled)}"))
        missed += [
            f"{r['id']}: {v.verdict}, {v.reason}" for r, v in zip(rows, verdicts, strict=True) if not v
        ]
    table(("Set", "Official answers accepted", "Perturbed answers accepted"), *lines)
    print(*missed, "", sep="\n", flush=True)


def run_command(rows, *options):
    """Run `ladder verify` under the address-space limit. Returns its lines, its seconds and its peak MB."""
    with tempfile.NamedTemporaryFile("w", suffix=".jsonl") as file:
        file.writelines(json.dumps(row) + "\n" for row in rows)
        file.flush()
        start = time.perf_counter()
        done = subprocess.run(
            [sys.executable, "-c", MEASURED_COMMAND, "verify", file.name, *options],
            capture_output=True,
            text=True,
            check=True,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (ADDRESS_SPACE, ADDRESS_SPACE)),
        )
        seconds = time.perf_counter() - start
    peaks = [int(kilobytes) // 1024 for kilobytes in done.stderr.split()]
    return [json.loads(line) for line in done.stdout.splitlines()], seconds, peaks


def hostile(data):
    attacks = [*load(data, "hostile.jsonl"), {"problem": "2*x", "answer": "x+" * 2_000_000 + "x"}]
    rows = [
        row for at, bad in enumerate(attacks) for row in (bad, {"problem": "2*x", "answer": f"x^2 + {at}"})
    ]
    lines = []
    for protocol in verifier.PROTOCOLS:
        graded, _, _ = run_command(rows, "--protocol", protocol, "--workers", "1")
        refused = sum(line["verdict"] != "correct" for line in graded[::2])
        after = sum(line["verdict"] == "correct" for line in graded[1::2])
        slowest = max(line["seconds"] for line in graded[::2])
        lines.append(
            (protocol, f"{refused} of {len(attacks)}", f"{slowest:.2f} s", f"{after} of {len(attacks)}")
        )
    table(("Protocol", "Hostile answers refused", "Slowest", "Next row graded correct"), *lines)


def scaling(data):
    pool = [row for row in load(data, "textbook.jsonl") if not is_definite(row)]
    cores = len(os.sched_getaffinity(0))
    lines = []
    for count, workers in dict.fromkeys([(3_000, 1), (30_000, 1), (30_000, cores)]):
        # Each row has its own constant, so no verdict comes from the cache.
        rows = (
            row | {"answer": f"{row['answer']} + {at}"} for at, row in enumerate(islice(cycle(pool), count))
        )
        _, seconds, (parent, worker) = run_command(rows, "--workers", str(workers))
        lines.append((f"{count:,}", workers, f"{seconds:.1f} s", f"{parent} MB", f"{worker} MB"))
    table(("Rows", "Workers", "Whole command", "Peak memory", "Peak of a worker"), *lines)


def main():
    sections = {
        section.__name__: section for section in (compare, notation, speed, official, hostile, scaling)
    }
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("sections", nargs="*", help=f"any of {', '.join(sections)}; all by default")
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - set(sections):
        parser.error(f"no section is named {unknown.pop()}")
    if not (arguments.data / "verdicts.jsonl").exists():
        parser.error(f"{arguments.data} has no verdicts.jsonl")
    print(f"Python {platform.python_version()} on {platform.machine()}\n")
    for name in arguments.sections or sections:
        sections[name](arguments.data)


if __name__ == "__main__":
    main()
