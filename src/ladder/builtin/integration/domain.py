"""Integration, as LADDER's first domain."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path

from ladder.builtin.integration.bounds import with_bounds
from ladder.builtin.integration.fingerprint import fingerprint
from ladder.builtin.integration.neighbours import neighbours
from ladder.builtin.integration.notation import mathml, read_answer, read_problem, show
from ladder.builtin.integration.prompts import PERSONAS, PROMPTS, TRANSFORMATIONS
from ladder.builtin.integration.relatedness import is_related
from ladder.builtin.integration.rules import rewrite
from ladder.builtin.integration.verifier import PROTOCOLS, load_protocol, verify
from ladder.domain import Domain, Fingerprint, Pair, Rewrite, Verdict

SETS = Path(__file__).with_name("sets")

# Screening asks several things of one text in a row, and many variants share a parent.
_read = lru_cache(maxsize=1024)(read_problem)


class Integration(Domain):
    prompts = PROMPTS
    personas = PERSONAS
    transformations = TRANSFORMATIONS
    protocols = PROTOCOLS
    needs = ()
    # The verifier decides without an official answer, and a wrong one must not steer training.
    trains_with_reference = False
    spelling_advice = "In a formula, write a sign with no space and a factor with *, as in -x or 2*x"

    def __init__(self) -> None:
        self.problem_sets = {path.stem: path for path in sorted(SETS.glob("[!.]*"))}

    def read(self, text: str) -> str:
        return show(_read(text))

    def with_columns(self, problem: str, cells: Mapping[str, str], *, as_typed: bool) -> str:
        return with_bounds(problem, cells, self.read, as_typed=as_typed)

    def verify(
        self,
        problem: str,
        answer: str,
        *,
        reference: str | None = None,
        protocol: str = "exact",
        seed: int = 0,
    ) -> Verdict:
        return verify(problem, answer, reference=reference, protocol=protocol, seed=seed)

    def prepare(self, protocol: str) -> None:
        load_protocol(protocol)

    def fingerprint(self, problem: str) -> Fingerprint | None:
        return fingerprint(_read(problem))

    def is_related(self, variant: str, parent: str) -> bool:
        return is_related(_read(variant), _read(parent))

    def is_solvable(self, problem: str) -> bool:
        # Grading does without SymPy, which is slow to load.
        from ladder.builtin.integration.solvability import has_closed_form

        return has_closed_form(_read(problem))

    def typeset(self, problem: str, answer: str | None = None) -> str:
        return mathml(_read(problem)) if answer is None else mathml(*read_answer(answer, _read(problem)))

    def rewrite(self, problem: str) -> Sequence[Rewrite]:
        return rewrite(_read(problem))

    def neighbours(self, problem: str) -> Sequence[Rewrite]:
        return neighbours(_read(problem))

    # These import SymPy, to tidy with, when they are first used.

    def relabel(self, problem: str, answer: str) -> Sequence[Pair]:
        from ladder.builtin.integration.hindsight.pairs import relabelled

        return relabelled(_read(problem), answer)

    def tidy(self, problem: str, answer: str) -> str:
        from ladder.builtin.integration.hindsight.pairs import tidied

        return tidied(_read(problem), answer)

    def vary(self, problem: str, answer: str, *, seed: int) -> Sequence[Pair]:
        from ladder.builtin.integration.hindsight.pairs import varied

        return varied(_read(problem), answer, seed)

    def compose(self, problem: str, answer: str, *, other: str, seed: int) -> Sequence[Pair]:
        from ladder.builtin.integration.hindsight.pairs import composed

        return composed(_read(problem), answer, other, seed)

    def combine(self, problem: str, *, near: Sequence[str], known: Sequence[str]) -> str | None:
        from ladder.builtin.integration.hindsight.pairs import combined

        return combined(_read(problem), near, known)
