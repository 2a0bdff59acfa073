"""Works out which of a run's results a new plan invalidates. Nothing here writes.

`config/dependencies.py` says which keys each result depends on, and `paths_of` says where it is kept.
`_assess` adds what depends on how far the run has got: another number of steps, another test set, or other
limits for scoring. `check` refuses a change that needs `--redo`, and `apply.py` applies the others.
"""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path

from ladder.config import Config
from ladder.config.dependencies import LIMITS, OPERATIONAL, STOPPING, Result, keys_of, with_later
from ladder.config.keys import get, leaves
from ladder.domain.reward_functions import KEY, reward_name
from ladder.errors import LadderError
from ladder.results.arms import BASE, BEST_OF_N, GRPO_ONLY, LADDER, TIMED, TTRL, arm_config
from ladder.runs.integrity import has_foreign_variants
from ladder.runs.layout import RunFolder, Training
from ladder.runs.migrate import outdated_protocol
from ladder.runs.plan import Plan
from ladder.runs.summary import read_funnel
from ladder.storage.fetch import contains_model
from ladder.trainer.checkpoints import HISTORY, Checkpoints
from ladder.trainer.history import History
from ladder.trainer.schedule import is_over, why_early

MAX_VALUE_SHOWN = 40
SCORED_BY = "the scores' verifier"
MODELS = (Result.TRAINING, Result.GRPO_ONLY)


@dataclass(frozen=True)
class Change:
    """What a new plan does to a run's results."""

    keys: Mapping[str, str] = field(default_factory=dict)
    """How each key has changed, for the user. Keys that affect no result are left out."""
    invalid: Collection[Result] = ()
    """The results that it invalidates. If the folder has any, making them again takes `--redo`."""
    repeated: Collection[Result] = ()
    """These are made again unasked, as the scores are for another test set."""
    reopened: Collection[str] = ()
    """The arms whose training had ended, and now resumes."""
    untrained: Collection[str] = ()
    """The arms that have no finished model, and are to get one."""
    obstacle: str | None = None
    """Why LADDER's training does not resume, though it has steps left."""

    @property
    def stale(self) -> list[Result]:
        """All that is made again, in the order of making."""
        return [result for result in Result if result in self.invalid or result in self.repeated]

    @property
    def trains_again(self) -> bool:
        return bool(self.reopened) or any(result in self.invalid for result in MODELS)

    @property
    def has_other_test(self) -> bool:
        return "data.test" in self.keys


def check(folder: RunFolder, plan: Plan, *, trains: bool, redo: bool = False) -> Change:
    """Return what the plan changes, or refuse it. `trains` says whether the command would train."""
    _check_places(folder, plan.config)
    stored = Plan.stored(folder.plan)
    if not stored:
        return Change()
    change = _assess(folder, stored, plan, trains=trains)
    loses_a_model = present([result for result in change.invalid if result in MODELS], folder)
    if not trains and (change.reopened or loses_a_model):
        raise LadderError(
            f"{describe(folder, change)}\nBut this command does not train. Use `ladder run`, or give the "
            "run's folder in place of the config, to have its own settings. To score its model with other "
            f"settings, add --set model={folder.location} --out NEW."
        )
    if present(change.invalid, folder) and not redo:
        advice = (
            f"Add --redo to make these again, and keep the old ones in {folder.locate(folder.earlier)}. "
            f"Or start another run: --out NEW --from {folder.location}"
        )
        if "train.steps" in change.keys and plan.config.train.steps < stored.config.train.steps:
            advice += "\n`ladder finish` ends a run at one of its checkpoints."
        raise LadderError(f"{describe(folder, change)}\n{advice}")
    return change


def check_source(source: RunFolder, folder: RunFolder) -> None:
    if source.location == folder.location or source.path.resolve() == folder.path.resolve():
        raise LadderError(f"--from and --out are both {folder.location}. Change --out, or use --redo.")


def check_copying(source: RunFolder, plan: Plan, *, trains: bool) -> Change:
    """Return what the plan changes for the run of `--from`, whose other results are to be copied."""
    change = _assess(source, source.stored_plan(), plan, trains=trains)
    if not valid_results(source, change):
        raise LadderError(
            f"--from has nothing to take. {describe(source, change)}\n"
            f"To train on from its weights, set model={source.location}."
        )
    if change.reopened and not trains:
        raise LadderError(f"{describe(source, change)}\nBut this command does not train. Use `ladder run`.")
    return change


def _check_places(folder: RunFolder, config: Config) -> None:
    """Refuse to write over a file of the user's, or to start from weights that the run may replace."""
    own = folder.own_paths()
    if not folder.is_ours:
        if contains_model(folder.location):
            raise LadderError(f"{folder.location} is a model's folder. Change --out.")
        if foreign := _names(folder, filter(folder.sizes, own)):
            raise LadderError(f"{folder.location} is not a run's folder, yet has {foreign}. Change --out.")
    for path in own:
        resolved = folder.path.resolve() / path.relative_to(folder.path)
        if f"{config.model}/".startswith((f"{folder.locate(path)}/", f"{resolved}/")):
            raise LadderError(f"The model is one that {folder.location} trained. Change --out.")


def describe(folder: RunFolder, change: Change) -> str:
    """Tell the user what has changed, and what follows from that."""
    lines = [f"{folder.location} was made with other settings:"]
    lines += [f"  {key}: {text}" for key, text in change.keys.items()]
    if invalid := present(change.invalid, folder):
        lines.append("That invalidates:")
        lines += [f"  {result}: {_names(folder, paths)}" for result, paths in invalid.items()]
    if change.reopened:
        lines.append(f"Training resumes for {', '.join(change.reopened)}.")
    if change.obstacle:
        lines.append(f"Training does not resume until that patience is raised too. {change.obstacle}")
    if Result.SCORES in change.stale and not change.trains_again and folder.trained_arms():
        lines.append("The model stays, and is scored again.")
    return "\n".join(lines)


def _assess(folder: RunFolder, old: Plan, new: Plan, *, trains: bool) -> Change:
    keys = changed_keys(old, new)
    if has_foreign_variants(folder, old.roots):
        keys["data.train"] = "the variants in the folder were grown from other roots, by another run"
    limits = keys.keys() & _limits_of_scoring(folder, new.config, trains=trains)
    invalid, repeated = set(), set()
    for result in Result:
        if (keys.keys() - limits) & (keys_of(result, old.config) | keys_of(result, new.config)):
            invalid.add(result)
    is_graded_otherwise = bool(limits) or SCORED_BY in keys
    if is_graded_otherwise:
        invalid.add(Result.TTRL)
    if is_graded_otherwise or "data.test" in keys:
        repeated |= {Result.BASE_SCORE, Result.SCORES}

    untrained = _untrained_arms(folder) if trains else []
    change = Change(keys, [result for result in Result if result in invalid], repeated, untrained=untrained)
    if keys.keys() & STOPPING and Result.TRAINING not in invalid:
        change = _with_another_end(change, folder, new.config)
    # Training starts on variants that were screened for its held-out problems. Once it has begun, they stay.
    is_screened_for_others = folder.read_state().has_late_test or _held_out(old) != _held_out(new)
    has_begun = any(training.has_begun for training in folder.trainings())
    if is_screened_for_others and (not has_begun or Result.TRAINING in change.invalid):
        change = replace(change, repeated=repeated | {Result.SCREENING})
    return change


def _limits_of_scoring(folder: RunFolder, config: Config, *, trains: bool) -> Collection[str]:
    """Return the limits that may change and leave the variants and the models valid."""
    begun = [training for training in folder.trainings() if training.has_begun]
    is_finished = all(training.is_trained for training in begun) if begun else not folder.variants.exists()
    if is_finished and not trains:
        return LIMITS
    # A limit may also go back to the one that training had.
    return [key for key, limit in folder.read_state().trained_with.items() if limit == get(config, key)]


def changed_keys(old: Plan, new: Plan) -> dict[str, str]:
    """Say how each key that affects a result has changed. Problems count by content, so files may move."""
    changes = {}
    for key in leaves(Config):
        before, after = get(old.config, key), get(new.config, key)
        if before != after and key not in OPERATIONAL and not key.startswith("data."):
            changes[key] = _difference(before, after)
    # The new plan's domain decides, as the old one's file may have moved.
    if outdated_protocol(new.config, old.scored_by) != outdated_protocol(new.config, new.scored_by):
        changes[SCORED_BY] = f"was `{old.scored_by}`, which now pays only the rewards"
    if _has_same_code(old, new):
        changes.pop("domain", None)
    if _rewards(old) == _rewards(new):
        changes.pop(KEY, None)
    for part, digest in new.contents.items():
        if old.contents.get(part, digest) != digest:
            changes.setdefault(part.partition(":")[0], "has the same name, but other content")
    if list(old.variants) != list(new.variants):
        changes["data.variants"] = "holds other problems"
    for role, problems in new.problems().items():
        if list(old.problems()[role]) != list(problems):
            changes[f"data.{role}"] = "holds other problems"
    return changes


def _difference(before: object, after: object) -> str:
    """Two long values, such as paths, may differ only at their ends."""
    old, new = repr(before), repr(after)
    if old[:MAX_VALUE_SHOWN] == new[:MAX_VALUE_SHOWN]:
        return f"was ...{old[-MAX_VALUE_SHOWN:]}, is ...{new[-MAX_VALUE_SHOWN:]}"
    return f"was {old[:MAX_VALUE_SHOWN]}, is {new[:MAX_VALUE_SHOWN]}"


def _has_same_code(old: Plan, new: Plan) -> bool:
    """A checker's file may move too."""
    is_same_file = "domain" in new.contents and old.contents.get("domain") == new.contents["domain"]
    return is_same_file and old.config.domain.split(":")[-1] == new.config.domain.split(":")[-1]


def _rewards(plan: Plan) -> dict[str, tuple[float, str]]:
    """Return each further reward's weight and code by its name, so that its file may move."""
    rewards = {}
    for source, weight in plan.config.train.rewards.functions.items():
        name = reward_name(source)
        rewards[name] = (weight, plan.contents.get(f"{KEY}:{name}", source))
    return rewards


def _held_out(plan: Plan) -> set[str]:
    return {problem.problem for problem in plan.held_out()}


def _untrained_arms(folder: RunFolder) -> list[str]:
    arms = [training.arm for training in folder.trainings() if not training.is_trained]
    counts = read_funnel(folder) if arms else None
    has_nothing_to_train_on = counts and not counts.statuses["kept"]
    return [] if has_nothing_to_train_on else arms


def _with_another_end(change: Change, folder: RunFolder, config: Config) -> Change:
    """Training resumes if it has not got to its new end, and is invalid if it is past that."""
    reopened = _unfinished_arms(folder, config)
    can_resume = all(_can_resume(folder.training(arm)) for arm in reopened)
    if not can_resume or _steps_taken(folder, reopened) > config.train.steps:
        invalid = {*change.invalid, *with_later(Result.TRAINING)}
        return replace(change, invalid=[result for result in Result if result in invalid])
    steps = _history_of_model(folder.training(LADDER)).steps
    obstacle = why_early(steps, config) if len(steps) < config.train.steps else None
    return replace(change, reopened=reopened, obstacle=obstacle)


def _unfinished_arms(folder: RunFolder, config: Config) -> list[str]:
    """A timed control gets the time that LADDER takes, and so resumes with it."""
    trained, unfinished = folder.trained_arms(), []
    for arm in trained:
        if arm not in TIMED and not is_over(_history_of_model(folder.training(arm)), arm_config(config, arm)):
            unfinished.append(arm)
    return [*unfinished, *(arm for arm in trained if arm in TIMED and LADDER in unfinished)]


def _can_resume(training: Training) -> bool:
    return (training.progress / HISTORY).exists() or bool(Checkpoints(training.checkpoints).steps())


def _steps_taken(folder: RunFolder, reopened: Collection[str]) -> int:
    """A run that was ended by hand may have checkpoints beyond its model, which count once it resumes."""
    steps = [0]
    for training in folder.trainings():
        if training.arm not in TIMED:
            steps.append(len(_history_of_model(training).steps))
            if training.arm in reopened or not training.is_trained:
                steps += Checkpoints(training.checkpoints).steps()
    return max(steps)


def _history_of_model(training: Training) -> History:
    """Return the history of the arm's current model, which is empty if that was deleted."""
    return training.read_history() if training.weights else History()


def paths_of(result: Result, folder: RunFolder) -> list[Path]:
    """Return where the result is kept, in the order in which its parts are made. No weights are in it."""
    arms = [training.arm for training in folder.trainings()]
    match result:
        case Result.VARIANTS:
            return [folder.generation, folder.variants]
        case Result.SCREENING:
            return [folder.screened]
        case Result.TRAINING:
            trained = [_training_paths(folder.training(arm)) for arm in arms if arm != GRPO_ONLY]
            return [*chain(*trained), folder.registration]
        case Result.GRPO_ONLY:
            return [*_training_paths(folder.training(GRPO_ONLY)), *folder.scores(GRPO_ONLY)]
        case Result.BASE_SCORE:
            return folder.scores(BASE)
        case Result.SCORES:
            # The base model's validation score is of the set that training had.
            return [folder.validated(BASE), *chain(*map(folder.scores, arms))]
        case Result.SAMPLES:
            return [folder.samples(arm) for arm in (BASE, *arms)]
        case Result.TTRL:
            return [folder.ttrl, folder.arm(BEST_OF_N), folder.arm(TTRL)]


def _training_paths(training: Training) -> list[Path]:
    # In format 1 there is no record, and the model shows in its own folder.
    model = training.record if training.run.state.exists() else training.model
    return [*Checkpoints(training.checkpoints).folders(), *training.records(), model]


def _made_of_the_model(arm: str, folder: RunFolder) -> list[Path]:
    """Return what must not pass for the work of the arm's next model."""
    if arm != LADDER:
        return folder.scores(arm)
    searches = [folder.ttrl / LADDER, folder.arm(BEST_OF_N), folder.arm(TTRL)]
    return [*folder.scores(arm), *searches, folder.registration]


def stale_paths(folder: RunFolder, change: Change) -> list[Path]:
    """Return the work in the folder that the change leaves no place for, in the order of making."""
    paths = [path for result in change.stale for path in paths_of(result, folder)]
    for training in map(folder.training, (*change.reopened, *change.untrained)):
        if not training.weights:  # The user has deleted them.
            paths.append(training.record)
        paths += _made_of_the_model(training.arm, folder)
    if change.has_other_test:  # The searches stay, for the problems that are still in the set.
        paths += [folder.arm(BEST_OF_N), folder.arm(TTRL)]
    return [path for path in dict.fromkeys(paths) if has_work(path)]


def changes_a_result(folder: RunFolder, change: Change) -> bool:
    """Whether the run needs a new summary, report and MLflow run."""
    return bool(change.keys or change.reopened or stale_paths(folder, change))


def valid_results(folder: RunFolder, change: Change) -> dict[Result, list[Path]]:
    """Return the work in the folder that stays valid. Samples count with their scores."""
    stale = stale_paths(folder, change)
    valid: dict[Result, list[Path]] = {}
    for result, paths in present(Result, folder).items():
        staying = [path for path in paths if path not in stale]
        if staying and result != Result.SAMPLES:
            valid[result] = staying
    return valid


def present(results: Iterable[Result], folder: RunFolder) -> dict[Result, list[Path]]:
    """Return the results that are in the folder, whole or in part, each with its paths."""
    found = {result: list(filter(has_work, paths_of(result, folder))) for result in results}
    return {result: paths for result, paths in found.items() if paths}


def has_work(path: Path) -> bool:
    """Whether it is a file, or a folder with more than the hidden scratch of a stage that failed."""
    return path.is_file() or any(path.glob("[!.]*"))


def _names(folder: RunFolder, paths: Iterable[Path]) -> str:
    return ", ".join(str(path.relative_to(folder.path)) for path in paths)
