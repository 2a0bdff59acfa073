"""A folder of seeds is one result: its runs have the same settings, and every command takes it."""

import json

import pytest
from typer.testing import CliRunner

import ladder
from ladder.cli.app import app
from ladder.errors import LadderError
from tests.fixtures.run_files import snapshot

pytestmark = pytest.mark.slow

SAMPLED = ("--set", "evaluation.samples=2", "--set", "ttrl.steps=1")


def command(*words):
    return CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False).stdout


def spreads(folder):
    return json.loads((folder / "seeds.json").read_text())["scores"]


@pytest.fixture
def seeds(digits_config, tmp_path):
    command("evaluate", digits_config, *SAMPLED, "--seeds", "0,1", "--out", tmp_path / "seeds")
    return tmp_path / "seeds"


def test_a_seed_with_other_settings_is_refused_and_one_without_joins(digits_config, seeds):
    before = snapshot(seeds)
    with pytest.raises(LadderError, match=r"seed-0 .* another train\.kl"):
        command("run", digits_config, *SAMPLED, "--seeds", "3", "--out", seeds, "--set", "train.kl=0.5")
    with pytest.raises(LadderError, match="seed is swept"):
        command("run", seeds, "--set", "seed=7")
    assert snapshot(seeds) == before

    printed = command("evaluate", seeds, "--seeds", "3")

    spread = spreads(seeds)["base"]
    assert list(spread["accuracy"]) == ["0", "1", "3"]
    sampled = [ladder.load(seeds / f"seed-{n}").summary.scores["base"].pass_at[2].value for n in (0, 1, 3)]
    assert list(spread["pass_at"]["2"]["accuracy"].values()) == sampled
    assert spread["pass_at"]["2"]["mean"] == pytest.approx(sum(sampled) / 3)
    assert "pass@2" in printed.partition("Seed 0")[2]


def test_report_evaluate_and_ttrl_take_a_folder_of_seeds(seeds, tmp_path):
    before = spreads(seeds)
    for name in ("seeds.json", "compare.html", "seed-1/report.html"):
        (seeds / name).unlink()

    command("report", seeds)

    assert spreads(seeds) == before
    assert (seeds / "compare.html").exists()
    assert (seeds / "seed-1/report.html").exists()

    (tmp_path / "other.txt").write_text("41\n")
    command("evaluate", seeds, "--set", f"data.test={tmp_path / 'other.txt'}")

    assert [ladder.load(seeds / f"seed-{n}").summary.scores["base"].problems for n in (0, 1)] == [1, 1]
    assert list(spreads(seeds)["base"]["accuracy"]) == ["0", "1"]

    command("ttrl", seeds, "--seeds", "1")

    assert list(spreads(seeds)["ttrl"]["accuracy"]) == ["1"]


def test_a_later_seed_keeps_the_defaults_that_the_earlier_ones_were_made_with(digits_config, seeds):
    for path in seeds.glob("seed-*/plan/settings.json"):
        settings = json.loads(path.read_text())
        del settings["config"]["variants"]["top_ups"]
        path.write_text(json.dumps(settings))

    command("evaluate", digits_config, *SAMPLED, "--seeds", "3", "--out", seeds)

    assert list(spreads(seeds)["base"]["accuracy"]) == ["0", "1", "3"]
