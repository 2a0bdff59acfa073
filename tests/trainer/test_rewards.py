"""Each form of reward, through the real training loop and real workers, on a scripted policy."""

from textwrap import dedent

import pytest

from ladder.config import load_config
from ladder.errors import LadderError
from ladder.grading.solver import Solver
from ladder.trainer.checkpoints import Checkpoints
from tests.trainer import scripted

pytestmark = pytest.mark.slow

RIGHT = "def check(problem, answer): return answer == 'right'\n"


@pytest.fixture
def train(tmp_path):
    """Train on groups of those replies, with `check` as the domain and the named functions as rewards."""

    def run(source, replies, *overrides, **weights):
        file = tmp_path / "mine.py"
        file.write_text(dedent(source))
        settings = {
            "model": "-",
            "prompt": {"style": "completion", "solve": "{problem}?"},
            "verifier": {"workers": 1},
            "train": {"steps": 2, "problems_per_step": 2, "group_size": len(replies)},
        }
        functions = {f"{file}:{name}": weight for name, weight in weights.items()}
        config = load_config(
            settings, [f"domain={file}:check", f"train.rewards.functions={functions}", *overrides]
        )
        with Solver(config) as solver:
            checkpoints = Checkpoints(tmp_path / "checkpoints")
            return scripted.train(config, solver, lambda _, index, __: replies[index], checkpoints)

    return run


def rollouts(loop):
    return loop.policy.batches[-1].groups[0].rollouts


def rewards(loop):
    return [rollout.reward for rollout in rollouts(loop)]


def metrics(loop):
    return loop.history.steps[-1].metrics


@pytest.mark.parametrize("form", ["def", "async def"])
def test_a_score_is_the_reward_and_only_full_marks_are_correct(train, form):
    source = f"{form} check(problem, answer): return float(answer)"
    loop = train(source, ["0", "0.25", "0.75", "1"], "train.rewards.accuracy=2")

    assert rewards(loop) == [0, 0.5, 1.5, 2]
    assert rollouts(loop)[1].rewards == {"accuracy": 0.25}
    assert (metrics(loop)["reward/accuracy"], metrics(loop)["reward/score"]) == (0.25, 0.5)
    assert metrics(loop)["pass_rate/depth_0"] == 0.25


@pytest.mark.parametrize(("replies", "steps"), [(["0.2", "0.4"], 4), (["0.4", "0.4"], 2)])
def test_patience_lasts_while_partial_scores_give_a_gradient(train, replies, steps):
    source = "def check(problem, answer): return float(answer)"
    loop = train(source, replies, "train.steps=4", "train.patience=2")

    assert len(loop.history.steps) == steps


def test_further_rewards_are_weighted_and_logged_and_decide_no_verdict(train):
    source = f"""
        {RIGHT}
        def length(problem, answer): return len(answer)

        async def shortest(completions, **kwargs):
            return [float(text == min(completions, key=len)) for text in completions]

        def elsewhere(completions, **kwargs): return [None] * len(completions)

        def needs_a_column(completions, tests, **kwargs): return [100] * len(completions)
    """
    loop = train(source, ["right", "no"], length=-0.125, shortest=0.5, elsewhere=3, needs_a_column=1)

    assert rewards(loop) == [1 - 5 / 8, 0.5 - 2 / 8]
    assert rollouts(loop)[1].rewards == {"accuracy": 0, "length": 2, "shortest": 1}
    assert {name: value for name, value in metrics(loop).items() if name.startswith("reward/")} == {
        "reward/total": 0.3125,
        "reward/accuracy": 0.5,
        "reward/score": 0.5,
        "reward/format": 1,
        "reward/length": 3.5,
        "reward/shortest": 0.5,
    }


def test_a_trl_function_gets_what_its_trainer_would_give_it(train):
    source = """
        def check(prompts, completions, completion_ids, **kwargs):
            assert [message["role"] for message in prompts[0]] == ["system", "user"]
            assert prompts[0][1]["content"] == kwargs["problem"][0] + "?"
            assert len(completion_ids[0]) == 2
            return [float(c == [{"role": "assistant", "content": "Thus #### 7 "}]) for c in completions]

        def progress(completion_ids, trainer_state, log_metric, log_extra, **kwargs):
            log_metric("calls", 1)
            log_extra("notes", ["a", "b"])
            return [sum(ids) * trainer_state.global_step / trainer_state.max_steps for ids in completion_ids]
    """
    loop = train(source, ["Thus #### 7 ", None], "prompt.style=chat", "prompt.system=Be brief.", progress=1)

    assert [rollout.attempt.verdict for rollout in rollouts(loop)] == ["correct", "wrong"]
    assert rewards(loop) == [1 + 2.5, 2.5]


def test_none_from_a_trl_checker_leaves_a_rollout_to_the_other_rewards(train):
    source = """
        async def check(completions, **kwargs):
            return [{"right": 1.0, "wrong": -1.0}.get(text) for text in completions]

        def other(completions, **kwargs): return [0.5 if text == "code" else None for text in completions]
    """
    loop = train(source, ["right", "wrong", "code", "neither"], other=1)

    assert rewards(loop) == [1, -1, 0.5, None]
    assert metrics(loop)["reward/accuracy"] == 0.25


PAYS_TWO = "def check(completions, **kwargs): return [{'right': 2, 'half': 1}[c] for c in completions]"


def test_full_marks_say_what_a_trl_function_pays_for_a_right_answer(train):
    loop = train(PAYS_TWO, ["right", "half"], "domain_options.full_marks=2")

    assert rewards(loop) == [1, 0.5]
    assert metrics(loop)["reward/accuracy"] == 0.5


def test_a_trl_function_that_pays_above_full_marks_stops_the_training(train):
    with pytest.raises(LadderError, match=r"paid 2, though full marks are 1.*full_marks=2\.$"):
        train(PAYS_TWO, ["right", "half"])


def test_a_further_reward_that_fails_pays_nothing_and_one_that_hangs_favours_no_rollout(train, caplog):
    source = f"""
        {RIGHT}
        def parses(problem, answer): return float(answer)

        def hangs(problem, answer):
            while answer == "right":
                pass
            return 1
    """
    small = ["verifier.seconds=0.05", "train.steps=1", "train.problems_per_step=1"]
    loop = train(source, ["right", "nan", "0.5"], *small, parses=1, hangs=1)

    assert rewards(loop) == [1, 0, 0.5]
    assert "the reward 'parses' failed in 2 of 3 calls" in caplog.text
    assert "the reward 'hangs' failed in 1 of 3 calls" in caplog.text


@pytest.mark.cold
def test_trls_own_functions_are_rewards(train):
    source = f"""
        from trl.rewards import get_soft_overlong_punishment, think_format_reward
        {RIGHT}
        overlong = get_soft_overlong_punishment(max_completion_len=3, soft_punish_cache=2)
    """
    replies = ["<think>So.</think> Yes.", "Yes."]
    loop = train(source, replies, "prompt.style=chat", "train.steps=1", think_format_reward=1, overlong=1)

    assert rewards(loop) == [1 - 0.5, -0.5]
