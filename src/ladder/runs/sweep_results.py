"""Ends a sweep: gathers its runs' scores, and chooses the best on the validation problems alone."""

import logging
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from statistics import fmean

from ladder.config.dependencies import GRADING
from ladder.config.grid import SEED
from ladder.errors import LadderError
from ladder.results.arms import LADDER
from ladder.results.links import run_url, runs_url
from ladder.results.scores import Score
from ladder.results.sweep_runs import BEST, IS_BEST, adopt
from ladder.results.tracker import Tracker, linked_tracker
from ladder.runs.changes import changed_keys
from ladder.runs.compare import Compared, compare_exactly
from ladder.runs.compare_page import render_comparison
from ladder.runs.location import open_folder
from ladder.runs.plan import Plan
from ladder.runs.register import register, registered_weights
from ladder.runs.scored import validation_accuracy
from ladder.runs.seeds import REPEATS, Repeats
from ladder.runs.summary import arm_score
from ladder.runs.sweep_folder import COMPARISON, SweepSummary, SweptRun, shown, store, update_sweep
from ladder.runs.trust import recall

VALIDATION_METRIC = f"{LADDER}/validation_accuracy"

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Outcome:
    location: str
    summary: SweepSummary
    repeats: Repeats | None
    """For a sweep over the seed alone."""
    compared: Compared | None
    """None if no run is finished."""
    links: dict[str, str]
    """Into MLflow, by their labels."""


@dataclass(frozen=True)
class _Finished:
    entry: SweptRun
    """With its accuracies."""
    scores: dict[str, Score]
    is_trained: bool
    plan: Plan
    tracker: Tracker
    weights: str | None
    """Their digest, if they are registered."""


def conclude(
    location: str, names: Collection[str], parent: Tracker, *, pipeline: str | None = None
) -> Outcome:
    """Sum up all the folder's runs. `names` are those of this command, which earlier ones have to match."""
    counted: list[_Finished] = []

    def sum_up(sweep: SweepSummary) -> SweepSummary:
        finished = [run for entry in sweep.runs if (run := _read_finished(location, entry, names))]
        wanted, notes = _plans_to_match(location, names, finished), []
        for run in finished:
            if keys := other_settings(run.entry, run.plan, wanted):
                notes.append(f"{run.entry.name} is left out: it was made with another {', '.join(keys)}.")
            else:
                counted.append(run)
        if len(finished) < len(sweep.runs):
            notes.append(f"Only {len(finished)} of the {len(sweep.runs)} runs are finished.")
        done = {run.entry.name for run in finished if run.is_trained}
        best, reasons = _choose(counted, unfinished=[name for name in names if name not in done])
        unscored = tuple(entry.model_copy(update={"validation": None, "test": {}}) for entry in sweep.runs)
        summary = SweepSummary(runs=unscored, best=best, notes=(*notes, *reasons), mlflow_run=parent.run_id)
        return summary.with_runs(*(run.entry for run in counted))

    summary, repeats = update_sweep(location, sum_up), None
    if not summary.runs[0].combination:
        repeats = Repeats.of({run.entry.settings[SEED]: run.scores for run in counted})
        store(location, REPEATS, repeats.model_dump_json(indent=2) + "\n")
    compared = compare_exactly([f"{location}/{run.entry.name}" for run in counted]) if counted else None
    if compared:
        store(location, COMPARISON, render_comparison(compared))
    for run in counted:
        if run.entry.name == summary.best and run.plan.config.tracking.register_as:
            _contest(f"{location}/{summary.best}", run, counted, pipeline)
    return Outcome(location, summary, repeats, compared, _track(parent, summary, counted))


def raise_failures(summary: SweepSummary, names: Collection[str]) -> None:
    failures = [f"{run.name}: {run.error}" for run in summary.runs if run.error and run.name in names]
    if failures:
        heading = f"{len(failures)} of {len(names)} runs failed. Start the sweep again to resume them."
        raise LadderError("\n".join([heading, *failures]))


def choose_best(runs: Sequence[SweptRun]) -> tuple[str, list[str]]:
    """Return the best seed of the combination whose mean validation score is best, and any caveats.

    The single best run would often be a lucky seed of a worse combination.
    """
    groups: dict[str, dict[str, float]] = {}
    seeds: dict[str, set[int]] = {}
    for run in runs:
        assert run.validation is not None
        groups.setdefault(run.combination, {})[run.name] = run.validation
        seeds.setdefault(run.combination, set()).add(run.settings[SEED])
    means = {combination: round(fmean(scores.values()), 9) for combination, scores in groups.items()}
    first, *tied = [combination for combination, mean in means.items() if mean == max(means.values())]
    notes = []
    if tied:
        notes.append(f"{first} ties on validation with {' and '.join(tied)}, and is chosen as the first.")
    if any(own != seeds[first] for own in seeds.values()):
        notes.append("The combinations have different seeds, so luck weighs more in the choice of the best.")
    return max(groups[first], key=groups[first].__getitem__), notes


def _choose(runs: Sequence[_Finished], unfinished: Sequence[str]) -> tuple[str | None, list[str]]:
    """Return the name of the best run, or else say why there is none."""
    validated = [run for run in runs if run.entry.validation is not None]
    if runs and not any(run.plan.validation for run in runs):
        return None, ["No best run is chosen: that takes data.validation, as the test set must not choose."]
    if not validated:
        return None, ["No best run is chosen: none has a trained model with a validation score."]
    differing = {key for run in runs for key in changed_keys(runs[0].plan, run.plan)}
    if keys := sorted(differing.intersection(GRADING)):
        return None, [
            f"No best run is chosen: validation scores with another {', '.join(keys)} do not compare."
        ]
    if unfinished:
        return None, [
            f"No best run is chosen without {' and '.join(unfinished)}. Resume the sweep, or give the "
            "command again with only the values and seeds that have finished."
        ]
    best, notes = choose_best([run.entry for run in validated])
    if unvalidated := [run.entry.name for run in runs if run.entry.validation is None]:
        notes.append(f"These have no validation score, and could not be chosen: {' and '.join(unvalidated)}.")
    return best, notes


def _read_finished(location: str, entry: SweptRun, names: Collection[str]) -> _Finished | None:
    """A run that failed in an earlier command may since have been resumed by itself."""
    if entry.error and entry.name in names:
        return None
    with open_folder(f"{location}/{entry.name}", writing=False) as folder:
        if not (folder.summary.exists() and folder.tracking.exists()):
            return None
        # Format 1's summary.json counted copies of a problem apart.
        scores = {arm: found for arm in folder.arms() if (found := arm_score(folder, arm))}
        test = {arm: found.accuracy for arm, found in scores.items()}
        validation = validation_accuracy(folder, LADDER)
        return _Finished(
            entry=entry.model_copy(update={"test": test, "validation": validation, "error": None}),
            scores=scores,
            is_trained=folder.training(LADDER).is_trained,
            plan=folder.stored_plan(),
            tracker=linked_tracker(folder.parent, folder.tracking),
            weights=registered_weights(folder),
        )


def _plans_to_match(location: str, names: Collection[str], finished: Sequence[_Finished]) -> list[Plan]:
    """Return the plans whose settings a run needs, if it is to count: those of this command's runs."""
    own = [run for run in finished if run.entry.name in names]
    if own:
        return _usual_plans(own)
    # A run that failed early may still have an older command's plan, so two such plans need not agree.
    for name in names:
        with open_folder(f"{location}/{name}", writing=False) as folder:
            if folder.contains_run:
                return [folder.stored_plan()]
    return [run.plan for run in finished[-1:]]


def _usual_plans(runs: Sequence[_Finished]) -> list[Plan]:
    """Return, for each combination, the plan that most of its seeds have. One may have been changed alone."""
    by_combination: dict[str, list[list[Plan]]] = {}
    for run in runs:
        groups = by_combination.setdefault(run.entry.combination, [])
        for group in groups:
            if not other_settings(run.entry, run.plan, group[:1]):
                group.append(run.plan)
                break
        else:
            groups.append([run.plan])
    return [max(groups, key=len)[0] for groups in by_combination.values()]


def other_settings(entry: SweptRun, plan: Plan, wanted: Sequence[Plan]) -> list[str]:
    """Return the keys, besides the swept ones, in which a run differs from every one of the plans."""
    differing = set.intersection(*(set(changed_keys(plan, other)) for other in wanted))
    for swept in entry.settings:
        differing -= {
            key for key in differing if f"{key}.".startswith(f"{swept}.") or swept.startswith(f"{key}.")
        }
    return sorted(differing)


def _contest(location: str, run: _Finished, counted: Sequence[_Finished], pipeline: str | None) -> None:
    """Register the best run again, which the record now allows to become the champion."""
    outranks = [other.weights for other in counted if other.weights and other.entry.validation is not None]
    recall(run.plan.config, location)
    with open_folder(location, pipeline=pipeline, last=True) as folder, folder.lock():
        register(run.plan.config, folder, run.tracker, outranks=outranks)


def _track(parent: Tracker, summary: SweepSummary, runs: Sequence[_Finished]) -> dict[str, str]:
    """Send the choice to MLflow, and return the links to the sweep and to the comparison of its runs."""
    parent.tag({BEST: summary.best or "none"})
    tracked = []
    for run in runs:
        try:
            # A run that was changed by itself since has a new MLflow run.
            adopt(parent, run.tracker, {key: shown(value) for key, value in run.entry.settings.items()})
            run.tracker.tag({IS_BEST: str(run.entry.name == summary.best).lower()})
            if run.entry.validation is not None:
                run.tracker.log_results({VALIDATION_METRIC: run.entry.validation})
        except LadderError as error:  # An earlier run may be deleted there, or be in another store.
            log.warning("%s: %s", run.entry.name, error)
        else:
            tracked.append(run.tracker)
    links = {"Run": run_url(parent), "Compare": runs_url(tracked)}
    return {label: url for label, url in links.items() if url}
