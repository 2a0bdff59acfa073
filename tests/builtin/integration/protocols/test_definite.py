import pytest

from ladder.builtin.integration.verifier import verify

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


@pytest.mark.parametrize(
    ("problem", "answer", "verdict"),
    [
        ("integrate(x**4*exp(x), (x, 0, 1))", r"\boxed{9e-24}", "correct"),
        ("integrate(x**6*exp(x)/2, (x, 0, 1))", "(265e-720)/2", "correct"),
        ("integrate(x**4*exp(x), (x, 0, 1))", "9e-25", "wrong"),
        ("integrate(2e-10, (x, 0, 1))", "2.00000e-10", "correct"),
        ("integrate(100, (x, 0, pi))", r"100\pi \approx 314", "correct"),
        ("integrate(-100, (x, 0, pi))", "-100*pi ≈ -314", "correct"),
        ("integrate(100, (x, 0, pi))", r"100\pi \approx 316", "wrong"),
        ("integrate(100, (x, 0, pi))", "314 ≈ 314", "wrong"),
        ("integrate(100, (x, 0, pi))", "314.2 ≈ 314", "wrong"),
        ("integrate(100, (x, 0, 3))", "300 ≈ 300", "correct"),
    ],
)
def test_a_multiple_of_e_and_a_rounding_to_a_whole_number_are_read_as_meant(problem, answer, verdict):
    assert verify(problem, answer).verdict == verdict


def test_a_part_too_small_for_quadrature_needs_a_reference():
    problem = "integrate(exp(-x), (x, 0, 9000))"
    assert verify(problem, "1 - exp(-9000)").verdict == "unverifiable"
    assert verify(problem, "1 - exp(-9000)", reference="1 - 1/E**9000").verdict == "correct"
    assert verify(problem, "1 + exp(-9000)", reference="1 - 1/E**9000").verdict == "wrong"


@pytest.mark.parametrize("protocol", ["exact", "paper"])
@pytest.mark.parametrize(
    "reference",
    [
        "0.8",
        "0.79",
        "0.785398",
        "≈ 0.8",
        "8.0e-1",
        "0.26*3",
        "pi/",
        "1/0",
        "I",
        "nan",
        "NaN",
        "N/A",
        "None",
        "",
        " ",
    ],
)
def test_a_rounded_missing_or_broken_reference_does_not_overrule_quadrature(reference, protocol):
    def verdict(answer):
        return verify(QUARTER_PI, answer, reference=reference, protocol=protocol).verdict

    assert [verdict(answer) for answer in ("pi/4", "0.785398163", "0.8")] == ["correct", "correct", "wrong"]


@pytest.mark.parametrize("answer", ["11/14", "785398/10**6", "0.785398000"])
def test_a_long_decimal_reference_lets_no_near_miss_pass(answer):
    assert verify(QUARTER_PI, answer, reference="0.785398").verdict == "wrong"


def test_a_reference_that_was_rounded_to_a_whole_number_is_noticed():
    problem = "integrate(exp(x), (x, 0, 10))"
    assert verify(problem, "exp(10) - 1", reference="22025").verdict == "correct"
    assert verify(problem, "22025", reference="22025").verdict == "wrong"


@pytest.mark.parametrize(
    ("reference", "answer", "verdict"),
    [
        ("0.785398", "pi/4", "correct"),
        ("0.785398", "11/14", "wrong"),
        ("0.785", "pi/4", "unverifiable"),
        ("0.785", "0.785", "unverifiable"),
        ("0.785", "pi/3", "wrong"),
        ("0.5", "1/2", "correct"),
        ("N/A", "pi/4", "unverifiable"),
    ],
)
def test_beyond_quadrature_a_decimal_reference_is_trusted_to_its_digits(reference, answer, verdict):
    too_many_jumps = "integrate(frac(10**6*x), (x, 0, 1))"
    assert verify(too_many_jumps, answer, reference=reference).verdict == verdict


@pytest.mark.parametrize(
    ("integrand", "bounds", "value"),
    [
        ("cosh(sqrt(x))", "-1, 1", "2*(1 - 1/E) - 2*(1 - cos(1) - sin(1))"),
        ("exp(I*x) + exp(-I*x)", "0, 1", "2*sin(1)"),
        ("1/((x + I)*(x - I))", "0, oo", "pi/2"),
        ("exp(2*pi*I)/sqrt(x)", "0, 1", "2"),
    ],
)
def test_an_integrand_may_be_real_though_its_parts_are_not(integrand, bounds, value):
    problem = f"integrate({integrand}, (x, {bounds}))"
    assert verify(problem, value).verdict == "correct"
    assert verify(problem, f"{value} + 10**-9").verdict == "wrong"


def test_an_integrand_that_is_not_real_rewards_nothing_for_its_real_part():
    assert verify("integrate(sqrt(x), (x, -1, 1))", "2/3").verdict == "unverifiable"
    assert verify("integrate(exp(I*x), (x, 0, 1))", "sin(1)").verdict == "unverifiable"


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


@pytest.mark.parametrize("protocol", ["exact", "paper"])
@pytest.mark.parametrize("reference", ["pi/2", "-pi/4", "7", "1/4"])
def test_an_exact_reference_that_quadrature_contradicts_does_not_decide(reference, protocol):
    assert verify(QUARTER_PI, "pi/4", reference=reference, protocol=protocol).verdict == "correct"
    assert verify(QUARTER_PI, reference, reference=reference, protocol=protocol).verdict == "wrong"


@pytest.mark.parametrize(
    ("problem", "answer"),
    [
        ("integrate(Sum((-1)**k*x**(2*k), (k, 1, oo)), (x, 0, 1))", "pi/4 - 1"),
        ("integrate((x - floor(x))**2, (x, 0, 256))", "256/3"),
    ],
)
def test_a_wrong_reference_rejects_no_right_answer_where_quadrature_is_slow(problem, answer):
    assert verify(problem, answer, reference="pi/2").verdict == "correct"
