import json
import re
import subprocess
import time

import pytest
from mlflow import MlflowClient

import ladder
from ladder.config import load_config
from ladder.errors import LadderError, OutageError
from ladder.runs.layout import RunFolder
from ladder.runs.location import open_folder
from ladder.runs.stages import Options, run_stages, ttrl_on_some
from ladder.runs.stored import report_again
from ladder.trainer.ttrl import problems as ttrl
from ladder.trainer.ttrl.search import ttrl_config
from tests.trainer.ttrl.searching import search, stored, without_times

pytestmark = pytest.mark.slow

BRIEF = ["ttrl.steps=1", "prompt.max_new_tokens=2"]


def verdicts(out, arm):
    return [
        json.loads(line)["verdict"] for line in (out / f"evaluation/{arm}.jsonl").read_text().splitlines()
    ]


def ttrl_from_base(config, out, *overrides):
    return run_stages(load_config(config, overrides), RunFolder(out), ["evaluate", "ttrl"])


def test_ttrl_stops_at_a_verified_answer_or_its_budget_and_best_of_n_has_the_same(digits_config, tmp_path):
    out = tmp_path / "run"

    summary = ladder.run(digits_config, out=out)

    near, far = stored(out)["near"], stored(out)["_far"]
    assert {arm: s.correct for arm, s in summary.scores.items() if arm != "best_of_n"} == {
        "base": 0,
        "ladder": 0,
        "ttrl": 1,
    }
    assert (near["ttrl"]["solution"]["verdict"], far["ttrl"]["solution"]) == ("correct", None)
    assert near["ttrl"]["steps"] < far["ttrl"]["steps"] == 5
    steps = stored(out, "training.json")["_far"]["steps"]
    assert [len(step["tries"]) for step in steps] == [0, 4, 0, 4, 4]
    tokens = sum(step["metrics"]["tokens"] + sum(t["tokens"] for t in step["tries"]) for step in steps)
    budget = (5 * 4 * 8 + 3 * 4) * 48
    assert near["budget"] == far["budget"] == summary.ttrl.budget == budget
    assert steps[-1]["metrics"]["search/tokens"] == tokens < budget
    assert all(budget <= far[arm]["tokens"] < budget + 48 for arm in ("ttrl", "best_of_n"))
    assert summary.ttrl.is_fair
    assert summary.ttrl.solved_by_tokens["ttrl"] == ((0, 0), (near["ttrl"]["tokens"], 0.5), (budget, 0.5))
    assert near["seed"] != far["seed"]

    client = MlflowClient(f"sqlite:///{tmp_path}/mlflow.db")
    runs = client.search_runs([client.get_experiment_by_name("ladder").experiment_id])
    arms = {run.data.params["arm"]: run.data.metrics for run in runs if "arm" in run.data.params}
    assert {arm: metrics["accuracy"] for arm, metrics in arms.items()} == {
        arm: summary.scores[arm].accuracy for arm in ("base", "ladder", "best_of_n", "ttrl")
    }
    assert arms["ttrl"]["search_budget"] == arms["best_of_n"]["search_budget"] == budget


def test_the_writers_prompt_for_test_problems_leaves_that_for_roots_alone():
    config, roots = load_config("demo-ttrl"), load_config("demo").variants.writer.prompt

    assert config.variants.writer.prompt == roots
    assert ttrl_config(config, model="m").variants.writer.prompt == config.ttrl.writer_prompt != roots
    assert ttrl_config(load_config("demo"), model="m").variants.writer.prompt == roots


def test_the_budget_includes_the_writing_of_variants(digits_config, tmp_path):
    overrides = ["variants.rule_share=0.5", "variants.writer.max_new_tokens=1", "ttrl.steps=1"]
    overrides += ["variants.top_ups=0"]

    far = search(load_config(digits_config, overrides), tmp_path, ["40"])["40"]["ttrl"]

    [step] = stored(tmp_path, "training.json")["40"]["steps"]
    assert far["writing_tokens"] == 2
    [after] = tmp_path.glob("ttrl/base/*/after_training.jsonl")
    replies = [*step["tries"], *map(json.loads, after.read_text().splitlines())]
    assert far["tokens"] == 2 + step["metrics"]["tokens"] + sum(row["tokens"] for row in replies)


def test_a_poisoned_official_answer_changes_nothing_but_the_final_grade(digits_config, tmp_path):
    """With the poison, the grade of `ladder` says that one problem is solved, and none of TTRL's is right."""
    honest, poisoned = tmp_path / "honest", tmp_path / "poisoned"
    overrides = ["evaluation.every=1"]
    ladder.run(digits_config, out=honest, overrides=overrides)
    (tmp_path / "test.csv").write_text("id,problem,answer\nnear,3,poison\n../far,40,anything\n")
    run_stages(load_config(digits_config, overrides), RunFolder(poisoned), ["generate", "train", "evaluate"])
    # Greedy decoding of random weights never ends a line, so give `ladder` an answer to be graded.
    rows = [json.loads(line) for line in (poisoned / "evaluation/ladder.jsonl").read_text().splitlines()]
    rows[1] |= {"completion": "none", "answer": "none", "truncated": False, "verdict": "correct"}
    (poisoned / "evaluation/ladder.jsonl").write_text("\n".join(map(json.dumps, rows)))

    ladder.run(digits_config, out=poisoned, overrides=overrides)

    for name in ("result.json", "training.json"):
        assert stored(poisoned, name) == stored(honest, name)
    curves = [without_times(json.loads((out / "training.json").read_text())) for out in (honest, poisoned)]
    assert curves[0] == curves[1]
    assert (verdicts(honest, "ttrl"), verdicts(poisoned, "ttrl")) == (
        ["correct", "wrong"],
        ["wrong", "correct"],
    )


def watch(monkeypatch, name, error=None, failing_calls=(1,)):
    """Return the ids that the search of that name is called for. Some calls raise the `error`."""
    plain, ids = getattr(ttrl, name), []

    def failing(config, trainer, target, **options):
        ids.append(target.id)
        if error and len(ids) in failing_calls:
            raise error
        return plain(config, trainer, target, **options)

    monkeypatch.setattr(ttrl, name, failing)
    return ids


def test_failures_are_named_and_a_rerun_does_only_what_they_cost(digits_config, tmp_path, monkeypatch):
    out = tmp_path / "run"
    trained = watch(monkeypatch, "search_by_training", RuntimeError("a broken kernel"), (1, 3))
    sampled = watch(monkeypatch, "search_by_sampling", LadderError("The engine has died."), (1, 2))

    with pytest.raises(LadderError, match=r"Best-of-n failed on every problem.*The engine has died"):
        ttrl_from_base(digits_config, out, "ttrl.steps=1")

    summary, kept = json.loads((out / "summary.json").read_text()), stored(out)["_far"]["ttrl"]
    assert (summary["ttrl"]["failed"], summary["ttrl"]["best_of_n_missing"]) == (["near"], ["../far"])
    assert not ladder.load(out).summary.ttrl.is_fair
    assert "'near'" in summary["notes"][-2]
    assert "Best-of-n did not run to its end on 1 problem(s) ('../far')" in summary["notes"][-1]
    assert all(cause in (out / "report.html").read_text() for cause in ("broken kernel", "engine has died"))

    totals = ttrl_from_base(digits_config, out, "ttrl.steps=1").ttrl

    assert (totals.failed, totals.best_of_n_missing) == ((), ())
    assert (trained, sampled) == (["near", "../far", "near", "near"], ["../far", "../far", "near", "../far"])
    assert stored(out)["_far"]["ttrl"] == kept


def test_a_search_that_fails_once_is_tried_again_at_once(digits_config, tmp_path, monkeypatch):
    trained = watch(monkeypatch, "search_by_training", RuntimeError("a broken kernel"))

    results = search(load_config(digits_config, BRIEF), tmp_path, ["40", "41"])

    assert trained == ["40", "41", "40"]
    assert [(result["error"], bool(result["best_of_n"])) for result in results.values()] == [(None, True)] * 2


def test_a_report_after_work_on_one_problem_shows_the_true_notes_and_score(
    digits_config, tmp_path, monkeypatch
):
    config, folder = (
        load_config(digits_config, ["ttrl.steps=1", "ttrl.variants=0"]),
        RunFolder(tmp_path / "run"),
    )
    (tmp_path / "test.csv").write_text("id,problem\nnear,1\n../far,40\n")
    watch(monkeypatch, "search_by_training", RuntimeError("a broken kernel"), (2, 3))
    run_stages(config, folder, ["evaluate"])
    ttrl_on_some(config, folder, ["../far"])
    unfinished = report_again(folder)
    failed = run_stages(config, folder, ["ttrl"])

    ttrl_on_some(config, folder, ["near"])
    mended = report_again(folder)

    assert (unfinished.ttrl.unfinished, failed.ttrl.failed) == (("near",), ("near",))
    states = []
    for summary in (unfinished, failed, mended):
        is_named = any("'near'" in note for note in summary.notes)
        states.append((summary.ttrl.is_fair, is_named, summary.scores["ttrl"].correct))
    assert states == [(False, True, 0), (False, True, 0), (True, False, 1)]


def test_results_without_a_budget_are_unfair_until_the_notes_command_redoes_them(digits_config, tmp_path):
    folder = RunFolder(tmp_path / "run")
    ttrl_from_base(digits_config, folder.path, *BRIEF)
    for path in folder.ttrl_results.glob("*/result.json"):
        path.write_text(json.dumps(json.loads(path.read_text()) | {"format": 1, "budget": None}))
    before, old = stored(folder.path), report_again(folder)
    [setting] = re.findall(r"no fair budget.*--set (\S+) --redo", " ".join(old.notes))
    config = load_config(digits_config, [*BRIEF, setting])
    with pytest.raises(LadderError, match="Add --redo"):
        run_stages(config, folder, ["ttrl"])

    new = run_stages(config, folder, ["ttrl"], Options(redo=True))

    assert (old.ttrl.is_fair, new.ttrl.is_fair, new.ttrl.budget) == (False, True, config.ttrl.tokens)
    assert stored(folder.earlier / "1") == before


def test_a_repeated_problem_is_searched_once_and_its_copy_gets_the_answer(digits_config, tmp_path):
    (tmp_path / "test.csv").write_text("id,problem\nfirst,1\ncopy,1\n")

    summary = ttrl_from_base(digits_config, tmp_path / "run", "ttrl.steps=1", "ttrl.variants=0")

    assert (list(stored(tmp_path / "run")), summary.ttrl.attacked, summary.ttrl.is_fair) == (
        ["first"],
        1,
        True,
    )
    assert verdicts(tmp_path / "run", "ttrl") == ["correct"] * 2


def test_an_outage_ends_the_work_and_counts_against_no_problem(digits_config, tmp_path, monkeypatch):
    watch(monkeypatch, "search_by_training", OutageError("The writer does not answer."))

    with pytest.raises(OutageError):
        search(load_config(digits_config, ["ttrl.steps=1"]), tmp_path / "run", ["40"])

    assert stored(tmp_path / "run") == {}


def test_a_kill_during_best_of_n_costs_only_best_of_n(digits_config, tmp_path, monkeypatch):
    config = load_config(digits_config, ["ttrl.steps=1"])
    unbroken = search(config, tmp_path / "unbroken", ["40"])
    trained = watch(monkeypatch, "search_by_training")
    watch(monkeypatch, "search_by_sampling", KeyboardInterrupt())
    with pytest.raises(KeyboardInterrupt):
        search(config, tmp_path / "killed", ["40"])
    assert stored(tmp_path / "killed") == {"40": unbroken["40"] | {"best_of_n": None}}

    assert search(config, tmp_path / "killed", ["40"]) == unbroken
    assert trained == ["40"]


def test_a_result_is_in_s3_while_best_of_n_runs(digits_config, s3, monkeypatch):
    monkeypatch.setattr("ladder.storage.mirror.SECONDS_BETWEEN_PUSHES", 0.1)

    def wait_for_the_upload(*_, **__):
        deadline = time.monotonic() + 60
        while not any(name.endswith("result.json") for name in s3.names()):
            assert time.monotonic() < deadline
            time.sleep(0.1)
        raise KeyboardInterrupt

    monkeypatch.setattr(ttrl, "search_by_sampling", wait_for_the_upload)
    with pytest.raises(KeyboardInterrupt), open_folder(s3.uri) as folder:
        search(load_config(digits_config, ["ttrl.steps=1"]), folder.path, ["40"])


def test_failing_on_every_problem_is_an_error_that_comes_after_the_report(
    digits_config, tmp_path, monkeypatch
):
    def fail(*_, **__):
        raise RuntimeError("a broken kernel")

    monkeypatch.setattr(ttrl, "search_by_training", fail)

    with pytest.raises(LadderError, match=r"failed on every problem.*a broken kernel"):
        ttrl_from_base(digits_config, tmp_path / "run")
    assert "a broken kernel" in (tmp_path / "run/report.html").read_text()


def test_the_config_for_one_node_is_validated():
    sharded = {"nodes": 2, "gpus": 1, "fsdp": True, "rollouts": {"backend": "vllm"}}

    with pytest.raises(LadderError, match=r"on one node.*fsdp needs two or more GPUs"):
        ttrl_config(load_config({"model": "m", "train": sharded}), model="m")


def test_another_test_set_keeps_the_results_of_the_problems_that_stay(digits_config, tmp_path, monkeypatch):
    ttrl_from_base(digits_config, tmp_path / "run", "ttrl.steps=1")
    (tmp_path / "test.csv").write_text("id,problem\nnear,41\n../far,40\n")
    searched = watch(monkeypatch, "search_by_training")

    assert ttrl_from_base(digits_config, tmp_path / "run", "ttrl.steps=1").ttrl.attacked == 2
    assert searched == ["near"]


def test_problems_run_side_by_side_and_are_gathered_afterwards(
    digits_config, ladder_command, tmp_path, monkeypatch
):
    config, folder = load_config(digits_config, ["ttrl.steps=1"]), RunFolder(tmp_path / "run")
    with pytest.raises(LadderError, match="First run `ladder evaluate`"):
        ttrl_on_some(config, folder, ["near"])
    run_stages(config, folder, ["evaluate"])
    monkeypatch.setenv("OMP_NUM_THREADS", "1")

    workers = [
        subprocess.Popen([ladder_command, "ttrl", folder.path, "--problem", name])
        for name in ("near", "../far")
    ]
    assert [worker.wait() for worker in workers] == [0, 0]
    monkeypatch.setattr(ttrl, "TrainerHandle", None)
    summary = run_stages(config, folder, ["ttrl"])

    assert (summary.ttrl.start, summary.ttrl.attacked, summary.ttrl.failed) == ("base", 2, ())
    assert "started from the base model" in summary.notes[0]
