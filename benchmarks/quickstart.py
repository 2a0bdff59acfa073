"""Times the whole of `ladder run` on a preset, today's beside an earlier commit's.

    python -m benchmarks.quickstart --against b6b9be6 --seeds 0 1

The runs take turns, each with all cores and its own commit's preset. Leave the machine idle, and download the
model first: the install and the download are not timed.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.release import ROOT, unpack


def timed_run(code, preset, settings, out):
    """Return the seconds that the command took, and the share of the test problems that its model solves."""
    command = [sys.executable, "-m", "ladder", "run", preset, f"--out={out}"]
    command += [f"--set={setting}" for setting in settings]
    started = time.perf_counter()
    subprocess.run(command, env=os.environ | {"PYTHONPATH": str(code / "src")}, stdout=sys.stderr, check=True)
    seconds = time.perf_counter() - started
    scores = json.loads((out / "summary.json").read_text())["scores"]
    return seconds, scores["ladder"]["accuracy"]


def compare(options, scratch):
    unpack(options.against, scratch / "then")
    print(f"| Seed | {options.against} | Today | Share of the time |\n|---|---|---|---|")
    for seed in options.seeds:
        settings = [*options.set, f"seed={seed}"]
        then, was = timed_run(scratch / "then", options.preset, settings, scratch / f"runs-then/{seed}")
        now, score = timed_run(ROOT, options.preset, settings, scratch / f"runs-now/{seed}")
        print(f"| {seed} | {was:.0%} in {then:.0f} s | {score:.0%} in {now:.0f} s | {now / then:.2f} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--against", required=True, help="a commit")
    parser.add_argument("--preset", default="demo")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    with TemporaryDirectory() as folder:
        compare(parser.parse_args(), Path(folder))
