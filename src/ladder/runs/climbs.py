"""Works out each root's climb: which forms of it were solved and when, from the easiest up to the root.

A form is the root, a variant, or the root with a hint. The stored rollouts are read twice: the verdicts of
all of them, and then the text of the few that are shown.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from itertools import zip_longest
from typing import Any

from ladder.data import Variant
from ladder.results.arms import LADDER
from ladder.results.rollouts import Rollouts, read_steps
from ladder.results.scores import interval
from ladder.trainer.history import History

MAX_CLIMBS = 150
MAX_RUNGS = 12


class Reach(StrEnum):
    """How far a root's climb got."""

    CLIMBED = "The root was solved, but not at first"
    STUCK = "Only an easier form was solved"
    NOTHING = "Nothing was solved"
    AT_ONCE = "The root was solved from the start"
    ROOT_SOLVED = "The root was solved, and no earlier miss is on record"
    UNTRIED = "Nothing was tried"


@dataclass(frozen=True, slots=True)
class Draw:
    """A form's rollouts in one step."""

    step: int
    right: int
    rollouts: int


@dataclass(slots=True)
class Progress:
    """What became of one form."""

    is_solved: bool = False
    solved_at: int | None = None
    """The step, or 0 for the probe. Without the rollouts it may be unknown."""
    has_failed: bool = False
    """Whether it is known to have been tried while it was unsolved."""
    first: Draw | None = None
    last: Draw | None = None
    last_right: Draw | None = None
    right: int = 0
    rollouts: int = 0

    def add(self, draw: Draw, *, chance: float) -> None:
        self.first, self.last = self.first or draw, draw
        self.right, self.rollouts = self.right + draw.right, self.rollouts + draw.rollouts
        if draw.right:
            self.last_right = draw
        # Where guessing earns something, it is solved only for as long as the whole record beats guessing.
        lowest_rate, _ = interval(self.right / self.rollouts, self.rollouts)
        if lowest_rate > chance and not self.is_solved:
            self.is_solved, self.solved_at = True, draw.step
        elif lowest_rate <= chance and (chance or not self.is_solved):
            self.is_solved, self.solved_at, self.has_failed = False, None, True


@dataclass(frozen=True)
class Rung:
    """One level of a tree, by the form that stands for it."""

    variant: Variant
    progress: Progress
    solved: int
    tried: int
    """How many of the level's forms were solved, and how many tried."""


@dataclass(frozen=True)
class Example:
    draw: Draw
    completion: str
    verdict: str


@dataclass(frozen=True)
class Climb:
    reach: Reach
    rungs: Sequence[Rung]
    """The easiest comes first, and the root last."""
    focus: Rung | None = None
    """The rung that the examples are from."""
    before: Example | None = None
    after: Example | None = None

    @property
    def root(self) -> Variant:
        return self.rungs[-1].variant


@dataclass(frozen=True)
class Climbs:
    reaches: Mapping[Reach, int]
    """The number of all the roots, by how far they got."""
    shown: Sequence[Climb]
    first_stored_step: int | None


def read_climbs(variants: Sequence[Variant], history: History, rollouts: Rollouts) -> Climbs:
    """`variants` are the screened and the grown ones. Of many roots, some of each reach are kept."""
    forms = _easier_forms(variants)
    files = rollouts.files([LADDER], range(1, len(history.steps) + 1))
    first_step = files[0].step if files else None
    progress = _known_without_rollouts(forms, history, before=first_step)
    for table in read_steps(files, ["step", "variant", "verdict"]):
        for name, draw in _draws(table.to_pydict()):
            if name in forms:
                progress.setdefault(name, Progress()).add(draw, chance=_chance(forms[name]))

    trees: dict[str, list[Variant]] = defaultdict(list)
    for name in progress:
        trees[forms[name].root].append(forms[name])
    by_reach: dict[Reach, list[Variant]] = {reach: [] for reach in Reach}
    for root in forms.values():
        if root.depth == 0 and (root.status == "kept" or root.id in trees):
            by_reach[_reach(root, trees[root.id], progress, is_whole=first_step == 1)].append(root)

    tried = [roots for reach, roots in by_reach.items() if reach != Reach.UNTRIED]
    chosen = set([root.id for turn in zip_longest(*tried) for root in turn if root][:MAX_CLIMBS])
    climbs = []
    for reach, roots in by_reach.items():
        for root in roots:
            if root.id in chosen:
                rungs = _rungs(root, trees[root.id], progress, forms)
                climbs.append(Climb(reach, rungs, _focus(rungs)))
    reaches = {reach: len(roots) for reach, roots in by_reach.items() if roots}
    return Climbs(reaches, _with_examples(climbs, rollouts), first_step)


def _easier_forms(variants: Sequence[Variant]) -> dict[str, Variant]:
    """A variant that was grown to be harder is deep in its tree, yet no step towards the root."""
    forms: dict[str, Variant] = {}
    for variant in sorted(variants, key=lambda variant: variant.depth):
        if variant.depth == 0 or (variant.effect != "harder" and variant.parent in forms):
            forms[variant.id] = variant
    return forms


def _chance(variant: Variant) -> float:
    return variant.hint.chance if variant.hint else 0.0


def _known_without_rollouts(
    forms: Mapping[str, Variant], history: History, *, before: int | None
) -> dict[str, Progress]:
    """Return what the probe found, and what the history tells of the steps `before` the first stored one."""
    progress = {}
    for name, variant in forms.items():
        if variant.pass_rate is not None and not _chance(variant):
            is_solved = variant.pass_rate > 0
            progress[name] = Progress(is_solved, 0 if is_solved else None, has_failed=not is_solved)
    for name, tally in history.tallies.items():
        if name in forms and tally.step and (before is None or tally.step < before):
            known = progress.setdefault(name, Progress())
            known.is_solved |= tally.solved > 0 and not _chance(forms[name])
    for name, step in history.solved_roots.items():
        if name in forms and (before is None or step < before):
            known = progress.setdefault(name, Progress())
            if known.solved_at is None:
                known.is_solved, known.solved_at = True, step
    return progress


def _draws(step: Mapping[str, Sequence[Any]]) -> Iterator[tuple[str, Draw]]:
    """`step` has the columns of one step's rollouts."""
    verdicts = zip(step["variant"], step["verdict"], strict=True)
    right = Counter(name for name, verdict in verdicts if verdict == "correct")
    for name, count in Counter(step["variant"]).items():
        yield name, Draw(step["step"][0], right[name], count)


def _reach(
    root: Variant, tree: Sequence[Variant], progress: Mapping[str, Progress], *, is_whole: bool
) -> Reach:
    """`is_whole` says that the rollouts of every step are stored."""
    own = progress.get(root.id, Progress())
    if not own.is_solved:
        if any(progress[form.id].is_solved for form in tree):
            return Reach.STUCK
        return Reach.NOTHING if tree else Reach.UNTRIED
    if own.has_failed:
        return Reach.CLIMBED
    # A root that is first drawn late may have been out of reach at the start.
    return Reach.AT_ONCE if own.solved_at == 0 or (is_whole and own.solved_at == 1) else Reach.ROOT_SOLVED


def _level(variant: Variant) -> tuple[int, float]:
    """A higher level is easier. A hint makes its root easier by its share, wherever it hangs in the tree."""
    return (1, variant.hint.share) if variant.hint else (variant.depth, 0.0)


def _rungs(
    root: Variant, tree: Sequence[Variant], progress: Mapping[str, Progress], forms: Mapping[str, Variant]
) -> list[Rung]:
    """Return a rung for each level that was tried, from the easiest at which anything was solved."""
    levels: dict[tuple[int, float], list[Variant]] = defaultdict(list)
    for form in tree:
        levels[_level(form)].append(form)
    solved = [level for level, own in levels.items() if any(progress[form.id].is_solved for form in own)]
    easiest = max(solved or levels)

    rungs: list[Rung] = []
    ancestors: set[str] = set()
    for level in sorted((level for level in levels if level <= easiest), reverse=True):
        form = _representative(levels[level], progress, ancestors)
        count = sum(progress[other.id].is_solved for other in levels[level])
        rungs.append(Rung(form, progress[form.id], count, len(levels[level])))
        while form.parent:
            form = forms[form.parent]
            ancestors.add(form.id)
    if root.id not in progress:
        rungs.append(Rung(root, Progress(), 0, 0))
    if len(rungs) > MAX_RUNGS:
        return [rungs[round(place * (len(rungs) - 1) / (MAX_RUNGS - 1))] for place in range(MAX_RUNGS)]
    return rungs


def _representative(
    level: Sequence[Variant], progress: Mapping[str, Progress], ancestors: Collection[str]
) -> Variant:
    """Prefer a solved form, then one above the rungs so far, then the one that was solved first."""

    def rank(form: Variant) -> tuple[bool, bool, int, int]:
        own = progress[form.id]
        return not own.is_solved, form.id not in ancestors, own.solved_at or 0, -own.rollouts

    return min(level, key=rank)


def _focus(rungs: Sequence[Rung]) -> Rung | None:
    """Prefer the hardest rung that was solved and has a before and an after."""
    drawn = [rung for rung in reversed(rungs) if rung.progress.first]
    return max(drawn, key=lambda rung: (rung.progress.is_solved, len(_ends(rung))), default=None)


def _ends(rung: Rung) -> list[Draw]:
    """Return the form's first draw, and its last, which for a solved one is the last with a right answer."""
    own = rung.progress
    last = (own.last_right if own.is_solved else None) or own.last
    return list(dict.fromkeys(draw for draw in (own.first, last) if draw))


def _with_examples(climbs: Sequence[Climb], rollouts: Rollouts) -> list[Climb]:
    wanted = {}
    for climb in climbs:
        if climb.focus:
            ends = _ends(climb.focus)
            for draw in ends:
                # The first rollout is a typical one. The last shows how the form was solved, if it was.
                is_right = draw.right > 0 if draw == ends[-1] else 2 * draw.right > draw.rollouts
                wanted[climb.focus.variant.id, draw.step] = draw, is_right
    examples = _read_examples(wanted, rollouts, [climb.root.id for climb in climbs])
    finished = []
    for climb in climbs:
        if climb.focus:
            found = [examples.get((climb.focus.variant.id, draw.step)) for draw in _ends(climb.focus)]
            climb = replace(climb, before=found[0] if len(found) > 1 else None, after=found[-1])
        finished.append(climb)
    return finished


def _read_examples(
    wanted: Mapping[tuple[str, int], tuple[Draw, bool]], rollouts: Rollouts, roots: Iterable[str]
) -> dict[tuple[str, int], Example]:
    """`wanted` says, by form and step, whether the rollout is to be a right one."""
    examples: dict[tuple[str, int], Example] = {}
    if not wanted:
        return examples
    columns, steps = ["variant", "step", "completion", "verdict"], {step for _, step in wanted}
    for row in rollouts.rows(columns, arms=[LADDER], steps=steps, roots=list(roots)):
        key = row["variant"], row["step"]
        if key in wanted and key not in examples:
            draw, is_right = wanted[key]
            if (row["verdict"] == "correct") == is_right:
                examples[key] = Example(draw, row["completion"], row["verdict"])
    return examples
