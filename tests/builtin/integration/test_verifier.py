"""The verifier on the labelled data sets."""

import json

import pytest

from ladder.builtin.integration.notation import read_problem
from ladder.builtin.integration.verifier import verify

pytestmark = pytest.mark.slow


def load(shared, pattern):
    paths = sorted((shared / "integrals").glob(pattern))
    return [json.loads(line) for path in paths for line in path.read_text().splitlines()]


def perturbed(row):
    return row["answer"] + (" + 10**-9" if read_problem(row["problem"]).bounds else " + x/10**9")


def test_every_labelled_verdict_is_matched(shared):
    rows = load(shared, "verdicts.jsonl") + load(shared, "hostile.jsonl")
    assert len(rows) > 1000
    assert [row["id"] for row in rows if bool(verify(row["problem"], row["answer"])) != row["correct"]] == []


def test_every_notation_is_read_or_refused_as_labelled(shared):
    rows = load(shared, "notation.jsonl")
    verdicts = [verify(row["problem"], row["answer"], reference=row.get("reference")) for row in rows]
    assert len(rows) > 70
    assert {row["id"]: v for row, v in zip(rows, verdicts, strict=True) if bool(v) != row["correct"]} == {}


@pytest.mark.parametrize(
    ("pattern", "share"), [("textbook.jsonl", 1), ("mit-bee/*", 0.99), ("mit-bee/2025*", 1)]
)
def test_official_answers_are_accepted_but_not_once_perturbed(shared, pattern, share):
    rows = load(shared, pattern)
    accepted = sum(bool(verify(row["problem"], row["answer"])) for row in rows)
    assert accepted >= share * len(rows) > 0
    assert [row["id"] for row in rows if verify(row["problem"], perturbed(row))] == []
