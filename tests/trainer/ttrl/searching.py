"""Runs test-time RL without the stages around it, and reads what it stored."""

import json

import ladder.trainer.ttrl.rank  # noqa: F401  (before conftest.py freezes the imported libraries)
from ladder.data import Problem
from ladder.storage.files import write_records
from ladder.trainer.ttrl.problems import search_each
from ladder.trainer.ttrl.search import ttrl_config

FIVE = ["40", "41", "42", "43", "44"]


def search(config, out, problems):
    """Each problem is its own id. Return all the results in `out`."""
    write_records(out / "test.jsonl", [])
    targets = [Problem(id=problem, problem=problem) for problem in problems]
    search_each(
        ttrl_config(config, model=config.model), targets, test=out / "test.jsonl", work=out / "ttrl/base"
    )
    return stored(out)


def stored(out, name="result.json"):
    """By the problem's folder, which starts with its id."""
    return {
        path.parent.name.partition("-")[0]: without_times(json.loads(path.read_text()))
        for path in out.glob(f"ttrl/*/*/{name}")
    }


def without_times(value):
    if isinstance(value, dict):
        return {key: without_times(item) for key, item in value.items() if "second" not in key}
    return [without_times(item) for item in value] if isinstance(value, list) else value
