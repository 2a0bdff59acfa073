"""Measures the report of a large run: its size, and the time and memory that it takes to make.

    python -m benchmarks.report [--problems N] [--characters N] [--steps N] [--keep FOLDER]

The run is made up, with no model: as many roots as test problems, six variants a root, and two arms. The time
is CPU time, for the summary and the page. It exits with 1 if the report has 10 MB or more.
"""

import argparse
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from ladder.config import load_config
from ladder.data import Problem, Variant
from ladder.grading.attempts import Attempt
from ladder.results.rollouts import RolloutWriter
from ladder.results.steps import Step
from ladder.runs.layout import RunFolder, State
from ladder.runs.plan import Plan
from ladder.runs.report import write_page
from ladder.runs.summary import summarize
from ladder.storage.files import write_record, write_records, write_text
from ladder.trainer.history import History

MAX_BYTES = 10**7
DEPTH, BRANCHES, GROUPS, GROUP_SIZE = 3, 2, 64, 8
WORDS = (
    "let",
    "u",
    "=",
    "x**2",
    "so",
    "du",
    "2*x",
    "dx",
    "and",
    "the",
    "integral",
    "is",
    "by",
    "parts",
    "then",
)


def integrand(number: int, depth: int = 0) -> str:
    terms = [
        f"x**{number % 9 + 2}*log(x)",
        f"exp({number + 2}*x)*sin(x)",
        f"x/(x**2 + {number + 1})",
        "cos(x)",
    ]
    return f"integrate({' + '.join(terms[depth:])}, x)"


def forest(roots: int) -> list[Variant]:
    variants = []
    for number in range(roots):
        root = Variant(id=f"r{number}", root=f"r{number}", problem=integrand(number), status="kept")
        variants.append(root)
        for branch in range(BRANCHES):
            node = root
            for depth in range(1, DEPTH + 1):
                place = {"id": f"{root.id}.{branch}.{depth}", "parent": node.id, "depth": depth}
                node = node.model_copy(
                    update=place | {"problem": integrand(number + branch, depth), "writer": "rules"}
                )
                variants.append(node)
    return variants


def write_run(folder: RunFolder, problems: int, characters: int, steps: int) -> None:
    rng = Random(0)
    text = " ".join(rng.choices(WORDS, k=characters + 1000))

    def reply() -> str:
        start = rng.randrange(characters + 1000)
        return text[start : start + characters]

    test = [Problem(id=str(number), problem=integrand(problems + number)) for number in range(problems)]
    Plan(load_config("smoke"), [], test).write(folder.plan)
    write_record(folder.state, State())
    for arm, skill in (("base", 0.1), ("ladder", 0.4)):
        attempts = []
        for problem in test:
            verdict = "correct" if rng.random() < skill else "wrong"
            graded = {
                "answer": "x*log(x) - x",
                "verdict": verdict,
                "reason": "",
                "truncated": False,
                "tokens": 1,
            }
            attempts.append(Attempt(id=problem.id, problem=problem.problem, completion=reply(), **graded))
        write_records(folder.arm(arm), attempts)

    variants, training, history = forest(problems), folder.training("ladder"), []
    write_records(folder.screened, variants)
    for step in range(1, steps + 1):
        rows, done = [], step / steps
        for variant in rng.sample(variants, min(GROUPS, len(variants))):
            skill = 0.5 * done + 0.2 * variant.depth - 0.4
            for _ in range(GROUP_SIZE):
                verdict = "correct" if rng.random() < skill else "wrong"
                rows.append(
                    {"root": variant.root, "variant": variant.id, "verdict": verdict, "completion": reply()}
                )
        RolloutWriter(training.rollouts, "ladder").write(step, rows)
        trends = {"reward/accuracy": 0.1 + 0.3 * done, "share/no_gradient_groups": 0.7 - 0.3 * done}
        trends |= {"share/truncated": 0.1 - 0.08 * done, "loss": 0.01, "loss/supervised": 2 - done}
        trends |= {"completion_length": 600 + 300 * done, "entropy": 1 - 0.5 * done, "kl": 0.02 * done}
        metrics = {name: value * rng.uniform(0.9, 1.1) for name, value in trends.items()}
        history.append(Step(step=step, metrics=metrics | {"seconds/step": 1}))
    write_record(training.history, History(steps=history))
    write_text(folder.weights / "ladder-1" / "config.json", "{}")
    training.write_record(folder.weights / "ladder-1")


def measure(path: Path) -> tuple[float, float]:
    """Return the seconds that the report takes, and the peak of this process in MB."""
    folder, started = RunFolder(path), time.process_time()
    config = folder.stored_plan().config
    write_page(config, folder, summarize(config, folder))
    return time.process_time() - started, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--problems", type=int, default=5000)
    parser.add_argument("--characters", type=int, default=4000, help="of each reply")
    parser.add_argument("--steps", type=int, default=200)
    parser.add_argument("--keep", type=Path, help="a new folder to leave the run in")
    arguments = parser.parse_args()
    # Each part gets a new process, so that the peak is the report's own.
    pool = ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1)
    with TemporaryDirectory() as scratch, pool:
        folder = RunFolder(arguments.keep or Path(scratch))
        pool.submit(write_run, folder, arguments.problems, arguments.characters, arguments.steps).result()
        seconds, peak = pool.submit(measure, folder.path).result()
        size = folder.report.stat().st_size
    print(f"{arguments.problems:,} problems: {size / 1e6:.1f} MB in {seconds:.1f} s, peak {peak:.0f} MB")
    if size >= MAX_BYTES:
        sys.exit("Too large.")


if __name__ == "__main__":
    main()
