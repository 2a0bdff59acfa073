"""Runs each benchmark from end to end at a tiny size, so that none breaks in silence. No time is judged."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[1]
# The arguments of each, and words of the last thing that it prints.
BENCHMARKS = {
    "generation": ("--roots 20 40", "ratio"),
    "hints": (
        "{folder}/sums.jsonl --min-steps=3 --set=model={model} --set=prompt.max_new_tokens=8",
        "| bare | 0 | 0 of 4 |",
    ),
    "math_answers": ("{folder}", "| GSM8K | math | 1 of 1 | 1 of 1 | 0 of 4 |"),
    "parts": (
        "{folder}/roots.txt {folder}/tuning.jsonl --minutes=0.001 --arms uniform --set=model={model} "
        "--set=prompt.max_new_tokens=4 --set=train.frozen_layers=0 --set=train.lora.rank=4",
        "| uniform | 0 | 1 | ",
    ),
    "quickstart": (
        "--against=HEAD --set=model={model} --set=prompt.max_new_tokens=4 --set=variants.per_root=0 "
        "--set=data.train={folder}/roots.txt --set=data.test={folder}/test.txt --set=train.steps=1",
        "| 0 | 0% in ",
    ),
    "rollouts": ("--rollouts 16 --tokens 8 --steps 2 4", "reading one"),
    "report": ("--problems 3 --characters 9 --steps 1", "peak"),
    "scale": ("--variants 1000 --roots 10 20 --files 22 44", "files"),
    "screening": ("--sizes 20 40", "40"),
    "training": (
        "--out={folder}/out --set=model={model} --set=prompt.max_new_tokens=4 --set=variants.per_root=0 "
        "--set=data.train={folder}/roots.txt --set=data.test={folder}/test.txt --set=train.steps=1 "
        "--set=train.problems_per_step=2 --set=train.group_size=2",
        "step_speedup",
    ),
    "updates": ("--presets llama-3b --rows 4 --kl 0.001 --updates 1 --set=prompt.max_new_tokens=8", "ratio"),
    "variants": ("{config} --tokens=20", "learnable"),
    "verifier": ("{folder} notation speed", "a ratio of"),
    "writer": ("{config} --out={folder}/out", "kept"),
}


def test_every_benchmark_is_listed():
    programs = [path for path in (ROOT / "benchmarks").glob("*.py") if "__main__" in path.read_text()]

    assert {path.stem for path in programs} == BENCHMARKS.keys()


@pytest.mark.parametrize("name", BENCHMARKS)
def test_a_benchmark_runs_to_its_end(name, tiny_config, tiny_model, tmp_path):
    arguments, last_words = BENCHMARKS[name]
    row = {"id": "1", "problem": "2*x", "answer": "x**2", "correct": True}
    for labelled in ("verdicts.jsonl", "notation.jsonl"):
        (tmp_path / labelled).write_text(2 * f"{json.dumps(row)}\n")
    (tmp_path / "tuning.jsonl").write_text(json.dumps({"problem": "x*cos(x**2)", "answer": "sin(x**2)/2"}))
    problem = {"question": "What is 1 + 2 + 3 + 4?", "answer": "1 + 2 = 3\n3 + 3 = 6\n6 + 4 = 10\n#### 10"}
    (tmp_path / "sums.jsonl").write_text(json.dumps(problem))
    solved = {"problem": "1 + 1?", "solution": r"It is $\boxed{2}$.", "answer": "2"}
    (tmp_path / "math500.jsonl").write_text(json.dumps(solved))
    (tmp_path / "gsm8k-test.jsonl").write_text(json.dumps({"question": "1 + 1?", "answer": "So:\n#### 2"}))
    places = {"config": tiny_config, "model": tiny_model, "folder": tmp_path}
    arguments = arguments.format(**places).split()

    done = subprocess.run(
        [sys.executable, "-m", f"benchmarks.{name}", *arguments], cwd=ROOT, capture_output=True, text=True
    )

    # Some exit with 1 where a time misses its target, which at this size means nothing.
    assert "Traceback" not in done.stderr, done.stderr
    assert last_words in done.stdout
