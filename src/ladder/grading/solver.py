"""Puts problems to a model and grades its attempts. Probing, training and evaluation all go through here."""

import math
import time
import traceback
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

from ladder.config import Config
from ladder.data import Hint, Problem
from ladder.domain import DOES_NOT_APPLY, Verdict
from ladder.domain.base import overrides
from ladder.domain.reward_functions import reward_name
from ladder.grading.answers import final_answer, is_well_formed
from ladder.grading.attempts import BATCH_TIMED_OUT, Attempt
from ladder.grading.further_rewards import FurtherRewards, TokenIds
from ladder.grading.grader import Claim, Grader
from ladder.grading.prompting import solving_template as solving_template
from ladder.process.secrets import redact
from ladder.prompts import fill
from ladder.sampling.reasoning import after_reasoning
from ladder.sampling.sampler import Completion, Request, Sampler
from ladder.seeds import derive_seed


@dataclass(frozen=True)
class Reward:
    """What a rollout earns."""

    total: float | None
    """None if it was never graded, which is not the same as 0."""
    parts: Mapping[str, float]
    """Each reward that applies to it, by name and before it is weighted."""


class Solver:
    """Prompts and grades as the config says. Use it in a `with` block, which ends the verifier's workers.

    Every verdict is by the domain's first protocol. `verifier.protocol` decides only what `rewards` pays.
    """

    def __init__(self, config: Config) -> None:
        self._config = config
        self._prompt = config.prompt
        self._weights = config.train.rewards
        self._domain = config.load_domain()
        self._template = solving_template(config)
        self._grader = Grader.of(config)
        self._reward_grader: Grader | None = None
        if config.verifier.protocol not in (None, self._domain.protocols[0]):
            self._reward_grader = Grader.of(config, protocol=config.verifier.protocol)
        self._further: FurtherRewards | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._grader.close()
        if self._reward_grader:
            self._reward_grader.close()
        if self._further:
            self._further.close()

    def request(
        self,
        problem: str,
        *,
        hint: Hint | None = None,
        count: int = 1,
        temperature: float = 0.0,
        seed: int = 0,
    ) -> Request:
        shown, prefix = problem, ""
        if hint and hint.begins_the_reply:
            prefix = hint.text
        elif hint:
            shown += f"\n\n{hint.text}" if self._prompt.style == "chat" else f" ({hint.text})"
        return Request(
            prompt=fill(self._template, problem=shown),
            prefix=prefix,
            style=self._prompt.style,
            max_new_tokens=self._prompt.max_new_tokens,
            count=count,
            temperature=temperature,
            seed=derive_seed(seed, problem),
            chat=self._prompt.chat,
        )

    def attempt(
        self,
        sampler: Sampler,
        problems: Sequence[Problem],
        *,
        count: int = 1,
        temperature: float = 0.0,
        seed: int = 0,
    ) -> list[list[Attempt]]:
        """Return a group of `count` graded attempts for each problem."""
        requests = [
            self.request(p.problem, count=count, temperature=temperature, seed=seed) for p in problems
        ]
        return self.grade(problems, sampler.sample(requests))

    def grade(
        self,
        problems: Sequence[Problem],
        groups: Sequence[Sequence[Completion]],
        *,
        seconds: float = math.inf,
    ) -> list[list[Attempt]]:
        """Grade a group of completions for each problem. What is left after `seconds` is unverifiable."""
        readings = []
        for problem, group in zip(problems, groups, strict=True):
            readings.append([self._read(problem, completion) for completion in group])
        claims = [claim for group in readings for _, claim in group if isinstance(claim, Claim)]
        verdicts = _verdicts(self._grader, claims, seconds)

        graded = []
        for problem, group, group_readings in zip(problems, groups, readings, strict=True):
            attempts = []
            for completion, (answer, claim) in zip(group, group_readings, strict=True):
                verdict = verdicts[claim] if isinstance(claim, Claim) else claim
                attempts.append(_attempt(problem, completion, answer, verdict))
            graded.append(attempts)
        return graded

    def regrade(self, problems: Sequence[Problem], rows: Sequence[Attempt]) -> list[Attempt]:
        """Grade one stored attempt at each problem again, with its official answer added or withheld."""
        groups = self.grade(problems, [[Completion(r.completion, r.truncated, r.tokens)] for r in rows])
        return [attempt for [attempt] in groups]

    def reward(self, attempt: Attempt) -> float | None:
        """Return what a rollout earns for its answer and its format. An ungraded one has no reward."""
        if attempt.is_ungraded:
            return None
        parts = self._own_parts(attempt)
        return self._weights.accuracy * parts["accuracy"] + self._weights.format * parts.get("format", 0.0)

    def rewards(
        self,
        problems: Sequence[Problem],
        groups: Sequence[Sequence[Attempt]],
        token_ids: TokenIds,
        *,
        step: int = 1,
        seconds: float = math.inf,
    ) -> list[list[Reward]]:
        """Return each rollout's whole reward: `reward`, and those of `train.rewards.functions`."""
        if self._reward_grader:
            started = time.monotonic()
            groups = _graded_by(self._reward_grader, problems, groups, seconds)
            seconds -= time.monotonic() - started
        # Scoring never calls those functions, and so needs neither their files nor trust in them.
        self._further = self._further or FurtherRewards(self._config)
        values = self._further.values(problems, groups, token_ids, step=step, seconds=seconds)
        return [list(map(self._sum_up, group, own)) for group, own in zip(groups, values, strict=True)]

    def _sum_up(self, attempt: Attempt, further: Mapping[str, float]) -> Reward:
        total = self.reward(attempt)
        # As in TRL, the other rewards still count where one does not apply.
        if total is None and attempt.reason == DOES_NOT_APPLY and further:
            total = 0.0
        if total is None:
            return Reward(None, {})
        for source, weight in self._weights.functions.items():
            total += weight * further.get(reward_name(source), 0.0)
        return Reward(total, {**self._own_parts(attempt), **further})

    def _own_parts(self, attempt: Attempt) -> dict[str, float]:
        if attempt.is_ungraded:
            return {}
        parts = {"accuracy": attempt.score}
        # In the completion style any line is well formed, and paying for that teaches the shortest one.
        if self._prompt.style == "chat" or overrides(self._domain, "extract_answer"):
            parts["format"] = float(self.is_well_formed(attempt))
        return parts

    def is_well_formed(self, attempt: Attempt) -> bool:
        if overrides(self._domain, "extract_answer"):
            return attempt.answer is not None
        return is_well_formed(attempt.completion, style=self._prompt.style, truncated=attempt.truncated)

    def _read(self, problem: Problem, completion: Completion) -> tuple[str | None, Claim | Verdict]:
        """Return the final answer, with what the checker is to judge or else the verdict that needs none."""
        answer = self._answer(completion)
        if self._grader.reads_completions:
            claim = replace(Claim.at(problem, completion.text), tokens=completion.tokens)
            if isinstance(answer, str):
                return answer, claim
            # The function has its own idea of where the answer is, so a finished reply stands for it.
            reply = None if completion.truncated else after_reasoning(completion.text)
            return (reply or "").strip() or None, claim
        return (answer, Claim.at(problem, answer)) if isinstance(answer, str) else (None, answer)

    def _answer(self, completion: Completion) -> str | Verdict:
        """Return the final answer, or the verdict on a completion that has none."""
        try:
            answer = final_answer(
                self._domain,
                completion.text,
                style=self._prompt.style,
                truncated=completion.truncated,
                accept_boxed=self._prompt.accept_boxed,
            )
        except Exception as error:  # in a domain's own `extract_answer`
            trace, reason = redact(traceback.format_exc()), redact(f"{type(error).__name__}: {error}")
            self._grader.errors.add(trace)
            return Verdict("unverifiable", reason[:200], traceback=trace)
        return answer or Verdict("wrong", _why_no_answer(completion))


def _verdicts(grader: Grader, claims: Sequence[Claim], seconds: float) -> dict[Claim, Verdict]:
    verdicts = dict.fromkeys(claims, Verdict("unverifiable", BATCH_TIMED_OUT))
    deadline = time.monotonic() + seconds
    for claim, verdict in zip(claims, grader.grade(claims), strict=True):
        verdicts[claim] = verdict
        if time.monotonic() > deadline:
            break
    grader.require_working()
    return verdicts


def _graded_by(
    grader: Grader, problems: Sequence[Problem], groups: Sequence[Sequence[Attempt]], seconds: float
) -> list[list[Attempt]]:
    """Return the attempts with that grader's verdicts on their final answers."""
    claims = {}
    for row, (problem, group) in enumerate(zip(problems, groups, strict=True)):
        for place, attempt in enumerate(group):
            if attempt.answer is not None:
                claims[row, place] = Claim.at(problem, attempt.answer)
    verdicts = _verdicts(grader, list(claims.values()), seconds)

    graded = [list(group) for group in groups]
    for (row, place), claim in claims.items():
        attempt = graded[row][place]
        completion = Completion(attempt.completion, attempt.truncated, attempt.tokens)
        graded[row][place] = _attempt(problems[row], completion, attempt.answer, verdicts[claim])
    return graded


def _why_no_answer(completion: Completion) -> str:
    if completion.truncated:
        return "cut off"
    if after_reasoning(completion.text) is None:
        return "ended inside its reasoning"
    return "no final answer"


def _attempt(problem: Problem, completion: Completion, answer: str | None, verdict: Verdict) -> Attempt:
    return Attempt(
        id=problem.id,
        problem=problem.problem,
        completion=completion.text,
        answer=answer,
        verdict=verdict.verdict,
        reason=verdict.reason,
        truncated=completion.truncated,
        tokens=completion.tokens,
        traceback=verdict.traceback,
        partial_score=0.0 if verdict else verdict.score,
    )
