import re
from contextlib import nullcontext
from types import SimpleNamespace

import pytest
from typer.testing import CliRunner

import ladder
from ladder.check import check as workflow
from ladder.check import trial
from ladder.cli.app import app
from ladder.errors import LadderError
from ladder.sampling import decoding
from ladder.sampling.sampler import Completion


def check(*arguments):
    return CliRunner().invoke(app, ["check", *map(str, arguments)], catch_exceptions=False)


def contents(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*")}


@pytest.mark.slow
def test_a_run_samples_what_was_counted_and_is_then_checked_on_its_own_variants(
    tiny_config, tmp_path, monkeypatch
):
    out, sampled, decode = tmp_path / "run", [], decoding._decode_batch
    settings = ["controls.roots_only=true", "evaluation={samples: 2, every: 1}", "prompt.max_new_tokens=4"]
    settings += ["data.validation=smoke-train"]
    arguments = [tiny_config, "--out", out, *(f"--set={setting}" for setting in settings)]
    before = check(*arguments, "--no-live")
    assert not out.exists()

    monkeypatch.setattr(
        decoding,
        "_decode_batch",
        lambda model, rows, *rest: sampled.extend(rows) or decode(model, rows, *rest),
    )
    ladder.run(tiny_config, out=out, overrides=settings)
    tokens = sum(row.request.max_new_tokens for row in sampled)
    assert re.search(rf"in all +{len(sampled)} +{tokens}\n", before.stdout)

    stored = contents(tmp_path)
    monkeypatch.setattr(trial, "generate", None)
    after, changed = check(*arguments), check(*arguments, "--no-live", "--set=train.kl=0")
    redone = check(*arguments, "--no-live", "--set=train.kl=0", "--redo")
    taken = check(*arguments, "--no-live", "--set=train.kl=0", "--out", tmp_path / "new", "--from", out)

    assert (after.exit_code, changed.exit_code, redone.exit_code, taken.exit_code) == (0, 1, 0, 0)
    assert "not counted: generate, train, evaluate." in after.stdout
    assert "Live trial on the run's own variants" in after.stdout
    assert "Learning was not checked" in before.stdout
    assert "Learning was not checked" not in after.stdout
    assert "was made with other settings" in changed.stdout
    assert "not counted: generate." in redone.stdout
    assert "not counted: generate." in taken.stdout
    assert contents(tmp_path) == stored


def test_warnings_leave_the_exit_code_alone_and_an_error_does_not(tiny_config, tmp_path):
    arguments = [tiny_config, "--out", tmp_path / "run", "--set=train.learning_rate=1e-6", "--no-live"]

    warned, refused = check(*arguments, "--seeds=0,1"), check(*arguments, "--gpus=1", "--set=train.gpus=2")

    assert (warned.exit_code, refused.exit_code) == (0, 1)
    assert re.search(r"training +64 ", warned.stdout)
    assert warned.stdout.splitlines()[-1].startswith("Warning: train.learning_rate is 1e-06")
    assert refused.stdout.splitlines()[-1].startswith("Error: The run needs 2 GPU(s)")


def test_a_sweep_is_checked_for_each_combination_and_shared_variants_count_once(tiny_config, tmp_path):
    settings = ["--set=variants.rule_share=0.5", "--sweep=train.learning_rate=0.01,1e-6", "--seeds=0,1"]

    checked = check(tiny_config, "--out", tmp_path / "run", *settings, "--no-live")

    assert checked.exit_code == 0
    assert len(re.findall(r"training +64 ", checked.stdout)) == 2
    assert len(re.findall(r"^writing ", checked.stdout, re.MULTILINE)) == 1
    assert "All 4 runs: at most" in checked.stdout
    assert "Warning: With learning_rate=1e-06: train.learning_rate is 1e-06" in checked.stdout
    assert "Warning: No best run will be chosen" in checked.stdout
    assert not (tmp_path / "run").exists()


def test_a_sampler_on_the_server_of_the_rollouts_is_an_error_as_in_a_run(tiny_config, tmp_path):
    settings = [
        "train={gpus: 1, rollouts: {backend: vllm, url: 'http://localhost:8000'}}",
        "sampler={backend: openai, url: 'http://localhost:8000/v1'}",
    ]

    result = check(tiny_config, "--out", tmp_path / "run", "--no-live", *(f"--set={s}" for s in settings))

    assert "Error: sampler.url is the server at train.rollouts.url" in result.stdout


@pytest.mark.parametrize(
    ("setting", "reason"),
    [
        ("sampler={backend: vllm, gpus: 64}", "the sampler needs vLLM and GPUs"),
        ("sampler.batch_size=1", "--live runs it"),
        ("data.train=null", "there are no roots"),
    ],
)
def test_a_trial_that_cannot_run_here_says_why(tiny_config, tmp_path, monkeypatch, setting, reason):
    monkeypatch.setattr(workflow, "MOST_CPU_WORK", 1)
    monkeypatch.setattr("torch.cuda.device_count", lambda: 0)

    result = check(tiny_config, "--out", tmp_path / "run", "--set", setting)

    assert re.search(f"No live trial: .*{reason}", result.stdout)


@pytest.mark.slow
def test_a_step_is_timed_on_two_launched_ranks_and_gives_the_runs_time_and_nothing_is_written(
    digits_config, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    settings = [
        "train={steps: 1000, gpus: 0, cpu_processes: 2, problems_per_step: 4}",
        "ttrl.enabled=false",
        "prompt.max_new_tokens=4",
    ]
    before = set(tmp_path.iterdir())

    result = check(digits_config, "--out", tmp_path / "run", *(f"--set={setting}" for setting in settings))

    assert result.exit_code == 0, result.stdout
    measured, extrapolated = result.stdout.split("Measured here, on 32 rollouts")[1].split("Extrapolated")
    assert re.search(r"step 2 +[\d.]+ s +sampling", measured)
    assert re.search(r"host memory +[\d.]+ GiB", measured)
    assert re.search(r"training +[\d.]+ \w+ +the start, and 1,000 times the step", extrapolated)
    assert set(tmp_path.iterdir()) == before


@pytest.mark.slow
@pytest.mark.parametrize(
    ("setting", "reason", "code"),
    [
        (
            "train={gpus: 1, rollouts: {backend: vllm, url: 'http://rollouts.invalid'}}",
            "would replace the weights",
            1,
        ),
        ("train.nodes=2", "it takes 2 nodes", 0),
        ("train.steps=2", "it failed, for the reason below.*Error: Out of memory", 1),
    ],
)
def test_a_step_that_cannot_be_timed_says_why_and_gives_no_hours(
    digits_config, tmp_path, monkeypatch, setting, reason, code
):
    def run_out_of_memory(job):
        raise LadderError("Out of memory")

    monkeypatch.setattr("ladder.check.timed_step.start", run_out_of_memory)
    monkeypatch.setattr("torch.cuda.device_count", lambda: 0)
    settings = [setting, "ttrl.enabled=false", "prompt.max_new_tokens=2"]

    result = check(digits_config, "--out", tmp_path / "run", *(f"--set={setting}" for setting in settings))

    assert re.search(f"No step was timed: .*{reason}", result.stdout, re.DOTALL)
    assert "Extrapolated" not in result.stdout
    assert result.exit_code == code


CHECKER = """
def check(problem, answer):
    return int(answer) == len(problem)
"""


@pytest.mark.slow
def test_a_function_domain_is_tried_and_its_exceptions_are_told(tiny_config, tmp_path, monkeypatch):
    (tmp_path / "numbers_checker.py").write_text(CHECKER)
    (tmp_path / "train.csv").write_text("problem\na\nbb\n")
    (tmp_path / "test.csv").write_text("problem\nccc\n")
    group = [Completion(text, False, 1) for text in ("1", "2", "3", "many")]
    policy = SimpleNamespace(sample=lambda requests: [group] * len(requests))
    monkeypatch.setattr(trial, "open_sampler", lambda *_: nullcontext(policy))
    settings = [f"domain={tmp_path}/numbers_checker.py:check", "variants.per_root=0"]
    settings += [f"data.{role}={tmp_path}/{role}.csv" for role in ("train", "test")]

    result = check(tiny_config, "--out", tmp_path / "run", *(f"--set={setting}" for setting in settings))

    assert result.exit_code == 0
    assert ["roots", "2", "25%", "100%", "0%", "0%"] in [line.split() for line in result.stdout.splitlines()]
    assert "The checker raised on 2 answer(s)." in result.stdout
    assert "ValueError: invalid literal for int()" in result.stdout
