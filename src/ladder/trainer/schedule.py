"""The course of a training: its learning rate, when it ends, and which step's weights are the model.

All three follow from the config and the steps so far, so a resumed training has no state of them to restore.
"""

import math
from collections.abc import Mapping, Sequence
from itertools import takewhile

from ladder.config import Config
from ladder.config.sections import ValidationConfig
from ladder.config.train import TrainConfig
from ladder.results.arms import LADDER
from ladder.results.steps import VALIDATION_ACCURACY, Step, training_seconds
from ladder.trainer.diagnosis import Diagnosis, diagnose
from ladder.trainer.history import History


def learning_rates(train: TrainConfig, step: int, share_of_time: float | None = None) -> list[float]:
    """Return the rate of each of a step's updates. Under a time budget it falls with the time spent."""
    updates = train.updates_per_step
    warmup, total = train.warmup_steps * updates, train.steps * updates
    rates = []
    for update in range((step - 1) * updates, step * updates):
        rise = min(update / warmup, 1.0) if warmup else 1.0
        progress = max(update - warmup, 0) / max(total - warmup, 1)
        if share_of_time is not None:
            progress = min(share_of_time, 1.0)
        falls = {"constant": 1.0, "linear": 1 - progress, "cosine": (1 + math.cos(math.pi * progress)) / 2}
        rates.append(train.learning_rate * rise * falls[train.schedule])
    return rates


def is_over(history: History, config: Config, seconds: float | None = None) -> bool:
    is_at_end = len(history.steps) >= config.train.steps
    return is_at_end or bool(history.solution or why_early(history.steps, config, seconds))


def why_early(steps: Sequence[Step], config: Config, seconds: float | None = None) -> str | None:
    """Say why training should end here, whatever `train.steps` is. `seconds` is a time budget."""
    if seconds is not None and (spent := training_seconds(steps)) >= seconds:
        return f"It trained for as long as LADDER did, {spent / 60:.1f} minutes, in {len(steps)} steps."
    return _stall(steps, config.train) or _plateau(steps, config)


def best_step(steps: Sequence[Step], validation: ValidationConfig) -> int | None:
    """Return the step of the best validation score, if that is to be the model. Of equals, the later."""
    scores = _validation_scores(steps) if validation.keep_best else {}
    return max(reversed(scores), key=scores.__getitem__, default=None)


def _validation_scores(steps: Sequence[Step]) -> dict[int, float]:
    return {
        step.step: step.metrics[VALIDATION_ACCURACY] for step in steps if VALIDATION_ACCURACY in step.metrics
    }


def _plateau(steps: Sequence[Step], config: Config) -> str | None:
    """A score of zero is no plateau: the variants may be learnt long before a held-out problem is solved."""
    scores, patience = list(_validation_scores(steps).values()), config.validation.patience
    if not (patience and any(scores) and len(steps) < config.train.steps):
        return None
    if len(scores) - 1 - scores.index(max(scores)) < patience:
        return None
    return (
        f"Training stopped at step {len(steps)} of {config.train.steps}, after {patience} validation "
        f"score(s) that were no better than {max(scores):.1%} (validation.patience)."
    )


def why_not_learning(
    steps: Sequence[Step], train: TrainConfig, seconds: float | None = None, arm: str = LADDER
) -> Diagnosis | None:
    """Say what keeps the arm's training from learning, if anything clearly does. `seconds` is its budget."""
    planned: float = train.steps
    if seconds is not None and training_seconds(steps):
        planned = min(planned, len(steps) * seconds / training_seconds(steps))
    return diagnose(steps, train, stalled=_steps_stalled(steps), planned=planned, arm=arm)


def has_stalled(steps: Sequence[Step], train: TrainConfig) -> bool:
    return len(steps) >= train.patience and _steps_stalled(steps) >= train.patience


def _steps_stalled(steps: Sequence[Step]) -> int:
    """Return how many of the latest steps in a row had nothing to learn from."""
    return sum(1 for _ in takewhile(lambda step: not _has_learnt(step.metrics), reversed(steps)))


def _stall(steps: Sequence[Step], train: TrainConfig) -> str | None:
    if not has_stalled(steps, train):
        return None
    diagnosis = why_not_learning(steps, train)
    advice = f" {diagnosis.text}" if diagnosis else ""
    return (
        f"Training stopped at step {len(steps)} of {train.steps}, after "
        f"{train.patience} steps without a correct answer (train.patience).{advice}"
    )


def _has_learnt(metrics: Mapping[str, float]) -> bool:
    """Whether the step had a right answer that was no guess, partial credit, a solution or new examples."""
    found = sum(count for name, count in metrics.items() if name.startswith("pairs/new_"))
    signals = ("reward/accuracy", "hints/solved", "share/ranked_groups", "solutions/trained")
    return any(map(metrics.get, signals)) or bool(found and metrics["pairs/trained"])
