"""What the terminal says of a training: the real loop, curriculum and verifier, on scripted policies."""

import logging
import math
import random
import re
from dataclasses import replace

import pytest

from ladder.config import load_config
from ladder.domain.code import trust
from ladder.grading.solver import Solver
from ladder.results.steps import Step
from ladder.trainer.checkpoints import Checkpoints, read_history
from ladder.trainer.reporting import reporting
from ladder.trainer.schedule import why_not_learning
from tests.trainer import scripted

CAUSES = {
    "rate": "The learning rate is too low",
    "collapse": "The model has collapsed",
    "cut off": "rollouts were cut off",
    "too hard": "too hard for this model",
}


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    checker = tmp_path_factory.mktemp("reported") / "reported_checker.py"
    checker.write_text(scripted.CHECKER)
    trust(f"{checker}:check")
    return {
        "model": "-",
        "domain": f"{checker}:check",
        "prompt": {"style": "completion", "solve": "{problem}"},
        "verifier": {"workers": 1},
        "train": {"steps": 16, "problems_per_step": 4, "group_size": 4, "lora": {}},
    }


@pytest.fixture(scope="module")
def solver(base):
    with Solver(load_config(base)) as solver:
        yield solver


@pytest.fixture
def terminal(base, solver, tmp_path, caplog):
    """Train, or resume, and return the lines that the user sees."""
    caplog.set_level(logging.INFO, "ladder")

    def run(reply, *overrides, **options):
        config, checkpoints = load_config(base, overrides), Checkpoints(tmp_path / "checkpoints")
        done = len(read_history(checkpoints.newest()).steps) if checkpoints.newest() else 0
        caplog.clear()
        with reporting(config.train, done=done) as report:
            scripted.train(config, solver, reply, checkpoints, report=report, **options)
        return caplog.messages

    return run


def causes(lines):
    return [cause for line in lines for cause, words in CAUSES.items() if words in line]


def solving(chance, otherwise="wrong"):
    """`chance(steps)` is that of a right answer."""

    def reply(request, index, steps):
        return "right" if random.Random(f"{request.seed} {index}").random() < chance(steps) else otherwise

    return reply


def with_entropy(monkeypatch, entropy):
    sample = scripted.ScriptedPolicy.sample

    def sample_with_entropy(policy, requests):
        logprobs = (-entropy(policy.steps),) * 2
        return [[replace(one, logprobs=logprobs) for one in group] for group in sample(policy, requests)]

    monkeypatch.setattr(scripted.ScriptedPolicy, "sample", sample_with_entropy)


def test_each_step_has_a_line_with_what_matters_now(terminal):
    def reply(request, index, steps):
        return [None, "right", "wrong", "wrong"][index] if request.prompt < "p3" else "wrong"

    lines = terminal(reply, "train.steps=2", "train.problems_per_step=6")

    shown = "12% correct, 3/6 groups with a gradient, 12% cut off, [0-9.]+ s a step"
    assert re.fullmatch(rf"Training 1/2: {shown}, \d+ s left", lines[0])
    assert re.fullmatch(rf"Training 2/2: {shown}", lines[1])


@pytest.mark.parametrize(("budget", "count", "left"), [(None, "1/250", "2.1 h"), (630, "1", "10 min")])
def test_a_line_has_the_losses_and_the_time_left_by_steps_or_by_the_clock(base, caplog, budget, count, left):
    caplog.set_level(logging.INFO, "ladder")
    step = Step(
        step=1, metrics={"reward/accuracy": 0.5, "loss": 0.0123, "loss/supervised": 1.5, "seconds/step": 30}
    )

    with reporting(load_config(base, ["train.steps=250"]).train, time_budget=budget) as report:
        report([step])

    assert caplog.messages == [
        f"Training {count}: 50% correct, loss 0.0123, SFT loss 1.5, 30.0 s a step, {left} left"
    ]


def test_the_time_left_does_not_count_a_survey_for_every_step(base, caplog, monkeypatch):
    caplog.set_level(logging.INFO, "ladder")
    steps = [Step(step=1, metrics={"seconds/step": 100}), Step(step=2, metrics={"seconds/step": 10})]

    with reporting(load_config(base, ["train.steps=62", "train.hindsight.survey=200"]).train) as report:
        for done, now in enumerate([100, 110], start=1):
            monkeypatch.setattr("ladder.trainer.reporting.monotonic", lambda now=now: now)
            report(steps[:done])

    assert caplog.messages == ["Training 1/62: 100.0 s a step", "Training 2/62: 10.0 s a step, 10 min left"]


def test_a_rate_that_is_too_low_is_named_with_a_better_one(terminal):
    lines = terminal(solving(lambda steps: 0.2), "train.learning_rate=1e-6")

    assert causes(lines) == ["rate"]
    assert "Raise train.learning_rate from 1e-06 to about 5e-05." in "".join(lines)


@pytest.mark.parametrize(
    ("rate", "chance"), [(5e-5, lambda steps: 0.2), (1e-6, lambda steps: steps / 9)], ids=["level", "rising"]
)
def test_neither_a_level_pass_rate_nor_a_low_rate_alone_is_a_cause(terminal, rate, chance):
    assert causes(terminal(solving(chance), f"train.learning_rate={rate}", "train.curriculum=uniform")) == []


@pytest.mark.parametrize(("entropy", "text"), [(0.001, "wrong"), (6, "wrong"), (0.5, None)])
def test_a_collapse_is_not_taken_for_hard_problems_or_long_replies(terminal, monkeypatch, entropy, text):
    with_entropy(monkeypatch, lambda steps: 0.5 if steps < 4 else entropy)

    def reply(request, index, steps):
        return text if steps >= 4 else ["right", "wrong"][index % 2]

    lines = terminal(reply, "train.steps=30")

    assert causes(lines) == ["collapse"]
    assert "pass rate fell from 50%" in "".join(lines)
    assert "train.learning_rate=1e-05" in "".join(lines)


def test_replies_that_are_cut_off_are_named_with_their_limit(terminal):
    lines = terminal(solving(lambda steps: 0.04, otherwise=None))

    assert causes(lines) == ["cut off"]
    assert "raise prompt.max_new_tokens" in "".join(lines)


def test_problems_that_are_too_hard_are_named_once_before_patience_ends_even_across_a_resume(terminal):
    first = terminal(solving(lambda steps: 0), "train.steps=12")
    resumed = terminal(solving(lambda steps: 0))

    assert causes(first) == ["too hard"]
    assert "Raise variants.depth" in "".join(first)
    assert (len(resumed), causes(resumed)) == (4, [])


def history(train, seed, *, pass_rate, entropy=lambda step: 0.5, truncated=0.05, others=lambda step: {}):
    """Return noisy metrics. A problem's rollouts go alike, so groups vary more than coins would."""
    rng, steps = random.Random(seed), []
    for step in range(1, train.steps + 1):
        mean = pass_rate(step)
        chances = [rng.betavariate(3 * mean, 3 * (1 - mean)) for _ in range(train.problems_per_step)]
        solved = [sum(rng.random() < chance for _ in range(train.group_size)) for chance in chances]
        metrics = {
            "reward/accuracy": sum(solved) / len(solved) / train.group_size,
            "share/no_gradient_groups": sum(n in (0, train.group_size) for n in solved) / len(solved),
            "share/truncated": sum(rng.random() < truncated for _ in solved) / len(solved),
            "entropy": entropy(step) * rng.lognormvariate(0, 0.3),
        }
        steps.append(Step(step=step, metrics=metrics | others(step)))
    return steps


def ever_found(steps, train):
    found = [why_not_learning(steps[:end], train) for end in range(1, len(steps) + 1)]
    return {diagnosis.cause for diagnosis in found if diagnosis}


HEALTHY = {
    "held level by the curriculum": {"pass_rate": lambda step: 0.4},
    "rarely right": {"pass_rate": lambda step: 0.03},
    "ever surer, as the demo is": {
        "pass_rate": lambda step: min(0.15 + step / 15, 0.93) if step < 30 else 0.4,
        "entropy": lambda step: max(1.3 * math.exp(-step / 4), 0.005),
    },
    "out of easy variants": {"pass_rate": lambda step: 0.7 if step < 10 else 0.04},
    "often cut off": {"pass_rate": lambda step: 0.15, "truncated": 0.4},
    "slow, by its KL": {"pass_rate": lambda step: 0.2, "others": lambda step: {"kl": 2e-7 * step**2}},
    "taught by hindsight alone": {
        "pass_rate": lambda step: 1e-6,
        "entropy": lambda step: 1 / step**2,
        "others": lambda step: {"loss/supervised": 1 / step, "pairs/new_varied": 9, "pairs/trained": 9},
    },
}


@pytest.mark.parametrize("kind", HEALTHY)
def test_a_noisy_healthy_run_gets_no_warning(base, kind):
    train = load_config(base, ["train={steps: 40, problems_per_step: 8, group_size: 8}"]).train

    for seed in range(10):
        assert ever_found(history(train, seed, **HEALTHY[kind]), train) == set()


@pytest.mark.parametrize(
    ("rate", "kl", "found"), [(5e-5, 1e-8, {"rate too low"}), (1e-6, 0.05, set())], ids=["still", "moving"]
)
def test_a_measured_kl_outweighs_what_the_rate_suggests(base, rate, kl, found):
    train = load_config(base, [f"train.learning_rate={rate}"]).train

    steps = history(train, 0, pass_rate=lambda step: 0.3, others=lambda step: {"kl": kl})

    assert ever_found(steps, train) == found
