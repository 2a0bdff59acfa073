"""The stored rollouts: written by the real loop, and read as a user reads them."""

import json
import random
import subprocess

import pandas
import pytest

from ladder.config import load_config
from ladder.curriculum.groups import Group, Rollout
from ladder.data import Variant
from ladder.data.problems import Hint
from ladder.domain.code import trust
from ladder.errors import LadderError
from ladder.grading.attempts import Attempt
from ladder.grading.solver import Solver
from ladder.results.rollouts import Rollouts, RolloutWriter
from ladder.results.sample_table import sample_table
from ladder.results.steps import Step
from ladder.runs.plan import SETTINGS
from ladder.storage.files import write_text
from ladder.storage.s3 import Prefix
from ladder.trainer.checkpoints import Checkpoints
from ladder.trainer.loss import rollout_minibatches
from ladder.trainer.rollout_rows import rollout_rows
from tests.fixtures.run_files import command
from tests.trainer import scripted

HOSTILE = "\x1b[2J\x9b\r\u202e<script>\nstep 9, root forged: correct"
CHECKER = """
import os

def check(problem, answer):
    if answer == "leak":
        raise ValueError(os.environ["JUDGE_KEY"])
    return answer == "right"
"""


def rows_of(completion="text"):
    return [
        {"group": group, "root": root, "verdict": verdict, "reward": reward, "completion": completion}
        for group, root in enumerate("ab")
        for verdict, reward in (("correct", 1), ("wrong", 0), ("wrong", 0))
    ]


@pytest.fixture
def run(tmp_path):
    """A run with twelve steps of LADDER, and one of a control."""
    write_text(tmp_path / "run/plan" / SETTINGS, "{}")
    for arm, steps in (("grpo_only", 1), ("ladder", 12)):
        for step in range(1, steps + 1):
            RolloutWriter(tmp_path / "run/rollouts" / arm, arm).write(step, rows_of(HOSTILE))
    return tmp_path / "run"


def printed(*arguments):
    return [json.loads(line) for line in command("rollouts", *arguments, "--json").stdout.splitlines()]


def test_the_loop_stores_each_rollout_with_the_advantage_that_trained_it_and_no_secret(tmp_path, monkeypatch):
    monkeypatch.setenv("JUDGE_KEY", "not-for-any-file")
    (tmp_path / "storing_checker.py").write_text(CHECKER)
    settings = {
        "model": "-",
        "domain": f"{tmp_path}/storing_checker.py:check",
        "prompt": {"style": "completion", "solve": "{problem}"},
        "verifier": {"workers": 1},
        "train": {"steps": 3, "problems_per_step": 2, "group_size": 4},
    }
    trust(settings["domain"])
    config, writer = load_config(settings), RolloutWriter(tmp_path / "rollouts/ladder", "ladder")

    def reply(request, index, steps):
        return ["right", "wrong", "leak", None][index]

    with Solver(config) as solver:
        loop = scripted.train(config, solver, reply, Checkpoints(tmp_path / "checkpoints"), rollouts=writer)

    frame = pandas.read_parquet(tmp_path / "rollouts")
    groups = [group for batch in loop.policy.batches for group in batch.groups]
    [trained] = rollout_minibatches(groups, config.train, max_new_tokens=2)
    assert list(frame.step) == [1] * 8 + [2] * 8 + [3] * 8
    assert list(frame.advantage) == [row.advantage for row in trained]
    assert list(frame.reward) == [rollout.reward for group in groups for rollout in group.rollouts]
    assert list(frame.variant[::4]) == [group.variant.id for group in groups]
    assert list(frame.verdict[:3]) == ["correct", "wrong", "unverifiable"]
    assert list(frame.truncated[:4]) == [False, False, False, True]
    assert frame.reason[2].endswith("ValueError: ***")


def test_a_row_has_its_hint_and_named_rewards_and_the_surveys_have_no_advantage(tmp_path):
    hint = Hint(kind="solution", text="First, ", share=0.5)
    variant = Variant(id="r/1", root="r", problem="p", depth=1, hint=hint)
    texts = {"id": "r/1", "problem": "p", "completion": "c", "answer": None, "reason": "half \ud83d"}
    attempt = Attempt(**texts, verdict="wrong", truncated=False, tokens=1)
    group = Group(variant, tuple(Rollout(attempt, reward, rewards={"style": 0.5}) for reward in (1, 0, None)))
    train = load_config({"model": "-", "train": {"scale_advantages": False}}).train

    RolloutWriter(tmp_path / "ladder", "ladder").write(1, rollout_rows([group], [group], train))

    rows = list(Rollouts(str(tmp_path)))
    assert [(row["survey"], row["advantage"]) for row in rows] == [
        *((False, advantage) for advantage in (0.5, -0.5, 0)),
        *[(True, None)] * 3,
    ]
    expected = {"hint": "First, ", "hint_share": 0.5, "rewards": {"style": 0.5}, "reason": r"half \ud83d"}
    assert rows[0].items() >= expected.items()


@pytest.mark.parametrize(
    ("given", "steps"), [("7", [7]), ("9-11", [9, 10, 11]), ("11-", [11, 12]), ("2,4-5,5", [2, 4, 5])]
)
def test_the_command_filters_by_step_root_verdict_and_arm(run, given, steps):
    rows = printed(run, "--step", given, "--root", "b", "--verdict", "correct", "--arm", "ladder")

    assert [(row["step"], row["root"], row["reward"]) for row in rows] == [(step, "b", 1) for step in steps]


def test_all_arms_are_printed_unless_one_is_named(run):
    assert [row["arm"] for row in printed(run, "--step", "1")] == ["ladder"] * 6 + ["grpo_only"] * 6
    assert {row["arm"] for row in printed(run, "--arm", "grpo_only")} == {"grpo_only"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--step", "9-3"], "--step takes steps such as"),
        (["--step", "last"], "--step takes steps such as"),
        (["--verdict", "right"], "correct, wrong, unverifiable"),
        (["--arm", "base"], "ladder, grpo_only"),
    ],
)
def test_a_bad_filter_is_refused_with_the_choices(run, arguments, message):
    with pytest.raises(LadderError, match=message):
        command("rollouts", run, *arguments)


def test_a_folder_without_a_run_and_a_damaged_step_are_named(run):
    with pytest.raises(LadderError, match="holds no run"):
        command("rollouts", run.parent)
    (run / "rollouts/ladder/step-000003.parquet").write_bytes(b"half")
    (run / "rollouts/ladder/.step-000013.parquet.partial").write_bytes(b"half")

    with pytest.raises(LadderError, match=r"Cannot read .*step-000003"):
        command("rollouts", run)
    assert len(printed(run, "--step", "4-")) == 9 * 6


@pytest.mark.parametrize("form", [[], ["--json"]])
def test_a_rollout_can_neither_steer_the_terminal_nor_pass_for_another(run, form):
    lines = command("rollouts", run, "--step", "2", *form).stdout_bytes.decode().split("\n")

    assert all(line.isprintable() for line in lines)
    assert sum("<script>" in line for line in lines) == 6
    assert not any(line.startswith("step 9") for line in lines)


@pytest.mark.slow
def test_a_closed_pipe_is_no_error(run, ladder_command):
    RolloutWriter(run / "rollouts/ladder", "ladder").write(1, rows_of("long " * 100_000))
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}

    with subprocess.Popen([ladder_command, "rollouts", str(run)], **pipes) as program:
        assert program.stdout.readline().startswith(b"step 1, root a")
        program.stdout.close()
        assert (program.stderr.read(), program.wait()) == (b"", 0)


@pytest.mark.slow
def test_from_s3_only_the_steps_and_columns_that_are_asked_for_are_fetched(run, s3, monkeypatch):
    text = random.Random(0).randbytes(500_000).hex()
    RolloutWriter(run / "rollouts/ladder", "ladder").write(5, rows_of(text))
    for folder in ("plan", "rollouts/ladder", "rollouts/grpo_only"):
        s3.put_folder(folder, run / folder)
    fetched, read = [], Prefix.read

    def noting(prefix, name, start, end):
        fetched.append((name, end - start))
        return read(prefix, name, start, end)

    monkeypatch.setattr(Prefix, "read", noting)

    assert printed(s3.uri, "--step", "5", "--root", "nobody") == []
    assert len(Rollouts(f"{s3.uri}/rollouts").table(["root", "verdict"], steps=[5])) == 6
    assert {name for name, _ in fetched} == {"step-000005.parquet"}
    assert sum(size for _, size in fetched) < 200_000
    assert printed(s3.uri) == printed(run)


def test_mlflows_sample_is_bounded_spans_the_run_and_has_a_right_answer_from_the_last_group(tmp_path):
    rows = [{"group": n // 2, "verdict": "wrong", "reward": 0, "completion": "x" * 9000} for n in range(19)]
    rows.append({"group": 9, "verdict": "correct", "reward": 1, "completion": "y"})
    for step in range(2, 42):
        RolloutWriter(tmp_path / ("uploaded" if step < 9 else "here"), "ladder").write(step, rows)
    old = {"problem": "p", "depth": 0, "completion": "old", "verdict": "wrong", "reason": "", "reward": 0}
    steps = [Step(step=step, metrics={}, samples=[old] * (step == 1)) for step in range(1, 41)]

    table = sample_table(steps, [str(tmp_path / "here"), str(tmp_path / "uploaded")])

    frame = pandas.DataFrame(table["data"], columns=table["columns"])
    right = list(frame.step[frame.verdict == "correct"])
    assert (len(frame), len(right), right[0], right[-1]) == (1 + 25 * 8, 25, 2, 40)
    assert (frame.completion[0], frame.completion.str.len().max()) == ("old", 4005)
