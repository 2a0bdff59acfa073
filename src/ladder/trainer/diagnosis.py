"""Says why a training cannot be learning, and what to change. It goes by the steps' metrics alone.

No one metric is evidence. In the healthy `demo`, entropy falls a hundredfold, seven groups in eight come to
have no gradient, and the pass rate can halve in a few steps. The live curriculum also holds the pass rate
level while a model learns, and raises it for one that does not. So each finding takes two kinds of evidence.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, variance
from typing import Literal

from ladder.config.train import ADAPTER_RATE, FULL_RATE, TrainConfig
from ladder.results.arms import GRPO_ONLY, LADDER, ROOTS_ONLY, TTRL
from ladder.results.steps import TEST_ACCURACY, VALIDATION_ACCURACY, Step

RATE_KEYS = {GRPO_ONLY: "controls.grpo_learning_rate", TTRL: "ttrl.learning_rate"}
PASS_RATE, TRUNCATED, NO_GRADIENT = "reward/accuracy", "share/truncated", "share/no_gradient_groups"
SFT_LOSS, HINTED_PASS_RATE = "loss/supervised", "hints/accuracy"
# In steps.
SHORTEST_WINDOW, SHORT_WINDOW, LONG_WINDOW = 3, 5, 10
# How many standard errors from chance a difference must be. It is looked for after every step.
STANDARD_ERRORS = 3
# Adam moves a weight by about the rate at each update. The presets' rates add up to 4e-3 or more for an
# adapter, and the defaults' to 2.5e-4 for all weights.
LEAST_ADAPTER_TRAVEL, LEAST_FULL_TRAVEL = 1e-3, 1e-4
# A token's KL from the starting model. Rounding to bfloat16 alone gives more than the first.
KL_OF_NO_CHANGE, KL_OF_A_CHANGE = 1e-4, 1e-2
# float32 rounds a smaller one to zero.
SMALLEST_KL = 1e-7


@dataclass(frozen=True)
class Diagnosis:
    cause: Literal["collapse", "cut off", "unverifiable", "too hard", "rate too low"]
    text: str
    """The evidence, and what to change."""


def diagnose(
    steps: Sequence[Step], train: TrainConfig, *, stalled: int, planned: float, arm: str = LADDER
) -> Diagnosis | None:
    """Return what keeps the arm's training from learning at its latest step, if the evidence is clear.

    The last `stalled` steps had nothing to learn from, and the training will take `planned` steps in all.
    """
    rate_key = RATE_KEYS.get(arm, "train.learning_rate")
    sampled = [step for step in steps if PASS_RATE in step.metrics]
    found = _collapse(sampled, train, stalled, rate_key) or _cut_off(sampled, train)
    if not found and _is_long_stall(sampled, train, stalled):
        found = _no_right_answers(sampled[-stalled:], train, arm)
    elif not found and _leads_nowhere(sampled, train):
        found = _no_right_answers(sampled[-train.patience :], train, arm)
    return found or _rate_too_low(steps, train, planned, rate_key)


def _collapse(steps: Sequence[Step], train: TrainConfig, stalled: int, rate_key: str) -> Diagnosis | None:
    evidence = _lost_skill(steps, train, stalled) or _same_replies(steps)
    if not evidence:
        return None
    return Diagnosis(
        "collapse",
        f"The model has collapsed: {evidence}. Train again with {rate_key}={train.learning_rate / 5:.2g} or "
        "a higher train.kl, or keep an earlier checkpoint with `ladder finish --step`.",
    )


def _lost_skill(steps: Sequence[Step], train: TrainConfig, stalled: int) -> str | None:
    """The pass rate also falls when the easy variants run out, but then the model writes as it did."""
    earlier, recent = steps[:-SHORT_WINDOW], steps[-SHORT_WINDOW:]
    if not earlier or _mean(recent, PASS_RATE) > 0.05:
        return None
    windows = [earlier[max(end - SHORTEST_WINDOW, 0) : end] for end in range(1, len(earlier) + 1)]
    best = max(windows, key=lambda window: _mean(window, PASS_RATE))
    before, now = _mean(best, PASS_RATE), _mean(recent, PASS_RATE)
    has_fallen = now <= before / 10 and before * len(best) * _batch(train) >= train.group_size * 2
    symptom = _broken_writing(best, recent) or _broken_writing(steps[:1], recent)
    if symptom and has_fallen:
        return f"its pass rate fell from {before:.0%} at step {best[-1].step} to {now:.0%}, and {symptom}"
    return symptom if stalled >= SHORT_WINDOW else None


def _broken_writing(before: Sequence[Step], now: Sequence[Step]) -> str | None:
    old, new = _mean(before, "entropy"), _mean(now, "entropy")
    # Supervised training makes a model sure of itself, and needs no variety in its replies.
    is_frozen = new < min(old / 5, 0.05) and SFT_LOSS not in now[-1].metrics
    if is_frozen or new > max(2 * old, old + 1):
        return f"entropy went from {old:.2g} to {new:.2g}"
    old, new = _mean(before, TRUNCATED), _mean(now, TRUNCATED)
    if new > max(old + 0.6, 0.8):
        return f"the share of replies that never end rose from {old:.0%} to {new:.0%}"
    old, new = _mean(before, "reward/format"), _mean(now, "reward/format")
    if new < min(old - 0.6, 0.2):
        return f"the share of well-formed replies fell from {old:.0%} to {new:.0%}"
    return None


def _same_replies(steps: Sequence[Step]) -> str | None:
    """A model that always gives one reply still solves some problems, and will never solve the others."""
    recent = steps[-LONG_WINDOW:]
    if len(steps) <= LONG_WINDOW or SFT_LOSS in steps[-1].metrics or _mean(recent, PASS_RATE) > 0.6:
        return None
    old, new = _mean(steps[:1], "entropy"), _mean(recent, "entropy")
    if _mean(recent, NO_GRADIENT) == 1 and new < min(old / 5, 0.05):
        return f"entropy went from {old:.2g} to {new:.2g}, and {LONG_WINDOW} steps have had no gradient"
    return None


def _cut_off(steps: Sequence[Step], train: TrainConfig) -> Diagnosis | None:
    """The replies to one problem are of a length, so a group counts as one observation."""
    recent = steps[-LONG_WINDOW:]
    is_often_right = _mean(recent, PASS_RATE) > 0.25 or _mean(recent, HINTED_PASS_RATE) > 0.25
    # The supervised loss soon teaches a model to end its replies.
    least = LONG_WINDOW if _values(recent, SFT_LOSS) else SHORTEST_WINDOW
    if len(recent) < least or is_often_right:
        return None
    error = 0.5 / math.sqrt(len(recent) * train.problems_per_step)
    is_most = min(_mean(recent, TRUNCATED), recent[-1].metrics.get(TRUNCATED, 0)) > 0.5
    is_clear = _mean(recent, TRUNCATED) > 0.5 + STANDARD_ERRORS * error
    is_mending = _trend(recent, TRUNCATED) < -STANDARD_ERRORS or _trend(recent, PASS_RATE) > STANDARD_ERRORS
    return _most_are_cut_off(recent) if is_most and is_clear and not is_mending else None


def _most_are_cut_off(steps: Sequence[Step]) -> Diagnosis:
    return Diagnosis(
        "cut off",
        f"In the last {len(steps)} steps, {_mean(steps, TRUNCATED):.0%} of the rollouts were cut off, and so "
        "earned nothing: raise prompt.max_new_tokens, or ask for shorter replies in prompt.solve.",
    )


def _is_long_stall(steps: Sequence[Step], train: TrainConfig, stalled: int) -> bool:
    """Whether it has lasted for longer than bad luck would, at a pass rate that can be learnt from."""
    if not (steps and stalled):
        return False
    has_many_rollouts = stalled >= SHORT_WINDOW and stalled * train.problems_per_step >= 128
    has_never_learnt = stalled >= max(len(steps), LONG_WINDOW)
    return has_many_rollouts or has_never_learnt or stalled >= train.patience


def _leads_nowhere(steps: Sequence[Step], train: TrainConfig) -> bool:
    """Solutions and partial credit give a gradient without a right answer, but should then improve."""
    recent = steps[-train.patience :]
    if len(recent) < max(train.patience, LONG_WINDOW) or recent[-1].metrics.get("pairs/trained"):
        return False
    if any(step.metrics[PASS_RATE] or step.metrics.get("hints/solved") for step in recent):
        return False
    longer = steps[-2 * train.patience :]
    return max(_trend(longer, "reward/score"), -_trend(longer, SFT_LOSS)) < STANDARD_ERRORS


def _no_right_answers(steps: Sequence[Step], train: TrainConfig, arm: str) -> Diagnosis | None:
    if _mean(steps, TRUNCATED) > 0.5:
        return _most_are_cut_off(steps)
    if _mean(steps, "share/unverifiable") > 0.5:
        advice = ": raise verifier.seconds, or drop unsolvable variants"
        if any(step.checker_errors for step in steps):
            advice = ", and the checker raised exceptions: see its traceback"
        return Diagnosis("unverifiable", f"Most answers were unverifiable{advice}.")
    if arm == ROOTS_ONLY:  # It is there to show just this.
        return None
    was_guessed = any(step.metrics.get(HINTED_PASS_RATE) for step in steps)
    depth_key = "ttrl.depth" if arm == TTRL else "variants.depth"
    return Diagnosis(
        "too hard",
        f"The problems are too hard for this model: none of the last {len(steps) * _batch(train):,} rollouts "
        f"was right{', but by guessing' if was_guessed else ''}. Raise {depth_key}, "
        "let rules or a stronger model write variants, give roots a solution, put examples like your "
        "problems in prompt.solve, or use a larger model.",
    )


def _rate_too_low(
    steps: Sequence[Step], train: TrainConfig, planned: float, rate_key: str
) -> Diagnosis | None:
    """A slow learner may show no progress yet either. But its weights will have moved by the last step."""
    warm = steps[train.warmup_steps :]
    taught = [step for step in warm if _had_a_lesson(step)]
    if len(warm) < LONG_WINDOW or len(taught) < SHORT_WINDOW:
        return None
    evidence = _barely_moves(warm, train, planned)
    if not evidence or _shows_progress(warm, train):
        return None
    rate = max(10 * train.learning_rate, ADAPTER_RATE if train.lora else FULL_RATE)
    return Diagnosis(
        "rate too low",
        f"The learning rate is too low: {len(taught)} steps had a gradient and changed nothing, and "
        f"{evidence}. Raise {rate_key} from {train.learning_rate:g} to about {rate:g}.",
    )


def _had_a_lesson(step: Step) -> bool:
    metrics = step.metrics
    was_right = metrics.get(PASS_RATE) or metrics.get(HINTED_PASS_RATE)
    return SFT_LOSS in metrics or bool(was_right and metrics.get(NO_GRADIENT, 1) < 1)


def _barely_moves(steps: Sequence[Step], train: TrainConfig, planned: float) -> str | None:
    """KL is measured only where it is penalized. It grows at most with the square of the steps."""
    kl = max(_values(steps[-SHORTEST_WINDOW:], "kl"), default=None)
    if kl is not None and kl >= KL_OF_A_CHANGE:
        return None
    if kl is not None and max(kl, SMALLEST_KL) * (planned / len(steps)) ** 2 < KL_OF_NO_CHANGE:
        return f"the KL from the starting model is only {kl:.1g}"
    usual, least = (ADAPTER_RATE, LEAST_ADAPTER_TRAVEL) if train.lora else (FULL_RATE, LEAST_FULL_TRAVEL)
    travel = train.learning_rate * train.updates_per_step * planned
    if train.learning_rate < usual / 5 and travel < least:
        return f"all {planned:.0f} steps will move a weight by about {travel:.1g} at most"
    return None


def _shows_progress(steps: Sequence[Step], train: TrainConfig) -> bool:
    for name in (TEST_ACCURACY, VALIDATION_ACCURACY):
        scores = _values(steps, name)
        if scores and scores[-1] > scores[0] + 0.02:
            return True
    # At first the live curriculum moves every metric by itself, as it finds the problems that suit the model.
    settled = steps[len(steps) // 3 :] if train.curriculum == "live" else steps
    trends = [_trend(settled, PASS_RATE), -_trend(settled, SFT_LOSS), abs(_trend(settled, "entropy"))]
    return max(trends) > STANDARD_ERRORS or _mean(steps[-SHORT_WINDOW:], PASS_RATE) > 0.8


def _trend(steps: Sequence[Step], name: str) -> float:
    """Return by how many standard errors the metric is higher in the second half of the steps."""
    values = _values(steps, name)
    first, second = values[: len(values) // 2], values[len(values) // 2 :]
    if len(first) < 2:
        return 0.0
    error = math.sqrt(variance(first) / len(first) + variance(second) / len(second))
    return (fmean(second) - fmean(first)) / max(error, 1e-9)


def _values(steps: Sequence[Step], name: str) -> list[float]:
    return [step.metrics[name] for step in steps if math.isfinite(step.metrics.get(name, math.nan))]


def _mean(steps: Sequence[Step], name: str) -> float:
    """It is NaN for a metric that the steps lack, which is neither above nor below anything."""
    return fmean(_values(steps, name) or [math.nan])


def _batch(train: TrainConfig) -> int:
    return train.problems_per_step * train.group_size
