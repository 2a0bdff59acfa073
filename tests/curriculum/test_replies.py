import pytest

from ladder.curriculum.sources.library import plain_sentence
from ladder.curriculum.sources.writer_requests import list_items
from ladder.sampling.sampler import Completion


@pytest.mark.parametrize(
    ("text", "truncated", "items"),
    [
        ("Here:\n1. <variant> x </variant>\n2. <variant>x**2</variant>\nEnjoy!", False, ["x", "x**2"]),
        ("<variant>x</variant><variant>x**", True, ["x"]),
        ("<variant>x<variant>y</variant>", False, ["y"]),
        ("<think><variant>draft</variant></think><variant>x</variant>", False, ["x"]),
        ("<think><variant>draft</variant>", True, []),
        ("Here:\n1. x\n2) -x\n- 2.5*x", False, ["x", "-x", "2.5*x"]),
        ("1. x\n2. x**2 + 1", True, ["x"]),
        ("-x\n\n2.5*x", False, ["-x", "2.5*x"]),
        ("", False, []),
        ("Here are 2:\n\n<variant>\n  x\n</variant>\n\n<variant>\n  x**2\n</variant>", False, ["x", "x**2"]),
        ("<variant>x</variant>\n<variant>x*noise that\n1. never ends", True, ["x"]),
        ("[THINK]1. <variant>draft</variant>[/THINK]1. x", False, ["x"]),
        ("[THINK]Hmm.\n1. draft\n", False, []),
        ("Hmm, let me think.\nSo", True, []),
    ],
)
def test_only_whole_items_outside_the_reasoning_are_taken(text, truncated, items):
    assert list_items(Completion(text, truncated, tokens=1), "variant") == items


@pytest.mark.parametrize(
    ("item", "sentence"),
    [
        ("**<DropTerm>**: Drop a\n  term.", "DropTerm: Drop a term."),
        ("**<lower a power>`x**3`</lower a power>** by one", "lower a power `x**3` by one"),
        ("Replace x**3 with x**2 if 0 < x and x > 1.", "Replace x**3 with x**2 if 0 < x and x > 1."),
    ],
)
def test_a_transformation_loses_its_markup_and_keeps_its_mathematics(item, sentence):
    assert plain_sentence(item) == sentence
