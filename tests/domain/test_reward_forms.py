"""Scores, TRL functions, coroutines and packages as the checker, and the code of further rewards."""

import json
import sys
from textwrap import dedent

import pytest

import ladder
from ladder.check.trial import advise, run_trial
from ladder.cli.verify import verify
from ladder.config import load_config
from ladder.data import Problem, Variant
from ladder.domain import code
from ladder.errors import LadderError
from ladder.grading.further_rewards import check_rewards
from ladder.grading.grader import Claim, Grader
from ladder.grading.needs import with_needs
from ladder.grading.solver import Solver
from ladder.kubeflow.submit import form_fields
from ladder.runs.plan import Plan
from ladder.runs.stored_job import Address, arguments
from ladder.runs.trust import recall, remember
from ladder.sampling.sampler import Completion

pytestmark = pytest.mark.slow

ROOT = Problem(id="1", problem="6*7", answer="42", columns={"source": "a book"})
PAYS_TWO = """
    def check(prompts, completions, answer, **kwargs):
        texts = [completion[0]["content"] for completion in completions]
        found = [text.split("<answer>")[-1].split("</answer>")[0].strip() for text in texts]
        return [2.0 if given == key else 0.0 for given, key in zip(found, answer)]
"""
REWARDS = "def check(problem, answer): return True\n\ndef more(completions, {}**kwargs): return {}"


def grade(config, problem, *replies):
    with Solver(config) as solver:
        [rows] = solver.grade([problem], [[Completion(reply, False, 1) for reply in replies]])
    return rows


def test_a_score_of_any_numeric_type_counts_and_one_out_of_range_is_an_error(mine):
    source = """
        from fractions import Fraction
        import ladder, numpy

        GOOD = [numpy.float32(0.5), Fraction(1, 2), ladder.Verdict("wrong", score=0.5)]
        GOOD += [numpy.bool_(1), sum([0.1] * 10)]
        BAD = [numpy.nan, 1.5, -0.5, "1", [1], ladder.Verdict("wrong", score=1)]

        def check(problem, answer): return (GOOD + BAD)[int(answer)]
    """
    with Grader.of(mine(source)) as grader:
        verdicts = list(grader.grade(Claim("p", str(at)) for at in range(11)))

    assert [(v.verdict, v.score) for v in verdicts] == [
        *[("wrong", 0.5)] * 3,
        *[("correct", 1)] * 2,
        *[("unverifiable", 0)] * 6,
    ]
    assert "returned nan, where True, False, a score from 0 to 1" in verdicts[5].reason


def test_verify_and_the_reward_for_other_trainers_give_the_score(mine, capsys):
    domain = mine("def check(problem, answer): return float(answer)").domain

    verify(problem="q", answer=r"\boxed{0.5}", domain=domain, workers=1)

    assert json.loads(capsys.readouterr().out)["score"] == 0.5
    assert ladder.verify("q", "0.5", domain=domain).score == 0.5
    assert not ladder.verify("q", "0.5", domain=domain)
    replies = ["<answer>0.5</answer>", "<answer>1</answer>", "1"]
    assert ladder.accuracy_reward(replies, ["q"] * 3, domain=domain) == [0.5, 1, 0]


def test_a_check_does_not_call_partial_scores_hopeless(mine, tiny_model):
    source = "def check(completions, **kwargs): return [sum(map(ord, c)) % 10 / 10 for c in completions]"
    config = mine(source, f"model={tiny_model}", "prompt.style=completion", "prompt.max_new_tokens=4")
    variants = [Variant(id="1", root="1", problem="abc", status="kept")]

    trial = run_trial(Plan(config, [], [], []), variants)

    assert trial.by_depth()[0].correct == 0
    assert [c.text for c in advise(config, trial) if "was right" in c.text or "groups had" in c.text] == []


def test_what_a_trl_function_pays_for_official_answers_becomes_full_marks(mine, caplog):
    config = with_needs(mine(PAYS_TWO), [ROOT])

    assert (config.domain_options, config.verifier.needs) == ({"full_marks": 2}, ("reference",))
    assert "pays 2 for the official answers" in caplog.text
    assert [row.score for row in grade(config, ROOT, "So <answer>42</answer>", "41")] == [1, 0]


def test_full_marks_are_asked_for_where_a_wrong_answer_earns_as_much(mine):
    config = mine("def check(completions, **kwargs): return [1.5] * len(completions)")

    with pytest.raises(LadderError, match=r"pays up to 1\.5.*domain_options\.full_marks=NUMBER"):
        with_needs(config, [ROOT])


@pytest.mark.parametrize(
    ("paid", "needs"),
    [
        ("0.0", None),
        ("float(kwargs['answer'][0] in str(completions))", ("reference",)),
        ("0.5 if 'source' in kwargs else None", ("source",)),
    ],
)
def test_kwargs_make_only_the_columns_needed_that_the_function_uses(mine, paid, needs):
    config = mine(f"def check(completions, **kwargs): return [{paid}]", "domain_options.full_marks=1")

    assert with_needs(config, [ROOT]).verifier.needs == needs


@pytest.mark.parametrize(
    ("keyword", "renamed"),
    [("answer", {}), ("Answer", {}), ("target", {"target": "answer"}), ("gold", {"meta.gold": "answer"})],
)
def test_a_trl_function_names_the_key_as_its_file_does(mine, keyword, renamed):
    source = f"""
        def check(completions, question, {keyword}, **kwargs):
            return [float(question == ["6*7"] and completions == {keyword})]
    """
    config = mine(source, "prompt.style=completion", f"data.columns={renamed | {'question': 'problem'}}")

    assert config.load_domain().required == {"reference"}
    assert [row.verdict for row in grade(config, ROOT, "42", "41")] == ["correct", "wrong"]


@pytest.mark.parametrize("text", ["completion", "completion[0]['content']"])
def test_outside_a_run_a_trl_function_gets_text_or_messages_as_it_wants(mine, text):
    source = (
        f"def check(completions, answer, **_): return [answer[0] in {text} for completion in completions]"
    )
    domain = mine(source).domain

    assert ladder.verify("6*7", "It is 42.", reference=42, domain=domain)
    assert ladder.accuracy_reward(["It is 42.", "No."], ["6*7"] * 2, [42] * 2, domain=domain) == [1, 0]


def test_the_calls_of_an_async_checker_overlap_in_one_worker_and_only_the_culprit_is_killed(mine):
    source = """
        import asyncio

        everyone = asyncio.Barrier(8)

        async def check(problem, answer):
            if problem == "together":
                await everyone.wait()
            while answer == "spin":
                pass
            await asyncio.sleep(0.1)
            return int(answer) >= 0
    """
    with Grader.of(mine(source, "verifier.seconds=0.3")) as grader:
        assert all(list(grader.grade(Claim("together", str(n)) for n in range(8))))
        before, spun, raised, after = grader.grade(Claim("p", answer) for answer in ("1", "spin", "x", "2"))

    assert before
    assert after
    assert spun.reason.startswith("no result within")
    assert 'mine.py", line 12, in check' in raised.traceback


@pytest.fixture
def working_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [folder for folder in sys.path if folder])
    return tmp_path


@pytest.mark.parametrize("form", ["{}.grade:check", "{}/grade.py:check"])
@pytest.mark.parametrize("has_init", [True, False])
def test_a_checker_in_a_package_of_the_working_folder_loads_and_follows_its_imports(
    working_folder, form, has_init
):
    name = f"tasks_{has_init}_{len(form)}"
    package = working_folder / name
    package.mkdir()
    if has_init:
        (package / "__init__.py").touch()
    (package / "near.py").write_text("NEAR = 'a'")
    (package / "far.py").write_text("FAR = 'b'")
    source = f"from .near import NEAR\nfrom {name}.far import FAR\ndef check(p, a): return a == NEAR + FAR"
    (package / "grade.py").write_text(source)
    domain = code.trust(form.format(name))

    digests = {code.imports_digest(domain)}
    assert ladder.verify("q", "ab", domain=domain)
    for file in ("near.py", "far.py"):
        (package / file).write_text("")
        digests.add(code.imports_digest(domain))
    assert len(digests) == 3


@pytest.mark.cold
def test_a_checker_may_start_children_by_spawn(tmp_path):
    source = """
        import multiprocessing

        def compare(problem, answer): return answer == problem[::-1]

        def check(problem, answer):
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                return pool.apply(compare, (problem, answer))
    """
    (tmp_path / "code.py").write_text(dedent(source))  # The name is one that Python has too.

    assert ladder.verify("ab", "ba", domain=f"{tmp_path / 'code.py'}:check")


@pytest.mark.parametrize(
    ("keywords", "result", "message"),
    [
        ("tests, ", "[0, 0]", "needs the column 'tests', which the training problems lack"),
        ("", "misspelt", "(?s)failed on every trial answer.*NameError"),
        ("", "0.5", r"(?s)returned 0\.5 for 2 completion\(s\), and not a list"),
    ],
)
def test_a_further_reward_that_cannot_work_is_refused_before_training(
    mine, tmp_path, keywords, result, message
):
    config = mine(REWARDS.format(keywords, result), f"train.rewards.functions={{{tmp_path}/mine.py:more: 1}}")

    with pytest.raises(LadderError, match=message):
        check_rewards(config, [ROOT])


@pytest.mark.parametrize(
    ("functions", "message"),
    [
        ({"short": 1}, "give FILE.py:NAME"),
        ({"a:f": 1, "b:f": 1}, "reward/f is taken"),
        ({"a:total": 1}, "taken"),
    ],
)
def test_a_further_reward_needs_a_place_and_a_name_of_its_own(functions, message):
    with pytest.raises(LadderError, match=message):
        load_config({"model": "-", "train": {"rewards": {"functions": functions}}})


def test_a_further_reward_is_imported_only_once_the_user_has_named_it(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    file, ran = tmp_path / "theirs.py", tmp_path / "ran"
    file.write_text(f"open({str(ran)!r}, 'w').close()\n{REWARDS.format('', '[]')}")
    functions = {f"{file}:more": 1}
    stored = load_config({"model": "-", "train": {"rewards": {"functions": functions}}})

    recall(stored, str(tmp_path / "run"))
    with pytest.raises(LadderError, match=r"name it yourself.*--set 'train\.rewards\.functions="):
        stored.load_rewards()
    assert not ran.exists()

    remember(load_config({"model": "-"}, {"train.rewards.functions": functions}), str(tmp_path / "run"))
    monkeypatch.setattr(code, "_trusted", set())  # as in a new process
    recall(stored, str(tmp_path / "run"))
    assert [reward.name for reward in stored.load_rewards()] == ["more"]


def test_a_further_reward_reaches_pods_and_nodes_only_as_a_module_that_their_command_names():
    in_a_file = {"train.rewards.functions": {"mine.py:more": 1}}
    with pytest.raises(LadderError, match=r"only from its image.*name it mine:more"):
        form_fields("smoke", [f"{key}={value}" for key, value in in_a_file.items()], None)

    config = load_config("smoke", {"train.rewards.functions": {"mine:more": 1}})
    assert arguments(Address("s3://b/run", "ladder"), config)[1:] == ["--reward=mine:more"]
