"""A check as lines of plain text, for a terminal and for a pipeline's log and page."""

import textwrap
from collections import defaultdict
from collections.abc import Sequence
from io import StringIO
from typing import get_args

from rich.console import Console
from rich.table import Column, Table

from ladder.check.advice import Concern
from ladder.check.estimate import Estimate
from ladder.check.hours import Duration
from ladder.check.memory import Demand, Need, Resource, gib
from ladder.check.timed_step import TimedStep
from ladder.check.trial import Tally, Trial
from ladder.data.copies import without_copies
from ladder.process.output import printable

# A part below this share of the whole is not named.
NEGLIGIBLE = 0.02
# KFP's UI shows 80 columns of a block of code, which Markdown marks by an indent of four.
WIDTH = 76
MAX_REASONS_SHOWN, MAX_REASON_LENGTH = 3, 160
LEARNING_NOT_CHECKED = "Learning was not checked: only a live trial shows whether the model earns any reward."
NO_CONCERNS = "Nothing that was checked speaks against this run."


def describe(estimate: Estimate, demands: Sequence[Demand] | None = None) -> list[str]:
    """Without `demands`, the needs are held against the estimate's machine."""
    scope = estimate.scope
    lines = [printable(_heading(estimate))]
    if scope.finished:
        lines.append(f"Done already, and not counted: {', '.join(scope.finished)}.")
    if not scope.stages:
        return lines
    needs = _needs(estimate, _demands(estimate) if demands is None else demands)
    return [*lines, "", *_work(estimate), "", *needs]


def describe_sweep(estimates: Sequence[Estimate], disk: Need) -> list[str]:
    runs = sum(estimate.scope.seeds for estimate in estimates)
    tokens = sum(row.tokens for estimate in estimates for row in estimate.work)
    total = f"All {runs} runs: at most {_count(tokens)} new tokens, and {gib(disk.size)} of disk."
    return [f"{total} Variants that they share are counted once."]


def describe_trial(trial: Trial) -> list[str]:
    whose = "the run's own variants" if trial.is_stored else "a few new trees"
    lines = [f"Live trial on {whose}: screening kept {trial.kept:,} of {trial.written:,} variants."]
    if not trial.groups:
        return lines
    tallies = {f"depth {depth}" if depth else "roots": tally for depth, tally in trial.by_depth().items()}
    tallies["in all"] = Tally.of(trial.groups)
    rows = [["", "Groups", "Pass rate", "With a gradient", "Unformatted", "Cut off", ""]]
    for name, tally in tallies.items():
        shares = tally.correct, tally.with_gradient, tally.unformatted, tally.cut_off
        rows.append([name, str(tally.groups), *(f"{share:.0%}" for share in shares), ""])
    lines += table(rows)
    errors = trial.checker_errors()
    lines.append(f"The checker raised {f'on {errors.count} answer(s)' if errors else 'no error'}.")
    for reason, count in trial.undecided().most_common(MAX_REASONS_SHOWN):
        lines.append(f"It gave no verdict on {count}: {printable(reason[:MAX_REASON_LENGTH])}")
    return lines


def describe_step(step: TimedStep) -> list[str]:
    metrics, peaks = step.metrics, step.peaks
    parts = [f"{part} {_time(metrics[f'seconds/{part}'])}" for part in ("sampling", "verifying", "updating")]
    rows = [
        ("starting", _time(step.starting_seconds), "the launch, loading and warm-up"),
        (f"step {step.number}", _time(step.seconds), ", ".join(parts)),
        ("host memory", gib(peaks.host), "at its peak"),
    ]
    if peaks.gpu is not None:
        rows.append(("first GPU", gib(peaks.gpu), "at its peak, with all that torch and vLLM reserved"))
    length = metrics["completion_length"]
    lines = [f"Measured here, on {step.rollouts:,} rollouts of {length:,.0f} tokens, each with a gradient:"]
    lines += table(rows)
    if step.number == 1:
        lines.append(
            "It was the only step, so it includes the warm-up, and a later one may take more memory."
        )
    return lines


def describe_durations(durations: Sequence[Duration]) -> list[str]:
    rows = [(duration.name, _time(duration.seconds), duration.basis) for duration in durations]
    rows.append(("in all", _time(sum(duration.seconds for duration in durations)), ""))
    caveat = (
        "Planning, checkpoints and reports are not counted. Replies that grow longer take more time. Groups "
        "of equal rewards, and fuller batches than the trial's, take less."
    )
    return ["Extrapolated to the run, on this machine:", *table(rows), *narrow([caveat])]


def narrow(lines: Sequence[str]) -> list[str]:
    """Wrap the lines that are wider than a table."""
    wrapped = []
    for line in lines:
        wrapped += textwrap.wrap(line, WIDTH, break_on_hyphens=False) if len(line) > WIDTH else [line]
    return wrapped


def describe_concerns(concerns: Sequence[Concern]) -> list[str]:
    """The errors come last, where they are seen."""
    lines: list[str] = []
    for concern in sorted(concerns, key=lambda concern: concern.is_fatal):
        text = f"{'Error' if concern.is_fatal else 'Warning'}: {concern.text}"
        lines += map(printable, text.split("\n"))
    return lines


def table(rows: Sequence[Sequence[str]]) -> list[str]:
    """Return the rows as aligned lines. Each row is a name, figures, and a note, which is wrapped."""
    figures = [Column(justify="right", no_wrap=True) for _ in rows[0][1:-1]]
    grid = Table.grid(Column(no_wrap=True), *figures, Column(), padding=(0, 2))
    for row in rows:
        grid.add_row(*row)
    text = StringIO()
    plain = Console(file=text, width=WIDTH, color_system=None, markup=False, emoji=False, force_jupyter=False)
    plain.print(grid)
    return [line.rstrip() for line in text.getvalue().splitlines()]


def _heading(estimate: Estimate) -> str:
    scope = estimate.scope
    size = "size unknown"
    if scope.policy:
        size = f"{_count(scope.policy.shape.parameters)} parameters"
        size += f", {_count(scope.trained.parameters)} trained" if scope.trained else ""
    elif scope.config.sampler.backend == "openai":
        size = "on a server, size unknown"
    seeds = f", {scope.seeds} seeds" if scope.seeds > 1 else ""
    problems = (
        f"{len(scope.plan.roots):,} roots, {len(without_copies(scope.plan.test)):,} test problems{seeds}"
    )
    return f"{scope.config.model} ({size}): {problems}"


def _work(estimate: Estimate) -> list[str]:
    work = estimate.work
    rows = [("At most", "Rollouts", "New tokens", "")]
    for row in work:
        rows.append((row.name, f"{row.rollouts:,}" if row.rollouts else "", _count(row.tokens), row.note))
    if len(work) > 1:
        rollouts, tokens = sum(row.rollouts or 0 for row in work), sum(row.tokens for row in work)
        rows.append(("in all", f"{rollouts:,}", _count(tokens), ""))
    return table(rows)


def _demands(estimate: Estimate) -> list[Demand]:
    demands = []
    for resource in get_args(Resource):
        if needs := [need for need in estimate.needs if need.resource == resource and need.size]:
            name = "each GPU" if resource == "GPU memory" else resource
            demands.append(Demand.largest(name, needs, estimate.machine.size(resource)))
    return demands


def _needs(estimate: Estimate, demands: Sequence[Demand]) -> list[str]:
    scope = estimate.scope
    is_served = scope.config.sampler.backend == "openai" and not scope.trainings
    if not (scope.policy or is_served) or (scope.trainings and not scope.trained):
        return ["Memory and disk are unknown, for the reason below."]
    if not demands:
        return ["No model is loaded here. What the server needs is unknown."]
    rows = [("Estimated", "Needs", "")]
    for demand in demands:
        available = "" if demand.available is None else f" of {gib(demand.available)}"
        rows.append((demand.name, gib(demand.need.size) + available, _breakdown(demand.need)))
    return table(rows)


def _breakdown(need: Need) -> str:
    sizes: dict[str, float] = defaultdict(float)
    for part in need.parts:
        sizes[part.name] += part.size
    largest_first = sorted(sizes.items(), key=lambda item: -item[1])
    parts = [f"{name} {gib(size)}" for name, size in largest_first if size >= NEGLIGIBLE * need.size]
    for engine in need.engines:
        parts.append(f"vLLM {engine.share:.0%} (at least {gib(engine.weights + engine.cache)})")
    return ("" if need.resource == "disk" else f"{need.stage}: ") + ", ".join(parts)


def _time(seconds: float) -> str:
    for size, unit in ((3600, "h"), (60, "min")):
        if seconds >= 1.5 * size:
            return f"{seconds / size:,.1f} {unit}"
    return f"{seconds:.1f} s"


def _count(number: int) -> str:
    for size, unit in ((10**12, "T"), (10**9, "B"), (10**6, "M")):
        if number >= size:
            return f"{number / size:.{0 if number >= 100 * size else 1}f}{unit}"
    return f"{number:,}"
