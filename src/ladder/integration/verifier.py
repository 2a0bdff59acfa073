"""Read a problem and an answer, and hand them to a protocol."""

from functools import lru_cache
from importlib import import_module

from ladder.domain import Verdict
from ladder.errors import UnreadableError
from ladder.integration.notation import read_answer, read_problem
from ladder.integration.undecided import UndecidedError

PROTOCOLS = ("exact", "paper")

_read_problem = lru_cache(maxsize=1024)(read_problem)


def verify(
    problem: str, answer: str, *, reference: str | None = None, protocol: str = "exact", seed: int = 0
) -> Verdict:
    """Grade an answer in this process, with no time limit. `ladder.verify` does the same in a worker."""
    # Imported on demand, because the paper's protocol loads SymPy.
    check = import_module(f"ladder.integration.protocols.{protocol}").check
    try:
        integral = _read_problem(problem)
    except UnreadableError as error:
        return Verdict("unverifiable", f"the problem cannot be read: {error}")
    try:
        forms = read_answer(answer, integral)
    except UnreadableError as error:
        return Verdict("wrong", f"the answer is refused: {error}")
    try:
        official = read_answer(reference, integral)[0] if reference and integral.bounds else None
    except UnreadableError as error:
        return Verdict("unverifiable", f"the reference cannot be read: {error}")
    try:
        for form in forms:
            verdict: Verdict = check(integral, form, official, seed)
            if not verdict:
                break
    except UndecidedError as error:
        return Verdict("unverifiable", str(error))
    return verdict
