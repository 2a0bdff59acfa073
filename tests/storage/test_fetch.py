from pathlib import Path

import pytest

from ladder.data import load_problems
from ladder.domain import load_domain
from ladder.errors import LadderError
from ladder.storage.fetch import local_model
from ladder.storage.s3 import Prefix

pytestmark = pytest.mark.slow


def problems(source):
    return [problem.problem for problem in load_problems(source, load_domain("integration"))]


def test_a_pattern_reads_the_objects_that_it_matches(s3):
    for name, text in {
        "2019.txt": b"x",
        "2020.txt": b"x**2",
        "notes.md": b"?",
        "old/2001.txt": b"x**3",
    }.items():
        s3.put(f"exams/{name}", text)

    assert problems(f"{s3.uri}/exams/*.txt") == ["integrate(x, x)", "integrate(x**2, x)"]


def test_new_content_under_an_old_name_is_fetched_again(s3):
    uri, model = s3.put("test.txt", b"x"), s3.put("model/config.json", b"1").rpartition("/")[0]
    before = problems(uri), Path(local_model(model), "config.json").read_text()
    s3.put("test.txt", b"x**2")
    s3.put("model/config.json", b"2")

    assert before == (["integrate(x, x)"], "1")
    assert (problems(uri), Path(local_model(model), "config.json").read_text()) == (
        ["integrate(x**2, x)"],
        "2",
    )


def test_a_model_that_is_still_being_uploaded_is_refused(s3):
    s3.put("model/config.json")
    s3.put("model/.incomplete")

    with pytest.raises(LadderError, match="upload has not finished"):
        local_model(f"{s3.uri}/model")


@pytest.mark.parametrize(
    ("variable", "cause"),
    [("AWS_ACCESS_KEY_ID", "does not know the access key"), ("AWS_SECRET_ACCESS_KEY", "secret key is wrong")],
)
def test_wrong_credentials_are_named_and_not_shown(s3, ladder_cli, monkeypatch, variable, cause):
    monkeypatch.setenv(variable, "hunter2")

    result = ladder_cli("run", "smoke", "--out", s3.uri)

    assert result.returncode == 1
    assert cause in result.stderr
    assert "hunter2" not in result.stdout + result.stderr


@pytest.mark.usefixtures("s3")
def test_a_missing_bucket_is_named():
    with pytest.raises(LadderError, match="no such bucket"):
        Prefix("s3://absent/run").check_writable()
