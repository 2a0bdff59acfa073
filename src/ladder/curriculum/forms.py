"""Tells a duplicate from another form of the same problem, and bounds the forms of one problem.

An identity, as the gate and the stored trees have it, is that of the fingerprint followed by its form.
"""

from collections import defaultdict
from collections.abc import Iterable

from ladder.domain import Fingerprint

# A writer can pad one problem in endless ways, and all of them have one answer.
FREE_FORMS = 8
# Those beyond the free ones must be the shortest so far, so that padded forms do not keep the simplest out.
MAX_FORMS = 12

_BEFORE_FORM = "\x1f"


def identity_of(fingerprint: Fingerprint) -> str:
    """Return what is equal for duplicates."""
    return fingerprint.identity + (_BEFORE_FORM + fingerprint.form if fingerprint.form else "")


def without_form(identity: str) -> str:
    """Return what is equal for all forms of a problem."""
    return identity.partition(_BEFORE_FORM)[0]


class Forms:
    """A set of identities, grouped by problem. It includes those of `earlier`, and leaves that as it is."""

    def __init__(self, identities: Iterable[str] = (), *, earlier: "Forms | None" = None) -> None:
        self._earlier = earlier
        self._by_problem: dict[str, set[str]] = defaultdict(set)
        for identity in identities:
            self.add(identity)

    def add(self, identity: str) -> None:
        self._by_problem[without_form(identity)].add(identity)

    def has_room_for(self, identity: str) -> bool:
        """Whether it is a new form, of a problem that does not have enough of them."""
        problem = without_form(identity)
        forms = self._forms_of(problem)
        # An identity without a form, as in a tree that an earlier release stored, may be any of them.
        if identity in forms or problem in forms or len(forms) >= MAX_FORMS:
            return False
        return len(forms) < FREE_FORMS or len(identity) < min(map(len, forms))

    def _forms_of(self, problem: str) -> set[str]:
        own = self._by_problem.get(problem, set())
        return own | self._earlier._forms_of(problem) if self._earlier else own
