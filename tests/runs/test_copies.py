"""Copies of a test problem count as one problem."""

import json

import pytest
from mlflow import MlflowClient

import ladder
from ladder.data import Problem
from ladder.data.copies import copy_notes, find_copies
from ladder.runs.contamination import Contaminated
from ladder.runs.scored import validation_accuracy
from ladder.runs.summary import arm_score
from ladder.sampling.local import LocalSampler
from ladder.storage.files import write_record, write_records
from tests.fixtures.run_files import rows
from tests.fixtures.written_runs import attempts, problems, write_run

REPEATED = [0] * 8 + [1] * 8 + [2, 3]
CHECKER = """
def graded(prompts, completions, **kwargs):
    return [float("easy" in prompt) for prompt in prompts]
"""


@pytest.mark.parametrize(
    ("second", "is_copy"),
    [
        ({"problem": "Reverse Abc", "answer": "cbA"}, True),
        ({"problem": "reverse  Abc.", "answer": "cbA"}, True),
        ({"problem": "Reverse Abc", "answer": "cbA", "columns": {"source": "book"}}, True),
        ({"problem": "Reverse abc", "answer": "cba"}, False),
        ({"problem": "Mirror Abc", "answer": "cbA"}, False),
    ],
)
def test_a_copy_has_the_same_text_or_differs_only_in_spelling_and_has_the_same_key(second, is_copy):
    test = [Problem(id="a", problem="Reverse Abc", answer="cbA"), Problem(id="b", **second)]

    assert find_copies(test) == ({"b": "a"} if is_copy else {})


def test_a_copy_whose_columns_do_not_count_is_named():
    test = [Problem(id=name, problem="Sort it", columns={"case": name == "c"}) for name in "abc"]

    _, note = copy_notes(test, "data.test")

    assert "1 of the copies in data.test, such as 'c', have other columns" in note


def test_stored_copies_count_once_in_every_figure_and_keep_their_ids(tmp_path):
    repeated = write_run(tmp_path / "repeated", test=REPEATED, base=(), ladder=(0, 1))
    plain = write_run(tmp_path / "plain", test=range(4), base=(), ladder=(0, 1))
    for folder, test in ((repeated, REPEATED), (plain, range(4))):
        pairs = zip(attempts(test, [0]), attempts(test, ()), strict=True)
        write_records(folder.samples("ladder"), [row for pair in pairs for row in pair])

    run, expected = ladder.load(repeated.path), ladder.load(plain.path).summary

    assert (run.summary.scores, run.summary.comparisons) == (expected.scores, expected.comparisons)
    assert (expected.scores["ladder"].pass_at[2].value, expected.comparisons[0].p_value) == (0.25, 0.5)
    assert arm_score(repeated, "ladder") == expected.scores["ladder"]
    assert ladder.compare(repeated.path).differences[0].p_value == 0.5
    assert (len(run.attempts["ladder"]), run.summary.copies["15"]) == (18, "8")
    [note] = run.summary.notes
    assert "4 problem(s) in 18 rows" in note
    assert "evaluation.samples" in note


def test_a_contaminated_problem_is_left_out_with_its_copies_and_counted_once(tmp_path):
    folder = write_run(tmp_path, test=REPEATED, ladder=(0, 1))
    write_record(folder.seen("ladder"), Contaminated(ids=("1", "2")))

    summary = ladder.load(tmp_path).summary

    assert (summary.scores["ladder"].correct, summary.scores["ladder"].problems) == (1, 3)
    assert "contaminated with 1 of the 4 test problems" in summary.notes[-1]


def test_copies_do_not_weigh_in_the_validation_score_that_chooses_the_best(tmp_path):
    folder = write_run(tmp_path)
    write_records(folder.validation, problems(REPEATED))
    write_records(folder.validated("ladder"), attempts(REPEATED, [0]))

    assert (validation_accuracy(folder, "ladder"), validation_accuracy(folder, "base")) == (0.25, None)


@pytest.mark.slow
def test_a_run_asks_a_repeated_problem_once_and_counts_it_once(tiny_model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "checker.py").write_text(CHECKER)
    asked, sample = [], LocalSampler.sample

    def watched(sampler, requests):
        asked.extend(request.prompt for request in requests)
        return sample(sampler, requests)

    monkeypatch.setattr(LocalSampler, "sample", watched)
    settings = {
        "model": str(tiny_model),
        "domain": "checker.py:graded",
        "prompt": {"style": "completion", "solve": "{problem} =", "max_new_tokens": 2},
        "verifier": {"workers": 1, "needs": []},
        "variants": {"per_root": 0},
        "evaluation": {"every": 1},
        "validation": {"every": 1},
        "train": {"steps": 1, "problems_per_step": 2, "group_size": 2, "lora": {"rank": 2}},
    }
    test, validation = ([f"easy {name}"] * 3 + [f"hard {name}"] for name in ("test", "check"))

    ladder.run(settings, out="run", train=["one root", "another"], test=test, validation=validation)

    [step] = json.loads((tmp_path / "run/training.json").read_text())["steps"]
    assert (step["metrics"]["test/accuracy"], step["metrics"]["validation/accuracy"]) == (0.5, 0.5)
    run_id = json.loads((tmp_path / "run/mlflow.json").read_text())["run_id"]
    logged = MlflowClient(f"sqlite:///{tmp_path}/mlflow.db").get_run(run_id).data.metrics
    assert (logged["ladder/accuracy"], logged["ladder/problems"]) == (0.5, 2)
    assert asked.count("easy test =") == asked.count("hard test =") == 2
    assert [row["id"] for row in rows(tmp_path / "run/evaluation/ladder.jsonl")] == ["1", "2", "3", "4"]
    assert (tmp_path / "run/report.html").read_text().count(">copy of 1<") == 2
