"""Compares runs: pools those that differ only in their seed, and tests each group against the first.

Scores stand side by side only if they are of the same problems and the same checker. A test takes the
problems that both sides share, by content.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean

from pydantic import BaseModel, ConfigDict, Field

from ladder.config.dependencies import LIMITS, OPERATIONAL, TESTING
from ladder.errors import LadderError
from ladder.results.arms import BASE, SEARCHES, pairs, why_no_p
from ladder.results.scores import interval
from ladder.results.significance import Outcomes, PairedTest, paired_test
from ladder.results.steps import TEST_ACCURACY, VALIDATION_ACCURACY
from ladder.runs.compared_run import ComparedRun, read_run
from ladder.runs.curves import Curves
from ladder.runs.find import find_runs
from ladder.runs.location import open_folder
from ladder.runs.settings import SCORED_BY, differing_keys

CHECKER = ("domain", "domain:imports", "domain_options", SCORED_BY)
SCORING = (*LIMITS, "prompt.accept_boxed")
# How `--seeds` and `--sweep` end the name of a run's folder.
SEED_ENDING = re.compile(r"(/seed-|,seed=)\d+$")


class RunGroup(BaseModel):
    """Runs that differ only in their seed."""

    model_config = ConfigDict(frozen=True)

    name: str
    runs: dict[int, str]
    """By seed, the run's folder."""
    steps: dict[int, int]
    """By seed, the training steps that are stored."""
    curves: list[Curves] = Field(repr=False, exclude=True)
    """Those of each seed."""


class PooledScore(BaseModel):
    model_config = ConfigDict(frozen=True)

    group: str
    arm: str
    accuracy: float
    """The mean over the seeds."""
    interval: tuple[float, float]
    """Wilson's, at 95%. It covers the choice of test problems."""
    by_seed: dict[int, float]


class ScoreTable(BaseModel):
    """Scores of the same problems, from the same checker."""

    model_config = ConfigDict(frozen=True)

    problems: int
    scores: list[PooledScore]


class Difference(PairedTest):
    """One group's arm against another group's, or against another arm of its own."""

    group: str
    arm: str
    against_group: str
    against_arm: str
    why_no_p: str | None = None
    """Why `p_value` is None, if it is."""


class Compared(BaseModel):
    """What `ladder compare` shows."""

    model_config = ConfigDict(frozen=True)

    groups: list[RunGroup]
    settings: dict[str, dict[str, str]]
    """By each key that differs, every group's value. A group lacks the keys of a section that is off."""
    tables: list[ScoreTable]
    differences: list[Difference]
    notes: list[str]
    """What a reader must know before quoting the figures."""

    @property
    def coverage(self) -> list[str]:
        """Say what the p-values cover, and what they do not."""
        tests = [difference for difference in self.differences if difference.p_value is not None]
        kinds = {test.covers_seeds for test in tests}
        lines = []
        if False in kinds:
            lines.append(
                "A p over problems covers the choice of test problems, and not the variation between "
                "trainings: another seed may undo the difference. To cover that, train several seeds."
            )
        if True in kinds:
            lines.append(
                "A p over problems and seeds covers the choice of test problems and the variation between "
                "trainings. With two seeds it is seldom small."
            )
        if len(tests) > 1:
            lines.append(f"No p is corrected for there being {len(tests)} tests.")
        return lines


@dataclass(frozen=True)
class _Group:
    name: str
    runs: Sequence[ComparedRun]

    @cached_property
    def arms(self) -> dict[str, dict[int, Outcomes]]:
        """By arm, the outcomes of the seeds that have been scored."""
        arms: dict[str, dict[int, Outcomes]] = {}
        for run in self.runs:
            for arm, outcomes in run.outcomes.items():
                arms.setdefault(arm, {})[run.seed] = outcomes
        return arms

    @cached_property
    def problems(self) -> frozenset[str]:
        """Those that none of the seeds was trained on."""
        scored = [frozenset(outcomes) for seeds in self.arms.values() for outcomes in seeds.values()]
        return frozenset.intersection(*scored) if scored else frozenset()

    @cached_property
    def untestable(self) -> dict[str, str]:
        """By arm, the reason why one of the seeds that are pooled in it may enter no test."""
        reasons: dict[str, str] = {}
        for run in self.runs:
            reasons |= {arm: reason for arm, reason in run.untestable.items() if arm in run.outcomes}
        return reasons

    def differs(self, other: "_Group", keys: Collection[str]) -> list[str]:
        """Return those of the keys in which the two groups differ."""
        return [key for key in differing_keys([self.runs[0].settings, other.runs[0].settings]) if key in keys]


def compare_runs(locations: Sequence[str]) -> Compared:
    """Compare runs, or the runs in folders of seeds or sweeps. A run that is given twice counts once."""
    folders, notes = [], []
    for location in locations:
        begun, waiting = find_runs(location)
        folders += begun
        if waiting:
            notes.append(f"These runs of {location} have not begun: {', '.join(waiting)}.")
    return compare_exactly(list(dict.fromkeys(folders)), notes)


def compare_exactly(folders: Sequence[str], notes: Sequence[str] = ()) -> Compared:
    """Compare these runs, and none that stand inside them."""
    runs = []
    for location in folders:
        with open_folder(location, writing=False) as folder:
            runs.append(read_run(folder))
    if not runs:
        raise LadderError("There is nothing to compare. Give the --out folders of runs, or of a sweep.")
    return compare_results(runs, notes)


def compare_results(runs: Sequence[ComparedRun], notes: Sequence[str] = ()) -> Compared:
    """Compare runs that have been read."""
    groups = _grouped(runs)
    scored = [group for group in groups if group.problems]
    unlike = _unlike_curves(groups)
    notes = [*notes, *_notes_on_scoring(scored), *_notes_on_runs(groups)]
    notes += [f"{metric} is not plotted, as the runs' problems or checkers differ." for metric in unlike]
    return Compared(
        groups=[_described(group, without=unlike) for group in groups],
        settings=_differing_settings(groups),
        tables=_score_tables(scored),
        differences=[*_between_groups(scored), *_between_arms(scored)],
        notes=notes,
    )


def _grouped(runs: Sequence[ComparedRun]) -> list[_Group]:
    """A second run with the same seed is not another sample, so it begins another group."""
    members: list[list[ComparedRun]] = []
    for run in runs:
        for group in members:
            differing = differing_keys([run.settings, *(other.settings for other in group)])
            if set(differing) <= set(OPERATIONAL) and all(other.seed != run.seed for other in group):
                group.append(run)
                break
        else:
            members.append([run])
    return [_Group(name, group) for name, group in zip(_names(members), members, strict=True)]


def _names(groups: Sequence[Sequence[ComparedRun]]) -> list[str]:
    """Name each group by the shortest end of its folder's path that tells it from the others."""
    places = [_without_seed(runs) for runs in groups]
    # Seeds of one folder or combination that have different settings are told apart by their numbers.
    places = [
        place if places.count(place) == 1 else _with_seeds(runs)
        for place, runs in zip(places, groups, strict=True)
    ]
    paths = [place.split("/") for place in places]
    length = 1
    while len({tuple(path[-length:]) for path in paths}) < len(set(places)):
        length += 1
    return ["/".join(path[-length:]) for path in paths]


def _without_seed(runs: Sequence[ComparedRun]) -> str:
    """Return the path that a group's runs share, such as `runs/rates/learning_rate=0.1`."""
    places = {SEED_ENDING.sub("", run.location) for run in runs}
    return places.pop() if len(places) == 1 else _with_seeds(runs)


def _with_seeds(runs: Sequence[ComparedRun]) -> str:
    """Return such as `runs/demo/seed-0,1`, or for unrelated folders `runs/a and 1 more`."""
    first, *others = runs
    if len({SEED_ENDING.sub(r"\1", run.location) for run in runs}) == 1:
        return ",".join([first.location, *(str(run.seed) for run in others)])
    return f"{first.location} and {len(others)} more"


def _described(group: _Group, *, without: Collection[str]) -> RunGroup:
    curves = []
    for run in group.runs:
        curves.append({metric: line for metric, line in run.curves.items() if metric not in without})
    return RunGroup(
        name=group.name,
        runs={run.seed: run.location for run in group.runs},
        steps={run.seed: run.steps for run in group.runs},
        curves=curves,
    )


def _differing_settings(groups: Sequence[_Group]) -> dict[str, dict[str, str]]:
    table: dict[str, dict[str, str]] = {}
    for key in differing_keys([run.settings for group in groups for run in group.runs]):
        # Equal files under two names are shown by the first.
        texts: dict[str, str] = {}
        table[key] = {}
        for group in groups:
            settings = [run.settings[key] for run in group.runs if key in run.settings]
            values = dict.fromkeys(texts.setdefault(setting.identity, setting.text) for setting in settings)
            if values:
                table[key][group.name] = " or ".join(values)
    return table


def _score_tables(groups: Sequence[_Group]) -> list[ScoreTable]:
    alike: list[list[_Group]] = []
    for group in groups:
        for table in alike:
            if group.problems == table[0].problems and not any(group.differs(it, CHECKER) for it in table):
                table.append(group)
                break
        else:
            alike.append([group])
    tables = []
    for table in alike:
        scores = [_pooled_score(group, arm) for group in table for arm in group.arms]
        tables.append(ScoreTable(problems=len(table[0].problems), scores=scores))
    return tables


def _pooled_score(group: _Group, arm: str) -> PooledScore:
    by_seed = {}
    for seed, outcomes in group.arms[arm].items():
        by_seed[seed] = fmean(outcomes[problem] for problem in group.problems)
    accuracy = fmean(by_seed.values())
    bounds = interval(accuracy, len(group.problems))
    return PooledScore(group=group.name, arm=arm, accuracy=accuracy, interval=bounds, by_seed=by_seed)


def _between_groups(groups: Sequence[_Group]) -> Iterator[Difference]:
    """Test each arm against the same arm of the first group that it can be compared with."""
    for place, group in enumerate(groups):
        comparable = [other for other in groups[:place] if _can_be_paired(group, other)]
        for arm in group.arms:
            other = next((other for other in comparable if arm in other.arms), None)
            if other is None:
                continue
            reason = why_no_p(arm, arm, group.untestable | other.untestable) or _why_unequal(
                group, other, arm
            )
            difference = _difference(group, arm, other, arm, reason)
            # Most runs start from one model, and its score against itself is no news.
            is_only_arm = len(group.arms) == len(other.arms) == 1
            if arm != BASE or is_only_arm or difference.gained or difference.lost:
                yield difference


def _between_arms(groups: Sequence[_Group]) -> Iterator[Difference]:
    for group in groups:
        for arm, against in pairs(group.arms):
            # A seed that only one of the arms has finished would count its luck for that arm alone.
            runs = [run for run in group.runs if arm in run.outcomes and against in run.outcomes]
            if runs:
                both = group if len(runs) == len(group.runs) else _Group(group.name, runs)
                yield _difference(both, arm, both, against, why_no_p(arm, against, both.untestable))


def _why_unequal(group: _Group, other: _Group, arm: str) -> str | None:
    """Say so if one side is the other with more room, and so solves all that the other does."""
    budgets = {run.budget for run in (*group.runs, *other.runs) if run.budget}
    if arm in SEARCHES and len(budgets) > 1:
        return "the searches had different budgets"
    differing = set(differing_keys([group.runs[0].settings, other.runs[0].settings]))
    limits, others = differing & set(SCORING), differing - {*SCORING, *OPERATIONAL, *TESTING}
    is_one_model = not any(key.partition(":")[0] == "model" for key in others) if arm == BASE else not others
    if limits and is_one_model:
        return f"the sides differ in {', '.join(sorted(limits))}, not in the model, so one has more room"
    return None


def _can_be_paired(group: _Group, other: _Group) -> bool:
    return not group.problems.isdisjoint(other.problems) and not group.differs(other, CHECKER)


def _difference(group: _Group, arm: str, other: _Group, against: str, reason: str | None) -> Difference:
    ours, theirs = list(group.arms[arm].values()), list(other.arms[against].values())
    test = paired_test(ours, theirs, sorted(group.problems & other.problems))
    figures = dict(test) | ({"p_value": None, "why_no_p": reason} if reason else {})
    return Difference(**figures, group=group.name, arm=arm, against_group=other.name, against_arm=against)


def _unlike_curves(groups: Sequence[_Group]) -> list[str]:
    """Return the held-out curves that measure different things in different groups."""
    unlike = []
    for metric, data in ((TEST_ACCURACY, "data.test"), (VALIDATION_ACCURACY, "data.validation")):
        having = [group for group in groups if any(metric in run.curves for run in group.runs)]
        if any(group.differs(having[0], (data, *CHECKER)) for group in having):
            unlike.append(metric)
    return unlike


def _notes_on_scoring(groups: Sequence[_Group]) -> Iterator[str]:
    releases = sorted({release for group in groups for run in group.runs for release in run.releases})
    if len(releases) > 1:
        yield f"These runs were made by ladder {' and '.join(releases)}, whose checkers may differ."
    for group in groups[1:]:
        first = groups[0]
        both = f"{group.name} and {first.name}"
        shared = len(group.problems & first.problems)
        if keys := group.differs(first, CHECKER):
            yield f"{both} have different checkers ({', '.join(keys)}), so their scores cannot be compared."
        elif not shared:
            yield (
                f"{both} share no test problem, so their scores cannot be compared. "
                "`ladder evaluate RUN --set data.test=FILE` scores a run on another set."
            )
        elif group.problems != first.problems:
            yield (
                f"{both} are scored on different test problems ({len(group.problems):,} and "
                f"{len(first.problems):,}). Only the test between them, on the {shared:,} that they share, "
                "compares like with like."
            )
        if _can_be_paired(group, first) and (keys := group.differs(first, SCORING)):
            yield f"{both} were scored with another {', '.join(keys)}, which may itself make a difference."


def _notes_on_runs(groups: Sequence[_Group]) -> Iterator[str]:
    """A note that several runs have is given once."""
    subjects = defaultdict(list)
    for group in groups:
        for note in dict.fromkeys(note for run in group.runs for note in run.notes):
            seeds = [str(run.seed) for run in group.runs if note in run.notes]
            is_of_all = len(seeds) == len(group.runs)
            subjects[note].append(group.name if is_of_all else f"{group.name} (seed {', '.join(seeds)})")
        if any(
            len(outcomes) > len(group.problems) for run in group.runs for outcomes in run.outcomes.values()
        ):
            subjects["A problem that any of its seeds was trained on is left out for all."].append(group.name)
    for note, names in subjects.items():
        yield f"{', '.join(names)}: {note}"
