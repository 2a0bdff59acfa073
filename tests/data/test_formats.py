import bz2
import gzip
import lzma

import pyarrow
import pyarrow.parquet
import pytest

from ladder.config.sections import ScreenConfig
from ladder.data import Problem, problem_files, tables
from ladder.data.problem_files import read_in_memory
from ladder.domain import load_domain
from ladder.errors import LadderError
from ladder.runs.screen_file import screen_file

TABLE = b"id;problem;answer\n007;x*exp(x);\nb;integrate(x, (x, 0, 1));0.50\n"
EXPECTED = [
    Problem(id="007", problem="integrate(x*exp(x), x)"),
    Problem(id="b", problem="integrate(x, (x, 0, 1))", answer="0.50"),
]
COMPRESSORS = {
    "gz": gzip.compress,
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "zst": lambda content: pyarrow.compress(content, "zstd", asbytes=True),
}


@pytest.fixture
def parquet(tmp_path):
    def write(**columns):
        pyarrow.parquet.write_table(pyarrow.table(columns), tmp_path / "a.parquet")
        return "a.parquet"

    return write


@pytest.mark.parametrize("suffix", COMPRESSORS)
def test_a_compressed_file_reads_like_a_plain_one(load, suffix):
    assert load(f"a.csv.{suffix}", COMPRESSORS[suffix](TABLE)) == EXPECTED


@pytest.mark.parametrize("suffix", COMPRESSORS)
@pytest.mark.parametrize("damage", ["cut off", "not compressed"])
def test_a_damaged_compressed_file_gives_no_problems(load, suffix, damage):
    content = COMPRESSORS[suffix](TABLE)[:-9] if damage == "cut off" else TABLE

    with pytest.raises(LadderError, match=rf"Cannot read .*a\.csv\.{suffix}"):
        load(f"a.csv.{suffix}", content)


def test_parquet_is_read_without_its_empty_rows(load, parquet):
    problems = ["x*exp(x)", None, "integrate(x, (x, 0, 1))"]

    assert load(parquet(ID=["007", None, "b"], Problem=problems, answer=[None, None, "0.50"])) == EXPECTED


def test_an_empty_number_in_parquet_is_no_answer(load, parquet):
    problems = load(parquet(problem=["x", "2*x"], answer=[float("nan"), 0.5]))

    assert [problem.answer for problem in problems] == [None, "0.5"]


def test_a_fault_in_parquet_names_its_row(load, parquet):
    with pytest.raises(LadderError, match=r"a\.parquet, row 2: cannot read 'sin\('"):
        load(parquet(problem=["x", "sin("]))


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("a.xlsx", r"is a spreadsheet \(\.xlsx\).* Save it as CSV"),
        ("a.zip", "is an archive"),
        ("a.tar.gz", "is an archive"),
        ("a.parquet", r"Cannot read .*a\.parquet as Parquet"),
    ],
)
def test_a_format_that_is_not_read_is_named(load, name, message):
    with pytest.raises(LadderError, match=message):
        load(name, b"PK\x03\x04\xff\xfe")


@pytest.mark.parametrize(
    ("block", "count"), [(b"x" * 10**6, 300), (b"\n" * 10**6, 6)], ids=["bytes", "lines"]
)
def test_a_small_file_that_unpacks_past_the_limit_is_refused(load, block, count):
    with pytest.raises(LadderError, match="more than 256 MB or 5,000,000 lines"):
        load("a.txt.gz", gzip.compress(block) * count)


def test_parquet_is_measured_by_what_it_unpacks_to(load, parquet, monkeypatch):
    monkeypatch.setattr(tables, "MAX_BYTES", 100_000)

    with pytest.raises(LadderError, match=f"more than {tables.MAX_BYTES // 10**6} MB"):
        load(parquet(problem=["x"] * 200, note=["stored once" * 100] * 200))


def test_too_many_problems_are_refused_before_any_is_read(load, monkeypatch):
    monkeypatch.setattr(problem_files, "MAX_PROBLEMS", 3)

    assert len(load("a.txt", "x\n" * 3)) == 3
    with pytest.raises(LadderError, match="more than 3 problems"):
        load("a.txt", "sin(\n" * 4)


@pytest.mark.parametrize("name", ["a.jsonl", "a.csv", "a.txt", "a.arrow"])
def test_a_plain_file_past_the_limit_is_refused_by_its_size(load, tmp_path, name):
    with (tmp_path / name).open("wb") as file:
        file.write(b"\xff")
        file.truncate(tables.MAX_BYTES + 1)

    with pytest.raises(LadderError, match="more than 256 MB"):
        load(name)
    with pytest.raises(LadderError, match="more than 256 MB"):
        screen_file(tmp_path / name, test=None, domain="integration", settings=ScreenConfig())


def test_the_files_of_a_set_are_measured_together_by_what_they_unpack_to(load, tmp_path, monkeypatch):
    monkeypatch.setattr(problem_files, "MAX_SET_CHARACTERS", 15_000, raising=False)
    content = gzip.compress(b'{"problem": "x", "note": "' + b"a" * 10_000 + b'"}')

    assert load("1.jsonl.gz", content) == load("2.jsonl.gz", content)
    with pytest.raises(LadderError, match="more than 15,000 characters"):
        load("*.jsonl.gz")


def test_a_screened_file_and_rows_in_memory_are_held_to_the_limit_on_problems(tmp_path, monkeypatch):
    monkeypatch.setattr(problem_files, "MAX_PROBLEMS", 3)
    (tmp_path / "a.txt").write_text("sin(\n" * 4)
    rows = iter(["x"] * 100)

    with pytest.raises(LadderError, match="more than 3 problems"):
        screen_file(tmp_path / "a.txt", test=None, domain="integration", settings=ScreenConfig())
    with pytest.raises(LadderError, match="more than 3 problems"):
        read_in_memory(rows, load_domain("integration"), role="train", columns={})
    assert list(rows), "an endless iterator is not read to its end"
