import json

import pytest

import ladder
from benchmarks import math_answers
from ladder.data.problem_files import read_in_memory
from ladder.domain import load_domain
from ladder.grading.answers import extract_answer

GSM8K = "She sells 16 - 7 = <<16-7=9>>9 eggs.\nShe makes 9 * 120 = $<<9*120=1080>>1,080.\n#### 1,080"


@pytest.fixture(scope="module")
def math():
    return load_domain("math")


def test_a_gsm8k_answer_is_a_key_and_its_working(math):
    assert math.read_answer(GSM8K) == ("1080", "She sells 16 - 7 = 9 eggs.\nShe makes 9 * 120 = $1,080.")


@pytest.mark.parametrize(
    ("solution", "key"),
    [
        (r"Halve it, to get $\boxed{\frac{1}{2}}$ cups.", r"\frac{1}{2}"),
        (r"A first guess is $\boxed{3}$, but in fact it is $\boxed{\{4\}}$.", r"\{4\}"),
        (r"The roots are $\boxed{2}$ and $\boxed{3}$.", "2, 3"),
        (r"So $x=\boxed{2}$ and $y=\boxed{3}$.", "x = 2, y = 3"),
        (r"It is $\boxed{2}$ or $\boxed{3}$.", "2, 3"),
        (r"The least is $\boxed{2}$, and the greatest is $\boxed{3}$.", "2, 3"),
        (r"One side is $\boxed{2}$, so the area is $\boxed{4}$.", "4"),
        (r"the answer is $-\boxed{5}$", "-5"),
        (r"Answer - \boxed{5}", "5"),
        (r"x = \boxed{2}\sqrt{3}", r"2\sqrt{3}"),
        (r"So $x = \frac{\boxed{1}}{2}.$", r"\frac{1}{2}"),
        (r"So $x = 1 + \boxed{2}$ it is.", "1 + 2"),
        ("So $\\boxed{7}$.\n#### See also", "7"),
        ("So $\\boxed{7}$.\n#### Solution 2", "7"),
        (r"So we get $\boxed 9$.", "9"),
        ("#### Step 1\nAdd them.\n#### Answer: $\\boxed{031}$", "31"),
    ],
)
def test_a_solution_has_its_key_in_its_last_box(math, solution, key):
    assert math.read_answer(solution) == (key, solution)


@pytest.mark.parametrize(
    ("text", "key"),
    [
        *[("27.0", "27"), ("031", "31"), ("#### 18", "18"), (r"$\boxed{5}$", "5")],
        *[
            (key, key)
            for key in ("0101", "011", "0625", "031_4", "0.50", "30,150", r"\frac12", "no solution")
        ],
    ],
)
def test_a_bare_key_has_no_working_and_keeps_its_meaning(math, text, key):
    assert math.read_answer(text) == (key, None)


@pytest.mark.parametrize(
    ("cells", "key"),
    [
        ({"answer": ["$2$"]}, "2"),
        ({"answer": [r"$\frac{1}{2}$", "f'(x)"]}, r"\frac{1}{2}, f'(x)"),
        ({"answer": r'["\\sqrt{2}"]'}, r"\sqrt{2}"),
        ({"reward_model": {"ground_truth": ["2"]}}, "2"),
        ({"solution": r"\boxed{2}"}, "2"),
        ({"solution": "#### 2"}, "2"),
    ],
)
def test_a_key_is_found_in_a_list_and_in_a_solution_that_has_nothing_else(math, caplog, cells, key):
    [problem] = read_in_memory([{"prompt": "How much?", **cells}], math, role="train", columns={})

    assert (problem.answer, problem.solution) == (key, None)
    assert not caplog.text


def test_a_problem_leaks_in_any_layout_but_not_with_other_numbers(math):
    test = math.fingerprint(r"Find $\left(\dfrac{1}{2}\right)^{3}$ of \$1{,}000.")

    assert math.fingerprint(r"find \((\frac{1}{2})^3\) of $1000").family == test.family
    assert math.fingerprint(r"Find $\left(\dfrac{1}{2}\right)^{4}$ of \$1{,}000.").family != test.family


def test_the_examples_of_the_completion_prompt_are_read_as_answers(math):
    examples = math.prompts.solve_completion.split("Answer:")[1:-1]
    answers = [extract_answer(example, style="completion") for example in examples]

    assert math.verify("", answers[0], reference="39")
    assert math.verify("", answers[1], reference="0.75")


@pytest.mark.slow
def test_the_command_takes_a_whole_solution_as_the_official_answer(ladder_cli):
    done = ladder_cli(
        "verify", "--domain=math", "--problem=How much?", "--answer=$1080", "--reference", GSM8K
    )

    assert json.loads(done.stdout)["verdict"] == "correct"
    assert "Warning" not in done.stderr


@pytest.mark.slow
def test_the_reward_grades_against_an_unread_key_and_needs_one():
    completions = [r"<answer>\boxed{1080} dollars</answer>", "<answer>9</answer>"]
    columns = {"problem": ["How much?"] * 2, "answer": [GSM8K] * 2}

    assert ladder.accuracy_reward(completions=completions, domain="math", **columns) == [1.0, 0.0]
    assert ladder.verify("How much?", "1080", domain="math").verdict == "unverifiable"


@pytest.mark.slow
@pytest.mark.parametrize(("name", "least"), [("MATH-500", 495), ("GSM8K", 8792)])
def test_a_sets_own_solutions_are_accepted_and_no_perturbed_one_is(shared, name, least):
    own = [case for case in math_answers.load(shared / "tasks", name) if case.kind == math_answers.OWN]
    sample = math_answers.load(shared / "tasks", name, every=20 if name == "GSM8K" else 1)
    perturbed = [case for case in sample if case.kind not in math_answers.RIGHT_KINDS]

    assert sum(map(math_answers.by_ladder, own)) >= least
    assert len(perturbed) > 1500
    assert [case.reply for case in perturbed if math_answers.by_ladder(case)] == []


@pytest.mark.slow
def test_no_test_problem_of_gsm8k_is_taken_for_a_training_problem(shared, math):
    families = {}
    for split in ("train", "test"):
        with (shared / f"tasks/gsm8k-{split}.jsonl").open() as lines:
            families[split] = {math.fingerprint(json.loads(line)["question"]).family for line in lines}

    assert len(families["train"] | families["test"]) == 7473 + 1319
