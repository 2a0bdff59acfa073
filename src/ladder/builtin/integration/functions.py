"""Every function that the grammar knows, with its value, its derivative and where it stops being analytic."""

from collections.abc import Callable
from dataclasses import dataclass
from operator import methodcaller
from typing import Any

from flint import acb, arb

Ball = Any
"""An `arb` or an `acb`. They share their methods' names, but no base class."""

NAN = arb.nan()
_CLEAR_OF_A_JUMP = arb(2) ** -32


@dataclass(frozen=True)
class Function:
    """The formulas call the last argument `u`, and those before it `a` and `b`."""

    value: Callable[..., Ball]
    """Takes complex balls to a complex one, and real to real, with NaN where the function is not real."""
    derivative: str | None
    """With respect to `u`."""
    breaks: tuple[str, ...] = ()
    """The function is analytic, poles aside, while none of these is zero or infinite."""
    arity: int = 1


def real_part_if_real(ball: Ball) -> arb:
    return ball.real if ball.imag.contains(0) else NAN


def _complex(value: Callable[..., acb]) -> Callable[..., Ball]:
    """Extend to real balls a function that Arb has for complex ones."""

    def extended(*balls: Ball) -> Ball:
        result = value(*map(acb, balls))
        return real_part_if_real(result) if isinstance(balls[-1], arb) else result

    return extended


def _real(value: Callable[..., arb]) -> Callable[..., Ball]:
    """Extend to complex balls a function that only real numbers have."""

    def extended(*balls: Ball) -> Ball:
        if isinstance(balls[-1], arb):
            return value(*balls)
        reals = [real_part_if_real(ball) for ball in balls]
        return acb(value(*reals) if all(real.is_finite() for real in reals) else NAN)

    return extended


def _floor(u: arb) -> arb:
    # A wide result would let floor(N*x)/N pass for x, though its derivative is zero.
    result = u.floor()
    return result if result.is_exact() and u.rad() < _CLEAR_OF_A_JUMP else NAN


def _sign(u: arb) -> arb:
    result = u.sgn()
    return result if result.is_exact() else NAN


def _binomial(a: Ball, u: Ball) -> Ball:
    if u.is_exact() and u.contains_integer() and u.real >= 0:
        return (a - u + 1).rising(u) * (u + 1).rgamma()
    return (a + 1).gamma() * (u + 1).rgamma() * (a - u + 1).rgamma()


def _double_factorial(u: arb) -> arb:
    if not (u.is_exact() and u.contains_integer() and u >= -1):
        return NAN
    even = arb(2) ** (u / 2) * (u / 2 + 1).gamma()
    return even if (u / 2).contains_integer() else even * (2 / arb.pi()).sqrt()


def _method(name: str, derivative: str, *breaks: str) -> Function:
    return Function(methodcaller(name), derivative, breaks)


def _of_reciprocal(name: str, derivative: str, *breaks: str) -> Function:
    return Function(lambda u: getattr(1 / u, name)(), derivative, breaks)


def _with_parameter(name: str, derivative: str, *breaks: str) -> Function:
    return Function(_complex(lambda a, u: getattr(u, name)(a)), derivative, breaks, arity=2)


_UNIT = ("u - 1", "u + 1")
_INTEGERS = ("sin(pi*u)",)

FUNCTIONS = {
    "exp": _method("exp", "exp(u)"),
    "log": _method("log", "1/u", "u"),
    "sqrt": _method("sqrt", "1/(2*sqrt(u))", "u"),
    "sin": _method("sin", "cos(u)"),
    "cos": _method("cos", "-sin(u)"),
    "tan": _method("tan", "sec(u)**2"),
    "cot": _method("cot", "-csc(u)**2"),
    "sec": _method("sec", "sec(u)*tan(u)"),
    "csc": _method("csc", "-csc(u)*cot(u)"),
    "sinh": _method("sinh", "cosh(u)"),
    "cosh": _method("cosh", "sinh(u)"),
    "tanh": _method("tanh", "sech(u)**2"),
    "coth": _method("coth", "-csch(u)**2"),
    "sech": _method("sech", "-sech(u)*tanh(u)"),
    "csch": _method("csch", "-csch(u)*coth(u)"),
    "asin": _method("asin", "1/sqrt(1 - u**2)", *_UNIT),
    "acos": _method("acos", "-1/sqrt(1 - u**2)", *_UNIT),
    "atan": _method("atan", "1/(1 + u**2)", "u"),
    "acot": Function(lambda u: u + arb.pi() / 2 if u == 0 else (1 / u).atan(), "-1/(1 + u**2)", ("u",)),
    "asec": _of_reciprocal("acos", "1/(u**2*sqrt(1 - 1/u**2))", *_UNIT),
    "acsc": _of_reciprocal("asin", "-1/(u**2*sqrt(1 - 1/u**2))", *_UNIT),
    "asinh": _method("asinh", "1/sqrt(u**2 + 1)", "u"),
    "acosh": _method("acosh", "1/(sqrt(u - 1)*sqrt(u + 1))", *_UNIT),
    "atanh": _method("atanh", "1/(1 - u**2)", *_UNIT),
    "acoth": _of_reciprocal("atanh", "1/(1 - u**2)", *_UNIT),
    "asech": _of_reciprocal("acosh", "-1/(u**2*sqrt(1/u - 1)*sqrt(1/u + 1))", "u", *_UNIT),
    "acsch": _of_reciprocal("asinh", "-1/(u**2*sqrt(1 + 1/u**2))", "u"),
    "atan2": Function(_real(arb.atan2), None, ("a", "u"), arity=2),
    "sinc": _method("sinc", "(cos(u) - sinc(u))/u"),
    # Pieces and steps.
    "Abs": Function(lambda u: type(u)(abs(u)), None, ("u",)),
    "re": Function(lambda u: type(u)(u.real), None),
    "im": Function(lambda u: type(u)(u.imag), None),
    "sign": Function(_real(_sign), "0", ("u",)),
    "Heaviside": Function(_real(lambda u: (_sign(u) + 1) / 2), "0", ("u",)),
    "floor": Function(_real(_floor), "0", _INTEGERS),
    "ceiling": Function(_real(lambda u: -_floor(-u)), "0", _INTEGERS),
    "frac": Function(_real(lambda u: u - _floor(u)), "1", _INTEGERS),
    "Max": Function(_real(arb.max), None, ("a - u",), arity=2),
    "Min": Function(_real(arb.min), None, ("a - u",), arity=2),
    # Special functions.
    "erf": _method("erf", "2*exp(-u**2)/sqrt(pi)"),
    "erfc": _method("erfc", "-2*exp(-u**2)/sqrt(pi)"),
    "erfi": _method("erfi", "2*exp(u**2)/sqrt(pi)"),
    "fresnels": _method("fresnel_s", "sin(pi*u**2/2)"),
    "fresnelc": _method("fresnel_c", "cos(pi*u**2/2)"),
    "Ei": _method("ei", "exp(u)/u", "u"),
    "Si": _method("si", "sinc(u)"),
    "Ci": _method("ci", "cos(u)/u", "u"),
    "Shi": _method("shi", "sinh(u)/u"),
    "Chi": _method("chi", "cosh(u)/u", "u"),
    "li": _method("li", "1/log(u)", "u", "u - 1"),
    "Li": Function(lambda u: u.li() - arb(2).li(), "1/log(u)", ("u", "u - 1")),
    "expint": _with_parameter("expint", "-expint(a - 1, u)", "u"),
    "polylog": _with_parameter("polylog", "polylog(a - 1, u)/u", "u - 1"),
    "LambertW": _method("lambertw", "1/(u + exp(LambertW(u)))", "u + exp(-1)"),
    "gamma": _method("gamma", "gamma(u)*polygamma(0, u)"),
    "loggamma": _method("lgamma", "polygamma(0, u)", "u"),
    "polygamma": _with_parameter("polygamma", "polygamma(a + 1, u)"),
    "lowergamma": _with_parameter("gamma_lower", "u**(a - 1)*exp(-u)", "u"),
    "uppergamma": _with_parameter("gamma_upper", "-u**(a - 1)*exp(-u)", "u"),
    "factorial": Function(lambda u: (u + 1).gamma(), "factorial(u)*polygamma(0, u + 1)"),
    "factorial2": Function(_real(_double_factorial), None),
    "binomial": Function(_binomial, None, arity=2),
    "zeta": Function(methodcaller("zeta"), None),
    "HurwitzZeta": Function(_complex(acb.zeta), "-a*zeta(a + 1, u)", ("u",), arity=2),
    "besselj": _with_parameter("bessel_j", "(besselj(a - 1, u) - besselj(a + 1, u))/2", "u"),
    "bessely": _with_parameter("bessel_y", "(bessely(a - 1, u) - bessely(a + 1, u))/2", "u"),
    "besseli": _with_parameter("bessel_i", "(besseli(a - 1, u) + besseli(a + 1, u))/2", "u"),
    "besselk": _with_parameter("bessel_k", "-(besselk(a - 1, u) + besselk(a + 1, u))/2", "u"),
    "elliptic_k": Function(_complex(acb.elliptic_k), None, ("u - 1",)),
    "elliptic_f": Function(_complex(acb.elliptic_f), None, ("1 - u*sin(a)**2",), arity=2),
    "elliptic_e": Function(_complex(acb.elliptic_e_inc), None, ("1 - u*sin(a)**2",), arity=2),
}
