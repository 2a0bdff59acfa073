"""What a checker does with one answer must not change the verdict on another."""

import numpy as np
import pytest

import ladder
from ladder.grading.grader import Claim, Grader

USES_UP_NUMBERS = """
    def check(problem, answer, numbers):
        for number in map(int, answer.split()):
            if number not in numbers:
                return False
            numbers.remove(number)
        return not numbers
"""
ANSWERS = [*(f"1{' ' * gap}2" for gap in range(1, 21)), "1"]


def test_a_checker_that_changes_a_column_changes_no_other_verdict(mine):
    config, numbers = mine(USES_UP_NUMBERS), [1, 2]
    expected = [True] * 20 + [False]

    with Grader.of(config) as grader:
        verdicts = grader.grade(Claim("p", answer, columns={"numbers": numbers}) for answer in ANSWERS)
        assert list(map(bool, verdicts)) == expected

    replies = [f"<answer>{answer}</answer>" for answer in ANSWERS]
    rewards = ladder.accuracy_reward(replies, ["p"] * 21, numbers=[numbers] * 21, domain=config.domain)
    assert rewards == expected


def test_a_checker_that_changes_an_option_changes_no_later_verdict(mine):
    settings = {"domain": mine(USES_UP_NUMBERS).domain, "domain_options": {"numbers": [1, 2]}}

    assert ladder.verify("p", "1 2", **settings)
    assert ladder.verify("p", "2 1", **settings)


def test_a_rule_that_changes_a_column_leaves_the_problems_own_as_it_was(mine):
    source = """
        import ladder

        class Lists(ladder.Domain):
            def verify(self, problem, answer, numbers): return False
            def rewrite(self, problem, numbers): return [numbers["left"].pop()]
    """
    columns = {"numbers": {"left": [1, 2]}}

    mine(source, name="Lists").load_domain().call("rewrite", "p", columns=columns)

    assert columns == {"numbers": {"left": [1, 2]}}


def test_columns_that_print_alike_do_not_share_a_verdict(mine):
    domain = mine("def check(problem, answer, grid): return int(answer) == grid.sum()").domain
    empty, marked = np.zeros(2000), np.zeros(2000)
    marked[1000] = 1

    assert ladder.verify("p", "0", columns={"grid": empty}, domain=domain)
    assert not ladder.verify("p", "0", columns={"grid": marked}, domain=domain)


@pytest.mark.parametrize(
    ("ending", "status"), [("sys.exit(3)", 3), ("return True", 0), ("raise ValueError", 1)]
)
def test_a_child_that_the_checker_forks_gives_no_verdict_and_keeps_its_exit_status(mine, ending, status):
    source = f"""
        import os, sys

        def check(problem, answer):
            child = os.fork()
            if not child:
                {ending}
            status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
            return status == {status} and int(answer) % 2 == 0
    """
    with Grader.of(mine(source)) as grader:
        verdicts = list(grader.grade(Claim("p", str(number)) for number in range(12)))

    assert [verdict.verdict for verdict in verdicts] == ["correct", "wrong"] * 6
