from importlib.metadata import version

import pandas as pd
import pytest
from datasets import Dataset

import ladder
from ladder.config import load_config
from ladder.data.problem_files import read_in_memory
from ladder.domain import load_domain
from ladder.errors import LadderError

ROWS = [{"problem": "x*exp(x)", "answer": None}, {"problem": "integrate(x, (x, 0, 1))", "answer": "1/2"}]


def read(rows):
    return read_in_memory(rows, load_domain("integration"), role="test", columns={})


def test_every_public_name_is_there():
    assert all(getattr(ladder, name) for name in ladder.__all__)
    assert ladder.__version__ == version("ladder-kfp")


@pytest.mark.parametrize("kind", [iter, pd.DataFrame, Dataset.from_list])
def test_problems_in_memory_are_read_as_those_in_a_file(kind):
    assert [(p.id, p.problem, p.answer) for p in read(kind(ROWS))] == [
        ("1", "integrate(x*exp(x), x)", None),
        ("2", "integrate(x, (x, 0, 1))", "1/2"),
    ]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (["x", "sin(x"], "`test`, row 2"),
        ("x*exp(x)", "takes a list"),
        ([], "`test`"),
        ([{"q": "x"}], "problem"),
    ],
)
def test_bad_problems_in_memory_are_refused_with_the_cause(rows, cause):
    with pytest.raises(LadderError, match=cause):
        read(rows)


def test_overrides_may_be_a_mapping_with_dotted_or_nested_keys(tmp_path):
    texts = ["train.steps=7", "train.lora.rank=3", "train.growth={}", f"data.test={tmp_path}"]
    mapping = {"train.steps": 7, "train": {"lora": {"rank": 3}, "growth": {}}, "data.test": tmp_path}

    assert load_config("demo", mapping) == load_config("demo", texts)


def test_a_folder_that_holds_no_run_is_not_loaded(tmp_path):
    with pytest.raises(LadderError, match="holds no run"):
        ladder.load(tmp_path)


@pytest.mark.parametrize(
    "settings",
    [
        {"config": {"extends": "smoke", "domain": read}},
        {"config": "smoke", "overrides": {"domain": "__main__:read"}},
        {"config": "smoke", "overrides": {"train.rewards.functions": [read]}},
        {"config": "smoke", "overrides": {"train.rewards.functions": {read: 0.5}}, "seeds": [0]},
    ],
)
def test_code_that_only_the_caller_has_is_refused_with_what_to_do(tmp_path, settings):
    with pytest.raises(LadderError, match=r"'mine\.py:read'.*%%writefile mine\.py"):
        ladder.run(**settings, out=tmp_path / "run")


@pytest.mark.parametrize(
    ("source", "options", "cause"),
    [
        (None, {}, "nothing to export"),
        ("run", {"dtype": "int4"}, "bfloat16"),
        ("run", {"dtype": "float32", "variants": True}, "Leave it out"),
    ],
)
def test_a_mistaken_export_is_refused(tmp_path, source, options, cause):
    with pytest.raises(LadderError, match=cause):
        ladder.export(source, tmp_path / "out", **options)
