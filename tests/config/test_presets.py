"""A preset's settings for its own problems, domain or kind of training do not outlive them."""

import pytest
import yaml

from ladder.config import load_config
from ladder.config.loading import PRESETS, followed_by, to_yaml
from ladder.data.problem_files import IN_MEMORY
from ladder.kubeflow.form import Form

MINE = {"train": "roots.csv", "test": "test.csv"}


@pytest.mark.parametrize(
    ("source", "overrides"),
    [
        ("single-gpu", ["data.train=roots.csv"]),
        ("single-gpu", {"data": {"train": "roots.csv"}}),
        ({"extends": "single-gpu", "data": MINE}, []),
        ({"extends": "single-gpu"}, ["data.train=roots.csv"]),
        ("single-gpu", Form("single-gpu", train_data="s3://bucket/roots.csv").settings()),
        ("single-gpu", followed_by(["seed=1"], {"data.train": IN_MEMORY})),
        ("single-gpu", followed_by({"data": {"train": "contest-train"}}, {"data.train": IN_MEMORY})),
    ],
    ids=["--set", "a mapping", "extends", "extends and --set", "the form", "in memory", "in memory wins"],
)
def test_the_users_roots_are_not_validated_on_the_presets_problems(source, overrides):
    assert load_config(source, overrides).data.validation is None


@pytest.mark.parametrize(
    ("source", "overrides"),
    [
        ("single-gpu", ["data.validation=contest-tune", "data.train=roots.csv"]),
        ({"extends": "single-gpu", "data": {"validation": "contest-tune"}}, ["data.train=roots.csv"]),
        ("single-gpu", ["data.test=test.csv"]),
        ("single-gpu", ["data.train=contest"]),
        ("single-gpu", ["domain=integration"]),
    ],
)
def test_the_validation_set_stays_if_the_user_names_it_or_keeps_its_roots(source, overrides):
    assert load_config(source, overrides).data.validation == "contest-tune"


def test_the_users_problems_are_not_described_as_the_presets():
    assert load_config("mit-bee").data.description
    assert load_config("mit-bee", {"data": MINE}).data.description is None


@pytest.mark.parametrize("preset", PRESETS)
def test_another_domain_gets_none_of_a_presets_problems_or_prompts(preset):
    other = "integration" if preset == "countdown" else "countdown"

    config = load_config(preset, [f"domain={other}"])

    assert set(config.data.model_dump(exclude={"columns"}).values()) == {None}
    assert {config.prompt.solve, config.variants.writer.prompt, config.ttrl.writer_prompt} == {None}


def test_code_is_another_domain_only_with_problems_of_its_own():
    own = load_config({"extends": "demo", "domain": "mine.py:check", "data": {"train": "roots.csv"}})
    subclass = load_config({"extends": "demo", "domain": "mine.py:Integrals"})

    assert (own.data.test, own.prompt.solve) == (None, None)
    assert (subclass.data.test, subclass.prompt) == ("demo-test", load_config("demo").prompt)


@pytest.mark.parametrize(
    ("source", "overrides", "rate"),
    [
        ({"model": "m"}, [], 1e-6),
        ({"model": "m"}, ["train.lora={}"], 5e-5),
        ("llama-3b", ["train.lora={}"], 5e-5),
        ({"extends": "llama-3b", "train": {"lora": {}}}, [], 5e-5),
        ("demo", ["train.lora=null"], 1e-6),
        ("demo", ["train.lora.rank=4"], 6e-4),
        ("llama-3b", ["train.lora={}", "train.learning_rate=1e-6"], 1e-6),
        ({"model": "m", "train": {"learning_rate": 1e-6}}, ["train.lora={}"], 1e-6),
    ],
)
def test_the_rate_suits_the_kind_of_training_unless_the_user_sets_it(source, overrides, rate):
    assert load_config(source, [*overrides, "train.fsdp=false"]).train.learning_rate == rate


def test_the_default_rate_follows_a_change_and_is_stored_as_a_number():
    adapter = load_config({"model": "m"}).replace({"train.lora": {}})

    assert yaml.safe_load(to_yaml(adapter))["train"]["learning_rate"] == 5e-5
    assert adapter.replace({"train.lora": None}).train.learning_rate == 1e-6
