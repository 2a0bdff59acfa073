import pandas as pd
import pytest
from typer.testing import CliRunner

import ladder
from ladder.cli.app import app
from ladder.config import load_config
from ladder.config.loading import to_yaml
from ladder.errors import LadderError
from ladder.runs.solve import solving_config


def solve(*arguments):
    return CliRunner().invoke(app, ["solve", *map(str, arguments)], catch_exceptions=False)


@pytest.mark.slow
@pytest.mark.parametrize(
    "options", [["--samples", 200], ["--samples", 0, "--ttrl"]], ids=["sampling", "ttrl"]
)
def test_a_verified_answer_is_all_that_is_printed(digits_config, options):
    result = solve("2", "--config", digits_config, *options)

    [answer] = result.stdout.splitlines()
    assert result.exit_code == 0
    assert sum(map(str.isdigit, answer)) >= 2


@pytest.mark.slow
@pytest.mark.parametrize(("options", "ending"), [([], "With --ttrl"), (["--ttrl"], "nor by test-time RL")])
def test_no_answer_is_said_plainly(digits_config, options, ending):
    result = solve("40", "--config", digits_config, *options)

    assert result.exit_code == 1
    assert result.stdout.startswith("Not solved: no verified answer in 17 attempt(s)")
    assert ending in result.stdout


def test_an_unreadable_problem_is_refused_before_any_model_is_looked_for():
    with pytest.raises(LadderError, match=r"Cannot read the problem 'sin\(x'"):
        solve("sin(x", "--model", "./missing")


@pytest.mark.parametrize("named", ["", "model"], ids=["the run", "its model"])
def test_a_trained_model_is_asked_with_the_prompt_of_its_run(tmp_path, named):
    (tmp_path / "model").mkdir()
    (tmp_path / "model/config.json").write_text("{}")
    served = load_config("demo", {"sampler": {"backend": "openai", "url": "http://127.0.0.1:9/v1"}})
    (tmp_path / "config.yaml").write_text(to_yaml(served))

    config = solving_config(str(tmp_path / named), None, [])

    assert (config.model, config.prompt) == (str(tmp_path / "model"), load_config("demo").prompt)
    assert config.sampler.backend == "transformers"


@pytest.mark.slow
def test_sampling_and_test_time_rl_share_one_loaded_model(digits_config, events):
    assert ladder.solve("40", config=digits_config, overrides={"ttrl.steps": 1}, samples=1, ttrl=True) is None
    assert len(events("load")) == 1
    assert ladder.solve("1", config=digits_config, samples=200)


@pytest.fixture
def loads(monkeypatch):
    from ladder.sampling.local import LocalSampler

    load, models = LocalSampler.load, []
    monkeypatch.setattr(LocalSampler, "load", lambda model, **how: models.append(model) or load(model, **how))
    return models


@pytest.mark.slow
def test_many_problems_take_one_load_and_get_the_answers_that_they_get_alone(digits_config, loads):
    problems = ["3", "40", "1", "2"]

    together = ladder.solve(problems, config=digits_config, samples=24)
    assert len(loads) == 1

    with ladder.Model(config=digits_config) as model:
        assert [model.solve(problem, samples=24) for problem in problems] == together
        assert model.solve(pd.DataFrame({"problem": problems}), samples=24) == together
        assert model.solve([]) == []
    assert len(loads) == 2
    assert together[1] is None
    assert len(set(together)) == 4


@pytest.mark.slow
def test_test_time_rl_gives_a_problem_the_same_answer_after_another(digits_config):
    options = {"config": digits_config, "overrides": {"ttrl.steps": 2}, "samples": 0, "ttrl": True}

    alone = ladder.solve("2", **options)

    assert alone
    assert ladder.solve(["40", "2"], **options) == [None, alone]


@pytest.mark.slow
def test_a_file_gets_a_line_for_each_problem(digits_config, tmp_path, loads):
    (tmp_path / "mine.csv").write_text("problem,answer\n40,\n41,anything\n")

    result = solve("--file", tmp_path / "mine.csv", "--config", digits_config)

    assert [line.startswith("Not solved") for line in result.stdout.splitlines()] == [True, False]
    assert (result.exit_code, len(loads)) == (1, 1)


@pytest.mark.parametrize(
    ("problem", "options", "cause"),
    [
        (["x", "sin(x"], {}, r"Cannot read the problem 'sin\(x'"),
        ([{"problem": "x"}, {"problem": "sin(x"}], {}, "row 2"),
        (["x"], {"reference": "1"}, "for one problem"),
        ({"problem": "x"}, {}, "a list of texts or of rows"),
    ],
)
def test_bad_problems_are_refused_before_any_model_is_looked_for(problem, options, cause):
    with pytest.raises(LadderError, match=cause):
        ladder.solve(problem, model="./missing", **options)
