"""Read a problem and an answer, and hand them to a protocol."""

import hashlib
from functools import cache, lru_cache
from importlib import import_module
from types import ModuleType

from flint import ctx

from ladder.builtin.integration.decimals import as_rounded
from ladder.builtin.integration.expression import Expression, free_symbols
from ladder.builtin.integration.notation import read_problem
from ladder.builtin.integration.notation.reading import read_worked_answer
from ladder.builtin.integration.numerics.evaluation import evaluate_constant
from ladder.builtin.integration.protocols.definite import is_contradicted
from ladder.builtin.integration.reference import read_reference
from ladder.builtin.integration.undecided import UndecidedError
from ladder.domain import Verdict
from ladder.errors import UnreadableError

PROTOCOLS = ("exact", "paper")

_read_problem = lru_cache(maxsize=1024)(read_problem)


def verify(
    problem: str, answer: str, *, reference: str | None = None, protocol: str = "exact", seed: int = 0
) -> Verdict:
    """Grade an answer in this process, with no time limit. `ladder.verify` does the same in a worker."""
    check = load_protocol(protocol).check
    try:
        integral = _read_problem(problem)
    except UnreadableError as error:
        return Verdict("unverifiable", f"the problem cannot be read: {error}")
    try:
        (first, *others), steps = read_worked_answer(answer, integral)
    except UnreadableError as error:
        return Verdict("wrong", f"the answer is refused: {error}")
    official = read_reference(reference, integral) if reference and integral.bounds else None
    if integral.bounds:
        others = [form for form in others if not _is_rounding_of(form, first)]
    # With the answer in the seed, an answer built to pass at certain points is tested at others.
    digest = hashlib.sha256(ascii((seed, problem, answer)).encode()).digest()

    def check_all_forms(official: Expression | None) -> Verdict:
        for form in (first, *others, *filter(_has_value, steps)):
            verdict: Verdict = check(integral, form, official, int.from_bytes(digest))
            if not verdict:
                break
        return verdict

    try:
        if official is None or is_contradicted(official, integral, thoroughly=False):
            return check_all_forms(None)
        verdict = check_all_forms(official)
        # A slow quadrature is worth its time only before the reference rejects an answer.
        if not verdict and is_contradicted(official, integral, thoroughly=True):
            return check_all_forms(None)
    except UndecidedError as error:
        return Verdict("unverifiable", str(error))
    return verdict


@cache
def load_protocol(name: str) -> ModuleType:
    """Import on demand, because the paper's protocol loads SymPy."""
    return import_module(f"ladder.builtin.integration.protocols.{name}")


def _has_value(step: Expression) -> bool:
    with ctx.workprec(256):
        return not free_symbols(step) and bool(evaluate_constant(step, "complex").is_finite())


def _is_rounding_of(form: Expression, exact: Expression) -> bool:
    """`pi/4 ≈ 0.785` is one answer, however few digits follow it."""
    if (rounded := as_rounded(form)) is None:
        return False
    with ctx.workprec(256):
        try:
            return rounded.fits(evaluate_constant(exact, "complex"))
        except UndecidedError:
            return False
