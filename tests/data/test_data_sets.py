"""No test reads a data set from the real hub: they use folders, and a server on loopback."""

import pytest
from datasets import Dataset, DatasetDict

from ladder.data import data_sets, load_problems
from ladder.domain import load_domain
from ladder.errors import LadderError

CARD = """---
configs:
- config_name: easy
  data_files: [{split: test, path: easy/a.csv}]
- config_name: hard
  data_files: [{split: test, path: hard/a.csv}]
---
"""


def problems(source, **options):
    return [problem.problem for problem in load_problems(str(source), load_domain("integration"), **options)]


def rows(*integrands):
    return Dataset.from_dict({"problem": list(integrands)})


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "set" / "data").mkdir(parents=True)
    return tmp_path / "set"


@pytest.fixture(params=["a folder", "the hub"])
def publish(request, hub, folder):
    def publish():
        hub.push("datasets/me/integrals", folder)
        return "hf://datasets/me/integrals" if request.param == "the hub" else folder

    return publish


def test_the_roots_are_the_train_split_and_the_test_problems_the_test_split(folder, publish):
    rows("x").to_parquet(folder / "data/train-00000-of-00002.parquet")
    rows("x**2").to_parquet(folder / "data/train-00001-of-00002.parquet")
    rows("x**3").to_parquet(folder / "data/test-00000-of-00001.parquet")
    source = publish()

    assert problems(source, role="train") == ["integrate(x, x)", "integrate(x**2, x)"]
    assert problems(source) == problems(f"{source}:test", role="train") == ["integrate(x**3, x)"]
    with pytest.raises(LadderError, match=r"no split 'dev' \(it has: train, test\)"):
        problems(f"{source}:dev")


def test_an_only_split_is_read_as_typed_and_with_a_warning(folder, publish, caplog):
    (folder / "train.csv").write_text("id,question,answer\n007,x,0.50\n")

    [problem] = load_problems(str(publish()), load_domain("integration"), columns={"question": "problem"})

    assert (problem.id, problem.answer) == ("007", "0.50")
    assert "its only split, 'train', is read" in caplog.text


@pytest.mark.parametrize(
    ("split", "role"), [("test", "train"), ("validation", "train"), ("test", "validation")]
)
def test_a_held_out_split_serves_training_only_when_it_is_named(folder, publish, split, role):
    (folder / f"{split}.csv").write_text("problem\nx\n")
    source = publish()

    with pytest.raises(LadderError, match=f"only split, '{split}', is held out.*:{split}"):
        problems(source, role=role)
    assert problems(f"{source}:{split}", role=role) == problems(source) == ["integrate(x, x)"]


def test_one_of_several_subsets_has_to_be_chosen(folder, publish):
    (folder / "README.md").write_text(CARD)
    for subset, integrand in (("easy", "x"), ("hard", "x**x")):
        (folder / subset).mkdir()
        (folder / subset / "a.csv").write_text(f"problem\n{integrand}\n")
    source = publish()

    assert problems(f"{source}:hard/test") == ["integrate(x**x, x)"]
    for choice in ("", ":medium/test"):
        with pytest.raises(LadderError, match="has the subsets easy, hard"):
            problems(f"{source}{choice}")


def test_what_save_to_disk_wrote_is_read(folder, caplog):
    DatasetDict(train=rows("x"), test=rows("x**2", "x**3")).save_to_disk(folder, num_shards={"test": 2})

    assert problems(folder) == problems(folder / "test") == ["integrate(x**2, x)", "integrate(x**3, x)"]
    assert problems(folder, role="train") == ["integrate(x, x)"]
    assert not caplog.text


def test_a_revision_and_a_pattern_choose_files_on_the_hub(hub, folder):
    for branch, integrand in (("v1", "x"), ("main", "x**2")):
        (folder / "data/test.jsonl").write_text(f'{{"problem": "{integrand}"}}')
        hub.push("datasets/me/integrals", folder, branch)

    assert problems("hf://datasets/me/integrals@v1") == ["integrate(x, x)"]
    assert problems("hf://datasets/me/integrals@v1/data/*.jsonl") == ["integrate(x, x)"]
    assert problems("hf://datasets/me/integrals/data/test.jsonl") == ["integrate(x**2, x)"]


def test_a_file_past_the_limit_is_not_downloaded(hub, folder, monkeypatch):
    (folder / "test.csv").write_text("problem\nx\n")
    hub.push("datasets/me/integrals", folder)
    monkeypatch.setattr(data_sets, "MAX_BYTES", 5)

    with pytest.raises(LadderError, match="holds more than"):
        problems("hf://datasets/me/integrals")
    assert not hub.downloads


@pytest.mark.usefixtures("hub")
@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("hf://datasets/me/absent", "Cannot read the data set hf://datasets/me/absent.*HF_TOKEN"),
        ("hf://datasets/me/absent/a.csv", "Cannot read the data set"),
        ("hf://me/absent", "Give hf://datasets/OWNER/NAME"),
        ("me/absent", "A data set on the hub is hf://datasets/me/absent"),
    ],
)
def test_a_data_set_that_is_not_there_is_named(source, message):
    with pytest.raises(LadderError, match=message):
        problems(source)
