import pytest

from ladder.grading.attempts import Attempt
from ladder.results.scores import Score, compare_arms, score


def row(name, verdict="wrong", answer="x", truncated=False):
    return Attempt(
        id=name,
        problem="p",
        completion="",
        answer=answer,
        verdict=verdict,
        reason="",
        truncated=truncated,
        tokens=1,
    )


def test_each_problem_is_counted_under_one_kind():
    rows = [row("a", "correct"), row("b", "unverifiable"), row("c", answer=None), row("d"), row("e")]
    counted = score([*rows, row("f", answer=None, truncated=True)])

    kinds = (counted.correct, counted.wrong, counted.unverifiable, counted.unformatted, counted.truncated)
    assert (kinds, counted.accuracy) == ((1, 2, 1, 1, 1), 1 / 6)


def test_samples_give_pass_at_k_and_leave_the_accuracy_alone():
    samples = [row("a", "correct"), row("a"), row("a"), *[row("b")] * 3]

    scored = score([row("a"), row("b")], samples)

    assert {k: e.value for k, e in scored.pass_at.items()} == pytest.approx({1: 1 / 6, 2: 1 / 3, 3: 1 / 2})
    assert scored.accuracy == 0
    assert scored.metrics()["pass_at_3_low"] < 0.5 < scored.metrics()["pass_at_3_high"]


def test_a_comparison_pairs_problems_by_id():
    ours = [row("a", "correct"), row("b", "correct"), row("c", "correct"), row("d")]
    theirs = [row("d", "correct"), row("c", "correct"), row("b"), row("a")]

    [pair] = compare_arms({"ladder": ours, "base": theirs}, {})

    assert (pair.gained, pair.lost, pair.difference, pair.p_value) == (2, 1, 0.25, 1)


def test_a_score_stored_without_the_newer_fields_opens():
    stored = '{"accuracy": 0.5, "problems": 4, "correct": 2, "unverifiable": 1, "truncated": 0}'

    assert Score.model_validate_json(stored).wrong == 1


def test_a_reply_on_which_the_domains_extractor_raised_is_unverifiable_and_nothing_else():
    counted = score([row("a", "unverifiable", answer=None), row("b", "correct")])

    assert (counted.unverifiable, counted.unformatted, counted.wrong) == (1, 0, 0)
