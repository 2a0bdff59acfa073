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
        "0.785398...",
        r"I \approx 0.785398",
        "pi/4 (approximately 0.785)",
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
    problem = "integrate(exp(-x), (x, 0, 9000))"
    assert verify(problem, "1 - exp(-9000)").verdict == "unverifiable"
    assert verify(problem, "1 - exp(-9000)", reference="1 - 1/E**9000").verdict == "correct"
    assert verify(problem, "1 + exp(-9000)", reference="1 - 1/E**9000").verdict == "wrong"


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


@pytest.mark.slow
@pytest.mark.parametrize(
    ("integrand", "bounds", "value", "without_the_faint_part"),
    [
        ("exp(-x)", "0, 100", "1 - exp(-100)", "1"),
        ("exp(-x**2)", "-10, 10", "sqrt(pi)*erf(10)", "sqrt(pi)"),
        ("exp(x)", "0, 400", "exp(400) - 1", "exp(400)"),
        ("1 + x**300", "0, 1/2", "1/2 + 2**-301/301", "1/2"),
        ("x**501*cos(x) + 1", "-2, 2", "4", "0"),
    ],
)
def test_a_faint_part_of_the_integrand_counts(integrand, bounds, value, without_the_faint_part):
    problem = f"integrate({integrand}, (x, {bounds}))"
    assert verify(problem, value).verdict == "correct"
    assert verify(problem, without_the_faint_part).verdict == "wrong"


@pytest.mark.slow
def test_zero_is_accepted_for_an_odd_integrand_but_not_for_one_that_hides_an_even_part():
    assert verify("integrate((x**2025 + x)*sqrt(4 - x**2), (x, -2, 2))", "0").verdict == "correct"
    assert verify("integrate((x**2025 + 1)*sqrt(4 - x**2), (x, -2, 2))", "0").verdict == "unverifiable"


@pytest.mark.parametrize(
    ("integrand", "bounds", "value"),
    [
        ("sin(x)**2 + cos(x)**2 - 1", "0, 1", "0"),
        ("Abs(sin(x) + cos(x))", "0, 2024*pi", "4048*sqrt(2)"),
        ("Abs(sin(x))", "1, 1000", "636 - cos(1000) + cos(1)"),
        ("cos(x/2)*cos(x/3)", "0, 1000", "3*sin(500/3) + 3*sin(2500/3)/5"),
        ("(-1)**floor(x)/x", "1, oo", "log(2/pi)"),
    ],
)
def test_an_integrand_that_vanishes_or_repeats_is_decided(integrand, bounds, value):
    problem = f"integrate({integrand}, (x, {bounds}))"
    assert verify(problem, value).verdict == "correct"
    assert verify(problem, f"{value} + 10**-9").verdict == "wrong"
