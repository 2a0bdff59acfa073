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
