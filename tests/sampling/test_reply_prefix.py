"""The tokens of a reply that is given, in part as a hint or whole as a solution."""

import shutil

import pytest
import torch

from ladder.sampling.codec import Codec
from ladder.sampling.models import load_model, load_tokenizer
from ladder.sampling.sampler import Request

REPLY = "One step.\n<answer>7</answer>"


def opened(folder):
    tokenizer = load_tokenizer(str(folder))
    return Codec(load_model(str(folder), torch.float32), tokenizer), tokenizer


@pytest.mark.parametrize(("style", "given"), [("chat", "One step.\n"), ("completion", " One step.")])
def test_a_prefix_is_part_of_the_prompt_and_of_the_text_and_of_the_limit(tiny_model, style, given):
    codec, tokenizer = opened(tiny_model)
    [bare] = codec.encode(Request("Sum:", style, 40))

    [one] = codec.encode(Request("Sum:", style, 40, prefix=given.lstrip(" ")))
    whole = codec.continuation([*tokenizer.encode(" 7"), 0], style, one)

    assert one.prompt == (*bare.prompt, *tokenizer.encode(given))
    assert (one.max_new_tokens, whole.text, whole.tokens) == (30, f"{given} 7", 3)


def test_a_solution_ends_its_turn(tiny_model):
    codec, tokenizer = opened(tiny_model)

    _, tokens = codec.demonstration(Request("Sum:", "chat", 40), REPLY)

    assert tokenizer.decode(tokens) == f"{REPLY}</s>"


@pytest.mark.parametrize("who_opens", ["the template", "the model"])
def test_a_model_that_reasons_gets_the_working_as_its_reasoning(thinking_model, tmp_path, who_opens):
    folder = shutil.copytree(thinking_model, tmp_path / "model")
    if who_opens == "the model":
        template = folder / "chat_template.jinja"
        template.write_text(template.read_text().replace("<think>", "{# <think> #}"))
    codec, tokenizer = opened(folder)

    prompt, tokens = codec.demonstration(Request("Sum:", "chat", 80), REPLY)
    [hinted] = codec.encode(Request("Sum:", "chat", 80, prefix="One step.\n"))
    [own] = codec.encode(Request("Sum:", "chat", 80, prefix="<think>\nOne step.\n"))

    text = tokenizer.decode([*prompt, *tokens])
    assert text.endswith("<think>\nOne step.\n</think>\n<answer>7</answer></s>")
    assert text.count("<think>") == 1
    assert hinted.prompt == own.prompt == (*prompt, *tokens)[: len(own.prompt)]
    assert codec.continuation([0], "chat", hinted).text == "<think>\nOne step.\n"
