import pytest
from hypothesis import given
from hypothesis import strategies as st

from ladder.grading.answers import extract_answer, is_well_formed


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


@pytest.mark.parametrize(
    ("opening", "closing"),
    [
        ("<think>", "</think>"),
        ("<THINKING>", "</THINKING>"),
        ("<seed:think>", "</seed:think>"),
        ("[THINK]", "[/THINK]"),
        ("◁think▷", "◁/think▷"),
        ("<|START_THINKING|>", "<|END_THINKING|>"),
        ("<|channel>thought\n", "<channel|>"),
        ("<|channel|>analysis<|message|>", "<|end|><|start|>assistant<|channel|>final<|message|>"),
    ],
)
def test_a_draft_is_no_answer_whatever_marks_the_reasoning(opening, closing):
    draft = r"<answer>x</answer> \boxed{x}"
    assert extract_answer(f"{opening}{draft}") is None
    assert extract_answer(f"{opening}{draft}{closing} I give up.") is None
    assert extract_answer(f"{draft}{closing} I give up.") is None
    assert is_well_formed(f"{opening}{draft}{closing}<answer>x**2</answer>")


def test_reasoning_is_closed_only_by_its_own_mark():
    assert extract_answer("[THINK]I would write </think><answer>x</answer>") is None


@pytest.mark.parametrize(
    ("completion", "answer"),
    [
        (r"The integral is $\boxed{\frac{x^{2}}{2}}$.", r"\frac{x^{2}}{2}"),
        (r"<think>\boxed{x}</think> **Final answer:** **\fbox {x^2}**", "x^2"),
        (r"- $\boxed{x^2}$", "x^2"),
        (r"Believe it or not. $\boxed{x^2}$", "x^2"),
        (r"\boxed{\left\{ x \right.}", r"\left\{ x \right."),
        (r"\boxed{x^2}, in \boxed{} as you asked.", "x^2"),
        (r"It goes in <answer>...</answer> tags. \boxed{x^2}", "x^2"),
        (r"Let \boxed{u = x^2}. Substituting back gives \boxed{e^{x^2}}", "e^{x^2}"),
        (r"\[ \boxed{x^2} \] \[ \boxed{ x^2 } \]", "x^2"),
        (r"$\boxed{\pi/4}$, or approximately 0.785", r"\pi/4"),
        (r"$\boxed{x^2} + C$, where C is a constant", "x^2 + C"),
        (r"So \[ \boxed{x^2} - 0.5x \] Done.", "x^2 - 0.5x"),
        (r"\boxed{x + 1}^2<|im_end|>", "(x + 1)^2"),
        (r"$\boxed{90}^\circ$", "90"),
        (r"$\boxed{\boxed{90}}^{\circ}$", "90"),
        (r"\boxed{x^3 + C} - that is the antiderivative.", "x^3 + C"),
        (r"\boxed{x^3} + C - I hope that helps", "x^3 + C"),
        (r"\boxed{x^3} + C where C is a constant", "x^3 + C"),
        (r"\boxed{7} - a prime", "7"),
        (r"\boxed{7} -- **done**", "7"),
        (r"\boxed{7} - $x$ is odd", "7"),
        (r"Final answer - \boxed{7}", "7"),
        (r"\boxed{x} - sin(x) - ln x - ab", "x - sin(x) - ln x - ab"),
        (r"\boxed{x} - \frac{1}{2}", r"x - \frac{1}{2}"),
        (r"\boxed{7} + one", "7 + one"),
        (r"It is $\boxed{2}\sqrt{3}$.", r"2\sqrt{3}"),
        (r"\boxed{2}\pi", r"2\pi"),
        (r"$\boxed{2}\,\pi$", r"2\,\pi"),
        (r"$\boxed{2}x$", "(2)x"),
        (r"$\boxed{2}(x + 1)$", "2(x + 1)"),
        (r"$\boxed{2}\,\text{cm}$", "2"),
        (r"$\boxed{2}\,\mu m$", "2"),
        (r"$\frac{4}{2} = \textcolor{red}{\boxed{2}}$", "2"),
    ],
)
def test_without_a_tag_the_last_box_is_the_answer_but_is_not_well_formed(completion, answer):
    assert extract_answer(completion) == answer
    assert extract_answer(completion, accept_boxed=False) is None
    assert extract_answer(completion, truncated=True) is None
    assert not is_well_formed(completion)


@pytest.mark.parametrize(
    "completion",
    [
        r"\boxed{}",
        r"\boxed{\frac{x}{2}",
        r"\boxed{x} No, it is \boxed{x^",
        r"\boxed{x} No, it is <answer>x**",
        r"\boxed{x} \boxed{x^2}",
        r"\boxed{x} \quad \text{and} \quad \boxed{x^2}",
        r"\boxed{x} + \boxed{x^2}",
        r"It is $\boxed{x}$, or it could be $\boxed{x^2}$",
        r"It is $\boxed{x}$ or $x^2$.",
        r"\[ \boxed{x} \quad \text{or} \quad x^2 \]",
        r"It is $x$ or $\boxed{x^2}$.",
        r"<answer>x</answer> or maybe $\boxed{x^2}$",
        r"\boxed{x} or <answer>x**2</answer>",
        r"\boxed{5} - or 6",
        r"\boxed{5} - maybe 6",
        r"\boxed{x} + C or x^2 + C",
        r"It is - \boxed{x}",
        r"<answer>\boxed{5} or \boxed{6}</answer>",
        r"<answer>\boxed{5}\boxed{6}</answer>",
        r"It isn't $\boxed{x}$.",
        r"It is -\boxed{x}",
        r"\frac{\boxed{1}}{2}",
        r"\frac{\sqrt{3}}{\boxed{2}}",
        r"\sqrt{\boxed{2}}",
        r"$e^{\boxed{2}}$",
        r"$\sin(\boxed{2})$",
        r"$\pm\boxed{2}$",
        r"It is $2\boxed{x}$",
        r"It is $\frac{1}{2} \boxed{x}$",
        r"It is $\boxed{x}$. Or $x^2$.",
    ],
)
def test_an_unfinished_hedged_or_qualified_box_is_none(completion):
    assert extract_answer(completion) is None


@pytest.mark.parametrize(
    "completion",
    [
        r"\[ \boxed{x^{2}} \] <answer>x**2</answer>",
        r"$\boxed{x^{2}}$, or in SymPy notation <answer>x**2</answer>",
        r"<answer>x**2</answer> So the integral is \boxed{x^{2}}",
        r"\boxed{<answer>x**2</answer>}",
    ],
)
def test_a_tag_outranks_a_box(completion):
    assert extract_answer(completion) == "x**2"
    assert is_well_formed(completion)


@pytest.mark.parametrize(
    ("inside", "answer"),
    [
        (r"\boxed{56}", "56"),
        (r" $\boxed{56}$. ", "56"),
        (r"\[ \fbox{\boxed{56}} \]", "56"),
        (r"The answer is $\boxed{56}$ apples.", "56"),
        ("She has 7 bags of 8.\nSo she has 7 * 8 = \\boxed{56}.", "56"),
        (r"\boxed{8*5 - 3 = 37}", "8*5 - 3 = 37"),
        (r"8*5 - 3 = \boxed{37}", "8*5 - 3 = 37"),
        (r"\boxed{2}, \boxed{3}", "2, 3"),
        (r"\boxed{2} and \boxed{3}", "2 and 3"),
        (r"2\boxed{3}", "2(3)"),
        (r"-\boxed{x + 1}", "-(x + 1)"),
        (r"\boxed{2}\sqrt{3}", r"2\sqrt{3}"),
        (r"It is twice \boxed{3}", "It is twice 3"),
        (r"It is \boxed{3} squared", "It is 3 squared"),
        (r"not \boxed{3}", "not 3"),
    ],
)
def test_a_box_is_taken_off_and_what_changes_its_meaning_stays(inside, answer):
    assert extract_answer(f"<answer>{inside}</answer>") == answer


def test_a_box_is_taken_off_in_completion_style_too():
    assert extract_answer(" $\\boxed{56}$\n", style="completion") == "56"


PIECES = ["<answer>", "</answer>", r"\boxed{", "{", "}", "\\", "x", "y", " or ", " + ", "<think>", "</think>"]


@given(st.lists(st.sampled_from([*PIECES, "<answer>x</answer>", r"\boxed{y}"]), max_size=12).map("".join))
def test_nothing_inside_reasoning_changes_the_answer(text):
    assert extract_answer(f"[THINK]{text}") is None
    assert extract_answer(f"[THINK]{text}[/THINK]{text}") == extract_answer(text)
    assert extract_answer(rf"[THINK]{text}[/THINK]\boxed{{z}}") == "z"
