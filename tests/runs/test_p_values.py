"""A p-value is printed only where its null hypothesis can hold. The difference is always shown."""

import json
import math
from dataclasses import replace

import pytest
from mlflow import MlflowClient

import ladder
from ladder.config.loading import to_yaml
from ladder.runs.compare import compare_results
from ladder.runs.compared_run import read_run
from ladder.runs.summary import Summary
from ladder.storage.files import read_record, write_record
from ladder.trainer.ttrl.results import Totals
from tests.fixtures.run_files import command
from tests.fixtures.written_runs import history, write_run

ARMS = {"base": (), "ladder": range(6), "best_of_n": range(12), "ttrl": range(19)}
FAST = {"train.learning_rate": 0.01}


@pytest.fixture(autouse=True)
def _with_fair_searches(tmp_path, monkeypatch):
    """These runs have answers and no searches. What makes a search fair is tested with test-time RL."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Totals, "is_fair", True)


def in_the_summary(run):
    return {(pair.arm, pair.against): pair.p_value for pair in ladder.load(run).summary.comparisons}


def in_a_comparison(run):
    return {(test.arm, test.against_arm): test.p_value for test in ladder.compare(run).differences}


def between(compared):
    return {test.arm: test for test in compared.differences if test.group != test.against_group}


@pytest.mark.parametrize("is_fair", [True, False])
def test_a_search_is_tested_only_against_the_other_and_only_if_both_were_fair(tmp_path, monkeypatch, is_fair):
    monkeypatch.setattr(Totals, "is_fair", is_fair)
    write_run(tmp_path / "run", **ARMS)

    expected = {
        ("ladder", "base"): 2 / 2**6,
        ("ttrl", "ladder"): None,
        ("best_of_n", "ladder"): None,
        ("ttrl", "best_of_n"): 2 / 2**7 if is_fair else None,
    }
    assert in_the_summary("run") == in_a_comparison("run") == expected


@pytest.mark.slow
def test_every_output_has_the_difference_and_no_p_and_mlflow_loses_an_earlier_one(tmp_path):
    folder = write_run(tmp_path / "run", **ARMS)
    folder.config.write_text(to_yaml(folder.stored_plan().config))
    command("report", "run")
    client = MlflowClient(f"sqlite:///{tmp_path}/mlflow.db")
    run_id = json.loads(folder.tracking.read_text())["run_id"]
    client.log_metric(run_id, "ttrl_vs_ladder/p_value", 0.0002)

    reported, compared = command("report", "run").output, command("compare", "run").output

    reason = "a search keeps the verified answers that it starts from"
    for printed in (reported, compared):
        [line] = [line for line in printed.splitlines() if "ttrl against ladder: +65.0 points" in line]
        assert f"(13 gained, 0 lost, no p: {reason}" in line
        assert printed.count("paired p = ") == 2
    for page in (folder.report, tmp_path / "compare.html"):
        assert page.read_text().count(f"None: {reason}") == 2
    assert "No p is corrected for there being 2 tests" in compared
    assert json.loads(folder.summary.read_text())["comparisons"][1]["p_value"] is None
    logged = client.get_run(run_id).data.metrics
    assert math.isnan(logged["ttrl_vs_ladder/p_value"])
    assert "best_of_n_vs_ladder/p_value" not in logged
    assert (logged["ttrl_vs_ladder/difference"], logged["ladder_vs_base/p_value"]) == (0.65, 2 / 2**6)


def test_a_summary_of_format_1_opens(tmp_path):
    pair = {"arm": "ladder", "against": "base", "difference": 0.3, "gained": 6, "lost": 0, "p_value": 0.03}
    empty = {"scores": {}, "funnel": None, "training": None, "notes": []}
    (path := tmp_path / "summary.json").write_text(
        json.dumps({"format": 1, "model": "m", "comparisons": [pair], **empty})
    )

    assert read_record(path, Summary).model_dump()["comparisons"] == (pair,)


def test_one_runs_search_is_never_set_against_anothers_plain_arm(tmp_path):
    write_run(tmp_path / "plain", base=(), ladder=range(2))
    write_run(tmp_path / "searched", FAST, **ARMS)

    assert [test.against_arm for test in between(ladder.compare("plain", "searched")).values()] == ["ladder"]


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({}, None),
        ({"budget": 7}, "the searches had different budgets"),
        ({"untestable": {"ttrl": "so"}}, "so"),
    ],
)
def test_the_searches_of_two_runs_are_tested_only_if_fair_and_of_one_budget(tmp_path, change, reason):
    first = replace(read_run(write_run(tmp_path / "a", **ARMS)), budget=5)
    second = replace(read_run(write_run(tmp_path / "b", FAST, **ARMS)), budget=5)

    tests = between(compare_results([first, replace(second, **change)]))

    assert (tests["ttrl"].why_no_p, tests["ttrl"].p_value) == (reason, None if reason else 1)
    assert tests["ladder"].p_value == 1


@pytest.mark.parametrize(
    ("other", "tested"), [({}, []), (FAST, ["ladder"]), ({"model": "another"}, ["base", "ladder"])]
)
def test_a_model_is_not_tested_against_itself_with_more_room(tmp_path, other, tested):
    write_run(tmp_path / "short", base=(), ladder=range(3))
    write_run(tmp_path / "long", {"prompt.max_new_tokens": 999, **other}, base=range(8), ladder=range(11))

    tests = between(ladder.compare("short", "long"))

    assert [test.difference for test in tests.values()] == [0.4, 0.4]
    assert [arm for arm, test in tests.items() if test.p_value is not None] == tested


@pytest.mark.parametrize(
    ("steps", "curve", "is_tested"),
    [(1, "test/accuracy", False), (1, "validation/accuracy", True), (2, "test/accuracy", True)],
)
def test_a_step_that_was_chosen_by_hand_on_the_test_curve_gets_no_p(tmp_path, steps, curve, is_tested):
    folder = write_run(tmp_path / "run", {"train.steps": 2}, base=(), ladder=range(9))
    note = "Training was ended by hand at step 1 of 2." if steps < 2 else None
    write_record(
        folder.training("ladder").history, history(steps, {curve: 0.45}).model_copy(update={"note": note})
    )

    assert in_the_summary("run") == in_a_comparison("run")
    assert (in_the_summary("run")["ladder", "base"] is not None) == is_tested


def test_two_arms_are_compared_on_the_seeds_that_have_both(tmp_path):
    write_run(tmp_path / "run/seed-0", {"seed": 0}, base=(), ladder=range(9))
    write_run(tmp_path / "run/seed-1", {"seed": 1}, base=range(4))

    [test] = ladder.compare("run").differences

    assert (test.difference, test.covers_seeds) == (0.45, False)
