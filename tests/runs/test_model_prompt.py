"""What a run takes from the prompt of the trained model that it starts from, and for how long."""

import json
import shutil
from dataclasses import replace

import pytest
import yaml

from ladder.config import load_config
from ladder.runs.layout import RunFolder
from ladder.runs.stages import PLAIN, Options, plan_run

SHORT = {"style": "completion", "max_new_tokens": 32, "accept_boxed": False}


@pytest.fixture
def planning(tiny_model, tmp_path):
    """Stores a plan in `out`. The model was trained with the prompt `trained_with`, or else is plain."""

    def plan(trained_with=None, *, out="run", options=PLAIN, system=None, **settings):
        model = tiny_model
        if trained_with:
            model = shutil.copytree(tiny_model, tmp_path / "trained", dirs_exist_ok=True)
            own = {"model": "trained", "domain": "integration", "prompt": trained_with}
            (model / "config.yaml").write_text(yaml.safe_dump(own))
        messages = [{"role": "system", "content": system}] if system else []
        row = {"prompt": [*messages, {"role": "user", "content": "2*x"}]}
        (tmp_path / "roots.jsonl").write_text(json.dumps(row))
        data = {"train": str(tmp_path / "roots.jsonl")}
        config = load_config({"model": str(model), "data": data, "verifier": {"needs": []}} | settings)
        folder = RunFolder(tmp_path / out)
        plan_run(config, folder, options).write(folder.plan)
        return folder.stored_plan()

    return plan


@pytest.mark.parametrize(
    "change",
    [
        {"trained_with": None},
        {"prompt": {"style": "chat"}},
        {"prompt": {"system": "Be brief."}},
        {"prompt": {"solve": "Solve {problem}"}},
        {"domain": "math"},
    ],
)
def test_a_changed_run_keeps_no_more_of_its_models_prompt_than_a_new_one_gets(change, planning, tmp_path):
    changed = {"trained_with": SHORT} | change
    assert planning(SHORT).config.prompt.max_new_tokens == 32

    copied = planning(**changed, out="copy", options=Options(source=str(tmp_path / "run")))
    redone = planning(**changed)

    assert copied.config.prompt == redone.config.prompt == planning(**changed, out="new").config.prompt
    assert (redone.config.prompt.style, redone.config.prompt.max_new_tokens) == ("chat", 1024)


def test_an_old_default_outlasts_a_change_of_the_model(planning, tmp_path):
    replace(planning(), defaults={"prompt.accept_boxed": False}).write(tmp_path / "run/plan")

    planning({"style": "chat", "accept_boxed": True})

    assert not planning().config.prompt.accept_boxed


def test_the_rows_system_message_comes_before_the_models(planning):
    trained_with = {"system": "The model's."}

    assert planning(trained_with).config.prompt.system == "The model's."
    for out in ("run", "new", "new"):
        planned = planning(trained_with, out=out, system="The rows'.")
        assert (planned.config.prompt.system, planned.roots[0].problem) == ("The rows'.", "integrate(2*x, x)")
    assert planning(trained_with).config.prompt.system == "The model's."
