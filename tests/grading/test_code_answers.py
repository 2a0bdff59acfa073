import pytest

from ladder.grading.answers import extract_answer, is_well_formed

BODY = "    total = 0\n    for n in numbers:\n        total += n\n    return total"
FUNCTION = f"def add(numbers):\n{BODY}"
ABOUT_ANSWERS = [
    'def box(x):\n    return "\\\\boxed{" + x + "}"',
    'def box():\n    return r"\\boxed{7}"',
    'def tag(x):\n    return "<answer>" + x + "</answer>"',
    "def tag(x):\n    # Gives <answer>x</answer>, and it's short.\n    return f'<answer>{x}</answer>'",
    'def read(x):\n    """Looks for\n    </answer>\n    """\n    return x',
]
WRAPPINGS = [
    "<answer>{}</answer>",
    "Here it is.\n<answer>\n{}\n</answer>\nDone.",
    "<answer>\n```python\n{}\n```\n</answer>",
    "<answer>```\n{}\n```</answer>",
    "Here it is:\n\n```python\n{}\n```\n\nIt takes linear time.",
    "~~~\n{}\n~~~",
]


@pytest.mark.parametrize("wrapping", WRAPPINGS)
@pytest.mark.parametrize("code", [BODY, FUNCTION, "    return a + b", "\tx += 1", *ABOUT_ANSWERS])
def test_code_is_the_answer_as_it_was_written(wrapping, code):
    completion = wrapping.format(code)

    assert extract_answer(completion) == code
    assert is_well_formed(completion) == ("<answer>" in wrapping)


@pytest.mark.parametrize(
    "completion",
    [
        f"```python\n{FUNCTION}\n```\nFor example:\n```python\nprint(add([1]))\n```\n```\n1\n```",
        f"```python\ndef add(): ...\n```\nThat is not finished, so:\n```python\n{FUNCTION}\n```",
        "1. Define it:\n   ```python\n   " + FUNCTION.replace("\n", "\n   ") + "\n   ```",
        f"<answer> {FUNCTION} </answer>",
    ],
)
def test_of_several_blocks_the_last_definition_is_the_answer(completion):
    assert extract_answer(completion) == FUNCTION


@pytest.mark.parametrize(
    "completion",
    [
        f"```python\n{FUNCTION}",
        f"```python\n{FUNCTION}\n```\nNo, it should be:\n```python\ndef add(",
        f"```python\n{FUNCTION}\n```\nor\n```python\ndef add(n): return 0\n```",
        "<answer>return 1</answer> or <answer>return 2</answer>",
        "```python\nprint(5)\n```\nSo it is \\boxed{5",
    ],
)
def test_unfinished_or_hedged_code_is_no_answer(completion):
    assert extract_answer(completion) is None


@pytest.mark.parametrize(
    "completion",
    [
        "<answer>\n    42\n</answer>",
        "```xml\n<answer>42</answer>\n```",
        "```python\n<answer>42</answer>\n```",
        "```latex\n\\boxed{42}\n```",
        "```python\nprint('\\\\boxed{1}')\n```\nSo it is $\\boxed{42}$.",
        "<answer>42</answer>\n```python\nprint('<answer>')\n```",
    ],
)
def test_an_answer_that_is_no_code_is_found_beside_code_and_in_a_fence(completion):
    assert extract_answer(completion) == "42"


def test_a_fence_needs_tags_where_only_tags_count():
    assert extract_answer(f"```python\n{FUNCTION}\n```", accept_boxed=False) is None
