import pickle
import re

import pandas as pd
import pytest

import ladder
from ladder.data import Hint, Variant
from ladder.errors import LadderError
from ladder.runs.layout import State
from ladder.storage.files import write_record, write_records
from tests.fixtures.written_runs import write_run

METRICS = {"loss": 0.5, "test/accuracy": 0.25}


@pytest.fixture
def folder(tmp_path):
    folder = write_run(tmp_path / "run", metrics=METRICS, base=[0], ladder=range(5))
    root = Variant(id="1", problem="x**9", root="1", status="kept", columns={"reference": "7", "unit": "m"})
    child = {"root": "1", "parent": "1", "depth": 1}
    hint = Hint(kind="solution", text="First", share=0.5)
    variants = [
        root,
        Variant(id="1.1", problem="x**2", status="leak", transformations=("a", "b"), **child),
        Variant(id="1.2", problem="x**9", status="kept", hint=hint, **child),
    ]
    write_records(folder.screened, variants)
    return folder


def test_pandas_takes_each_table_with_named_columns_and_plain_values(folder):
    run = ladder.load(folder.path)
    tables = [run.attempts["ladder"], run.variants, run.curves["ladder"], run.learning_curve, run.comparisons]
    attempts, variants, steps, curve, comparisons = frames = list(map(pd.DataFrame, tables))
    scores = pd.DataFrame(run.scores).T

    for frame in (*frames, scores):
        assert frame.map(pd.api.types.is_scalar).all(axis=None)
    assert attempts.verdict.value_counts().to_dict() == {"wrong": 15, "correct": 5}
    assert list(variants.status) == ["kept", "leak", "kept"]
    assert (variants.answer[0], variants["columns.unit"][0], variants.hint[2]) == ("7", "m", "First")
    assert steps.set_index("step").loss.to_dict() == {1: 0.5, 2: 0.5, 3: 0.5}
    assert curve.set_index("step")["test/accuracy"].to_dict() == {0: 0.05, 1: 0.25, 2: 0.25, 3: 0.25}
    assert scores.accuracy.to_dict() == {"base": 0.05, "ladder": 0.25}
    assert list(comparisons.gained) == [4]


def test_rows_keep_the_attributes_of_their_records_also_when_pickled(folder):
    run = pickle.loads(pickle.dumps(ladder.load(folder.path)))
    attempt = run.attempts["ladder"][0]

    assert (attempt.problem, attempt.verdict, attempt.is_correct) == ("x**0", "correct", True)
    assert run.scores["ladder"].interval == run.summary.scores["ladder"].interval
    assert run.scores == run.summary.scores
    assert run.training.steps == 3


def test_the_curve_of_a_replaced_test_set_is_not_put_beside_the_scores(folder):
    write_record(folder.state, State(has_late_test=True))

    assert ladder.load(folder.path).learning_curve == []


def test_a_run_and_its_tables_show_in_a_few_lines(tmp_path):
    run = ladder.load(write_run(tmp_path, test=range(1000), base=range(100)).path)

    assert "base: 10.0% of 1000 test problems" in repr(run)
    assert repr(run.attempts).startswith("{'base': <1,000 rows: id, problem, ")
    assert len(repr(run) + repr(run.attempts)) < 1000


def test_a_folder_of_seeds_loads_as_its_runs_and_reads_only_those_that_are_used(tmp_path):
    for seed in (2, 10):
        last = write_run(tmp_path / f"seed-{seed}", {"seed": seed}, base=range(seed))
    scores = pd.DataFrame(ladder.load(tmp_path).scores)
    last.arm("base").write_text("damaged")

    seeds = ladder.load(tmp_path)

    assert scores.set_index("seed").accuracy.to_dict() == {2: 0.1, 10: 0.5}
    assert list(seeds) == ["seed-2", "seed-10"]
    assert seeds["seed-2"].scores["base"].correct == 2
    with pytest.raises(LadderError, match=re.escape("result['seed-2'].model")):
        _ = seeds.model
    with pytest.raises(AttributeError, match=re.escape("result['seed-2'].attempts")):
        _ = seeds.attempts


@pytest.mark.slow
def test_model_is_the_trained_one_and_a_later_training_is_not_mixed_in(finished_run, tiny_model, tmp_path):
    out = finished_run(tmp_path / "run")
    loaded, result = ladder.load(out), ladder.run(out)

    assert result.model == loaded.model == str((out / "model").resolve())
    assert result.base_model == loaded.base_model == str(tiny_model)

    longer = ladder.run(result, overrides={"train.steps": 3})

    assert (loaded.training.steps, len(longer.curves["ladder"])) == (2, 3)
    with pytest.raises(LadderError, match="no longer has the model"):
        _ = loaded.curves
