"""Checks a sweep: each combination with all its seeds, and then what they need together."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace

from ladder.check.advice import Concern
from ladder.check.check import Static, check_static
from ladder.check.disk import disk_need
from ladder.check.machine import Machine, shortfalls
from ladder.check.memory import Need
from ladder.config.dependencies import Result
from ladder.runs.location import open_folder
from ladder.runs.sharing import in_common
from ladder.runs.stages import plan_run
from ladder.runs.sweep import why_none_can_be_best
from ladder.runs.sweep_layout import Sweep, naming


def check_combinations(sweep: Sweep, machine: Machine | None) -> Iterator[tuple[str, Static]]:
    """Yield each combination's check. Variants that an earlier one writes are not counted again."""
    earlier: list[Static] = []
    for combination, members in sweep.by_combination().items():
        with ExitStack() as stack, naming(combination or members[0].name):
            runs = []
            for member in members:
                folder = stack.enter_context(open_folder(member.location, writing=False))
                runs.append((member.config, folder, member.options))
            planned = plan_run(*runs[0])
            is_shared = any(Result.SCREENING in in_common(planned, it.estimate.scope.plan) for it in earlier)
            static = check_static(*runs[0], other_seeds=runs[1:], shares_variants=is_shared, machine=machine)
        earlier.append(static)
        yield combination, static


def joint_disk(checks: Sequence[Static]) -> Need:
    """Return the disk for all runs, if each takes as much as the largest."""
    scopes = [check.estimate.scope for check in checks]
    runs = sum(scope.seeds for scope in scopes if "train" in scope.stages)
    return max((disk_need(replace(scope, seeds=runs)) for scope in scopes), key=lambda need: need.size)


def joint_concerns(sweep: Sweep, checks: Sequence[Static]) -> list[Concern]:
    concerns = []
    if len(checks) > 1:
        too_little = shortfalls([joint_disk(checks)], checks[0].estimate.machine)
        concerns += [Concern(f"With all combinations: {concern.text}") for concern in too_little]
    if reason := why_none_can_be_best(sweep):
        concerns.append(Concern(reason))
    return concerns
