import shutil

import pytest
from mlflow import MlflowClient

from ladder.config import load_config
from ladder.data import Problem
from ladder.grading.attempts import Attempt
from ladder.results.scores import score
from ladder.results.steps import Step
from ladder.results.tracker import start
from ladder.runs import register as stage
from ladder.runs.layout import RunFolder
from ladder.runs.plan import Plan
from ladder.runs.summary import Summary
from ladder.storage.files import remove, write_record, write_records, write_text
from ladder.trainer.history import History

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("store")


class Run:
    """A finished run's folder, made by hand. Each `register` is a new MLflow run, as after a change."""

    def __init__(self, home, path):
        self.home, self.folder, self.name = home, RunFolder(path), path.name
        self.training = self.folder.training("ladder")
        self.train("first")

    def train(self, weights):
        self.steps = (Step(step=1, metrics={"reward/total": 0, "seconds/step": len(weights) / 7}),)
        write_record(self.training.history, History(steps=self.steps))
        write_text(self.training.model / "config.json", "{}")
        write_text(self.training.model / "model.safetensors", weights)

    def register(self, *, solved, base=1, test="x", validated=None, settings=()):
        config = load_config("smoke", [f"tracking.register_as={self.name}", *settings])
        validation = [Problem(id="1", problem="v")] if validated is not None else []
        Plan(config, [], [Problem(id="1", problem=test)], validation).write(self.folder.plan)
        scores = {"base": score(attempts(base)), "ladder": score(attempts(solved))}
        for arm, count in (("base", base), ("ladder", validated)) if validation else ():
            write_records(self.folder.validated(arm), attempts(count))
        write_record(
            self.folder.summary, Summary(model="m", scores=scores, funnel=None, training=None, notes=())
        )
        tracker = start(config, home=self.home, name="run", link=None, tags={})
        tracker.log_steps(self.steps)
        return stage.register(config, self.folder, tracker)

    @property
    def client(self):
        return MlflowClient(f"sqlite:///{self.home}/mlflow.db")

    def versions(self):
        return sorted(self.client.search_model_versions(f"name = '{self.name}'"), key=lambda v: v.version)


def attempts(solved):
    fields = {"problem": "x", "completion": "", "answer": "x", "reason": "", "truncated": False, "tokens": 1}
    verdicts = ["correct"] * solved + ["wrong"] * (4 - solved)
    return [Attempt(id=str(n), verdict=verdict, **fields) for n, verdict in enumerate(verdicts)]


@pytest.fixture
def run(home, tmp_path, monkeypatch):
    """Packaging has its own test, with a real model."""

    def copy(_, folder, tracker, weights):
        return shutil.copytree(folder.path / "model", home / tracker.run_id).as_uri()

    monkeypatch.setattr(stage, "_store", copy)
    return Run(home, tmp_path)


def test_a_model_that_does_not_beat_its_base_is_registered_with_a_note(run, caplog):
    assert not run.register(solved=1).is_champion

    [version] = run.versions()
    assert (
        version.description == version.tags["note"] == "It does not beat its base model: 25.0% against 25.0%."
    )
    assert version.description in caplog.text


def test_the_alias_is_withheld_until_a_model_beats_its_base(run):
    assert not run.register(solved=1).is_champion
    assert not run.client.get_registered_model(run.name).aliases

    run.train("the second")
    assert run.register(solved=2).is_champion
    assert ["note" in version.tags for version in run.versions()] == [True, False]


def test_a_champion_that_never_beat_its_base_yields_whatever_it_was_scored_on(run):
    assert run.register(solved=1, settings=["tracking.champion_must_beat_base=false"]).is_champion

    run.train("the second")
    assert run.register(solved=2, test="x**2").is_champion


def test_a_champion_that_was_scored_on_another_set_yields_once_both_are_scored_on_one(run):
    run.register(solved=2)
    run.train("the second")

    assert "never scored on the same problems" in run.register(solved=4, test="x**2").outcome
    assert run.register(solved=3).is_champion


def test_the_validation_set_chooses_the_champion_where_there_is_one(run):
    assert not run.register(solved=4, validated=1).is_champion
    run.train("the second")
    assert run.register(solved=1, validated=2).is_champion
    run.train("the third")
    assert not run.register(solved=4, validated=2).is_champion
    run.train("the fourth!")
    assert run.register(solved=0, validated=3).is_champion


def test_the_same_weights_keep_their_version_and_a_score_on_each_test_set(run):
    first = run.register(solved=2)
    assert run.register(solved=2, settings=["evaluation.samples=2"]) == first
    remove(run.folder.registration)
    assert run.register(solved=3, test="x**2") == first

    run.train("the second")
    assert "50.0% against 75.0% for version 1" in run.register(solved=2, test="x**2").outcome
    assert [version.tags["accuracy"] for version in run.versions()] == ["0.5", "0.5"]


def test_a_score_under_other_options_of_the_domain_does_not_take_the_alias(run):
    run.register(solved=2, settings=["domain=countdown"])
    run.train("the second")

    run.register(solved=3, settings=["domain=countdown", "domain_options={numbers: [1, 9]}"])

    assert int(run.client.get_model_version_by_alias(run.name, "champion").version) == 1


@pytest.mark.parametrize(("weights", "versions"), [("first", 1), ("the second", 2)])
def test_a_version_from_before_digests_is_known_by_its_training(run, weights, versions):
    run.register(solved=2)
    run.client.delete_model_version_tag(run.name, "1", "weights")
    remove(run.folder.registration)

    run.train(weights)
    run.register(solved=2)

    assert len(run.versions()) == versions


def test_an_earlier_step_of_a_registered_training_gets_a_version_of_its_own(run):
    run.register(solved=2)
    run.client.delete_model_version_tag(run.name, "1", "weights")

    write_text(run.training.model / "model.safetensors", "earlier")
    write_record(run.training.history, History(steps=run.steps, model_step=1))

    assert run.register(solved=2).uri.endswith("/2")


def test_weights_whose_version_has_lost_its_files_are_registered_again(run, home):
    run.register(solved=2)
    shutil.rmtree(home / run.versions()[0].run_id)

    assert run.register(solved=2).uri.endswith("/2")
    assert run.register(solved=2).uri.endswith("/2")
