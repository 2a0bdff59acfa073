"""The paper's presets follow the paper or say why not, and a run reports its own departures."""

import pytest

from ladder.config import Config, load_config
from ladder.config.keys import keys
from ladder.config.loading import to_yaml
from ladder.data import Problem, Variant, load_problems
from ladder.results.steps import Step
from ladder.runs.departures import DERIVED, OWN_CHOICE, departures
from ladder.runs.layout import RunFolder
from ladder.runs.paper import BUILT_IN, BUILT_INTO_TTRL, EXPERIMENTS, REASONS
from ladder.runs.plan import Plan
from ladder.runs.report import write_page
from ladder.runs.summary import summarize
from ladder.storage.files import write_record, write_records
from ladder.trainer.history import History

MIT_ROOTS = 291


def by_setting(found):
    return {departure.setting: departure for departure in found}


def test_each_departure_of_a_preset_has_a_reason_and_each_reason_a_departure():
    found = [departure for name in EXPERIMENTS for departure in departures(load_config(name))]

    assert set(by_setting(found)) == {*REASONS, *(row[0] for row in BUILT_IN + BUILT_INTO_TTRL)}
    assert all(departure.reason not in ("", OWN_CHOICE) for departure in found)


@pytest.mark.parametrize("name", EXPERIMENTS)
def test_the_papers_values_name_settings_that_exist(name):
    assert set(EXPERIMENTS[name].settings) <= {*dict(keys(Config)), *DERIVED}


@pytest.mark.parametrize("name", EXPERIMENTS)
def test_a_preset_makes_the_papers_epochs_over_as_many_variants(name):
    config, paper = load_config(name), EXPERIMENTS[name]
    roots = MIT_ROOTS
    if config.data.train:
        roots = len(load_problems(config.data.train, config.load_domain(), role="train"))
    variants = roots * config.variants.per_root

    assert config.variants.top_ups
    assert variants == pytest.approx(paper.variants, rel=0.01)
    epochs = config.train.steps * config.train.problems_per_step / (roots + variants)
    assert epochs == pytest.approx(paper.epochs, rel=0.01)


def test_a_users_settings_add_and_remove_departures_also_in_the_stored_config(tmp_path):
    mine = {"extends": "mit-bee", "train": {"hindsight": {}}, "verifier": {"protocol": "paper"}}
    overrides = ["prompt.max_new_tokens=4096", f"model={load_config('mit-bee').model}@{'a' * 40}"]
    (tmp_path / "config.yaml").write_text(to_yaml(load_config(mine, overrides)))

    found = by_setting(departures(load_config(tmp_path / "config.yaml")))

    own = {name: (it.paper, it.ours) for name, it in found.items() if it.reason == OWN_CHOICE}
    assert own == {"train.hindsight": ("off", "on"), "prompt.max_new_tokens": ("1024", "4096")}
    assert "verifier.protocol" not in found
    assert found["prompt.accept_boxed"].reason == REASONS["prompt.accept_boxed"]


@pytest.mark.parametrize("name", EXPERIMENTS)
@pytest.mark.parametrize("enabled", [True, False])
def test_sampling_after_the_last_step_is_a_departure_of_runs_with_test_time_rl(name, enabled):
    found = by_setting(departures(load_config(name).replace({"ttrl.enabled": enabled})))

    assert ("test-time RL after its last step" in found) == enabled


def test_another_task_or_preset_is_not_held_to_the_paper():
    other = load_config("llama-3b", ["domain=math"])

    assert departures(other) == departures(load_config("demo")) == []
    assert other.variants.hints
    assert other.train.solutions


@pytest.mark.slow
def test_the_report_gives_the_runs_departures_and_its_shortfall(tmp_path):
    config, folder = load_config("llama-3b", ["train.kl=0"]), RunFolder(tmp_path)
    root = Variant(id="a", root="a", problem="integrate(x**3, x)", status="kept")
    below = {"id": "a#1", "parent": "a", "depth": 1, "writer": "m", "problem": "integrate(x**2, x)"}
    test = [Problem(id=str(n), problem=f"integrate(sin({n}*x), x)") for n in range(1, 101)]
    Plan(config, [root.as_problem()], test).write(folder.plan)
    write_records(folder.screened, [root, root.model_copy(update=below)])
    write_record(
        folder.training("ladder").history, History(steps=[Step(step=1, metrics={"seconds/step": 1})])
    )

    summary = summarize(config, folder)
    write_page(config, folder, summary)

    found = {name: departure.ours for name, departure in by_setting(summary.departures).items()}
    assert found.items() >= {"train.kl": "0", "kept variants": "1", "epochs": "128.0"}.items()
    assert "test problems" not in found
    page = folder.report.read_text()
    assert "<td>train.kl</td><td>0.001</td>" in page
    assert REASONS["variants.writer.min_p"] in page
    assert "the budget of 500 short by 499" in page
