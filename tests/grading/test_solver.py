import pytest

from ladder.config import load_config
from ladder.data import Problem
from ladder.grading.solver import Solver
from ladder.sampling.sampler import Completion

pytestmark = pytest.mark.slow

PROBLEM = Problem(id="1", problem="integrate(2*x, x)")


def attempts(texts, *overrides):
    with Solver(load_config({"model": "m"}, ["verifier.workers=1", *overrides])) as solver:
        [group] = solver.grade([PROBLEM], [[Completion(text, False, 1) for text in texts]])
    return group


@pytest.mark.parametrize(("overrides", "is_right"), [([], True), (["prompt.accept_boxed=false"], False)])
def test_a_box_is_right_but_not_well_formed_unless_the_config_asks_for_tags_alone(overrides, is_right):
    [attempt] = attempts([r"So it is $\boxed{x^{2} + C}$."], *overrides)
    with Solver(load_config({"model": "m"}, overrides)) as solver:
        assert (attempt.is_correct, solver.is_well_formed(attempt)) == (is_right, False)


def test_an_attempt_without_an_answer_says_why():
    group = attempts(["<think><answer>x**2</answer>", "x**2"])
    assert [attempt.reason for attempt in group] == ["ended inside its reasoning", "no final answer"]
