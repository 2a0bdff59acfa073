"""What a new plan means for the results in a run's folder, by the table in `config/dependencies.py`."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from ladder.config import Config
from ladder.config.dependencies import OPERATIONAL, STOPPING, Result, keys_of, with_later
from ladder.config.keys import get, leaves
from ladder.evaluation.arms import BASE, BEST_OF_N, GRPO_ONLY, LADDER, TTRL, arm_config
from ladder.runs.layout import SAMPLES, RunFolder
from ladder.runs.lineage import has_foreign_variants
from ladder.runs.plan import Plan
from ladder.training.checkpoints import Checkpoints
from ladder.training.history import History
from ladder.training.stopping import is_over, why_early

MAX_VALUE_SHOWN = 40


@dataclass(frozen=True)
class Change:
    keys: Mapping[str, str] = field(default_factory=dict)
    """How each key has changed, but for those that change no result."""
    outdated: Collection[Result] = ()
    """Whether or not the folder has them."""
    reopened: Collection[str] = ()
    """The arms whose training had ended, and now goes on."""
    obstacle: str | None = None
    """Why LADDER's does not, though it has steps left."""

    @property
    def trains_again(self) -> bool:
        return bool(self.reopened or {Result.TRAINING, Result.GRPO_ONLY} & set(self.outdated))

    @property
    def has_other_test(self) -> bool:
        return "data.test" in self.keys


def assess(folder: RunFolder, old: Plan, new: Plan) -> Change:
    keys = changed_keys(old, new)
    if has_foreign_variants(folder, old.roots):
        keys["data.train"] = "the variants in the folder were grown from other roots, by another run"
    outdated = {r for r in Result if keys.keys() & (keys_of(r, old.config) | keys_of(r, new.config))}
    reopened, obstacle = [], None
    if keys.keys() & STOPPING and Result.TRAINING not in outdated:
        reopened = _unfinished_arms(folder, new.config)
        can_go_on = all(_can_go_on(folder, arm) for arm in reopened)
        if not can_go_on or _steps_taken(folder, reopened) > new.config.train.steps:
            outdated, reopened = outdated | with_later(Result.TRAINING), []
        elif len(steps := _behind_model(folder, LADDER).steps) < new.config.train.steps:
            obstacle = why_early(steps, new.config)
    return Change(keys, [result for result in Result if result in outdated], reopened, obstacle)


def changed_keys(old: Plan, new: Plan) -> dict[str, str]:
    """Problems are compared by content, so their files may move."""
    values = {key: (get(old.config, key), get(new.config, key)) for key in leaves(Config)}
    changes = {
        key: f"was {before!r:.{MAX_VALUE_SHOWN}}, is {after!r:.{MAX_VALUE_SHOWN}}"
        for key, (before, after) in values.items()
        if before != after and key not in OPERATIONAL and not key.startswith("data.")
    }
    for key, digest in new.contents.items():
        if old.contents.get(key, digest) != digest:
            changes.setdefault(key, "has the same name, but other content")
    if _has_same_code(old, new):
        changes.pop("domain", None)
    if list(old.variants) != list(new.variants):
        changes["data.variants"] = "holds other problems"
    for role, problems in new.problems().items():
        if list(old.problems()[role]) != list(problems):
            changes[f"data.{role}"] = "holds other problems"
    return changes


def _has_same_code(old: Plan, new: Plan) -> bool:
    """A checker's file may move too."""
    before, after = ((plan.contents.get("domain"), plan.config.domain.split(":")[-1]) for plan in (old, new))
    return before == after and "domain" in new.contents


def paths_of(result: Result, folder: RunFolder) -> list[Path]:
    """Return where the result is kept, in the order in which its parts are made."""
    own = folder.training(LADDER)
    trained = [own.checkpoints, own.history, own.solved, own.grown, own.progress, own.reopened, own.model]
    return {
        Result.VARIANTS: [folder.generation, folder.variants],
        Result.SCREENING: [folder.screened_for, folder.screened],
        Result.TRAINING: [*trained, folder.controls, folder.registration],
        Result.GRPO_ONLY: [folder.controls / GRPO_ONLY, *folder.scores(GRPO_ONLY)],
        Result.BASE_SCORE: folder.scores(BASE),
        Result.SCORES: [path for arm in (LADDER, *folder.control_arms()) for path in folder.scores(arm)],
        Result.SAMPLES: [folder.evaluation / SAMPLES],
        Result.TTRL: [folder.ttrl, folder.arm(BEST_OF_N), folder.arm(TTRL)],
    }[result]


def present(results: Iterable[Result], folder: RunFolder) -> dict[Result, list[Path]]:
    """Return those that the folder has work of, each with its paths."""
    found = {result: list(filter(has_work, paths_of(result, folder))) for result in results}
    return {result: paths for result, paths in found.items() if paths}


def has_work(path: Path) -> bool:
    """A stage that failed early may have left a folder with nothing in it but scratch."""
    return path.is_file() or any(path.glob("[!.]*"))


def _unfinished_arms(folder: RunFolder, config: Config) -> list[str]:
    """`grpo_only` gets the time that LADDER takes, and so goes on with it."""
    trained = folder.trained_arms()
    arms = [arm for arm in trained if arm != GRPO_ONLY]
    arms = [arm for arm in arms if not is_over(_behind_model(folder, arm), arm_config(config, arm))]
    return [*arms, GRPO_ONLY] if LADDER in arms and GRPO_ONLY in trained else arms


def _can_go_on(folder: RunFolder, arm: str) -> bool:
    paths = folder.training(arm)
    return has_work(paths.progress) or has_work(paths.checkpoints)


def _steps_taken(folder: RunFolder, reopened: Collection[str]) -> int:
    """A run that was ended by hand may have checkpoints beyond its model, which count once it goes on."""
    steps = [0]
    for arm in {LADDER, *folder.control_arms()} - {GRPO_ONLY}:
        steps.append(len(_behind_model(folder, arm).steps))
        if arm in reopened or not folder.training(arm).is_trained:
            steps += Checkpoints(folder.training(arm).checkpoints).steps()
    return max(steps)


def _behind_model(folder: RunFolder, arm: str) -> History:
    """A history whose model was deleted does not count."""
    paths = folder.training(arm)
    return paths.read_history() if paths.has_model else History()
