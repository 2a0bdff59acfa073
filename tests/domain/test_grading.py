import json
from functools import partial

import pytest

import ladder
from ladder.cli.screen import screen
from ladder.cli.verify import verify
from ladder.data import Problem
from ladder.errors import LadderError
from ladder.grading.attempts import Attempt
from ladder.grading.grader import Claim, Grader
from ladder.grading.needs import find_needs
from ladder.grading.solver import Solver
from ladder.sampling.sampler import Completion

KEYED = "def check(problem, answer, reference, also=()): return answer in (reference, *also)"
WHOLE_NUMBER = "def check(problem, answer): return int(answer) == len(problem)"


def grade(config, *replies, truncated=False):
    with Solver(config) as solver:
        completions = [Completion(reply, truncated, 1) for reply in replies]
        [rows] = solver.grade([Problem(id="1", problem="abc")], [completions])
        return rows, [solver.is_well_formed(row) for row in rows]


def test_only_a_bool_a_score_or_a_verdict_can_earn_a_reward(mine):
    source = """
        import ladder

        def check(problem, answer):
            return [True, False, ladder.Verdict("wrong", "why"), 7, "wrong", None][int(answer)]
    """
    with Grader.of(mine(source)) as grader:
        verdicts = list(grader.grade(Claim("p", str(at)) for at in range(6)))

    assert [v.verdict for v in verdicts] == ["correct", "wrong", "wrong", *["unverifiable"] * 3]
    assert verdicts[2].reason == "why"
    assert (
        "returned 7, where True, False, a score from 0 to 1 or a ladder.Verdict is needed"
        in verdicts[3].reason
    )


def test_exceptions_are_logged_with_their_count_and_one_traceback(mine, caplog):
    replies = [f"<answer>{text}</answer>" for text in ("3", "x", "y", "\x1b[2J")]
    rows, _ = grade(mine(WHOLE_NUMBER), *replies)

    assert [row.verdict for row in rows] == ["correct", *["unverifiable"] * 3]
    assert rows[1].traceback.splitlines()[1].endswith('mine.py", line 1, in check')
    assert caplog.text.count("Traceback") == 1
    assert "raised an exception on 3 answer(s)" in caplog.text


def test_a_checker_that_fails_on_everything_stops_the_work(mine):
    config = mine("def check(problem, answer): return misspelt")
    with pytest.raises(LadderError, match=r"(?s)on every answer.*NameError: name 'misspelt'"):
        grade(config, *(f"<answer>{n}</answer>" for n in range(8)))


def test_a_weak_models_unreadable_answers_do_not_stop_it(mine):
    rows, _ = grade(mine(WHOLE_NUMBER), *(f"<answer>x{n}</answer>" for n in range(8)))
    assert all(row.traceback for row in rows)


def test_a_domain_extracts_its_own_answers_but_never_from_reasoning_or_a_cut_off_reply(mine):
    source = """
        import ladder

        class Hashes(ladder.Domain):
            def verify(self, problem, answer): return answer == "3"
            def extract_answer(self, reply): return reply.split("####")[1].strip() if "#" in reply else None
    """
    config = mine(source, name="Hashes")
    replies = ["So #### 3", "<answer>3</answer>", "<think>#### 3</think> No idea.", "# 3"]
    rows, formed = grade(config, *replies)

    assert [row.verdict for row in rows] == ["correct", "wrong", "wrong", "unverifiable"]
    assert "IndexError" in rows[3].traceback
    assert formed == [True, False, False, False]
    assert grade(config, "#### 3", truncated=True)[0][0].reason == "cut off"
    assert ladder.accuracy_reward(replies, ["abc"] * 4, domain=config.domain) == [1, 0, 0, 0]
    assert ladder.format_reward(replies, domain=config.domain) == [1, 0, 0, 0]


def test_verify_and_the_trl_reward_pass_columns_on(mine):
    domain = mine(KEYED).domain
    assert ladder.verify("q", "b", reference="a", columns={"also": ["b"]}, domain=domain)
    assert not ladder.verify("q", "b", reference="a", domain=domain)
    assert ladder.verify("q", "a", domain=domain).reason == "the checker needs the column 'reference'"

    reward = partial(ladder.accuracy_reward, ["<answer>b</answer>"] * 2, problem=["q", "q"], domain=domain)
    assert reward(answer=["a", "a"], also=[["b"], ["c"]], source=["x", "y"], trainer_state=object()) == [1, 0]
    with pytest.raises(LadderError, match="needs a column named 'answer'"):
        reward()


def test_an_option_that_json_cannot_hold_is_refused(mine):
    with pytest.raises(LadderError, match=r"--option since: .* in quotes"):
        verify(problem="q", answer="b", options=["since=2024-01-01"], domain=mine(KEYED).domain)


def test_the_commands_verify_and_screen_pass_columns_on(mine, tmp_path, capsys):
    domain, file = mine(KEYED).domain, tmp_path / "rows.jsonl"
    rows = [
        {"problem": "q", "answer": "b", "reference": "a", "also": ["b"]},
        {"problem": "Q?", "answer": "c", "reference": "a"},
        {"problem": "r", "answer": ""},
    ]
    file.write_text("".join(json.dumps(row) + "\n" for row in rows))

    verify(str(file), domain=domain, workers=1)
    verify(problem="q", answer="b", reference="a", columns=['also=["b"]'], domain=domain)
    screen(str(file), domain=domain, keep_unsolvable=True)

    lines = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    assert [line["verdict"] for line in lines[:4]] == ["correct", "wrong", "unverifiable", "correct"]
    assert [line["status"] for line in lines[4:]] == ["kept", "kept", "uncheckable"]


@pytest.mark.parametrize(
    ("rest", "answer", "needs"),
    [
        ("tests): return False", "3", ("tests",)),
        ("**columns): return answer == str(len(problem))", "3", ()),
        ("**columns): return answer == columns['reference']", "3", ("reference",)),
        ("reference=None): return answer == (reference or str(len(problem)))", "3", ()),
        ("**columns): return answer == columns.get('key')", None, ("key",)),
        ("**columns): return all(test in answer for test in columns.get('tests', []))", None, ("tests",)),
        ("**columns): return len(answer) > 99 * len(columns['tests'])", None, ("tests",)),
        ("reference, key=''): return answer in (reference, key)", "3", ("reference",)),
        ("key=''): return answer == key * 2", None, ()),
        ("key='', **columns): return answer == (key or columns['source'])", None, ()),
    ],
)
def test_what_a_checker_needs_is_found_from_its_signature_or_else_by_trying_it(mine, rest, answer, needs):
    config = mine(f"def check(problem, answer, {rest}")
    root = Problem(id="1", problem="abc", answer=answer, columns={"tests": ["#"], "key": "k", "source": "s"})
    assert find_needs(config, [root]) == needs


def test_a_checker_that_fails_on_official_answers_is_refused_at_once(mine):
    config = mine("def check(problem, answer, reference): return misspelt")
    with pytest.raises(LadderError, match="on every answer"):
        find_needs(config, [Problem(id="1", problem="abc", answer="3")])


def test_an_attempt_is_ungraded_only_if_the_checker_never_decided(mine):
    source = """
        import os, signal, ladder

        def check(problem, answer):
            while answer == "spin":
                pass
            if answer == "wait":
                signal.pause()
            if answer == "kill":
                os.abort()
            return ladder.Verdict("unverifiable", "too hard") if answer == "?" else int(answer) == 3
    """
    answers = ["spin", "wait", "kill", "?", "raises", "3", "4"]
    rows, _ = grade(mine(source, "verifier.seconds=0.2"), *(f"<answer>{text}</answer>" for text in answers))

    assert [row.is_ungraded for row in rows] == [True] * 3 + [False] * 4


def test_a_domain_prepares_its_protocol_outside_the_deadline(mine):
    source = """
        import time, ladder

        class Slow(ladder.Domain):
            def prepare(self, protocol):
                time.sleep(1.2)
                self.protocol = protocol

            def verify(self, problem, answer): return answer == self.protocol
    """
    with Grader.of(mine(source, "verifier.seconds=0.1", name="Slow")) as grader:
        assert all(grader.grade([Claim("p", "exact")]))


def test_what_the_deadline_of_a_batch_leaves_is_ungraded(mine):
    completions = [Completion(f"<answer>{number}</answer>", False, 1) for number in (3, 4)]
    with Solver(mine(WHOLE_NUMBER)) as solver:
        [rows] = solver.grade([Problem(id="1", problem="abc")], [completions], seconds=0)

    assert [row.is_ungraded for row in rows] == [False, True]


@pytest.mark.parametrize(
    "reason", ["no result within 2.5 s", "the batch ran out of time", "the process ended with status -9"]
)
def test_a_row_that_an_earlier_release_stored_is_known_to_be_ungraded(reason):
    texts = {"id": "1", "problem": "p", "completion": "a", "answer": "a"}
    stored = texts | {"verdict": "unverifiable", "reason": reason, "truncated": False, "tokens": 1}

    assert Attempt.model_validate(stored).is_ungraded
    assert Attempt.model_validate(stored).model_dump(exclude={"format"}) == stored
    assert not Attempt.model_validate(stored | {"verdict": "wrong"}).is_ungraded
