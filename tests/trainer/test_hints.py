"""Hints and solutions in the real loop, from a file's rows to a step's batch, on a scripted policy."""

import logging
from random import Random
from statistics import mode

import pytest

from ladder.config import load_config
from ladder.curriculum.generation import generate
from ladder.curriculum.screening import screen
from ladder.data import Problem, Variant
from ladder.domain.code import trust
from ladder.grading.solver import Solver
from ladder.results.arms import arm_config
from ladder.storage.files import read_records, write_records
from ladder.trainer.checkpoints import Checkpoints
from ladder.trainer.schedule import why_not_learning
from tests.trainer import scripted

CHECKER = """
def check(problem, answer, reference):
    assert problem.startswith("Question") and "\\n" not in problem, "a hint reached the checker"
    return answer == reference

def passes(problem, answer, tests):
    return tests[0] in answer.split()
"""
STEPS = "".join(f"Step {letter} of the working.\n" for letter in "ABCD")


def roots(count=8, *, solved=8):
    return [
        Problem(
            id=f"q{n}",
            problem=f"Question {n}",
            answer=key_of(n),
            solution=f"{STEPS}So it is {key_of(n)}." if n < solved else None,
        )
        for n in range(count)
    ]


def key_of(number):
    return str(100 + 137 * int(number))


def right(request):
    return f"{request.prefix}<answer>{key_of(request.prompt.split()[1])}</answer>"


def wrong(request, index):
    return f"{request.prefix}<answer>{index}</answer>"


def never(request, index, steps):
    return wrong(request, index)


def needs_three_steps(request, index, steps):
    """Half right with three steps of the working, and always with four."""
    given = request.prefix.count("\n")
    return right(request) if given > 3 or (given == 3 and index % 2) else wrong(request, index)


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    checker = tmp_path_factory.mktemp("keyed") / "keyed_checker.py"
    checker.write_text(CHECKER)
    for name in ("check", "passes"):
        trust(f"{checker}:{name}")
    return {
        "model": "-",
        "domain": f"{checker}:check",
        "prompt": {"solve": "{problem}"},
        "verifier": {"workers": 1, "needs": ["reference"]},
        "train": {"steps": 8, "problems_per_step": 8, "group_size": 4, "checkpoint_every": 3},
    }


@pytest.fixture(scope="module")
def screened(base, tmp_path_factory):
    def make(problems, *overrides, test=()):
        config, folder = load_config(base, overrides), tmp_path_factory.mktemp("trees")
        given, held_out, written, out = (folder / f"{number}.jsonl" for number in range(4))
        write_records(given, [problem.for_training(config.load_domain()) for problem in problems])
        write_records(held_out, test)
        generate(config, roots=given, test=held_out, out=written, work=folder)
        screen(config, variants=written, test=held_out, out=out)
        return read_records(out, Variant)

    return make


@pytest.fixture(scope="module")
def with_solutions(screened):
    return screened(roots())


@pytest.fixture(scope="module")
def with_keys(screened):
    return screened(roots(solved=0))


@pytest.fixture(scope="module")
def solver(base):
    with Solver(load_config(base)) as solver:
        yield solver


@pytest.fixture
def train(base, solver, tmp_path):
    def run(reply, variants, *overrides, arm="ladder", folder="checkpoints", **options):
        config = arm_config(load_config(base, overrides), arm)
        checkpoints = Checkpoints(tmp_path / folder)
        return scripted.train(config, solver, reply, checkpoints, variants=variants, **options)

    return run


def drawn_in(batches):
    return [[group.variant for group in batch.groups] for batch in batches]


def usual_help(batch):
    """How many steps most of its hints give."""
    return mode(hint.text.count("\n") for hint in hints_of(batch)) if hints_of(batch) else 0


def hints_of(batch):
    return [group.variant.hint for group in batch.groups if group.variant.hint]


def test_a_solution_gives_its_first_steps_and_a_key_alone_gives_masks(with_solutions, with_keys):
    for variants, kind in ((with_solutions, "solution"), (with_keys, "masked")):
        below = [variant for variant in variants if variant.depth]
        assert {(variant.status, variant.hint.kind) for variant in below} == {("kept", kind)}
        assert len({variant.root for variant in below}) == 8


def test_a_root_that_is_also_held_out_gives_no_hint_and_no_solution(screened, train):
    variants = screened(roots(2), test=[Problem(id="test", problem="question  1")])

    assert {variant.status for variant in variants if variant.root == "q1"} == {"leak"}
    batches = train(never, [variant for variant in variants if variant.status == "kept"]).policy.batches
    assert {example.request.prompt for batch in batches for example in batch.examples} == {"Question 0"}


@pytest.mark.parametrize("setting", ["variants.hints=false", "variants.per_root=0"])
def test_without_a_tree_no_hint_is_made_before_training_or_in_it(screened, train, setting):
    variants = screened(roots(4, solved=2), setting)

    assert not any(map(hints_of, train(never, variants, setting).policy.batches))
    assert [variant.depth for variant in variants] == [0] * 4


@pytest.mark.parametrize(
    ("domain", "problem", "answer"),
    [("integration", "12*x", "6*x**2"), ("countdown", "3 5 8 -> 37", "8*5 - 3")],
)
def test_the_domains_that_need_no_key_use_neither_a_key_nor_a_solution(screened, domain, problem, answer):
    root = Problem(id="1", problem=problem, answer=answer, solution=f"{STEPS}<answer>{answer}</answer>")

    variants = screened([root], f"domain={domain}", "verifier.needs=null", "variants.rule_share=1")

    assert not any(variant.hint or variant.solution or variant.columns for variant in variants)


def test_a_solution_that_the_checker_refuses_is_left_out_with_a_warning(screened, caplog):
    good, bad = roots(2)
    bad = bad.model_copy(update={"solution": STEPS + r"So it is \boxed{5}."})

    with caplog.at_level(logging.WARNING):
        first, second, *below = screened([good, bad])

    assert (first.solution, second.solution) == (f"{good.solution}\n<answer>100</answer>", None)
    assert {variant.hint.kind for variant in below if variant.root == "q1"} == {"masked"}
    assert "1 of 2 solutions are not used" in caplog.text


def test_a_column_that_is_no_answer_is_never_shown(screened, base, tmp_path):
    (tmp_path / "hidden.py").write_text("def check(problem, answer, reference):\n    return answer == 'pass'")
    domain = trust(f"{tmp_path / 'hidden.py'}:check")
    variants = screened(roots(solved=0), f"domain={domain}")
    config = load_config(base, [f"domain={domain}"])

    with Solver(config) as solver:
        loop = scripted.train(config, solver, never, Checkpoints(tmp_path / "steps"), variants=variants)

    assert not any(variant.hint for variant in variants)
    assert not any(map(hints_of, loop.policy.batches))


def test_failing_roots_get_the_least_help_that_gives_a_gradient_and_are_still_tried(train, with_solutions):
    loop = train(needs_three_steps, with_solutions, "train.solutions=null")

    first, *later = loop.policy.batches
    assert hints_of(first) == []
    assert all(0 < len(hints_of(batch)) < 8 for batch in later[1:])
    assert [usual_help(batch) for batch in later[-3:]] == [3, 3, 3]
    assert loop.history.solved_roots == {}
    assert {step.metrics["reward/accuracy"] for step in loop.history.steps} == {0}


def test_help_shrinks_as_the_model_learns_and_ends_with_the_bare_root(train, with_solutions):
    def learning(request, index, steps):
        spare = request.prefix.count("\n") - (3 - steps // 4)
        return right(request) if spare > 0 or (spare == 0 and index % 2) else wrong(request, index)

    loop = train(learning, with_solutions, "train.solutions=null", "train.steps=20")

    assert [usual_help(batch) for batch in loop.policy.batches[3::4]] == [3, 2, 1, 0, 0]
    assert len(loop.history.solved_roots) == 8


def test_where_bare_roots_give_a_gradient_the_tree_changes_nothing(train, screened):
    def uneven(request, index, steps):
        is_hopeless = int(request.prompt.split()[1]) % 4 == 0 and not request.prefix
        return right(request) if index % 2 and not is_hopeless else wrong(request, index)

    variants = screened(roots(16))
    with_tree = train(uneven, variants)
    without = train(uneven, variants[:16], "variants.hints=false", folder="bare")

    assert drawn_in(with_tree.policy.batches) == drawn_in(without.policy.batches)


def test_a_key_alone_gives_choices_of_the_models_own_wrong_answers(train, with_keys):
    loop = train(never, [variant for variant in with_keys if not variant.depth], "train.steps=2")

    for group in loop.policy.batches[1].groups[1:]:
        options = group.variant.hint.text.split(": ")[1].split(" | ")
        assert sorted(options) == sorted(["0", "1", "2", key_of(group.variant.root[1:])])


def test_guessing_among_choices_passes_for_nothing(train, with_keys):
    def guessing(request, index, steps):
        options = request.prompt.partition("one of these: ")[2].split(" | ")
        return f"<answer>{options[index]}</answer>" if len(options) == 4 else wrong(request, index)

    bare = [variant for variant in with_keys if not variant.depth]
    loop = train(guessing, bare, "train.patience=4", "train.hindsight={explore: 0}")

    assert loop.history.steps[1].metrics["hints/accuracy"] == 0.25
    assert "4 steps without a correct answer" in loop.history.note
    assert not loop.history.solved_roots
    assert not any(batch.examples for batch in loop.policy.batches)


def test_lucky_guesses_neither_keep_hints_on_nor_keep_the_run_going(train, with_keys):
    def guessing(request, index, steps):
        options = request.prompt.partition("one of these: ")[2].split(" | ")
        guess = Random(f"{request.prompt}{index}{steps}").choice(options)
        return f"<answer>{guess}</answer>" if len(options) == 4 else wrong(request, index)

    loop = train(guessing, [variant for variant in with_keys if not variant.depth], "train.steps=100")

    assert len(loop.history.steps) == 20
    assert "was right, but by guessing" in loop.history.note
    assert sum(len(hints_of(batch)) for batch in loop.policy.batches) < 20 * 8 / 3


def test_a_small_step_always_has_a_bare_problem(train, with_solutions):
    loop = train(needs_three_steps, with_solutions, "train.solutions=null", "train.problems_per_step=2")

    assert {len(hints_of(batch)) for batch in loop.policy.batches} == {0, 1}


def test_solutions_that_lead_to_no_right_answer_are_called_too_hard(train, with_solutions):
    loop = train(never, with_solutions, "train.steps=20")

    assert why_not_learning(loop.history.steps[:19], loop.config.train) is None
    assert why_not_learning(loop.history.steps, loop.config.train).cause == "too hard"


def test_with_tests_and_no_key_a_first_success_gives_hints_that_do_not_pass_yet(base, screened, tmp_path):
    settings = [f"domain={base['domain'].replace(':check', ':passes')}", "verifier.needs=[tests]"]
    problems = [Problem(id=str(n), problem=f"Question {n}", columns={"tests": ["ok"]}) for n in range(4)]
    config = load_config(base, settings)

    def lucky_once(request, index, steps):
        is_right = (steps, index) == (0, 0)
        return f"<answer>\n{STEPS}ok\n{STEPS}</answer>" if is_right else wrong(request, index)

    with Solver(config) as solver:
        variants = screened(problems, *settings)
        loop = scripted.train(config, solver, lucky_once, Checkpoints(tmp_path), variants=variants)

    hints = [hint for batch in loop.policy.batches for hint in hints_of(batch)]
    assert hints
    assert all(hint.kind == "rollout" and f"<answer>\n{STEPS}".startswith(hint.text) for hint in hints)


def test_a_solution_is_trained_on_only_while_its_root_is_failed(train, with_solutions):
    def learning(request, index, steps):
        is_known = request.prompt != "Question 3" or steps >= 5
        return right(request) if is_known and index % 2 else wrong(request, index)

    loop = train(learning, with_solutions, "train.steps=12")

    trained = [[example.request.prompt for example in batch.examples] for batch in loop.policy.batches]
    assert trained[:4] == [["Question 3"]] * 4
    assert trained[-3:] == [[]] * 3
    [example] = loop.policy.batches[0].examples
    assert (example.reply, example.weight) == (f"{STEPS}So it is 511.\n<answer>511</answer>", 1 / 32)


def test_a_few_solutions_among_many_roots_are_found_at_once(train, screened):
    loop = train(never, screened(roots(200, solved=8), "variants.hints=false"), "train.steps=2")

    assert len(loop.policy.batches[1].examples) == 8


def test_right_answers_with_a_hint_take_no_tries_from_the_roots_with_solutions(train, screened):
    loop = train(needs_three_steps, screened(roots(80, solved=80)))

    assert any(hints_of(batch) for batch in loop.policy.batches)
    assert {len(batch.examples) >= 4 * 6 for batch in loop.policy.batches[3:]} == {True}


def test_sft_only_takes_every_solution_and_samples_nothing(train, with_solutions):
    loop = train(None, with_solutions, arm="sft_only", time_budget=1e-9)

    [batch] = loop.policy.batches
    assert (batch.groups, len(batch.examples), batch.examples[0].weight) == ([], 8, 1)


@pytest.mark.parametrize("arm", ["roots_only", "grpo_only"])
def test_the_controls_without_the_supervised_loss_see_no_solution(train, with_solutions, arm):
    loop = train(never, with_solutions, arm=arm, time_budget=1e-9)

    assert not any(batch.examples for batch in loop.policy.batches)


def test_a_resumed_training_draws_the_same_hints_and_solutions(train, screened):
    def erratic(request, index, steps):
        luck = Random(f"{request.prompt}{request.prefix}{index}{steps}").random()
        is_helped = request.prefix or "answer is" in request.prompt
        return right(request) if luck < (0.4 if is_helped else 0.02) else wrong(request, index)

    variants = [it for it in screened(roots(12, solved=6)) if not (it.hint and it.hint.kind == "masked")]
    whole = train(erratic, variants, folder="whole").policy.batches
    train(erratic, variants, "train.steps=3")
    rest = train(erratic, variants).policy.batches

    assert {hint.kind for batch in rest for hint in hints_of(batch)} >= {"solution", "choices"}
    assert drawn_in(rest) == drawn_in(whole[3:])
    assert [batch.examples for batch in rest] == [batch.examples for batch in whole[3:]]
