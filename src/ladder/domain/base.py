"""What a kind of problem supplies, and the default for each member."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from types import MappingProxyType
from typing import Protocol, runtime_checkable

from ladder.domain.default_prompts import PERSONAS, TRANSFORMATIONS, Prompts
from ladder.domain.records import Fingerprint, Pair, Rewrite, Transformation, Verdict
from ladder.domain.text_fingerprint import text_family, text_identity
from ladder.errors import UnreadableError


class Domain:
    """A kind of problem. Only `verify` has no default, and `domain_options` go to the constructor.

        class Sums(ladder.Domain):
            def verify(self, problem, answer):
                return answer == str(sum(map(int, problem.split("+"))))

            def size(self, problem):
                return problem.count("+")

    `verify`, `fingerprint` and `is_solvable` run in worker processes that are killed at a deadline, so
    they need no time limit of their own.
    """

    prompts: Prompts = Prompts()
    personas: Sequence[str] = PERSONAS
    transformations: Sequence[Transformation] = TRANSFORMATIONS
    problem_sets: Mapping[str, Path] = MappingProxyType({})
    """Shipped problem files, by the name that `data.train` and `data.test` accept."""
    protocols: Sequence[str] = ("exact",)
    """The ways of verifying an answer. The first gives every score, and by default the rewards too."""
    needs: Sequence[str] | None = None
    """The columns without which `verify` cannot grade, beside those that it names with no default."""
    trains_with_reference: bool = True
    """If false, roots and variants lose their official answers, and only held-out problems keep theirs."""
    spelling_advice: str = ""
    """Added to the refusal of a typed problem that has two meanings, such as `2. x`."""

    def read(self, text: str) -> str:
        """Return the problem as prompts show it, or raise `UnreadableError` with the cause."""
        if not text.strip():
            raise UnreadableError("it is empty")
        return text.strip()

    def with_columns(self, problem: str, cells: Mapping[str, str], *, as_typed: bool) -> str:
        """Join the problem with the parts of it that a table keeps in other columns, such as bounds.

        A run's problem has been through `read`. One that is graded outside a run comes `as_typed`. Raise
        `UnreadableError` if the cells do not fit it.
        """
        return problem

    def read_answer(self, text: str) -> tuple[str, str | None]:
        """Return the key in an official answer, and the working that leads to it, if the text has any."""
        return text, None

    def verify(self, problem: str, answer: str) -> Verdict | bool | float:
        """Grade an answer, the same way each time. A score is between 0 and 1, and only 1 is correct.

        An override adds the keywords that it wants: `reference` for the official answer, any other column of
        the problem, and the settings `protocol` and `seed`. A column without a default is required.
        """
        raise NotImplementedError

    def prepare(self, protocol: str) -> None:
        """Import what that protocol needs. Each grading worker calls this once, before any deadline runs."""

    def extract_answer(self, reply: str) -> str | None:
        """Return the final answer in a finished reply, which is given without its reasoning.

        Unless this is overridden, ladder looks for tags, a box or a line, as the prompt's style asks.
        """
        raise NotImplementedError

    def size(self, problem: str) -> float:
        """Return a number, from 1 up, that grows with difficulty. Small problems are tried first."""
        return len(problem)

    def fingerprint(self, problem: str) -> Fingerprint | None:
        """Return None for a trivial problem. By default problems are compared as text."""
        identity = text_identity(problem)
        return Fingerprint(identity, text_family(problem)) if identity else None

    def is_related(self, variant: str, parent: str) -> bool:
        """Whether the variant is no larger than its parent and brings in nothing new.

        By default only a domain's own `size` is compared, since an easier problem may take more words.
        """
        return not overrides(self, "size") or self.size(variant) <= self.size(parent)

    def is_solvable(self, problem: str) -> bool:
        """Whether the problem is known to have an answer."""
        return True

    def rewrite(self, problem: str) -> Sequence[Rewrite]:
        """Return the easier problems that rules can make of this one. It may name columns, like `verify`."""
        return ()


def overrides(domain: object, method: str) -> bool:
    """Whether the domain has a method of that name, other than the default."""
    own = getattr(domain, method, None)
    return callable(own) and getattr(own, "__func__", own) is not getattr(Domain, method, None)


@runtime_checkable
class Typesetter(Protocol):
    """What a domain may add, for the report to show mathematics in place of plain text."""

    def typeset(self, problem: str, answer: str | None = None) -> str:
        """Return the problem, or else the answer to it, as a MathML element with all text escaped.

        Raise `UnreadableError` for text that cannot be read.
        """


class Hindsight(Protocol):
    """What a domain may add, for training to learn from wrong attempts too. Each method is optional.

    They run in workers, and what they return is verified and screened before it is used. Its answers must
    come from the given ones, which the model wrote, and not from a solver.
    """

    def relabel(self, problem: str, answer: str) -> Sequence[Pair]:
        """Return the problems that a wrong answer, or a part of it, does solve."""

    def tidy(self, problem: str, answer: str) -> str:
        """Return a right answer in the one form that is trained on."""

    def vary(self, problem: str, answer: str, *, seed: int) -> Sequence[Pair]:
        """Change a right answer a little, and return what it then solves."""

    def compose(self, problem: str, answer: str, *, other: str, seed: int) -> Sequence[Pair]:
        """Put a part of the `other` answer into a right answer, and return what that then solves."""

    def combine(self, problem: str, *, near: Sequence[str], known: Sequence[str]) -> str | None:
        """Put an answer together from parts of others. Those in `near` were given to similar problems."""

    def neighbours(self, problem: str) -> Sequence[Rewrite]:
        """Return the equivalent and the harder problems that rules can make of this one."""
