"""Reward functions for a stock TRL `GRPOTrainer`.

    GRPOTrainer(model, reward_funcs=[ladder.accuracy_reward, ladder.format_reward], train_dataset=dataset)

The dataset needs a `problem` column beside `prompt`, and may have the official answers in `answer`.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ladder.answers import extract_answer, is_well_formed
from ladder.domain import DEFAULT_DOMAIN
from ladder.errors import LadderError
from ladder.grading import Claim, grade_in_shared_workers

Completion = str | Sequence[Mapping[str, Any]]
"""Plain text, or the messages of a conversation."""


def accuracy_reward(
    completions: Sequence[Completion],
    problem: Sequence[str] | None = None,
    answer: Sequence[object] | None = None,
    *,
    prompts: Sequence[Completion] | None = None,
    completion_ids: Sequence[Sequence[int]] | None = None,
    max_completion_length: int | None = None,
    domain: str = DEFAULT_DOMAIN,
    protocol: str | None = None,
    seed: int = 0,
    log_metric: Callable[[str, float], None] | None = None,
    **_: object,
) -> list[float]:
    """Return 1 for each completion whose final answer is verified, and 0 for every other.

    A trainer does not say which completions it cut off. One that stops inside its reasoning or its answer
    earns nothing in any case. Bind `max_completion_length` with `functools.partial` to refuse the rest too.
    """
    if problem is None:
        raise LadderError("accuracy_reward needs the problems. Add a column named 'problem' to the dataset.")
    references = [None] * len(problem) if answer is None else answer
    cut_off = _cut_off(completions, prompts, completion_ids, max_completion_length)
    claims = {
        position: Claim(asked, given, None if reference is None else str(reference))
        for position, (completion, asked, reference) in enumerate(
            zip(completions, problem, references, strict=True)
        )
        if (given := extract_answer(_text(completion), truncated=cut_off[position])) is not None
    }
    verdicts = dict(
        zip(claims, grade_in_shared_workers(claims.values(), domain, protocol, seed), strict=True)
    )
    if log_metric and completions:
        undecided = sum(verdict.verdict == "unverifiable" for verdict in verdicts.values())
        log_metric("verifier/unverifiable", undecided / len(completions))
    return [float(bool(verdicts.get(position))) for position in range(len(completions))]


def format_reward(
    completions: Sequence[Completion],
    *,
    prompts: Sequence[Completion] | None = None,
    completion_ids: Sequence[Sequence[int]] | None = None,
    max_completion_length: int | None = None,
    **_: object,
) -> list[float]:
    """Return 1 for each completion with just one `<answer>` tag after its reasoning, and 0 for the rest."""
    cut_off = _cut_off(completions, prompts, completion_ids, max_completion_length)
    return [
        float(is_well_formed(_text(completion), truncated=truncated))
        for completion, truncated in zip(completions, cut_off, strict=True)
    ]


def _text(completion: Completion) -> str:
    if isinstance(completion, str):
        return completion
    replies = [message.get("content") for message in completion if message.get("role") == "assistant"]
    last = replies[-1] if replies else None
    if isinstance(last, list):
        return "".join(part.get("text", "") for part in last)
    return last or ""


def _cut_off(
    completions: Sequence[Completion],
    prompts: Sequence[Completion] | None,
    completion_ids: Sequence[Sequence[int]] | None,
    limit: int | None,
) -> list[bool]:
    """Whether each completion fills the length limit, or never leaves the reasoning that its prompt began."""

    def is_cut_off(at: int) -> bool:
        if completion_ids is not None and limit is not None and len(completion_ids[at]) >= limit:
            return True
        prompt = prompts[at] if prompts else None
        began_reasoning = isinstance(prompt, str) and prompt.rstrip().endswith("<think>")
        return began_reasoning and "</think>" not in _text(completions[at])

    return [is_cut_off(at) for at in range(len(completions))]
