"""A whole run on a file of questions with worked answers."""

import json

import pytest

import ladder
from ladder.data import Variant
from ladder.storage.files import read_records

pytestmark = pytest.mark.slow


@pytest.fixture
def settings(tiny_model, tmp_path):
    for name, numbers in (("train", range(2, 8)), ("test", range(8, 10))):
        with (tmp_path / f"{name}.jsonl").open("w") as file:
            for n in numbers:
                working = f"{n} + {n} = {2 * n}\n{2 * n} + 1 = {2 * n + 1}\nSo {2 * n + 31}"
                row = {"problem": f"What is {n} + {n} + 1 + 30?", "answer": f"{working}\n#### {2 * n + 31}"}
                file.write(json.dumps(row) + "\n")
    return {
        "model": str(tiny_model),
        "domain": "math",
        "data": {"train": str(tmp_path / "train.jsonl"), "test": str(tmp_path / "test.jsonl")},
        "prompt": {"solve": "{problem}", "max_new_tokens": 80},
        "verifier": {"workers": 1},
        "train": {"steps": 3, "problems_per_step": 4, "group_size": 2, "lora": {}, "learning_rate": 0.01},
        "controls": {"sft_only": True},
    }


def test_it_trains_on_hints_and_solutions_beside_the_control_sft_only(settings, tmp_path, ladder_cli):
    out = tmp_path / "run"

    ladder.run(settings, out=out)

    own, control = (
        [step["metrics"] for step in json.loads((folder / "training.json").read_text())["steps"]]
        for folder in (out, out / "controls/sft_only")
    )
    assert all(metrics["solutions/trained"] for metrics in own)
    assert any(metrics.get("hints/groups") for metrics in own)
    assert control[-1]["loss/supervised"] < control[0]["loss/supervised"]
    assert not any("tokens" in metrics for metrics in control)
    seconds = [sum(metrics["seconds/step"] for metrics in steps) for steps in (control[:-1], own, control)]
    assert seconds == sorted(seconds)
    assert json.loads((out / "summary.json").read_text())["scores"].keys() == {"base", "ladder", "sft_only"}
    assert sum(bool(variant.hint) for variant in read_records(out / "variants.jsonl", Variant)) == 12
    assert "[start of the solution] 2 + 2 = 4" in ladder_cli("tree", out).stdout


def test_sft_only_is_refused_before_any_work_where_there_is_no_supervised_loss(settings, tmp_path):
    with pytest.raises(ladder.LadderError, match=r"controls\.sft_only trains by the supervised loss alone"):
        ladder.run(settings, out=tmp_path / "run", overrides=["train.solutions=null"])

    assert not (tmp_path / "run/variants.jsonl").exists()


def test_a_solution_that_a_rollout_has_no_room_for_is_not_trained_on(settings, tmp_path, caplog):
    overrides = ["prompt.max_new_tokens=8", "controls.sft_only=false", "train.steps=1"]

    ladder.run(settings, out=tmp_path / "run", overrides=overrides)

    assert "6 solution(s) are longer than prompt.max_new_tokens" in caplog.text
    assert "loss/supervised" not in (tmp_path / "run/training.json").read_text()
