"""The rewards and advantages that a step's rollouts get."""

from textwrap import dedent

import pytest
import torch

from ladder.config import load_config
from ladder.data import Variant
from ladder.grading.solver import Solver
from ladder.sampling.decoding import SampledTokens
from ladder.trainer.grpo import build_trainer
from ladder.trainer.history import History
from ladder.trainer.metrics import summarize

pytestmark = pytest.mark.slow

CHECKER = """
    import os

    def check(problem, answer):
        if answer == "kill":
            os.abort()
        while answer == "spin":
            pass
        return answer == "right"
"""


@pytest.fixture
def step(tiny_config, tmp_path, monkeypatch):
    """Train for a step in which the model writes these replies. Return their advantages, and the rollouts."""

    def train(replies, *overrides):
        (tmp_path / "mine.py").write_text(dedent(CHECKER))
        sizes = f"train={{steps: 1, problems_per_step: 1, group_size: {len(replies)}, gpus: 0}}"
        settings = [f"domain={tmp_path}/mine.py:check", "verifier.seconds=0.5", sizes, *overrides]
        config, advantages = load_config(tiny_config, settings), []
        with Solver(config) as solver:
            variants = [Variant(id="1", root="1", problem="p")]
            trainer, rollouts = build_trainer(config, variants, solver, tmp_path / "scratch", History())
            written = [[*trainer.processing_class.encode(reply), 0] for reply in replies]
            decoded = [SampledTokens(tokens, [0.0] * len(tokens)) for tokens in written]
            monkeypatch.setattr("ladder.trainer.rollouts.sample_policy", lambda *_, **__: decoded)
            compute_loss = type(trainer).compute_loss

            def watch(self, model, rows):
                for ids, advantage in zip(rows["completion_ids"], rows["advantages"], strict=True):
                    reply = trainer.processing_class.decode(ids, skip_special_tokens=True)
                    advantages.append((reply, advantage.item()))
                return compute_loss(self, model, rows)

            monkeypatch.setattr(type(trainer), "compute_loss", watch)
            trainer.train()
        assert all(torch.isfinite(weight).all() for weight in trainer.model.parameters())
        return {reply: advantage for reply, advantage in advantages if advantage}, rollouts

    return train


def test_an_ungraded_rollout_has_no_advantage_and_changes_no_others(step):
    advantages, rollouts = step(["right", "spin", "wrong", "kill"])

    assert advantages == pytest.approx({"right": 0.5**0.5, "wrong": -(0.5**0.5)}, rel=1e-3)
    assert summarize(rollouts.latest, {}, now=1e12).metrics["share/ungraded"] == 0.5


@pytest.mark.parametrize(
    "replies", [["right", "right", "spin"], ["right", "kill"], ["wrong", "wrong", "kill"], ["kill", "spin"]]
)
def test_a_group_whose_graded_rollouts_are_equal_has_no_gradient(step, replies):
    advantages, rollouts = step(replies)

    assert advantages == {}
    assert summarize(rollouts.latest, {}, now=1e12).metrics["share/no_gradient_groups"] == 1


def test_the_curriculum_does_not_count_an_ungraded_rollout_as_a_failure(step):
    _, rollouts = step(["right", "right", "kill"])

    assert rollouts.curriculum.tallies["1"].failed == 0


def test_in_the_completion_style_a_line_earns_nothing_for_being_finished(step):
    advantages, rollouts = step([":", "", "wrong"])

    assert advantages == {}
    assert rollouts.latest.groups[0].rewards == [0, 0, 0]


def test_in_the_chat_style_a_tag_earns_the_format_reward(step):
    _, rollouts = step(["<answer>right</answer>", "<answer>wrong</answer>", "right"], "prompt.style=chat")

    assert rollouts.latest.groups[0].rewards == [1.05, 0.05, 0]


def test_in_the_completion_style_a_domains_own_format_earns_the_format_reward(step, tmp_path):
    (tmp_path / "digits.py").write_text(
        "class Digits:\n"
        "    def verify(self, problem, answer): return answer == '7'\n"
        "    def extract_answer(self, reply): return reply if reply.isdigit() else None\n"
    )
    _, rollouts = step(["7", "8", ":"], f"domain={tmp_path}/digits.py:Digits")

    assert rollouts.latest.groups[0].rewards == [1.05, 0.05, 0]
