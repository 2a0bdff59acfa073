import re
import subprocess
import sys
import threading
import time
from types import SimpleNamespace

import psutil
import pytest

from benchmarks.random_model import random_model
from ladder.check.hours import extrapolate
from ladder.check.peaks import SECONDS_BETWEEN_READINGS, Peaks, watching_memory
from ladder.check.timed_step import TimedStep, time_step
from ladder.check.trial import Group, Pace, Trial
from ladder.config import load_config
from ladder.data import Variant

MIB = 1 << 20


@pytest.mark.slow
def test_a_model_that_earns_no_reward_is_timed_with_a_gradient_for_every_group(digits_config):
    config = load_config(digits_config, ["train={kl: 0, rewards: {format: 0}}", "prompt.max_new_tokens=2"])

    step = time_step(config, [Variant(id="a", problem="30", root="a", status="kept")])

    assert (step.number, step.metrics["reward/accuracy"]) == (2, 0)
    assert step.metrics["share/no_gradient_groups"] == 0
    assert step.metrics["grad_norm"] > 0


@pytest.mark.slow
def test_the_peak_includes_what_a_child_took_and_gave_back():
    with watching_memory(gpu=False) as idle:
        pass
    with watching_memory(gpu=False) as peaks:
        subprocess.run(
            [sys.executable, "-c", "import time; x = b'x' * (300 << 20); time.sleep(2)"], check=True
        )

    assert peaks.host - idle.host == pytest.approx(300 * MIB, abs=50 * MIB)


def test_a_child_that_is_just_starting_does_not_count_its_parents_memory_again(monkeypatch):
    was_read = threading.Event()

    class Starting:
        def __init__(self):
            self.ready = time.monotonic() + SECONDS_BETWEEN_READINGS / 2

        def memory_info(self):
            was_read.set()
            return SimpleNamespace(rss=1 << 50 if time.monotonic() < self.ready else 0)

    def children(_, recursive):
        return [] if threading.current_thread() is threading.main_thread() else [Starting()]

    monkeypatch.setattr(psutil.Process, "children", children)
    with watching_memory(gpu=False) as peaks:
        assert was_read.wait(60)

    assert 0 < peaks.host < 1 << 50


@pytest.mark.slow
@pytest.mark.cold
def test_the_estimate_is_a_little_above_the_peak_that_is_measured(ladder_cli, tiny_config, tmp_path):
    """None of the estimate's constants was fitted to this model, whose weights outweigh the libraries."""
    model = random_model(tmp_path / "model", hidden=1024, intermediate=4096, layers=6, heads=8, shared=8)
    settings = [f"model={model}", "train={lora: null, problems_per_step: 2, group_size: 2, gpus: 0}"]
    settings += ["prompt.max_new_tokens=4", "variants.per_root=0"]

    done = ladder_cli("check", tiny_config, "--out", tmp_path / "run", *(f"--set={s}" for s in settings))

    estimated, measured = map(float, re.findall(r"host memory +([\d.]+) GiB", done.stdout))
    assert measured <= estimated <= 1.4 * measured


def test_each_part_of_a_run_is_extrapolated_from_the_timing_of_its_kind(forecast):
    settings = ["train.steps=100", "controls.roots_only=true", "evaluation={every: 50, samples: 3}"]
    scope = forecast(*settings, seeds=2).scope
    pace = Pace(loading=5, writing=30, asked=6, attempting=8)
    trial = Trial({}, False, 0, [Group(0, [None] * 4, [], 0)], pace=pace)
    timings = {"seconds/step": 10, "seconds/sampling": 3, "seconds/verifying": 1}
    step = TimedStep(2, 16, timings, starting_seconds=20, peaks=Peaks())

    seconds = {duration.name: duration.seconds / 2 for duration in extrapolate(scope, trial, step)}

    # A seed has two roots with eight variants each, and two test problems.
    assert seconds == {
        "variants": 5 + 18 / 6 * 30,
        "training": 20 + 100 * 10,
        "roots_only": 20 + 100 * 10,
        "learning curve": 2 * 2 * 2 / 16 * 4,
        "evaluation": 3 * 5 + 3 * 2 * 4 / 4 * 8,
    }
    assert extrapolate(scope, trial, None) == []


def test_a_search_takes_the_time_of_its_whole_budget_however_short_the_replies(forecast):
    scope = forecast("ttrl={enabled: true, steps: 2, tokens: 800}").scope
    trial = Trial(
        {}, False, 0, [Group(0, [None] * 4, [], 0)], pace=Pace(loading=5, writing=30, asked=6, attempting=8)
    )
    timings = {"seconds/step": 10, "seconds/sampling": 3, "seconds/verifying": 1, "completion_length": 10}
    step = TimedStep(2, 16, timings, starting_seconds=20, peaks=Peaks())

    seconds = {duration.name: duration.seconds for duration in extrapolate(scope, trial, step)}

    # The budget pays for five batches on each of two problems, and test-time RL trains on two of them.
    assert (seconds["test-time RL"], seconds["best-of-n"]) == (20 + 2 * (2 * 10 + 3 * 4), 2 * 5 * 4)
