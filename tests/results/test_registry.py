import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from mlflow import MlflowClient
from mlflow.entities.model_registry.model_version_search import ModelVersionSearch
from mlflow.exceptions import MlflowException
from mlflow.protos.databricks_pb2 import RESOURCE_DOES_NOT_EXIST
from mlflow.store.entities import PagedList
from mlflow.store.model_registry.sqlalchemy_store import SqlAlchemyStore

import ladder
from ladder.config import load_config
from ladder.errors import LadderError
from ladder.results.registry import Entry, Registry
from ladder.results.tracker import start
from ladder.runs.export import export
from ladder.runs.solve import solving_config
from ladder.sampling.models import load_model
from ladder.storage.fetch import local_model

pytestmark = pytest.mark.slow

PYFUNC = """
import importlib.util, json, pathlib, sys
sys.path.remove(str(pathlib.Path(importlib.util.find_spec("ladder").origin).parents[1]))
assert not importlib.util.find_spec("ladder")

import mlflow
model = mlflow.pyfunc.load_model(sys.argv[1])
try:
    model.predict(["sin(x"])
except mlflow.MlflowException as error:
    print(json.dumps([error.message, *model.predict(sys.argv[2:])]))
"""


def follow_unity_catalogs_rules(monkeypatch):
    """A search needs the model and gives no tags, and a tag's key has no punctuation."""
    search, set_tag = SqlAlchemyStore.search_model_versions, SqlAlchemyStore.set_model_version_tag

    def search_without_tags(store, *arguments, **options):
        if not (found := search(store, *arguments, **options)):
            raise MlflowException("No such model", RESOURCE_DOES_NOT_EXIST)
        return PagedList([ModelVersionSearch(v.name, v.version, 0, source=v.source) for v in found], None)

    def set_plain_tag(store, name, version, tag):
        if re.search("[.,=/:-]", tag.key):
            raise MlflowException(f"Tag name {tag.key} contains reserved characters")
        set_tag(store, name, version, tag)

    monkeypatch.setattr(SqlAlchemyStore, "search_model_versions", search_without_tags)
    monkeypatch.setattr(SqlAlchemyStore, "set_model_version_tag", set_plain_tag)


def test_a_champions_score_under_its_older_tag_still_counts(tmp_path):
    tracker = start(load_config("smoke"), home=tmp_path, name="run", link=tmp_path / "link.json", tags={})
    registry, first, second = (
        Registry(tracker, "model"),
        Entry(0.5, "a", "exact", 0),
        Entry(0.4, "b", "exact", 0),
    )
    registry.contest(registry.add("s3://bucket/1", [first], weights="1"), [first])
    MlflowClient(f"sqlite:///{tmp_path}/mlflow.db").set_model_version_tag(
        "model", "1", "accuracy.b.exact", "0.3"
    )

    assert registry.contest(registry.add("s3://bucket/2", [second], weights="2"), [second]).is_champion


@pytest.mark.parametrize("store", ["MLflow", "Unity Catalog"])
def test_the_champion_moves_only_for_a_better_score_on_the_same_test(tmp_path, monkeypatch, store):
    if store == "Unity Catalog":
        follow_unity_catalogs_rules(monkeypatch)
    contenders = [
        Entry(0.5, "set", "exact", 0.1),
        Entry(0.5, "set", "exact", 0.1),
        Entry(0.4, "set", "exact", 0.1),
        Entry(0.9, "other", "exact", 0.1),
        Entry(0.9, "set", "paper", 0.1),
        Entry(0.6, "set", "exact", 0.1),
    ]
    champions = []
    for at, entry in enumerate(contenders):
        tracker = start(
            load_config("smoke"), home=tmp_path, name="run", link=tmp_path / f"{at}.json", tags={}
        )
        registry = Registry(tracker, "model")
        number = registry.add("s3://bucket/weights", [entry], weights=str(at))
        assert registry.add("s3://bucket/weights", [entry], weights=str(at)) == number
        registry.contest(number, [entry])
        client = MlflowClient(f"sqlite:///{tmp_path}/mlflow.db")
        champions.append(int(client.get_model_version_by_alias("model", "champion").version))

    assert champions == [1, 1, 1, 1, 1, 6]


@pytest.mark.usefixtures("tracking")
@pytest.mark.parametrize("style", ["completion", "chat"])
def test_a_registered_model_reads_and_answers_without_ladder_as_it_did_in_its_run(
    tiny_config, thinking_model, tmp_path, style
):
    out, uri = tmp_path / "run", f"models:/tiny-{style}/1"
    overrides = {"model": thinking_model, "tracking.register_as": f"tiny-{style}", "prompt.style": style}
    # At the usual rate the model may learn to end its line at once, and so give the same reply to all.
    overrides["train.learning_rate"] = 0.003
    if style == "chat":
        overrides["prompt.system"] = "No { problem } is hard."
        overrides["prompt.chat_template_kwargs"] = {"enable_thinking": False}
    ladder.run(tiny_config, out=out, overrides=overrides)
    first, second = ladder.load(out).attempts["ladder"]

    problems = ["x*log(x)", first.problem, second.problem]
    answer = subprocess.run([sys.executable, "-c", PYFUNC, uri, *problems], capture_output=True, text=True)
    export(uri, str(tmp_path / "merged"))
    export(str(out), str(tmp_path / f"tiny-{style}"))

    assert answer.returncode == 0, answer.stderr
    refusal, *replies = json.loads(answer.stdout)
    assert "Cannot read the problem 'sin(x'" in refusal
    assert replies == [row.completion.strip() for row in (first, first, second)]
    assert len(set(replies)) == 2
    assert replies[1:] != [row.completion.strip() for row in ladder.load(out).attempts["base"]]
    registered, exported = (
        {path.name: path.read_bytes() for path in folder.iterdir() if path.name != "config.yaml"}
        for folder in (Path(local_model(uri)), tmp_path / f"tiny-{style}")
    )
    assert registered == exported
    assert solving_config(uri, None, []).prompt == load_config(out / "config.yaml").prompt
    trained, merged = (load_model(str(path), torch.float32) for path in (out / "model", tmp_path / "merged"))
    torch.testing.assert_close(merged.state_dict(), trained.state_dict())
    assert {"config.json", "tokenizer.json"} <= {path.name for path in (tmp_path / "merged").iterdir()}
    with pytest.raises(LadderError, match="is not empty"):
        export(str(out), str(tmp_path / "merged"))
