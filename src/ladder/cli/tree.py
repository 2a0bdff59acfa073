"""`ladder tree`: prints a run's variant trees."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated

import typer

from ladder.curriculum.findings import Account
from ladder.curriculum.funnel import funnel
from ladder.data import RULES, Variant
from ladder.errors import LadderError
from ladder.process.output import printable
from ladder.runs.location import open_folder
from ladder.runs.summary import read_account
from ladder.storage.files import read_records

MAX_PROBLEM_SHOWN = 200
HINT_LABELS = {
    "solution": "start of the solution",
    "rollout": "start of a right rollout",
    "masked": "masked answer",
    "choices": "choices",
}

Children = Mapping[str | None, Sequence[Variant]]


def tree(
    run: Annotated[str, typer.Argument(help="A run's folder.")],
    root: Annotated[str | None, typer.Option(help="Print only the tree of the root with this id.")] = None,
    everything: Annotated[bool, typer.Option("--all", help="Print what screening dropped too.")] = False,
) -> None:
    """Print a run's variant trees, with probed pass rates, solved roots and each node's SFT examples."""
    with open_folder(run, writing=False) as folder:
        path = folder.screened if folder.screened.exists() else folder.variants
        if not path.exists():
            raise LadderError(
                f"{run} has no variants.jsonl. Give the --out folder of a run that has written them."
            )
        account = read_account(folder)
        variants = [v for v in (*read_records(path, Variant), *account.grown) if root in (None, v.root)]
    if root is not None and not variants:
        raise LadderError(f"{run} has no root with the id {root!r}. Leave out --root to see them all.")

    children: dict[str | None, list[Variant]] = defaultdict(list)
    for variant in sorted(variants, key=lambda variant: -variant.depth):
        # The deepest come first, so that a dropped node is shown if anything under it is.
        if everything or variant.status in (None, "kept") or variant.parent is None or variant.id in children:
            children[variant.parent].append(variant)
    never_solved = set(funnel(variants).roots_without_ground)
    for top in children[None]:
        note = "  (nothing in this tree was solved)" if top.id in never_solved else ""
        typer.echo(f"{_shortened(top.id)}: {_label(top, account)}{note}")
        for line in _branches(top, children, account, indent=""):
            typer.echo(line)


def _branches(node: Variant, children: Children, account: Account, indent: str) -> Iterator[str]:
    below = children.get(node.id, ())
    for position, child in enumerate(below, start=1):
        fork, rail = ("└─ ", "   ") if position == len(below) else ("├─ ", "│  ")
        yield indent + fork + _label(child, account)
        yield from _branches(child, children, account, indent + rail)


def _label(node: Variant, account: Account) -> str:
    parts = [_shortened(node.problem)]
    if node.hint:
        parts = [f"[{HINT_LABELS[node.hint.kind]}] {_shortened(node.hint.text)}"]
    if node.pass_rate is not None:
        parts.append(f"pass {node.pass_rate:.0%}")
    if node.writer == RULES:
        parts.append("[by rule]")
    if node.status not in (None, "kept"):
        parts.append(f"[{node.status}]")
    return "  ".join([*parts, *(f"[{note}]" for note in account.notes(node))])


def _shortened(text: str) -> str:
    return printable(text[:MAX_PROBLEM_SHOWN]) + ("…" if len(text) > MAX_PROBLEM_SHOWN else "")
