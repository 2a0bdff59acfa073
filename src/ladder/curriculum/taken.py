"""What all the trees have between them, so that top-ups go by what screening will keep."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from ladder.curriculum.forms import Forms
from ladder.curriculum.tree import Tree, screening_order


@dataclass(frozen=True)
class Taken:
    forms: Forms
    """The identities that screening has no more room for. Each top-up adds its own."""
    problems: frozenset[str]
    """The roots and the nodes of the levels. It has no top-up's, as a batch is proposed all at once."""


def take_stock(trees: Sequence[Tree], given: Iterable[str]) -> tuple[list[Tree], Taken]:
    """Mark the nodes that screening will drop as duplicates. `given` are the user's variants' identities."""
    forms = Forms()

    def take(identity: str) -> bool:
        has_room = forms.has_room_for(identity)
        if has_room:
            forms.add(identity)
        return has_room

    for identity in (*(tree.identities[0] for tree in trees if tree.nodes), *given):
        take(identity)
    repeats: list[list[str]] = [[] for _ in trees]
    for at, position in screening_order(trees):
        if not take(trees[at].identities[position]):
            repeats[at].append(trees[at].nodes[position].id)

    problems: set[str] = set()
    for tree in trees:
        levels = tree.nodes[: tree.top_up_starts[0]] if tree.top_ups else tree.nodes
        problems.update(node.problem for node in levels)
    marked = [tree.dropping(ids) for tree, ids in zip(trees, repeats, strict=True)]
    return marked, Taken(forms, frozenset(problems))
