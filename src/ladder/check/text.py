"""A check as lines of plain text, for a terminal and for a pipeline's log and page."""

from collections import defaultdict
from collections.abc import Sequence
from io import StringIO
from typing import get_args

from rich.console import Console
from rich.table import Column, Table

from ladder.check.advice import Concern
from ladder.check.estimate import Estimate
from ladder.check.memory import Need, Resource, gib
from ladder.check.trial import Tally, Trial
from ladder.process.output import printable

# A part below this share of the whole is not named.
NEGLIGIBLE = 0.02
WIDTH = 100
MAX_REASONS_SHOWN, MAX_REASON_LENGTH = 3, 160


def describe(estimate: Estimate) -> list[str]:
    scope = estimate.scope
    lines = [printable(_heading(estimate))]
    if scope.finished:
        lines.append(f"Done already, and not counted: {', '.join(scope.finished)}.")
    return [*lines, "", *_work(estimate), "", *_needs(estimate)] if scope.stages else lines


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
    problems = f"{len(scope.plan.roots):,} roots, {len(scope.plan.test):,} test problems{seeds}"
    return f"{scope.config.model} ({size}): {problems}"


def _work(estimate: Estimate) -> list[str]:
    scope, work = estimate.scope, estimate.work
    rows = [("At most", "Rollouts", "New tokens", "")]
    for row in work:
        rows.append((row.name, f"{row.rollouts:,}" if row.rollouts else "", _count(row.tokens), row.note))
    if len(work) > 1:
        rollouts, tokens = sum(row.rollouts or 0 for row in work), sum(row.tokens for row in work)
        rows.append(("in all", f"{rollouts:,}", _count(tokens), ""))
    lines = table(rows)
    if examples := estimate.sft_examples:
        length = scope.config.prompt.max_new_tokens + (scope.policy.prompts.longest if scope.policy else 0)
        trained = _count(examples * length)
        lines.append(f"Hindsight also trains on up to {examples:,} SFT examples, or {trained} tokens.")
    return lines


def _needs(estimate: Estimate) -> list[str]:
    scope = estimate.scope
    is_served = scope.config.sampler.backend == "openai" and not scope.trainings
    if not (scope.policy or is_served) or (scope.trainings and not scope.trained):
        return ["Memory and disk are unknown, for the reason below."]
    rows = []
    for resource in get_args(Resource):
        needs = [need for need in estimate.needs if need.resource == resource and need.size]
        if needs:
            largest, size = max(needs, key=lambda need: need.size), estimate.machine.size(resource)
            name = "each GPU" if resource == "GPU memory" else resource
            rows.append((name, gib(largest.size), "?" if size is None else gib(size), _breakdown(largest)))
    if not rows:
        return ["No model is loaded here. What the server needs is unknown."]
    return table([("Estimated", "Needs", "Has", ""), *rows])


def _breakdown(need: Need) -> str:
    sizes: dict[str, float] = defaultdict(float)
    for part in need.parts:
        sizes[part.name] += part.size
    largest_first = sorted(sizes.items(), key=lambda item: -item[1])
    parts = [f"{name} {gib(size)}" for name, size in largest_first if size >= NEGLIGIBLE * need.size]
    for engine in need.engines:
        parts.append(f"vLLM {engine.share:.0%} (at least {gib(engine.weights + engine.cache)})")
    return ("" if need.resource == "disk" else f"{need.stage}: ") + ", ".join(parts)


def _count(number: int) -> str:
    for size, unit in ((10**12, "T"), (10**9, "B"), (10**6, "M")):
        if number >= size:
            return f"{number / size:.{0 if number >= 100 * size else 1}f}{unit}"
    return f"{number:,}"
