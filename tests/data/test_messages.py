"""Chat messages as the problem."""

import csv
import io
import json

import numpy as np
import pytest
from datasets import Dataset

from ladder.data.problem_files import read_in_memory
from ladder.domain import load_domain
from ladder.errors import LadderError
from ladder.runs.changes import changed_keys
from ladder.runs.plan import Plan, plan

CHAT = "prompt.style=chat"
IMAGE = {"type": "image_url", "image_url": {"url": "cat.png"}}


def chat(*turns):
    return [{"role": role, "content": text} for role, text in zip(turns[::2], turns[1::2], strict=True)]


def as_csv(cell):
    text = io.StringIO()
    csv.writer(text).writerows([["messages", "answer"], [cell, "3"]])
    return text.getvalue()


def with_systems(*systems):
    return [
        {"prompt": chat("system", system, "user", f"Add {n}."), "answer": n}
        for n, system in enumerate(systems)
    ]


@pytest.mark.parametrize(
    "content",
    [
        [{"messages": chat("user", "Add 1\nand 2.", "assistant", "  It is 3."), "answer": 3}],
        [
            {
                "problem": chat("User", "Add 1\nand 2."),
                "solution": chat("assistant", "  It is 3."),
                "answer": 3,
            }
        ],
        [
            {
                "conversations": [
                    {"from": "human", "value": "Add 1\nand 2."},
                    {"from": "gpt", "value": "  It is 3."},
                ],
                "answer": 3,
            }
        ],
        [
            {
                "prompt": chat(
                    *("user", [{"type": "text", "text": "Add 1"}, {"text": "and 2.", "image": None}]),
                    *("assistant", [{"type": "text", "text": "  It is 3."}]),
                ),
                "answer": 3,
            }
        ],
        as_csv(json.dumps(chat("user", "Add 1\nand 2.", "assistant", "  It is 3."))),
    ],
    ids=["OpenAI", "prompt and completion", "ShareGPT", "content parts", "JSON in CSV"],
)
def test_the_users_message_is_the_problem_and_the_final_reply_is_the_solution(planned, content):
    made = planned(content)

    [root], [held_out] = made.roots, made.test
    assert (root.problem, root.answer, root.solution) == ("Add 1\nand 2.", "3", "  It is 3.")
    assert "It is" not in held_out.model_dump_json()


def test_a_final_reply_gives_the_key_where_the_domain_finds_one(planned):
    made = planned([{"messages": chat("user", "Add.", "assistant", "1+2\n#### 3")}], domain="Marked")

    assert (made.roots[0].solution, made.test[0].answer) == ("1+2", "3")


def test_earlier_turns_stay_as_a_transcript(planned):
    turns = chat("user", "Take 1.", "assistant", "Done.", "user", "Add 2.", "assistant", "3")

    [root] = planned([{"messages": turns}]).roots

    assert (root.problem, root.solution) == ("User: Take 1.\n\nAssistant: Done.\n\nUser: Add 2.", "3")


def test_a_system_message_that_all_rows_share_is_the_runs_system_prompt(planned, tmp_path, caplog):
    made = planned(with_systems("Be brief.", "Be brief."), CHAT)

    assert made.config.prompt.chat.messages(made.test[0].problem) == chat(
        "system", "Be brief.", "user", "Add 0."
    )
    made.write(tmp_path / "plan")
    stored = Plan.read(tmp_path / "plan")
    assert not changed_keys(stored, plan(stored.config, stored))
    assert "prompt.system" in changed_keys(stored, planned(with_systems("Be slow.", "Be slow."), CHAT))
    assert not caplog.text


@pytest.mark.parametrize(
    ("systems", "settings", "own"),
    [
        (["Be brief.", "Be slow."], [CHAT], None),
        (["Be brief.", "Be brief."], [CHAT, "prompt.system=Be kind."], "Be kind."),
        (["Be brief.", "Be brief."], ["prompt.style=completion"], None),
        (["Say {it}.", "Say {it}."], [CHAT], None),
    ],
    ids=["they differ", "prompt.system is set", "no chat", "braces"],
)
def test_any_other_system_message_stands_before_its_problem(
    planned, tmp_path, caplog, systems, settings, own
):
    made = planned(with_systems(*systems), *settings, f"data.variants={tmp_path}/rows")

    expected = [f"{system}\n\nAdd {n}." for n, system in enumerate(systems)]
    for problems in (made.roots, made.test, made.validation, made.variants):
        assert [problem.problem for problem in problems] == expected
    assert made.config.prompt.system == own
    assert "stands before the user's text" in caplog.text


def test_one_question_may_have_other_answers_under_other_system_messages(planned):
    rows = [{"prompt": chat("system", f"Base {base}.", "user", "10?"), "answer": base} for base in (2, 8)]

    assert [root.answer for root in planned(rows).roots] == ["2", "8"]


@pytest.mark.parametrize(("domain", "text"), [("countdown", "3 4 -> 12"), ("integration", "x")])
def test_a_system_message_that_the_domain_would_drop_is_refused(planned, domain, text):
    with pytest.raises(LadderError, match=r"'Be brief\.' would not reach the model"):
        planned([{"prompt": chat("system", "Be brief.", "user", text)}], f"domain={domain}")


def test_naming_the_users_message_leaves_the_system_message_out(planned):
    made = planned(with_systems("Be brief."), CHAT, "data.columns.prompt.1=problem")

    assert (made.config.prompt.system, made.roots[0].problem) == (None, "Add 0.")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ([{"prompt": chat("user", [{"type": "text", "text": "What?"}, IMAGE])}], "type 'image_url'"),
        ([{"prompt": chat("user", "<image>What?"), "images": ["cat.png"]}], "it has 'images'"),
        ([{"prompt": [{"role": "user", "content": "What?", "images": ["a"]}]}], "a message has 'images'"),
        ([{"prompt": chat("user", "What?", "tool", "3")}], "the role 'tool'"),
        ([{"prompt": chat("system", "Add.", "assistant", "3")}], "none of its messages is the user's"),
        ([{"prompt": chat("user", "Add.", "system", "Now.")}], "a system message follows"),
        (as_csv(str(chat("user", "Add.", "assistant", "3"))), "not as valid JSON"),
    ],
)
def test_messages_that_cannot_reach_the_model_are_refused_with_the_cause(planned, content, cause):
    with pytest.raises(LadderError, match=rf"(item 1|line 2): .*{cause}"):
        planned(content)


@pytest.mark.parametrize(
    "make",
    [
        lambda turns: [turns],
        lambda turns: [{"prompt": np.array(turns)}],
        lambda turns: Dataset.from_list([{"prompt": turns}]),
        lambda turns: Dataset.from_list([{"prompt": turns}]).to_pandas(),
    ],
    ids=["a list of chats", "an array", "a Dataset", "a DataFrame"],
)
def test_messages_in_memory_are_read_like_a_files(make):
    rows = make(chat("user", "Add 1 and 2.", "assistant", "1 + 2 = 3\n#### 3"))

    [root] = read_in_memory(rows, load_domain("math"), role="train", columns={})

    assert (root.problem, root.answer) == ("Add 1 and 2.", "3")
