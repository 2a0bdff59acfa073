from collections import Counter
from random import Random

from ladder.curriculum.likeness import Likeness, LikenessSampler, novelty

ROOTS = [
    "x*sin(2*x)",
    "x*cos(3*x)",
    "x**2*sin(x)",
    "1/(x + 2)",
    "x/(x**2 + 1)",
    "sin(x)**2*cos(x)*exp(x)/(x + 1)",
]


def test_a_problem_is_likelier_the_more_it_is_like_a_root():
    ranked = ["x*sin(3*x)", "x*sin(847*x)", "sin(x/(x*x))*x"]

    low, middle, high = map(Likeness(ROOTS).nll, ranked)
    assert low < middle < high


def test_a_long_problem_or_one_with_a_new_function_does_not_resemble_the_roots():
    resembles = Likeness(ROOTS).resembles

    assert (resembles("x*cos(5*x)"), resembles("x*log(x)"), resembles("x*cos(5*x) + x*sin(5*x)")) == (
        True,
        False,
        False,
    )


def test_what_an_answer_copies_from_its_problem_is_not_new():
    assert novelty("log(x**2 + 1)/2", "x/(x**2 + 1)") < novelty("log(x**2 + 1)/2", "x*atan(x)")


def test_a_shape_with_many_problems_does_not_crowd_out_one_with_few():
    problems = [*(f"1/(x + {n})" for n in range(900)), *(f"x*sin({n}*x)" for n in range(30))]

    drawn = LikenessSampler(Likeness(ROOTS)).draw_by_cost(
        [(problem, 0) for problem in problems], 40, Random(0)
    )

    assert len(set(drawn)) == 40
    assert sum("sin" in problems[at] for at in drawn) >= 8


def test_a_skeleton_is_drawn_more_the_more_roots_have_it():
    roots = ["x*log(x)", "x**2*log(x)", "x**3*log(2*x)", "-x*log(x)**2", "x*exp(x)", "1/(x + 2)"]
    problems = [f"x*{name}({n}*x)" for name in ("log", "exp", "tan") for n in range(200)]

    drawn = LikenessSampler(Likeness(roots)).draw_by_cost([(it, 0) for it in problems], 150, Random(0))

    counts = Counter(problems[at][2:5] for at in drawn)
    assert counts["log"] > 1.5 * counts["exp"] > 3 * counts["tan"] > 0


def test_a_rare_exponent_costs_more_than_as_rare_a_coefficient():
    nll = Likeness(ROOTS).nll

    assert nll("x**7*sin(2*x)") > nll("x**2*sin(7*x)") > nll("x**2*sin(2*x)")


def test_a_new_exponent_comes_before_one_more_factor():
    seen = {f"sin({n}*x)**2": 1 for n in range(2, 30)}
    costs = [("sin(31*x)**2", 0), ("sin(x)**3", 0)]

    drawn = [
        LikenessSampler(Likeness(ROOTS), seen).draw_by_cost(costs, 1, Random(seed)) for seed in range(20)
    ]

    assert drawn == [[1]] * 20


def test_cheap_problems_come_back_more_often_and_costly_ones_still_come():
    sampler, random = LikenessSampler(Likeness(ROOTS)), Random(0)

    seen = Counter(
        at for _ in range(60) for at in sampler.draw_by_cost([("cheap", 0), ("costly", 15)], 1, random)
    )

    assert seen[0] > 2 * seen[1] > 0
    assert sampler.counts == {"cheap": seen[0], "costly": seen[1]}
