import pytest

from ladder.builtin.integration.verifier import verify

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("problem", "answer"),
    [
        ("integrate(1+10**6*exp(-10**12*(x-0.3)**2), (x, 0, 1))", "1+sqrt(pi)"),
        ("integrate(x**1000*(1-x)**1000, (x, 0, 1))", "1000!**2/2001!"),
        ("integrate(x**-0.99, (x, 0, 1))", "100"),
        ("integrate((1-x)**-0.9, (x, 0, 1))", "10"),
        ("integrate(frac(1/x), (x, 0, 1))", "1-EulerGamma"),
        ("integrate(x*floor(1/x), (x, 0, 1))", "pi**2/12"),
        ("integrate(sin(1/x), (x, 0, 1))", "sin(1)-Ci(1)"),
        ("integrate(atan(x)/x, (x, 0, 1))", "Catalan"),
        ("integrate(log(Abs(sin(x))), (x, 0, 10*pi))", "-10*pi*log(2)"),
        ("integrate(log(Abs(sin(x)+cos(x))), (x, 0, 2*pi))", "-pi*log(2)"),
        ("integrate(1/sqrt(Abs(x**2-2)), (x, 0, 2))", "pi/2+acosh(sqrt(2))"),
        ("integrate(x**(-1/3), (x, -1, 8))", "9/2"),
        ("integrate(x**x, (x, 0, 1))", "0.7834305107"),
        ("integrate(Max(sin(x), cos(x)), (x, 0, 2*pi))", "2*sqrt(2)"),
        ("integrate(Heaviside(10**-8-Abs(x-0.5)), (x, 0, 1))", "2*10**-8"),
        ("integrate(floor(exp(x)), (x, 0, log(100)))", "99*log(100)-log(99!)"),
        ("integrate(floor(x*(3-x)), (x, 0, 3))", "sqrt(5)+1"),
        ("integrate(sin(1000*x)**2, (x, 0, pi))", "pi/2"),
        ("integrate(sin(x)**2, (x, 0, 1000*pi))", "500*pi"),
        ("integrate(exp(-x), (x, 0, 10**9))", "1.00000"),
        ("integrate(1/log(x)+1/(1-x), (x, 0, 1))", "EulerGamma"),
        ("integrate(log(gamma(x)), (x, 0, 1))", "log(2*pi)/2"),
        ("integrate(sqrt(1-sin(x)), (x, 0, 2*pi))", "4*sqrt(2)"),
        ("integrate(sqrt(1-2*sin(x)*cos(x)), (x, 0, pi))", "2*sqrt(2)"),
        ("integrate(sqrt(x+2*sqrt(x-1))+sqrt(x-2*sqrt(x-1)), (x, 1, 5))", "34/3"),
        ("integrate(x**3, (x, -1, 1))", "sin(pi)"),
        ("integrate(x**3, (x, -1, 1))", "0.000000"),
        ("integrate(1/x, (x, -2, -1))", "log(-1)-log(-2)"),
    ],
)
def test_spikes_singularities_and_jumps_are_integrated(problem, answer):
    assert verify(problem, answer).verdict == "correct"
    assert verify(problem, f"1.000001*({answer}) + 10**-50").verdict == "wrong"


@pytest.mark.parametrize(
    ("problem", "answer"),
    [
        ("integrate(10**-9/(10**-18+(x-7)**2), (x, -oo, oo))", "pi"),
        ("integrate(exp(-(x-10**6)**2), (x, 0, oo))", "1.7724538509"),
        ("integrate(exp(-x**2)*cos(20*x), (x, -oo, oo))", "sqrt(pi)*exp(-100)"),
        ("integrate(x**500*exp(-x), (x, 0, oo))", "500!"),
        ("integrate(1/(x*log(x)**2), (x, E, oo))", "1"),
        ("integrate(x**-1.01, (x, 1, oo))", "100"),
        ("integrate(sin(x**2), (x, 0, oo))", "sqrt(pi/8)"),
        ("integrate(cos(x)/(1+x**2), (x, -oo, oo))", "pi/E"),
        ("integrate(x*sin(x)/(1+x**2), (x, 0, oo))", "pi/(2*E)"),
        ("integrate(sin(x)**2/x**2, (x, 0, oo))", "pi/2"),
        ("integrate(sin(x)**3/x**3, (x, 0, oo))", "3*pi/8"),
        ("integrate(sin(x)/sqrt(x), (x, 0, oo))", "sqrt(pi/2)"),
        ("integrate((cos(2*x)-cos(3*x))/x, (x, 0, oo))", "log(3/2)"),
        ("integrate((1-cos(x))/x**2, (x, 0, oo))", "pi/2"),
        ("integrate(sin(x)*sin(x/3)/x**2, (x, 0, oo))", "pi/6"),
        ("integrate(sin(x)*log(x)/x, (x, 0, oo))", "-pi*EulerGamma/2"),
        ("integrate(exp(-x)*Abs(sin(x)), (x, 0, oo))", "coth(pi/2)/2"),
        ("integrate(exp(-x)*sin(x), (x, 0, oo))", "1/2"),
        ("integrate(exp(-x/100)*cos(x), (x, 0, oo))", "100/10001"),
        ("integrate(exp(-x)*sin(100*x), (x, 0, oo))", "100/10001"),
        ("integrate(exp(-x**2)*cos(x), (x, 0, oo))", "sqrt(pi)/2*exp(-1/4)"),
        ("integrate(sin(x)/sinh(x), (x, 0, oo))", "pi/2*tanh(pi/2)"),
        ("integrate(floor(x)*exp(-x), (x, 0, oo))", "1/(E-1)"),
        ("integrate(frac(x)/x**2, (x, 1, oo))", "1-EulerGamma"),
        ("integrate(1/floor(x)**2, (x, 1, oo))", "pi**2/6"),
        ("integrate(besselj(0, x), (x, 0, oo))", "1"),
        ("integrate(log(x)*exp(-x), (x, 0, oo))", r"-\gamma"),
        ("integrate(exp(x-exp(x)), (x, -oo, oo))", "1"),
        ("integrate(exp(x)/(1+exp(x))**2, (x, -oo, oo))", "1"),
        ("integrate(log(1+1/x**2), (x, 0, oo))", "pi"),
        ("integrate((x-sin(x))/x**3, (x, 0, oo))", "pi/4"),
        ("integrate(sqrt(x**2+1)-x-1/(2*x+2), (x, 0, oo))", "1/4+log(2)/2"),
        ("integrate(log(tanh(x)), (x, 0, oo))", "-pi**2/8"),
        ("integrate(1-tanh(x), (x, 0, oo))", "log(2)"),
        ("integrate(erfc(x), (x, 0, oo))", "1/sqrt(pi)"),
        ("integrate(0, (x, 0, oo))", "0"),
        ("integrate(Max(0, 1-x), (x, 0, oo))", "1/2"),
    ],
)
def test_infinite_intervals_are_integrated(problem, answer):
    assert verify(problem, answer).verdict == "correct"
    assert verify(problem, f"1.000001*({answer}) + 10**-50").verdict == "wrong"


@pytest.mark.parametrize(
    ("problem", "answer"),
    [
        ("integrate(1/x, (x, -1, 1))", "0"),
        ("integrate(1/x**2, (x, -1, 1))", "-2"),
        ("integrate(1/x, (x, -1, 2))", "log(2)"),
        ("integrate(tan(x), (x, 0, pi))", "0"),
        ("integrate(sec(x)**2, (x, 0, pi))", "0"),
        ("integrate(x, (x, -oo, oo))", "0"),
        ("integrate(x/(1+x**2), (x, -oo, oo))", "0"),
        ("integrate(sin(x), (x, 0, oo))", "1"),
        ("integrate(sin(x), (x, -oo, oo))", "0"),
        ("integrate(cos(x), (x, 0, oo))", "0"),
        ("integrate(sqrt(x)*sin(x), (x, 0, oo))", "sqrt(pi/8)"),
        ("integrate(sin(x)*(1+1/x), (x, 0, oo))", "1+pi/2"),
        ("integrate(sin(x)*(1+100/x), (x, 0, oo))", "1+50*pi"),
        ("integrate(sin(x)*(1+100/x), (x, 0, oo))", "50*pi"),
        ("integrate(sqrt(x), (x, -1, 1))", "2/3"),
        ("integrate(1/(x+sin(x)), (x, -1, 1))", "0"),
    ],
)
def test_an_integral_without_a_value_is_unverifiable(problem, answer):
    assert verify(problem, answer).verdict == "unverifiable"


def test_a_value_lost_in_cancellation_is_not_taken_for_zero():
    assert verify("integrate(exp(-x**2)*cos(20*x), (x, -oo, oo))", "0").verdict == "wrong"
