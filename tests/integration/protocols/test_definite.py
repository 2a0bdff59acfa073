import pytest

from ladder.integration.verifier import verify

QUARTER_PI = "integrate(1/(1 + x**2), (x, 0, 1))"

with_and_without_reference = pytest.mark.parametrize("reference", [None, "pi/4"])


@with_and_without_reference
@pytest.mark.parametrize(
    "answer",
    [
        "atan(1/2) + atan(1/3)",
        "0.785398",
        "0.7853982",
        "0.7853981",
        "0.7853981633974483096156608458198757210492923",
        r"7.85398 \times 10^{-1}",
        r"\frac{\pi}{4} \approx 0.785",
        "log(-1)/(4*I)",
    ],
)
def test_an_exact_form_or_six_right_digits_is_correct(answer, reference):
    assert verify(QUARTER_PI, answer, reference=reference).verdict == "correct"


@with_and_without_reference
@pytest.mark.parametrize(
    "answer",
    [
        *("0.78540", "0.785400", "0.785398000", "355/452", "pi/4 + 10**-60", "-pi/4"),
        *("pi/4 + C", "pi/4 + I", "pi*x/4", "1/0", r"\pi/4 \approx 0.9", r"\pm\pi/4"),
    ],
)
def test_a_near_miss_or_a_non_number_is_wrong(answer, reference):
    assert verify(QUARTER_PI, answer, reference=reference).verdict == "wrong"


def test_a_part_too_small_for_quadrature_needs_a_reference():
    problem = "integrate(exp(-x), (x, 0, 1000))"
    assert verify(problem, "1 - exp(-1000)").verdict == "unverifiable"
    assert verify(problem, "1 - exp(-1000)", reference="1 - 1/E**1000").verdict == "correct"
    assert verify(problem, "1 + exp(-1000)", reference="1 - 1/E**1000").verdict == "wrong"


def test_a_decimal_reference_is_trusted_to_its_digits():
    assert verify(QUARTER_PI, "pi/4", reference="0.785398").verdict == "correct"
    assert verify(QUARTER_PI, "11/14", reference="0.785398").verdict == "wrong"


@pytest.mark.parametrize("reference", ["pi/", "1/0"])
def test_a_broken_reference_is_not_held_against_the_answer(reference):
    verdict = verify(QUARTER_PI, "pi/4", reference=reference)
    assert verdict.verdict == "unverifiable"
    assert "reference" in verdict.reason


@pytest.mark.parametrize(
    ("bounds", "answer"),
    [
        ("3, 0", "-9/2"),
        ("2, 2", "0"),
        ("0, 3", r"4\frac12"),
        ("0, 3", "4½"),
        ("0, 3", "4 1/2"),
        ("0, 2000", "2,000,000"),
        ("0, 2000", "2{,}000{,}000"),
        ("0, 2000", "2e6"),
    ],
)
def test_bounds_and_numbers_are_read_as_people_mean_them(bounds, answer):
    assert verify(f"integrate(x, (x, {bounds}))", answer).verdict == "correct"
