"""Runs the functions of `train.rewards.functions` on a step's rollouts, in workers like the checker's."""

import logging
import math
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

from ladder.config import Config
from ladder.data import Problem
from ladder.domain import Columns, code, lacking
from ladder.domain.reward_functions import KEY, RewardFunction, require_trust, reward_name
from ladder.domain.trl_functions import Context
from ladder.errors import LadderError
from ladder.grading.attempts import BATCH_TIMED_OUT, Attempt, shown
from ladder.grading.grader import Claim, trial_claims
from ladder.grading.needs import named
from ladder.grading.prompting import trl_context
from ladder.process.workers import Failure, Workers

TokenIds = Sequence[Sequence[Sequence[int]]]
"""For each group, the tokens of each of its completions."""

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Call:
    """One call of a function: on a whole group for a TRL function, and else on one final answer."""

    name: str
    group: int
    rollouts: Sequence[int]
    problem: str
    columns: Columns
    texts: Sequence[str]
    token_ids: Sequence[Sequence[int]]
    context: Context


class FurtherRewards:
    """Use it in a `with` block, which ends its workers."""

    def __init__(self, config: Config) -> None:
        self._functions = config.load_rewards()
        self._context = trl_context(config)
        self._has_warned: set[str] = set()
        verifier = config.verifier
        self._pools: dict[bool, Workers[_Call, list[float | None]]] = {}
        for is_async in (False, True):
            self._pools[is_async] = Workers(
                partial(_call, {function.name: function for function in self._functions}),
                seconds=verifier.seconds * config.train.group_size,
                workers=verifier.workers,
                overlapping=is_async,
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        for pool in self._pools.values():
            pool.close()

    def values(
        self,
        problems: Sequence[Problem],
        groups: Sequence[Sequence[Attempt]],
        token_ids: TokenIds,
        *,
        step: int = 1,
        seconds: float = math.inf,
    ) -> list[list[dict[str, float]]]:
        """Return each rollout's rewards by name, without those that do not apply to it or that failed."""
        context = replace(self._context, step=step - 1)
        calls = []
        for function in self._functions:
            for at, problem in enumerate(problems):
                calls += _calls(function, at, problem, groups[at], token_ids[at], context)

        paid: list[list[dict[str, float]]] = [[{} for _ in group] for group in groups]
        failures: list[tuple[_Call, Failure]] = []
        for call, result in self._run(calls, seconds):
            if isinstance(result, Failure):
                failures.append((call, result))
                continue
            for rollout, value in zip(call.rollouts, result, strict=True):
                if value is not None:
                    paid[call.group][rollout][call.name] = value
        for call, failure in failures:
            # A deadline says nothing of the rollout, which must not fall behind the others of its group.
            if failure.cause in ("timeout", "crash"):
                for rewards in paid[call.group]:
                    rewards.pop(call.name, None)
        self._warn(calls, failures, step)
        return paid

    def require_working(self, problems: Sequence[Problem]) -> None:
        """Refuse a function that no problem has the columns for, or that fails on every trial answer."""
        for function in self._functions:
            required = sorted(function.signature.required)
            usable = [problem for problem in problems if not lacking(required, problem.for_checker())]
            if not usable:
                raise LadderError(
                    f"The reward function {function.source} needs "
                    f"{named(lacking(required, problems[0].for_checker()))}, which the training problems "
                    "lack. Add it to the file, or give that keyword a default."
                )
            problem = max(usable, key=lambda problem: len(problem.for_checker()))
            calls = []
            for claim in trial_claims(Claim.at(problem, ""), whole=function.signature.reads_completions):
                # A function may compare a group's completions, and so needs two.
                texts, ids = [claim.answer, "0"], [[1, 2], [1]]
                if not function.signature.reads_completions:
                    texts, ids = texts[:1], ids[:1]
                columns = problem.for_checker()
                calls.append(_Call(function.name, 0, (), problem.problem, columns, texts, ids, self._context))
            self._require_one_result(function, calls)

    def _require_one_result(self, function: RewardFunction, calls: Sequence[_Call]) -> None:
        failures = []
        for call in calls:
            [(_, result)] = self._run([call], math.inf)
            if not isinstance(result, Failure):
                return
            failures.append(result)
            if result.cause == "timeout":
                break
        raise LadderError(
            f"The reward function {function.source} has failed on every trial answer. Mend it, or raise "
            f"verifier.seconds if it needs more time.\n{shown(failures[0].traceback or failures[0].reason)}"
        )

    def _run(
        self, calls: Sequence[_Call], seconds: float
    ) -> Iterator[tuple[_Call, list[float | None] | Failure]]:
        deadline = time.monotonic() + seconds
        for is_async, pool in self._pools.items():
            names = {f.name for f in self._functions if f.signature.is_async == is_async}
            own = [call for call in calls if call.name in names]
            results = pool.map(own)
            for call in own:
                is_late = time.monotonic() > deadline
                yield call, Failure("timeout", BATCH_TIMED_OUT, 0) if is_late else next(results)

    def _warn(self, calls: Sequence[_Call], failures: Sequence[tuple[_Call, Failure]], step: int) -> None:
        """Show each function's first failure, and then every step in which it gave nothing at all."""
        for function in self._functions:
            own = [failure for call, failure in failures if call.name == function.name]
            made = sum(call.name == function.name for call in calls)
            is_first = function.name not in self._has_warned
            if own and (is_first or len(own) == made):
                self._has_warned.add(function.name)
                cause = (own[0].traceback if is_first else None) or own[0].reason
                log.warning(
                    "Step %d: the reward %r failed in %d of %d calls, and pays nothing there:\n%s",
                    *(step, function.name, len(own), made, shown(cause)),
                )


def check_rewards(config: Config, problems: Sequence[Problem]) -> None:
    """Try the functions on the training problems, so that a broken one costs no training."""
    if config.train.rewards.functions and problems:
        with FurtherRewards(config) as rewards:
            rewards.require_working(problems)


def reward_digests(config: Config) -> dict[str, str | None]:
    """Return the digests of each function's file and of its imports, as parts of their config key."""
    digests = {}
    for source in config.train.rewards.functions:
        require_trust(source)
        digests[f"{KEY}:{reward_name(source)}"] = code.digest(source)
        digests[f"{KEY}:{reward_name(source)}:imports"] = code.imports_digest(source)
    return digests


def has_partial_credit(rewards: Sequence[Mapping[str, float]]) -> bool:
    """Whether a group's rollouts, given by their named rewards, differ in more than their format."""
    names = {name for parts in rewards for name in parts} - {"format"}
    return any(len({parts.get(name, 0.0) for parts in rewards}) > 1 for name in names)


def _calls(
    function: RewardFunction,
    group: int,
    problem: Problem,
    attempts: Sequence[Attempt],
    token_ids: Sequence[Sequence[int]],
    context: Context,
) -> list[_Call]:
    columns = problem.for_checker()
    if lacking(function.signature.required, columns):  # as in a variant that a model wrote
        return []
    call = _Call(function.name, group, (), problem.problem, columns, (), (), context)
    if function.signature.reads_completions:
        texts = [attempt.completion for attempt in attempts]
        return [replace(call, rollouts=range(len(attempts)), texts=texts, token_ids=token_ids)]
    answers = enumerate(attempt.answer for attempt in attempts)
    return [replace(call, rollouts=[at], texts=[answer]) for at, answer in answers if answer is not None]


def _call(functions: Mapping[str, RewardFunction], call: _Call) -> list[float | None]:
    return functions[call.name](call.problem, call.columns, call.texts, call.token_ids, call.context)
