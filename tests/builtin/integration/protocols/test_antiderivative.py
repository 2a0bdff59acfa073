import pytest

from ladder.builtin.integration.verifier import verify


@pytest.mark.parametrize(
    "answer",
    [
        "x**2 + x/10**100",
        "x**2 + exp(-1000)*x",
        "x**2 + exp(-x**2-900)",
        "x**2*tanh(1000)",
        "x**2*erf(30)",
        "x**2*cos(10**-60)",
        "x**2*2**(10**-90)",
        "x**2*2*atan(10**200)/pi",
        "x**2*1.00000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000001",
        "x**2 + exp(-10**6*(x-50)**2)",
        "x**2 + Sum(x*exp(-1000*k), (k, 1, oo))",
        "Sum(x**2*0**k + x*k/10**150, (k, 0, 1))",
        "Sum(x**2/2**k, (k, 1, 900))",
        "x**2*Product(1 + 1/10**(100*k), (k, 1, 2))",
        "x**2 + (cos(10**-20) - 1 + 10**-40/2)*x",
        "x**2*cosh(1000)/sinh(1000)",
        "x**2*lowergamma(1, 1000)",
        "x**2*hyper((1,), (10**100,), 1)",
        "x**2*atan2(10**200, 1)*2/pi",
        "x**2*Abs(1 + I/10**100)",
    ],
)
def test_an_error_is_found_however_small(answer):
    assert verify("2*x", answer).verdict == "wrong"


@pytest.mark.parametrize(
    "answer",
    [
        "x**2 + Max(0, x - 10**6)",
        "x**2 + Max(0, x - 10**100)",
        "x**2 + Max(0, 10**-9 - Abs(x - 7))",
        "x**2 + Max(0, 10**-200 - Abs(x - 7))",
        "x**2 + Abs(x-1000) + x",
        "x**2 + x*floor(Abs(x)/10**5)",
        "x**2 + x*Heaviside(sin(x) - 0.999999)",
        "x**2 + x*Heaviside(sin(x) + cos(x) - 1.41421)",
        "x**2 + x*Heaviside(x + sin(x) - 10**7)",
        "x**2 + x*Heaviside(x*exp(-x) - 0.367879)",
        "x**2 + x*Heaviside(sin(x/1000)*cos(x/999) - 0.45)",
        "x**2 + x*im(log(-1 + I*(x + 1000))) - x*pi + x*atan(x+1000)",
        "x**2 + sqrt((x+500)**2) - x",
        "x**2 + asin(sin(x/100))*100 - x",
        "x**2 + atan(tan(x/100))*x - x**2/100",
        "x**2 + x*(atan(1/(x+900)) + atan(x+900) - pi/2)",
        "Piecewise((x**2, x < 10**9), (0, True))",
        "Piecewise((x**2, x < 10**9))",
        "Piecewise((0, (x > 3.14159) & (x < 3.1416)), (x**2, True))",
        "x**2 + Sum(Max(0, x - 1000*k), (k, 1, 3))",
        "x**2 + x*Max(0, floor(x) - 100)",
        "Piecewise((0, Eq(floor(x), 77)), (x**2, True))",
        "Piecewise((0, ceiling(x) < -777), (x**2, True))",
        "x**2 + Sum(x, (k, 1000, floor(x)))",
        "x**2 + Sum((x/1000)**k, (k, 0, oo)) - 1/(1 - x/1000)",
        "x**2 + x*(LambertW((x + 100)*exp(x + 100)) - x - 100)",
    ],
)
def test_an_error_is_found_however_far_or_narrow(answer):
    assert verify("2*x", answer).verdict == "wrong"


@pytest.mark.parametrize(
    "answer",
    [
        "x**2 + 1/0",
        "x**2 + log(0)",
        "x**2 + 1/(x-x)",
        "x**2 + 0/0",
        "x**2 + 1/floor(x/1000+0.001)",
        "x**2 + tan(pi/2)",
        "x**2 + log(sin(pi))",
    ],
)
def test_an_undefined_answer_is_wrong(answer):
    assert verify("2*x", answer).verdict == "wrong"


@pytest.mark.parametrize(
    "answer",
    [
        "x**2 + C*x",
        "C*x**2",
        "x**2*sign(C)",
        "x**2 + Max(0, x - C - 1000)",
        "x**2 + I*x",
    ],
)
def test_only_an_added_constant_is_free(answer):
    assert verify("2*x", answer).verdict == "wrong"


@pytest.mark.parametrize(
    ("problem", "answer"),
    [
        ("exp(x)", "Sum(x**k/k!, (k, 0, oo))"),
        ("1", "atan(tan(x))"),
        ("1", "log(exp(x))"),
        ("0", "C"),
        ("0", "5"),
        ("sin(x)**2+cos(x)**2-1", "0"),
        ("x**2", "x**3/3 + atanh(tanh(x)) - x"),
        ("Max(x, x**2)", "Piecewise((x**3/3, x<0), (x**2/2, x<1), (x**3/3, True))"),
        ("Max(x, 0)", "Max(x,0)**2/2"),
        ("1/sqrt(x**2-1)", "log(x+sqrt(x**2-1))"),
        ("1/sqrt(x**2-1)", "sign(x)*acosh(Abs(x))"),
        ("1/(1-x**2)", "acoth(x)"),
        ("1/sqrt(1-(x-10**20)**2)", "asin(x-10**20)"),
        ("1/sqrt(1-(x-10**100)**2)", "asin(x-10**100)"),
        ("1/sqrt(10**-30-(x-3)**2)", "asin(10**15*(x-3))"),
        ("1/sqrt((x-1000)*(1000.001-x))", "2*asin(sqrt(1000*(x-1000)))"),
        ("1/sqrt(-x**2+2001*x-1001000)", "asin(2*x-2001)"),
        ("cos(x)/sqrt(sin(x)-0.999999)", "2*sqrt(sin(x)-0.999999)"),
        ("1/(x*sqrt(1-(log(x)-200)**2))", "asin(log(x)-200)"),
        (
            "1/(x*log(x)*log(log(x))*log(log(log(x)))*sqrt(log(log(log(log(x))))))",
            "2*sqrt(log(log(log(log(x)))))",
        ),
        ("(1-x)*exp(-x)/sqrt(x*exp(-x)-0.3678)", "2*sqrt(x*exp(-x)-0.3678)"),
        ("(1+1/x)/sqrt(x+log(x)-5000)", "2*sqrt(x+log(x)-5000)"),
        ("exp(-(x-500)**2)", "sqrt(pi)/2*erf(x-500)"),
        ("exp(-(x-500)**2)+1", "sqrt(pi)/2*erf(x-500)+x"),
        ("exp(x-10**6)+1", "exp(x-10**6)+x"),
        ("x**100000+1", "x**100001/100001+x"),
        ("x**(10**9)*(1+x)", "x**(10**9+1)/(10**9+1)+x**(10**9+2)/(10**9+2)"),
        ("exp(exp(exp(x)))*exp(exp(x))*exp(x)", "exp(exp(exp(x)))"),
        ("x**x*(1+log(x))", "x**x"),
        ("sech(1000*x)**2", "tanh(1000*x)/1000"),
        ("exp(x)/sqrt(exp(x)-10**300)", "2*sqrt(exp(x)-10**300)"),
        ("sqrt(tan(x))", "(atan((tan(x)-1)/sqrt(2*tan(x))) - atanh(sqrt(2*tan(x))/(tan(x)+1)))/sqrt(2)"),
        ("2*x", "x**2 + 10**10**10"),
        ("2*x", "Piecewise((0, Eq(x, 3)), (x**2, True))"),
        ("2*x", "Sum(x**2/2**k, (k, 1, oo))"),
    ],
)
def test_a_right_answer_is_accepted_whatever_its_domain_or_scale(problem, answer):
    assert verify(problem, answer).verdict == "correct"


@pytest.mark.parametrize(
    ("problem", "answer"),
    [
        ("log(x)/(1-x)", "polylog(2, 1-x)"),
        ("log(x)/(1-x)", "-log(x)*log(1-x) - polylog(2,x)"),
        ("exp(-x)/x", "Ei(x*exp_polar(I*pi))"),
        ("exp(-x)/x", "-expint(1,x)"),
        ("cos(x)/x", "Ci(x)"),
        ("LambertW(x)", "x*(LambertW(x) - 1) + exp(LambertW(x))"),
        ("sin(x**2)", "sqrt(pi/2)*fresnels(sqrt(2/pi)*x)"),
        ("exp(-x**3)", "x*hyper((1/3,),(4/3,),-x**3)"),
        ("1/(1+x**2)", "I/2*log((I+x)/(I-x))"),
        ("1/(1+x**2)", "I*log(x+I)/2 - I*log(x-I)/2"),
        ("1/x", "log(C*x)"),
        ("1/x", "log(-x)"),
        ("1/(5 + 3*cos(x))", "atan(tan(x/2)/2)/2 + floor(x)"),
        ("x**(2/3)", "3*x**(5/3)/5"),
    ],
)
def test_jumps_branches_and_special_functions_follow_the_conventions(problem, answer):
    assert verify(problem, answer).verdict == "correct"


@pytest.mark.parametrize(
    ("problem", "answer"),
    [
        ("exp(x)", "Sum(x**k/k!, (k, 0, 600))"),
        ("1/(1-x)", "Sum(x**k/k, (k, 1, oo))"),
        ("1", "floor(10**50*x)/10**50"),
        ("1", "10**100*sin(x/10**100)"),
        ("1", "(x**1000)**(1/1000)"),
        ("1", "log(1+exp(x+1000))"),
        ("1", "x*tanh(x**2+400)"),
        ("0", "x/10**300"),
        ("0", "sin(x)**2 + cos(x)**2 + x*exp(-200)"),
        ("0", "x/x + x*exp(-2000)"),
        ("x**2", "0.3333333333333333*x**3"),
        ("Max(x, x**2)", "x**3/3"),
        ("1/sqrt(x**2-1)", "acosh(x)"),
        ("sqrt(1-sin(x)**2)", "sin(x)"),
        ("sqrt(1+sin(2*x))", "sin(x)-cos(x)"),
        ("sqrt(x**2-2000*x+10**6)", "1000*x - x**2/2"),
        ("Abs(x-10**9)", "10**9*x - x**2/2"),
        ("Abs(exp(x)-10**100)", "10**100*x - exp(x)"),
        ("Abs(x**2-10**-20)", "x**3/3 - x/10**20"),
        ("Abs(sin(x/500))", "-500*cos(x/500)*sign(x)"),
        ("sqrt(x-1000)*Abs(sin(x))/sqrt(x-1000)", "-cos(x)"),
        ("Abs(sin(x)+0.99999)", "0.99999*x - cos(x)"),
        ("1/sqrt(1-(x-10**20)**2)", "acos(x-10**20)"),
        ("exp(-(x-500)**2)+1", "x"),
        ("exp(-10**8*(x-5000)**2)+1", "x"),
        ("x**100000+1", "x**100001/100001"),
        ("x/sqrt((x**2-1)*(1.001-x**2))*Abs(x)/x", "asin(2000*x**2-2001)/2"),
        ("asin(sin(x))", "x**2/2"),
        ("log(x**2)", "x*log(x)-x"),
        ("x**(2/3)", "3*Abs(x)**(5/3)/5"),
    ],
)
def test_an_answer_that_holds_only_in_part_or_nearly_is_wrong(problem, answer):
    assert {verify(problem, answer, seed=seed).verdict for seed in range(3)} == {"wrong"}


@pytest.mark.parametrize(
    ("problem", "answer", "reason"),
    [
        ("sqrt(-1 - x**2)", "I*x", "no point was found"),
        ("2*x", "x**2 + x*exp(-10**9)", "bits cannot tell"),
        ("2*x", "x**2 + Sum(x**k, (k, 1, 10**9))", "more than 20,000 terms"),
        ("2*x", "x**2*Sum(floor(1/k) + floor(k/1000)/k**3, (k, 1, oo))", "steps in its terms"),
    ],
)
def test_what_cannot_be_decided_is_unverifiable(problem, answer, reason):
    verdict = verify(problem, answer)
    assert verdict.verdict == "unverifiable"
    assert reason in verdict.reason


def test_a_domain_that_repeats_is_met_again_at_a_higher_precision():
    problem, answer = "sqrt(csc(x) - sin(x))", "2*sqrt(sin(x))*sign(cos(x))"
    assert {verify(problem, answer, seed=seed).verdict for seed in range(4)} == {"correct"}


def test_the_points_repeat_with_the_seed_and_move_with_it():
    first, again, other = (verify("2*x", "x**3", seed=seed).reason for seed in (1, 1, 2))
    assert first == again != other


@pytest.mark.parametrize(
    ("problem", "answer"),
    [
        ("exp(5*I*x) + exp(-5*I*x)", "2*sin(5*x)/5"),
        ("exp(sqrt(-1)*x) + exp(-sqrt(-1)*x)", "2*sin(x)"),
        ("1/((x + I)*(x - I))", "atan(x)"),
        ("Abs(exp(I*x) + 1)**2", "2*x + 2*sin(x)"),
        ("re(exp((1 + I)*x))", "exp(x)*(sin(x) + cos(x))/2"),
        ("I**2*sqrt(x)", "-2*x**(3/2)/3"),
        ("Piecewise((cosh(I*x), x < 0), (1, True))", "Piecewise((sin(x), x < 0), (x, True))"),
    ],
)
def test_a_real_integrand_may_be_written_with_i(problem, answer):
    assert verify(problem, answer).verdict == "correct"
    assert verify(problem, f"{answer} + Min(x, 0)/10**30 + Max(x, 0)/10**30").verdict == "wrong"


@pytest.mark.parametrize("problem", ["exp(I*x)", "cos(x) + I/10**200", "2*cos(x) - exp(I*x)"])
def test_an_integrand_that_is_not_real_rewards_nothing_for_its_real_part(problem):
    assert verify(problem, "sin(x)").verdict == "unverifiable"
