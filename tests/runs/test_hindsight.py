"""The preset `calculus` in small, with a tiny model that writes formulas but does not read the problem."""

import json
import os
import random
import signal
import subprocess
import time

import pytest
import torch
import yaml
from safetensors.torch import load_file

import ladder
from ladder.cli.tree import tree
from ladder.config import load_config
from ladder.curriculum.curriculum import Curriculum
from ladder.domain import load_domain
from ladder.runs.layout import RunFolder
from ladder.runs.stages import run_stages
from ladder.sampling.models import load_model, load_tokenizer
from tests.fixtures.run_files import rows

pytestmark = pytest.mark.slow

DOMAIN = load_domain("integration")
ROOTS = {
    "cos(2*x)": "sin(2*x)/2",
    "x*exp(3*x)": "x*exp(3*x)/3 - exp(3*x)/9",
    "x**2 + sin(4*x)": "x**3/3 - cos(4*x)/4",
    "x*cos(x**2 + 1)": "sin(x**2 + 1)/2",
}
TEST = {"cos(3*x)": "sin(3*x)/3", "exp(5*x)": "exp(5*x)/5"}
FOUND = ("model/adapter_model.safetensors", "solved.jsonl", "grown.jsonl")
POISON = """
from pathlib import Path
import sympy
import sympy.integrals.manualintegrate as manual

def poisoned(*_, **__):
    Path(__file__).with_name("called").touch()
    raise RuntimeError("the integrator was called")

# Every one of SymPy's ways to integrate goes through one of these.
sympy.Integral.__new__ = sympy.Poly.integrate = manual.integral_steps = poisoned
"""


def write_problems(path, problems):
    path.write_text("problem,answer\n" + "".join(f"{p},{answer}\n" for p, answer in problems.items()))
    return str(path)


def metrics(out):
    return [step["metrics"] for step in json.loads((out / "training.json").read_text())["steps"]]


def train(config, out, *overrides):
    run_stages(load_config(config, overrides), RunFolder(out), ["generate", "train"])
    return out


@pytest.fixture(scope="module")
def config(tiny_model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("hindsight")
    model, tokenizer = load_model(str(tiny_model), torch.float32), load_tokenizer(str(tiny_model))
    optimizer, draw = torch.optim.Adam(model.parameters(), 1e-2), random.Random(0)
    for _ in range(120):
        noise = draw.randrange(4, 24)
        lines = [
            f"integrate({''.join(draw.choices('x*+(2)cosine', k=noise))}, x) = "
            f"{draw.choice(['sin', 'cos', 'exp'])}({draw.randrange(2, 7)}*x)\n"
            for _ in range(8)
        ]
        ids = torch.tensor(tokenizer(lines).input_ids)
        model(ids, labels=ids.masked_fill(torch.arange(ids.size(1)) < ids.size(1) - 10, -100)).loss.backward()
        optimizer.step()
        optimizer.zero_grad()
    model.save_pretrained(folder / "model")
    tokenizer.save_pretrained(folder / "model")
    settings = {
        "extends": "calculus",
        "model": str(folder / "model"),
        "data": {
            "train": write_problems(folder / "roots.csv", ROOTS),
            "test": write_problems(folder / "test.csv", TEST),
        },
        "prompt": {"solve": "{problem} =", "max_new_tokens": 24},
        "verifier": {"workers": 1},
        "train": {
            "steps": 5,
            "problems_per_step": 4,
            "group_size": 3,
            "updates_per_step": 2,
            "frozen_layers": 1,
            "lora": {"rank": 8, "alpha": 8},
            "checkpoint_every": 2,
            "gpus": 0,
            "growth": {},
            "hindsight": {"pairs_per_step": 7, "survey": 3, "explore": 0.5, "vary": 4, "combine": 6},
        },
    }
    (folder / "config.yaml").write_text(yaml.safe_dump(settings))
    return folder / "config.yaml"


@pytest.fixture(scope="module")
def run(config):
    ladder.run(
        config, out=config.parent / "run", overrides=["controls.grpo_only=true", "evaluation.every=999"]
    )
    return config.parent / "run"


def test_every_pair_that_was_trained_on_is_right_new_and_no_test_problem(run):
    pairs = rows(run / "solved.jsonl")
    prints = [DOMAIN.fingerprint(pair["problem"]) for pair in pairs]

    assert {pair["source"] for pair in pairs} >= {"relabelled", "varied", "combined"}
    assert sum(pair["uses"] for pair in pairs) == sum(step["pairs/trained"] for step in metrics(run))
    assert all(ladder.verify(pair["problem"], pair["answer"]) for pair in pairs)
    assert len({found.identity for found in prints}) == len(pairs)
    assert {found.family for found in prints}.isdisjoint(DOMAIN.fingerprint(p).family for p in TEST)


def test_the_upper_layer_learns_from_steps_in_which_grpo_has_no_gradient(run):
    adapter = load_file(run / "model/adapter_model.safetensors")

    assert all(".layers.1." in name and weight.any() for name, weight in adapter.items())
    idle = [step for step in metrics(run) if step["share/no_gradient_groups"] == 1]
    assert idle
    assert all(step["grad_norm"] > 0 and step["loss/supervised"] > 0 for step in idle)


def test_grown_variants_are_drawn_and_shown_with_the_pairs_and_the_answered_roots(run, capsys):
    grown = {row["id"] for row in rows(run / "grown.jsonl")}
    tree(str(run))
    printed, page = capsys.readouterr().out, (run / "report.html").read_text()

    assert grown & json.loads((run / "training.json").read_text())["tallies"].keys()
    assert (
        printed.count("[grown]") == page.count(">grown<") == len(grown) == metrics(run)[-1]["variants/grown"]
    )
    assert "[answered in hindsight]" in printed.splitlines()[0]
    assert " relabelled" in printed
    assert "Verified pairs" in page
    assert 'class="example"' in page
    assert "Roots with a verified answer" in page


def test_the_control_is_scored_after_its_last_step_though_the_clock_ends_it(run):
    *earlier, last = metrics(run / "controls/grpo_only")

    assert "test/accuracy" in last
    assert not [step for step in earlier if "test/accuracy" in step]


def test_the_control_has_the_same_time_and_grpo_alone(run):
    ours, control = metrics(run), metrics(run / "controls/grpo_only")
    budget, times = sum(step["seconds/step"] for step in ours), [step["seconds/step"] for step in control]
    summary = json.loads((run / "summary.json").read_text())

    assert sum(times[:-1]) < budget <= sum(times)
    assert not [name for step in control for name in step if name.startswith(("pairs/", "variants/"))]
    assert (
        max(step["learning_rate"] for step in control) <= load_config("calculus").controls.grpo_learning_rate
    )
    assert ("ladder", "grpo_only") in [(pair["arm"], pair["against"]) for pair in summary["comparisons"]]


def test_a_poisoned_integrator_and_poisoned_answers_change_nothing(config, run, tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text(POISON)
    monkeypatch.syspath_prepend(tmp_path)  # for the workers
    monkeypatch.setattr("sympy.Integral.doit", lambda *_, **__: pytest.fail("the integrator was called"))
    sets = {"train": ROOTS, "test": TEST}
    data = [f"data.{k}={write_problems(tmp_path / f'{k}.csv', dict.fromkeys(sets[k], 'x**9'))}" for k in sets]

    out = train(config, tmp_path / "poisoned", *data)

    assert not (tmp_path / "called").exists()
    assert [(out / name).read_bytes() for name in FOUND] == [(run / name).read_bytes() for name in FOUND]
    # The poison does work where the integrator is asked.
    run_stages(load_config(config, ["screen.unsolvable=drop"]), RunFolder(tmp_path / "asked"), ["generate"])
    assert (tmp_path / "called").exists()


def test_a_killed_run_ends_with_the_same_weights_pairs_and_trees(config, run, tmp_path, ladder_command):
    out = tmp_path / "killed"
    environment = os.environ | {"OMP_NUM_THREADS": str(torch.get_num_threads())}
    with subprocess.Popen([ladder_command, "train", config, "--out", out], env=environment) as process:
        while not (out / "checkpoints/step-2").exists():
            assert process.poll() is None
            time.sleep(0.005)
        process.kill()
    assert process.returncode == -signal.SIGKILL
    assert not (out / "checkpoints/step-5").exists()

    train(config, out)

    assert [(out / name).read_bytes() for name in FOUND] == [(run / name).read_bytes() for name in FOUND]


def test_two_processes_find_the_same_pairs_and_have_the_same_gradient_as_one(config, run, tmp_path):
    two = train(
        config,
        tmp_path / "two",
        "train.cpu_processes=2",
        "train.steps=2",
        "train.checkpoint_every=999",
        "controls.grpo_only=true",
    )

    for ours, theirs in zip(metrics(two), metrics(run), strict=False):
        counts = [name for name in ours if name.startswith(("pairs/", "variants/", "survey/"))]
        assert {name: ours[name] for name in counts} == {name: theirs[name] for name in counts}
    for name in ("grad_norm", "loss/supervised"):
        assert metrics(two)[0][name] == pytest.approx(metrics(run)[0][name], rel=1e-3)
    assert (two / "controls/grpo_only/model").exists()


def test_test_time_rl_trains_on_pairs_but_on_none_that_answers_its_target(config, tmp_path, monkeypatch):
    trained, sft_examples = [], Curriculum.sft_examples

    def spy(curriculum):
        examples = sft_examples(curriculum)
        trained.extend(example.problem for example in examples)
        return examples

    monkeypatch.setattr(Curriculum, "sft_examples", spy)
    test = write_problems(tmp_path / "test.csv", {"7*cos(4*x)": ""})
    overrides = [f"data.test={test}", "ttrl={enabled: true, steps: 2, variants: 4}"]

    run_stages(load_config(config, overrides), RunFolder(tmp_path / "run"), ["evaluate", "ttrl"])

    families = {DOMAIN.fingerprint(problem).family for problem in trained}
    assert DOMAIN.fingerprint("cos(2*x)").family in families
    assert DOMAIN.fingerprint("cos(4*x)").family not in families
