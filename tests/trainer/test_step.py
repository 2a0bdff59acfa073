"""Stopping, validation, resuming and rewards: the real loop and verifier, on a scripted policy."""

import math
import random
from itertools import count
from types import SimpleNamespace

import pytest

from ladder.config import load_config
from ladder.data import Problem
from ladder.domain.code import trust
from ladder.errors import LadderError
from ladder.grading.solver import Solver
from ladder.trainer.advantages import advantages
from ladder.trainer.checkpoints import Checkpoints, read_history
from ladder.trainer.sampler_gap import rollouts_to_compare
from ladder.trainer.schedule import best_step
from tests.trainer import scripted

HELD_OUT = [Problem(id=str(n), problem=f"held out {n}") for n in range(10)]


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    checker = tmp_path_factory.mktemp("scripted") / "scripted_checker.py"
    checker.write_text(scripted.CHECKER)
    settings = {
        "model": "-",
        "domain": f"{checker}:check",
        "prompt": {"style": "completion", "solve": "{problem}"},
        "verifier": {"workers": 1},
        "train": {"steps": 9, "problems_per_step": 2, "group_size": 4, "checkpoint_every": 3},
    }
    trust(settings["domain"])
    return settings


@pytest.fixture(scope="module")
def solver(base):
    with Solver(load_config(base)) as solver:
        yield solver


@pytest.fixture
def checkpoints(tmp_path):
    return Checkpoints(tmp_path / "checkpoints")


@pytest.fixture
def train(base, solver, checkpoints):
    def run(reply, *overrides, checkpoints=checkpoints, **options):
        return scripted.train(load_config(base, overrides), solver, reply, checkpoints, **options)

    return run


def half_right(request, index, steps):
    return "right" if index % 2 else "wrong"


def learning(request, index, steps):
    """Gets better with each step, at a pace that depends on the problem."""
    skill = steps / (3 + 4 * int(request.prompt[-1]))
    return "right" if random.Random(f"{request.seed} {index}").random() < skill else "wrong"


def validating(scores):
    """Solves `scores[step - 1]` of the ten held-out problems after each step."""

    def reply(request, index, steps):
        if request.prompt.startswith("held out"):
            return "right" if int(request.prompt[-1]) < scores[steps - 1] else "wrong"
        return half_right(request, index, steps)

    return reply


def drawn(loop):
    return [[group.variant.id for group in batch.groups] for batch in loop.policy.batches]


def metric(loop, name):
    return {step.step: step.metrics[name] for step in loop.history.steps if name in step.metrics}


def test_each_step_grades_a_group_for_each_problem_and_is_reported(train, checkpoints):
    reported = []

    loop = train(half_right, report=lambda steps: reported.append(steps[-1].step))

    assert reported == list(range(1, 10))
    assert [[group.rewards for group in batch.groups] for batch in loop.policy.batches] == [
        [[0, 1, 0, 1]] * 2
    ] * 9
    last = loop.history.steps[-1].metrics
    assert (last["reward/accuracy"], last["tokens"], last["entropy"], last["pass_rate/depth_0"]) == (
        0.5,
        16,
        0.5,
        0.5,
    )
    assert checkpoints.steps() == [6, 9]
    assert loop.history.note is None


@pytest.mark.parametrize("curriculum", ["live", "uniform"])
@pytest.mark.parametrize("stopped_at", [1, 4, 8])
def test_an_interrupted_training_resumes_as_if_it_had_never_stopped(
    train, checkpoints, tmp_path, curriculum, stopped_at
):
    settings = [f"train.curriculum={curriculum}", "train.schedule=cosine", "train.warmup_steps=2"]
    unbroken = train(learning, *settings, checkpoints=Checkpoints(tmp_path / "unbroken"))
    steps = count(1)

    first = train(learning, *settings, is_interrupted=lambda: next(steps) == stopped_at)
    assert checkpoints.steps()[-1] == stopped_at
    second = train(learning, *settings)

    assert first.policy.batches + second.policy.batches == unbroken.policy.batches
    assert metric(second, "reward/accuracy") == metric(unbroken, "reward/accuracy")
    assert second.history.model_dump(exclude={"steps"}) == unbroken.history.model_dump(exclude={"steps"})
    assert second.history.solved_roots


def test_a_finished_training_that_is_started_again_takes_no_step(train, checkpoints):
    train(half_right)

    assert train(half_right).policy.batches == []
    assert checkpoints.steps() == [6, 9]


def test_the_live_curriculum_leaves_what_is_mastered_for_what_has_a_gradient(train):
    def reply(request, index, steps):
        return half_right(request, index, steps) if request.prompt in ("p4", "p5") else "right"

    assert {name for step in drawn(train(reply))[-4:] for name in step} == {"p4", "p5"}


def test_more_steps_for_a_falling_schedule_are_noted(train):
    train(half_right, "train.steps=3", "train.schedule=linear")

    [caveat] = train(half_right, "train.steps=5", "train.schedule=linear").history.caveats

    assert "from step 3 with the learning rate of a schedule over 5 steps, in place of 3" in caveat


def test_a_checkpoint_is_also_taken_by_the_clock(train, tmp_path):
    checkpoints = Checkpoints(tmp_path / "many", keep=9)

    train(half_right, "train.checkpoint_minutes=1e-12", checkpoints=checkpoints)

    assert checkpoints.steps() == list(range(1, 10))


@pytest.mark.parametrize(
    ("scores", "best", "last"),
    [
        pytest.param([1, 3, 2, 2, 9], 2, 4, id="a plateau"),
        pytest.param([3, 3, 3, 9, 9], 3, 3, id="of equals the later"),
        pytest.param([3, 2, 4, 3, 5], 5, 5, id="a new best in time"),
        pytest.param([0, 0, 0, 0, 0], 5, 5, id="zero is no plateau"),
    ],
)
def test_validation_keeps_the_best_checkpoint_and_stops_at_a_plateau(train, checkpoints, scores, best, last):
    loop = train(
        validating(scores), "train.steps=5", "validation={every: 1, patience: 2}", validation=HELD_OUT
    )

    assert list(metric(loop, "validation/accuracy").values()) == [score / 10 for score in scores[:last]]
    assert best_step(loop.history.steps, loop.config.validation) == best
    assert {best, last} <= set(checkpoints.steps())
    assert ("validation.patience" in (read_history(checkpoints.newest()).note or "")) == (last < 5)


def test_the_best_checkpoint_outlives_the_rotation(train, checkpoints):
    settings = ["train.checkpoint_every=1", "validation={every: 1, patience: null}"]

    train(validating([1, 5, 2, 2, 2, 2, 2, 2, 2]), *settings, validation=HELD_OUT)

    assert checkpoints.steps() == [2, 8, 9]


def test_validation_can_be_watched_without_steering(train, checkpoints):
    settings = "validation={every: 1, patience: null, keep_best: false}"

    loop = train(validating([9] + [1] * 8), settings, validation=HELD_OUT)

    assert (best_step(loop.history.steps, loop.config.validation), checkpoints.steps()) == (None, [6, 9])


def test_the_learning_curve_has_a_point_every_so_often_and_at_the_end(train):
    loop = train(validating(range(1, 10)), "evaluation.every=4", curve=HELD_OUT)

    assert metric(loop, "test/accuracy") == {4: 0.4, 8: 0.8, 9: 0.9}


@pytest.mark.parametrize(("text", "advice"), [("wrong", "too hard for this model"), (None, "were cut off")])
def test_steps_without_a_right_answer_end_training_with_advice(train, checkpoints, text, advice):
    loop = train(lambda request, index, steps: "right" if steps == 1 else text, "train.patience=3")

    assert checkpoints.steps()[-1] == 5
    assert "stopped at step 5 of 9, after 3 steps without a correct answer" in loop.history.note
    assert advice in loop.history.note


def test_a_time_budget_ends_training_sets_the_rate_and_scores_the_last_step(train, monkeypatch):
    now = [0.0]

    def slow(request, index, steps):
        now[0] += 0 if request.prompt.startswith("held out") else 1
        return half_right(request, index, steps)

    monkeypatch.setattr("time.perf_counter", lambda: now[0])
    settings = ["train.steps=1000", "train.schedule=linear", "train.learning_rate=1", "evaluation.every=999"]

    loop = train(slow, *settings, curve=HELD_OUT, time_budget=20)

    assert metric(loop, "seconds/step") == {1: 8, 2: 8, 3: 8}
    assert [batch.learning_rates for batch in loop.policy.batches] == [[1], [0.6], [pytest.approx(0.2)]]
    assert list(metric(loop, "test/accuracy")) == [3]
    assert "as long as LADDER did" in loop.history.note


@pytest.mark.parametrize(
    ("rollouts", "cause"),
    [
        ("{backend: transformers}", "with a cache than without"),
        ("{backend: vllm}", "misread the weights"),
        ("{backend: vllm, url: 'http://localhost:1'}", "the server at http://localhost:1.* runs this model"),
    ],
)
def test_a_large_sampler_gap_stops_step_1_with_its_likely_cause(train, checkpoints, rollouts, cause):
    with pytest.raises(LadderError, match=rf"at step 1, .* differ by 0\.90 a token.*{cause}"):
        train(half_right, "train.checkpoint_every=1", "train.gpus=1", f"train.rollouts={rollouts}", gap=0.9)

    assert checkpoints.steps() == []


def test_a_large_sampler_gap_stops_a_resumed_training_too_unless_the_limit_is_lifted(train, checkpoints):
    train(half_right, "train.steps=2", gap=0.1)

    with pytest.raises(LadderError, match="at step 3, "):
        train(half_right, "train.steps=4", gap=0.9)
    assert checkpoints.steps() == [2]
    loop = train(half_right, "train.steps=4", "train.rollouts.max_gap=null", gap=0.9)

    assert [step.metrics["sampler_gap"] for step in loop.history.steps] == [0.1, 0.1, 0.9, 0.9]


def test_a_later_gap_stops_training_only_when_it_lasts_three_steps(train, monkeypatch):
    gaps = iter([0.1, 0.9, 0.9, 0.1, 0.9, 0.9, 0.9])
    monkeypatch.setattr(scripted.ScriptedPolicy, "gap", property(lambda _: next(gaps), lambda *_: None))

    with pytest.raises(LadderError, match="at step 7, "):
        train(half_right)


def test_a_reply_that_crosses_longropes_switch_is_not_compared():
    below, across, above = (
        SimpleNamespace(prompt=(0,) * prompt, completion=(0,) * 4) for prompt in (12, 13, 17)
    )
    groups = [SimpleNamespace(rollouts=[below, across, above])]

    assert rollouts_to_compare(groups, 1, rope_switch=16) == [[below, above]]


def test_a_gradient_that_is_not_finite_is_an_error_and_leaves_no_checkpoint(train, checkpoints):
    with pytest.raises(LadderError, match=r"not finite at step 1\. Lower train\.learning_rate"):
        train(half_right, "train.checkpoint_every=1", grad_norm=math.nan)

    assert checkpoints.steps() == []


@pytest.mark.parametrize(("solves_at", "tries"), [(4, [0, 4, 0, 1]), (99, [0, 4, 0, 4, 4])])
def test_test_time_rl_tries_its_target_when_due_and_stops_once_it_is_solved(train, solves_at, tries):
    def reply(request, index, steps):
        if request.prompt == "target":
            return "right" if steps >= solves_at else "wrong"
        return half_right(request, index, steps)

    loop = train(
        reply, "train.steps=5", "ttrl={every: 2, samples: 3}", target=Problem(id="t", problem="target")
    )

    assert [len(step.tries) for step in loop.history.steps] == tries
    assert bool(loop.history.solution) == (solves_at == 4)


def test_a_rollout_that_solves_the_target_ends_test_time_rl_and_its_tokens_count_once(train):
    loop = train(
        half_right, "train.problems_per_step=6", "ttrl.every=5", target=Problem(id="t", problem="p3")
    )

    assert (len(loop.history.steps), loop.history.solution.id, loop.history.solution.tokens) == (1, "t", 0)


def test_a_budget_that_ends_test_time_rl_early_still_pays_for_a_last_try(train):
    settings = ["prompt.max_new_tokens=2", "ttrl={every: 5, samples: 1}"]

    # A step takes 16 tokens and a try 4, so a fourth step would leave too few.
    loop = train(lambda *_: "wrong", *settings, target=Problem(id="t", problem="target"), tokens=67)

    assert [len(step.tries) for step in loop.history.steps] == [0, 0, 2]
    assert metric(loop, "search/tokens") == {1: 16, 2: 32, 3: 52}


@pytest.fixture
def one_group(base, checkpoints):
    """Take one step in which the policy writes these replies. Return their group, and the loop."""

    def step(replies, *overrides):
        sizes = ["train.steps=1", "train.problems_per_step=1", f"train.group_size={len(replies)}"]
        config = load_config(base, ["verifier.seconds=0.5", *sizes, *overrides])
        with Solver(config) as solver:
            loop = scripted.train(config, solver, lambda request, index, steps: replies[index], checkpoints)
        return loop.policy.batches[0].groups[0], loop

    return step


@pytest.mark.slow
def test_an_ungraded_rollout_has_no_advantage_and_changes_no_others(one_group):
    group, loop = one_group(["right", "spin", "wrong", "kill"])

    assert advantages(group, scale=True) == pytest.approx([0.5**0.5, 0, -(0.5**0.5), 0], rel=1e-3)
    assert metric(loop, "share/ungraded") == {1: 0.5}


@pytest.mark.parametrize("replies", [["right", "right", "kill"], ["wrong", "kill"], ["kill", "kill"]])
def test_a_group_whose_graded_rollouts_are_equal_has_no_gradient(one_group, replies):
    group, loop = one_group(replies)

    assert advantages(group, scale=True) == [0] * len(replies)
    assert metric(loop, "share/no_gradient_groups") == {1: 1}


def test_the_curriculum_does_not_count_an_ungraded_rollout_as_a_failure(one_group):
    group, loop = one_group(["right", "right", "kill"])

    assert loop.history.tallies[group.variant.id].failed == 0


def test_in_the_completion_style_a_line_earns_nothing_for_being_finished(one_group):
    assert one_group([":", "", "wrong"])[0].rewards == [0, 0, 0]


def test_in_the_chat_style_a_tag_earns_the_format_reward(one_group):
    group, _ = one_group(["<answer>right</answer>", "<answer>wrong</answer>", "right"], "prompt.style=chat")

    assert group.rewards == [1.05, 0.05, 0]


def test_in_the_completion_style_a_domains_own_format_earns_the_format_reward(one_group, tmp_path):
    (tmp_path / "digits.py").write_text(
        "import ladder\n"
        "class Digits(ladder.Domain):\n"
        "    def verify(self, problem, answer): return answer == '7'\n"
        "    def extract_answer(self, reply): return reply if reply.isdigit() else None\n"
    )

    assert one_group(["7", "8", ":"], f"domain={tmp_path}/digits.py:Digits")[0].rewards == [1.05, 0.05, 0]
