"""A run's rollouts through a crash, a resume, `finish`, `--redo` and `--from`, on a disk and in S3."""

import hashlib
from collections import Counter

import pytest

import ladder
from ladder.errors import LadderError
from ladder.results.rollouts import Rollouts, RolloutWriter
from ladder.runs.location import open_folder
from ladder.trainer import step as loop
from tests.fixtures.run_files import command

pytestmark = pytest.mark.slow

SMALL = {"prompt.max_new_tokens": 4, "train.steps": 4, "train.checkpoint_every": 2}
BATCH = 16


def counts(run):
    return Counter(row["step"] for row in Rollouts(f"{run}/rollouts").rows(["step"]))


def each_once(last):
    return dict.fromkeys(range(1, last + 1), BATCH)


@pytest.mark.parametrize("place", ["disk", "s3"])
def test_each_step_is_kept_once_and_goes_where_its_training_goes(
    place, tiny_config, tmp_path, monkeypatch, request
):
    monkeypatch.chdir(tmp_path)
    home = request.getfixturevalue("s3").uri if place == "s3" else str(tmp_path)
    run, crash_at, seen = f"{home}/run", [4], {}

    def crash(gaps, train, *, step):
        if step in crash_at:
            raise LadderError("A crash.")

    monkeypatch.setattr(loop, "check_gap", crash)
    with pytest.raises(LadderError, match="A crash"):
        ladder.run(tiny_config, out=run, overrides=SMALL)
    seen["crashed"], crash_at[0] = counts(run), 3
    with pytest.raises(LadderError, match="A crash"):
        command("train", run)
    seen["resumed"] = counts(run)
    command("finish", run)
    seen["finished"] = counts(run)

    assert seen == {"crashed": each_once(4), "resumed": each_once(3), "finished": each_once(2)}
    assert len(ladder.load(run).rollouts) == 2 * BATCH
    with open_folder(run, writing=False) as folder:
        assert folder.rollouts.exists() == (place == "disk")

    before, crash_at[0] = list(ladder.load(run).rollouts), 3
    with pytest.raises(LadderError, match="A crash"):
        command("train", run, "--from", run, "--out", f"{home}/longer", "--set", "train.steps=5")
    assert list(ladder.load(f"{home}/longer").rollouts.rows(steps=[1, 2])) == before

    crash_at[0] = 1
    with pytest.raises(LadderError, match="A crash"):
        command("train", run, "--set", "train.temperature=2", "--redo")
    assert list(ladder.load(f"{run}/earlier/1").rollouts) == before
    assert counts(run) == each_once(1)

    command("clean", run, "--yes")
    assert (counts(f"{run}/earlier/1"), counts(run)) == ({}, each_once(1))


def test_test_time_rl_keeps_its_rollouts_by_problem_and_none_of_an_unfinished_search(digits_config, tmp_path):
    out = tmp_path / "run"
    (tmp_path / "test.csv").write_text("id,problem\nfar,40\n")
    command(
        "evaluate", digits_config, "--out", out, "--set", "ttrl.steps=2", "--set", "prompt.max_new_tokens=4"
    )
    name = "far-" + hashlib.sha256(b"far").hexdigest()[:8]
    RolloutWriter(out / "rollouts/ttrl/base" / name, "ttrl").write(7, [{}])

    command("ttrl", out)

    rows = ladder.load(out).rollouts.rows(["step", "root", "started_from"], arms=["ttrl"])
    assert Counter(tuple(row.values()) for row in rows) == {(1, "far", "base"): 32, (2, "far", "base"): 32}


def test_the_summary_says_why_a_run_did_not_learn(tiny_config, tmp_path):
    summary = ladder.run(tiny_config, out=tmp_path / "run", overrides=SMALL | {"prompt.max_new_tokens": 1})

    assert sum("rollouts were cut off" in note for note in summary.notes) == 1
