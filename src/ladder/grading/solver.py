"""Puts problems to a model and grades its attempts. Probing, training and evaluation all go through here."""

import math
import time
import traceback
from collections.abc import Sequence
from typing import Self

from ladder.config import Config
from ladder.data import Hint, Problem
from ladder.domain import Verdict
from ladder.domain.base import overrides
from ladder.grading.answers import final_answer, is_well_formed
from ladder.grading.attempts import BATCH_TIMED_OUT, Attempt
from ladder.grading.grader import Claim, Grader
from ladder.process.secrets import redact
from ladder.prompts import fill
from ladder.sampling.reasoning import after_reasoning
from ladder.sampling.sampler import Completion, Request, Sampler
from ladder.seeds import derive_seed


def solving_template(config: Config) -> str:
    """Return the prompt that asks for an answer, with `{problem}` still in it."""
    prompts = config.load_domain().prompts
    own = prompts.solve_chat if config.prompt.style == "chat" else prompts.solve_completion
    return config.prompt.solve or own


class Solver:
    """Prompts and grades as the config says. Use it in a `with` block, which ends the verifier's workers."""

    def __init__(self, config: Config) -> None:
        self._prompt = config.prompt
        self._weights = config.train.rewards
        self._domain = config.load_domain()
        self._template = solving_template(config)
        self._grader = Grader.of(config)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._grader.close()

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
            shown = (
                f"{problem}\n\n{hint.text}" if self._prompt.style == "chat" else f"{problem} ({hint.text})"
            )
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
        answers = [[self._answer(completion) for completion in group] for group in groups]
        claims = []
        for problem, group_answers in zip(problems, answers, strict=True):
            claims += [Claim.at(problem, answer) for answer in group_answers if isinstance(answer, str)]
        verdicts = self._verdicts(claims, seconds)

        graded = []
        for problem, group, group_answers in zip(problems, groups, answers, strict=True):
            attempts = []
            for completion, answer in zip(group, group_answers, strict=True):
                if isinstance(answer, str):
                    attempts.append(
                        _attempt(problem, completion, answer, verdicts[Claim.at(problem, answer)])
                    )
                else:
                    attempts.append(_attempt(problem, completion, None, verdict=answer))
            graded.append(attempts)
        return graded

    def regrade(self, problems: Sequence[Problem], rows: Sequence[Attempt]) -> list[Attempt]:
        """Grade one stored attempt at each problem again, with its official answer added or withheld."""
        groups = self.grade(problems, [[Completion(r.completion, r.truncated, r.tokens)] for r in rows])
        return [attempt for [attempt] in groups]

    def reward(self, attempt: Attempt) -> float | None:
        """Return the reward for a rollout. An ungraded one has none, which is not the same as 0."""
        if attempt.is_ungraded:
            return None
        # In the completion style any line is well formed, and paying for that teaches the shortest one.
        has_format = self._prompt.style == "chat" or overrides(self._domain, "extract_answer")
        earns_format = has_format and self.is_well_formed(attempt)
        return self._weights.accuracy * attempt.is_correct + self._weights.format * earns_format

    def is_well_formed(self, attempt: Attempt) -> bool:
        if overrides(self._domain, "extract_answer"):
            return attempt.answer is not None
        return is_well_formed(attempt.completion, style=self._prompt.style, truncated=attempt.truncated)

    def _verdicts(self, claims: Sequence[Claim], seconds: float) -> dict[Claim, Verdict]:
        verdicts = dict.fromkeys(claims, Verdict("unverifiable", BATCH_TIMED_OUT))
        deadline = time.monotonic() + seconds
        for claim, verdict in zip(claims, self._grader.grade(claims), strict=True):
            verdicts[claim] = verdict
            if time.monotonic() > deadline:
                break
        self._grader.require_working()
        return verdicts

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
    )
