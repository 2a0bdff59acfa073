import pytest
from flint import arb, ctx
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from ladder.builtin.integration.expression import PI, Number, Symbol, call
from ladder.builtin.integration.notation import parse, read_problem, show
from ladder.builtin.integration.numerics.evaluation import evaluate
from ladder.builtin.integration.symbolic import to_sympy
from ladder.builtin.integration.verifier import verify
from ladder.errors import UnreadableError

pytestmark = pytest.mark.slow

X = Symbol("x")
POINTS = [arb(point) for point in (-2.3, -0.61, 0.37, 1.9)]
FRAGMENTS = r"""x 2 0.5 e pi I oo C + - * / ** ^ ( ) [ ] { } | , = < ! _ dx sin log sqrt Abs floor Max Sum
    Piecewise True \frac \sqrt \int \sum \left \right \boxed \begin{cases} \end{cases} & ² √ ½
    $ . (k,1,3) k \{ \} J_0 K psi _2F_1 ; ]_0^1 |_0^1 d/dx \int_0^1 integrate(x,x)"""


def trees(functions, exponents):
    def grow(inner):
        return st.one_of(
            st.builds(call, st.sampled_from(["Add", "Mul", "Div"]), inner, inner),
            st.builds(call, st.sampled_from(["Neg", *functions]), inner),
            st.builds(call, st.just("Pow"), inner, exponents(inner)),
        )

    leaves = st.sampled_from([X, X, X, PI, Number("1"), Number("2"), Number("7"), Number("0.25")])
    return st.recursive(leaves, grow, max_leaves=7)


ANY_TREE = trees(["sin", "exp", "Abs", "factorial"], lambda inner: inner)
SMOOTH_TREE = trees(
    ["sin", "cos", "tan", "exp", "log", "sqrt", "atan", "asin", "sinh", "tanh", "erf"],
    lambda _: st.sampled_from([parse(power) for power in ("2", "3", "-1", "3/2")]),
)


def values(tree):
    with ctx.workprec(200):
        return evaluate(tree, "x", POINTS)


@settings(max_examples=150)
@given(SMOOTH_TREE, st.sampled_from(["x/10**30", "sin(x)/1000", "exp(-x**2)", "x*exp(-200)"]))
def test_a_function_is_an_antiderivative_of_its_derivative_until_it_is_perturbed(tree, perturbation):
    assume(any(value.is_finite() and abs(value) < 1e30 for value in values(tree)))
    # SymPy's derivative, so that ours is not checked against itself.
    slope = to_sympy(tree).diff(to_sympy(X))
    # SymPy's simplifications may widen the domain, which adding 0*F undoes.
    problem = f"integrate({slope} + 0*({show(tree)}), x)"
    assert verify(problem, show(tree)).verdict == "correct"
    assert verify(problem, f"{show(tree)} + {perturbation}").verdict == "wrong"


@settings(max_examples=300)
@given(ANY_TREE)
def test_printing_and_parsing_round_trips(tree):
    text = show(tree)
    again = parse(text)
    assert show(again) == text
    for before, after in zip(values(tree), values(again), strict=True):
        assert before.overlaps(after)


@settings(max_examples=500)
@given(st.text(max_size=40) | st.lists(st.sampled_from(FRAGMENTS.split()), max_size=12).map(" ".join))
def test_arbitrary_text_never_raises(text):
    for problem, answer in (("cos(x)**5", text), ("integrate(x, (x, 0, 37))", text), (text, "erfi(x)")):
        assert not verify(problem, answer)
    try:
        integral = read_problem(text)
    except UnreadableError:
        return
    assert show(read_problem(show(integral))) == show(integral)
