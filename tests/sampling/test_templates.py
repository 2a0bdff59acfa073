import pytest

from ladder.config.sections import SamplerConfig
from ladder.errors import LadderError
from ladder.prompts import Chat
from ladder.sampling.backends import open_sampler
from ladder.sampling.models import load_tokenizer
from ladder.sampling.sampler import Request
from ladder.sampling.templates import encode_prompt

pytestmark = pytest.mark.slow


@pytest.fixture
def tokenizer(thinking_model, request):
    """Named after the test, since each warning is given only once for a model's name."""
    tokenizer = load_tokenizer(str(thinking_model))
    tokenizer.name_or_path = request.node.name
    return tokenizer


def shown(tokenizer, chat):
    return tokenizer.decode(list(encode_prompt(tokenizer, Request("2 + 2?", "chat", 8, chat=chat))))


def test_the_system_prompt_and_the_variables_reach_the_template(tokenizer, caplog):
    chat = Chat("Be brief.", {"enable_thinking": False})
    assert shown(tokenizer, chat) == "<system>Be brief.</s><user>2 + 2?</s><assistant>\n"
    assert "makes no use" not in caplog.text


def test_what_a_template_passes_over_is_named_once(tokenizer, caplog):
    tokenizer.chat_template = "{{ messages[-1].content }}"
    for _ in range(2):
        shown(tokenizer, Chat("Be brief.", {"thinking": False}))
    assert caplog.text.count("no use of the variable 'thinking'") == 1
    assert caplog.text.count("no use of the system prompt") == 1


def test_a_template_that_refuses_a_system_prompt_is_explained(tokenizer):
    tokenizer.chat_template = "{{ raise_exception('System role not supported') }}"
    with pytest.raises(LadderError, match=r"System role not supported\. Check `system`"):
        shown(tokenizer, Chat("Be brief."))


def test_a_completion_begins_with_the_mark_that_its_template_wrote(thinking_model):
    requests = [
        Request("2 + 2?", "chat", 2),
        Request("2 + 2?", "chat", 2, chat=Chat(None, {"enable_thinking": False})),
        Request("<think>", "completion", 2),
    ]
    with open_sampler(str(thinking_model), SamplerConfig()) as sampler:
        groups = sampler.sample(requests)
    assert [completion.text.startswith("<think>") for [completion] in groups] == [True, False, False]


def test_a_template_is_shown_the_same_date_every_day_unless_the_user_gives_one(tokenizer):
    tokenizer.chat_template = "{{ date_string if date_string is defined else strftime_now('%d %b %Y') }}"
    assert shown(tokenizer, Chat()) == "26 Jul 2024"
    assert shown(tokenizer, Chat(None, {"date_string": "1 May 2030"})) == "1 May 2030"


def test_the_fixed_date_has_any_format_and_changes_nothing_else(tokenizer):
    tokenizer.chat_template = (
        "\n{%- set form = '%A, %B %-d, %Y' %}{%if strftime_now is defined %}"
        "{{ '100%d ' + strftime_now(form) }}{% endif %}"
    )
    assert shown(tokenizer, Chat()) == "100%d Friday, July 26, 2024"


def test_the_fixed_date_takes_a_format_that_the_user_gives(tokenizer):
    tokenizer.chat_template = "{{ strftime_now(form) }}"
    assert shown(tokenizer, Chat(None, {"form": "%Y-%m-%d"})) == "2024-07-26"


def test_a_tokenizer_with_several_templates_uses_the_one_for_tools_if_there_are_any(tokenizer):
    tokenizer.chat_template = {"default": "plain", "tool_use": "with tools"}
    assert shown(tokenizer, Chat(None, {"tools": [{"name": "f"}]})) == "with tools"
