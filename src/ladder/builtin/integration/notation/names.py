"""The many names of each function and constant, and the one tree that each call stands for."""

from collections.abc import Callable
from functools import partial, reduce

from ladder.builtin.integration.expression import (
    ONE,
    PI,
    TRUE,
    TWO,
    ZERO,
    Call,
    Constant,
    Expression,
    Number,
    Symbol,
    call,
)
from ladder.builtin.integration.functions import FUNCTIONS
from ladder.errors import UnreadableError

_CIRCULAR = ("sin", "cos", "tan", "cot", "sec", "csc")
INVERSES = {name + h: f"a{name}{h}" for name in _CIRCULAR for h in ("", "h")}

CONSTANTS = {
    **dict.fromkeys(("pi", "Pi", "PI"), "pi"),
    **dict.fromkeys(("oo", "inf", "Inf", "infty", "infinity", "Infinity"), "oo"),
    **dict.fromkeys(("EulerGamma", "euler_gamma"), "EulerGamma"),
    **dict.fromkeys(("True", "otherwise", "else"), "True"),
    "Catalan": "Catalan",
    "GoldenRatio": "GoldenRatio",
}
TWO_MEANINGS = {
    "si": "write Si(x), or Si(x) - pi/2",
    "chi": "write Chi(x) for the hyperbolic cosine integral",
}
_RELATIONS = {"Eq": "Eq", "Ne": "Ne", "Lt": "<", "Le": "<=", "Gt": ">", "Ge": ">="}


def _log(u: Expression, base: Expression) -> Call:
    return call("Div", call("log", u), call("log", base))


def _root(u: Expression, degree: Expression) -> Call:
    return call("Pow", u, call("Div", ONE, degree))


def _mod(u: Expression, modulus: Expression) -> Call:
    return call("Mul", modulus, call("frac", call("Div", u, modulus)))


def _beta(a: Expression, b: Expression) -> Call:
    return call("Div", call("Mul", call("gamma", a), call("gamma", b)), call("gamma", call("Add", a, b)))


def _harmonic(u: Expression) -> Call:
    return call("Add", call("polygamma", ZERO, call("Add", u, ONE)), Constant("EulerGamma"))


def _elliptic(kind: str, *args: Expression) -> Expression:
    return apply(f"elliptic_{kind.lower()}", args)


# By name and number of arguments.
_SHORTHANDS: dict[tuple[str, int], Callable[..., Expression]] = {
    ("log", 2): _log,
    ("log2", 1): lambda u: _log(u, TWO),
    ("log10", 1): lambda u: _log(u, Number("10")),
    ("root", 2): _root,
    ("cbrt", 1): lambda u: _root(u, Number("3")),
    ("fourthroot", 1): lambda u: _root(u, Number("4")),
    ("Pow", 2): lambda base, power: call("Pow", base, power),
    ("Rational", 2): lambda top, bottom: call("Div", top, bottom),
    ("Rational", 1): lambda u: u,
    ("Mod", 2): _mod,
    ("E1", 1): lambda u: call("expint", ONE, u),
    ("Li2", 1): lambda u: call("polylog", TWO, u),
    ("digamma", 1): lambda u: call("polygamma", ZERO, u),
    ("polygamma", 1): lambda u: call("polygamma", ZERO, u),
    ("trigamma", 1): lambda u: call("polygamma", ONE, u),
    ("zeta", 2): partial(call, "HurwitzZeta"),
    ("beta", 2): _beta,
    ("harmonic", 1): _harmonic,
    ("log1p", 1): lambda u: call("log", call("Add", ONE, u)),
    ("expm1", 1): lambda u: call("Add", call("exp", u), call("Neg", ONE)),
    ("arg", 1): lambda u: call("atan2", call("im", u), call("re", u)),
    ("Heaviside", 2): lambda u, at_zero: call(
        "Piecewise", at_zero, call("Eq", u, ZERO), call("Heaviside", u), TRUE
    ),
    ("gamma", 2): lambda a, u: call("uppergamma", a, u),
    ("elliptic_e", 1): lambda m: call("elliptic_e", call("Div", PI, TWO), m),
    **{(f"Elliptic{kind}", count): partial(_elliptic, kind) for kind in "KEF" for count in (1, 2)},
    **{(name, 2): partial(call, relation) for name, relation in _RELATIONS.items()},
}
_FORMS = ("Integral", "Derivative", "Sum", "Product", "Piecewise", "And", "Or", "hyper")
_SYNONYMS = {
    "log": "ln",
    "log10": "lg",
    "exp": "exp_polar",
    "tan": "tg",
    "cot": "ctg cotan",
    "csc": "cosec",
    "csch": "cosech",
    "atan": "arctg",
    "acsc": "arccosec",
    "atan2": "arctan2",
    "Abs": "fabs",
    "sign": "sgn signum",
    "ceiling": "ceil",
    "binomial": "binom dbinom tbinom comb",
    "Ei": "expi expintegralei",
    "Si": "sinintegral",
    "Ci": "cosintegral",
    "Shi": "sinhintegral",
    "Chi": "coshintegral",
    "li": "logintegral",
    "expint": "expintegrale expn",
    "LambertW": "productlog",
    "harmonic": "harmonicnumber",
    "frac": "fractionalpart",
    "besselj": "jv",
    "bessely": "yv",
    "elliptic_k": "ellipk",
    "elliptic_e": "ellipe ellipeinc",
    "elliptic_f": "ellipf ellipkinc",
    "hyper": "hypergeometricpfq",
    "root": "real_root",
    "Pow": "power",
    "Rational": "integer float fraction",
    "Integral": "integrate",
    "Derivative": "diff",
    "Sum": "summation",
}
_EXACT = {*FUNCTIONS, *_FORMS, *(name for name, _ in _SHORTHANDS)}
_CASELESS = {
    **{name.lower(): name for name in sorted(_EXACT - _RELATIONS.keys())},
    **{synonym: name for name, synonyms in _SYNONYMS.items() for synonym in synonyms.split()},
    **{prefix + name: inverse for name, inverse in INVERSES.items() for prefix in ("arc", "ar", "arg")},
}
del _CASELESS["or"], _CASELESS["and"]  # In lower case they join two answers.


def function_named(word: str) -> str | None:
    return word if word in _EXACT else _CASELESS.get(word.lower())


def apply(name: str, args: tuple[Expression, ...]) -> Expression:
    """Return the tree of a call, or raise `UnreadableError` if the arguments do not fit the function."""
    if name in FUNCTIONS and FUNCTIONS[name].arity == len(args):
        return Call(name, args)
    if shorthand := _SHORTHANDS.get((name, len(args))):
        return shorthand(*args)
    match name, args:
        case "Max" | "Min" | "And" | "Or", (_, _, *_):
            return reduce(lambda left, right: call(name, left, right), args)
        case "Sum" | "Product" | "Integral", (body, Call("Tuple", (Symbol(), _, _) as limits)):
            return call(name, body, *limits)
        case ("Integral", (_,) | (_, Symbol()) | (_, Symbol(), _, _)) | ("Derivative", (_, Symbol())):
            return Call(name, args)
        case "Derivative", (inner, Symbol() as by, Number("1" | "2" | "3" | "4" as order)):
            return reduce(lambda node, _: call(name, node, by), range(int(order)), inner)
        case "hyper", (top, bottom, u):
            return call(name, _as_tuple(top), _as_tuple(bottom), u)
        case "Piecewise", (_, *_) if all(len(_as_tuple(piece).args) == 2 for piece in args):
            return Call(name, tuple(part for piece in args for part in _as_tuple(piece).args))
    raise UnreadableError(f"the arguments do not fit {name}")


def apply_with_subscript(name: str, below: Expression, args: tuple[Expression, ...]) -> Expression:
    if name == "log":
        return apply(name, (*args, below))
    if name in ("Li", "li"):
        return apply("polylog", (below, *args))
    if name.startswith("bessel") or name in ("polygamma", "harmonic"):
        return apply(name, (below, *args))
    raise UnreadableError(f"{name} takes no subscript")


def _as_tuple(node: Expression) -> Call:
    return node if isinstance(node, Call) and node.name == "Tuple" else call("Tuple", node)
