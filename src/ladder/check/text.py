"""An estimate as lines of plain text, for a terminal and for a pipeline's log and page."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from textwrap import wrap
from typing import get_args

from ladder.check.advice import Concern
from ladder.check.estimate import Estimate
from ladder.check.memory import Need, Resource, gib
from ladder.process.output import printable

# A part below this share of the whole is not named.
NEGLIGIBLE = 0.02
WIDTH = 100
NO_BREAK = "\N{NO-BREAK SPACE}"


def describe(estimate: Estimate) -> list[str]:
    scope = estimate.scope
    lines = [printable(_heading(estimate))]
    if scope.finished:
        lines.append(f"Done already, and not counted: {', '.join(scope.finished)}.")
    return [*lines, "", *_work(estimate), "", *_needs(estimate)] if scope.stages else lines


def describe_concerns(concerns: Sequence[Concern]) -> list[str]:
    """The errors come last, where they are seen."""
    ordered = sorted(concerns, key=lambda concern: concern.is_fatal)
    texts = (f"{'Error' if concern.is_fatal else 'Warning'}: {concern.text}" for concern in ordered)
    return [printable(line) for text in texts for line in text.split("\n")]


def table(rows: Sequence[Sequence[str]]) -> list[str]:
    """Each row is a name, figures, and a note."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join([name.ljust(widths[0]), *map(str.rjust, figures, widths[1:]), note]).rstrip()
        for name, *figures, note in rows
    ]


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
    work = estimate.work
    rows = [(w.name, f"{w.rollouts:,}" if w.rollouts else "", _count(w.tokens), w.note) for w in work]
    if work[1:]:
        rollouts, tokens = sum(w.rollouts or 0 for w in work), sum(w.tokens for w in work)
        rows.append(("in all", f"{rollouts:,}", _count(tokens), ""))
    lines = table([("At most", "Rollouts", "New tokens", ""), *rows])
    if estimate.pairs:
        length = estimate.scope.config.prompt.max_new_tokens
        length += estimate.scope.policy.prompts.longest if estimate.scope.policy else 0
        trained = _count(estimate.pairs * length)
        lines.append(f"Hindsight also trains on up to {estimate.pairs:,} pairs, or {trained} tokens.")
    return lines


def _needs(estimate: Estimate) -> list[str]:
    scope, machine = estimate.scope, estimate.machine
    is_served = scope.config.sampler.backend == "openai" and not scope.trainings
    if not (scope.policy or is_served) or (scope.trainings and not scope.trained):
        return ["Memory and disk are unknown, for the reason below."]
    rows, details = [("Estimated", "Needs", "Has", "")], [""]
    for resource in get_args(Resource):
        own = [need for need in estimate.needs if need.resource == resource and need.size]
        if need := max(own, key=lambda need: need.size, default=None):
            size = machine.size(resource)
            name = "each GPU" if resource == "GPU memory" else resource
            rows.append((name, gib(need.size), "?" if size is None else gib(size), ""))
            details.append(_made_of(need))
    if not rows[1:]:
        return ["No model is loaded here. What the server needs is unknown."]
    lines = table(rows)
    margin = " " * (len(lines[0]) + 2)
    return [
        wrapped.replace(NO_BREAK, " ")
        for line, detail in zip(lines, details, strict=True)
        for wrapped in wrap(f"{line}  {detail}", WIDTH, subsequent_indent=margin)
    ]


def _made_of(need: Need) -> str:
    parts = (part.replace(" ", NO_BREAK) for part in _parts(need))
    return ("" if need.resource == "disk" else f"{need.stage}: ") + ", ".join(parts)


def _parts(need: Need) -> Iterator[str]:
    sizes: dict[str, float] = defaultdict(float)
    for part in need.parts:
        sizes[part.name] += part.size
    for name, size in sorted(sizes.items(), key=lambda item: -item[1]):
        if size >= NEGLIGIBLE * need.size:
            yield f"{name} {gib(size)}"
    for engine in need.engines:
        yield f"vLLM {engine.share:.0%} (at least {gib(engine.weights + engine.cache)})"


def _count(number: int) -> str:
    for size, unit in ((10**12, "T"), (10**9, "B"), (10**6, "M")):
        if number >= size:
            return f"{number / size:.{0 if number >= 100 * size else 1}f}{unit}"
    return f"{number:,}"
