import pytest

from ladder.answers import extract_answer, is_well_formed


@pytest.mark.parametrize(
    "completion",
    [
        "<answer>x**2</answer>",
        "So we get\n<ANSWER>\n x**2\n</ANSWER>. Hope that helps!",
        "<think>Perhaps <answer>x</answer>?</think><answer>x**2</answer>",
        "The template opened the block. <answer>x</answer></think> <answer>x**2</answer>",
        "<answer>x</answer> Wait, I dropped a factor. <answer>x**2</answer>",
        "<answer>x**2</answer> <answer> x**2 </answer>",
        "It goes in <answer></answer> tags: <answer>x**2</answer>",
        "It goes in <answer>...</answer> tags: <answer>x**2</answer>",
        "I will use <answer> tags. <answer>x**2</answer>",
    ],
)
def test_the_last_tag_after_the_reasoning_is_the_answer(completion):
    assert extract_answer(completion) == "x**2"


@pytest.mark.parametrize(
    "completion",
    [
        "x**2",
        "<answer> </answer>",
        "<answer>x**2",
        "<answer>x**2</answer> On second thought, <answer>x",
        "<think>It could be <answer>x**2</answer>",
        "<think><answer>x**2</answer></think> I am not sure.",
        "<answer>x</answer><answer>x**2</answer>",
        "<answer>x</answer> or <answer>x**2</answer>",
        "<answer>x</answer>, or it could be <answer>x**2</answer>",
        "<answer>x</answer> or <answer>x**2</answer> <answer>x**2</answer>",
    ],
)
def test_a_missing_unfinished_or_hedged_answer_is_none(completion):
    assert extract_answer(completion) is None
    assert not is_well_formed(completion)


def test_a_truncated_chat_has_no_answer_even_after_a_whole_tag():
    assert extract_answer("<answer>x</answer> But wait", truncated=True) is None


@pytest.mark.parametrize(
    ("completion", "truncated", "answer"),
    [
        (" x**2\nProblem: ", True, "x**2"),
        (" x**2", False, "x**2"),
        (" x**", True, None),
        ("\nx", False, None),
    ],
)
def test_in_completion_style_the_first_whole_line_is_the_answer(completion, truncated, answer):
    assert extract_answer(completion, style="completion", truncated=truncated) == answer


def test_a_correction_gives_an_answer_but_is_not_well_formed():
    assert is_well_formed("<think><answer>x</answer></think><answer>x**2</answer>")
    assert not is_well_formed("<answer>x</answer> No, that is off. <answer>x**2</answer>")
