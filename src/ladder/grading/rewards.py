"""Reward functions for a stock TRL `GRPOTrainer`.

    GRPOTrainer(model, reward_funcs=[ladder.accuracy_reward, ladder.format_reward], train_dataset=dataset)

The dataset needs a `problem` column beside `prompt`, and may have the official answers in `answer`, and an
integral's bounds in `lower` and `upper`. Its other columns go to a checker that takes them.
"""

import logging
import traceback
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from inspect import signature
from typing import Any

from ladder.data.problem_files import with_columns
from ladder.domain import DEFAULT_DOMAIN, REFERENCE, LoadedDomain, Verdict, load_domain
from ladder.domain.base import overrides
from ladder.domain.code import trust
from ladder.errors import LadderError
from ladder.grading.answers import final_answer, is_well_formed
from ladder.grading.attempts import ErrorLog, is_ungraded
from ladder.grading.grader import Claim
from ladder.grading.trl_completions import Turns, restore, reward_functions
from ladder.grading.verification import shared_grader
from ladder.process.secrets import redact
from ladder.prompts import Style

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Ungraded:
    """Tells `format_reward` which completions `accuracy_reward` has just left without a reward.

    TRL leaves a completion out of the advantages only if all its rewards are None. It hands each reward
    function the same list.
    """

    completions: Sequence[Turns] | None = None
    positions: Collection[int] = ()

    def mask(self, completions: Sequence[Turns], rewards: Sequence[float]) -> list[float | None]:
        positions = self.positions if completions is self.completions else ()
        return [None if position in positions else float(reward) for position, reward in enumerate(rewards)]


_latest = _Ungraded()


def accuracy_reward(
    completions: Sequence[Turns],
    problem: Sequence[object] | None = None,
    answer: Sequence[object] | None = None,
    *,
    prompts: Sequence[Turns] | None = None,
    completion_ids: Sequence[Sequence[int]] | None = None,
    max_completion_length: int | None = None,
    domain: str = DEFAULT_DOMAIN,
    domain_options: Mapping[str, Any] | None = None,
    protocol: str | None = None,
    seed: int = 0,
    accept_boxed: bool = True,
    prompt_style: Style = "chat",
    log_metric: Callable[[str, float], None] | None = None,
    **columns: object,
) -> list[float | None]:
    """Return 1 for each completion whose final answer, in a tag or a box, is verified, or else its score.

    That is 0 unless the checker gives partial credit. One that was cut off, or ends inside its reasoning, has
    no final answer. One that was never graded, for a deadline or a killed worker, gets None. Bind the
    settings, from `max_completion_length` to `prompt_style`, with `functools.partial`. In the style
    `completion`, the final answer is the first line.
    """
    global _latest
    if problem is None:
        raise LadderError("accuracy_reward needs the problems. Add a column named 'problem' to the dataset.")
    passed = {
        "max_completion_length": max_completion_length,
        "domain": domain,
        "domain_options": domain_options,
        "protocol": protocol,
        "seed": seed,
        "accept_boxed": accept_boxed,
        "prompt_style": prompt_style,
    }
    settings = _settings(accuracy_reward, log_metric, **passed)
    limit, accept_boxed = settings["max_completion_length"], settings["accept_boxed"]
    loaded = load_domain(trust(settings["domain"]), settings["domain_options"])
    final_answers = [
        _final_answer(loaded, text, settings["prompt_style"], truncated=cut_off, accept_boxed=accept_boxed)
        for text, cut_off in restore(completions, prompts, completion_ids, limit, log_metric)
    ]
    # The trainer passes its own arguments among the columns. Only the columns are lists.
    table = {name: cells for name, cells in (columns | passed).items() if isinstance(cells, list)}
    claims = _claims(loaded, problem, final_answers, answer, table)
    verdicts = _grade(loaded, claims, settings["protocol"], settings["seed"])

    if log_metric and completions:
        undecided = sum(verdict.verdict == "unverifiable" for verdict in verdicts.values())
        log_metric("verifier/unverifiable", undecided / len(completions))
    positions = {position for position, it in verdicts.items() if is_ungraded(it.verdict, it.reason)}
    _latest = ungraded = _Ungraded(completions, positions)
    scores = [verdicts[at].score if at in verdicts else 0.0 for at in range(len(completions))]
    return ungraded.mask(completions, scores)


def format_reward(
    completions: Sequence[Turns],
    *,
    prompts: Sequence[Turns] | None = None,
    completion_ids: Sequence[Sequence[int]] | None = None,
    max_completion_length: int | None = None,
    domain: str | None = None,
    domain_options: Mapping[str, Any] | None = None,
    prompt_style: Style = "chat",
    log_metric: Callable[[str, float], None] | None = None,
    **_: object,
) -> list[float | None]:
    """Return 1 for each completion with just one `<answer>` tag after its reasoning, and 0 for the rest.

    With a `domain` that extracts its own answers, return 1 where it finds one. Called after
    `accuracy_reward`, it returns None where that did.
    """
    settings = _settings(
        format_reward,
        log_metric,
        max_completion_length=max_completion_length,
        domain=domain,
        domain_options=domain_options,
        prompt_style=prompt_style,
    )
    style = settings["prompt_style"]
    replies = restore(completions, prompts, completion_ids, settings["max_completion_length"], log_metric)
    loaded = (
        load_domain(trust(settings["domain"]), settings["domain_options"]) if settings["domain"] else None
    )
    if loaded and overrides(loaded, "extract_answer"):
        answers = [_final_answer(loaded, text, style, truncated=cut_off) for text, cut_off in replies]
        formed = [answer is not None for answer in answers]
    else:
        formed = [is_well_formed(text, style=style, truncated=cut_off) for text, cut_off in replies]
    return _latest.mask(completions, formed)


def _final_answer(
    domain: LoadedDomain, text: str, style: Style, *, truncated: bool, accept_boxed: bool = True
) -> str | None:
    if domain.checker.reads_completions:
        return text if style == "chat" else text.partition("\n")[0]
    try:
        return final_answer(domain, text, style=style, truncated=truncated, accept_boxed=accept_boxed)
    except Exception:  # in a domain's own `extract_answer`
        ErrorLog(domain.name).add(redact(traceback.format_exc()))
        return None


def _claims(
    domain: LoadedDomain,
    problems: Sequence[object],
    answers: Sequence[str | None],
    references: Sequence[object] | None,
    table: Mapping[str, Sequence[object]],
) -> dict[int, Claim]:
    """Return a claim for each completion that has a final answer, by its position."""
    taken = set(filter(domain.checker.takes, table))
    missing = domain.required - taken
    if references is None:
        references = [None] * len(problems)
    else:
        missing -= {REFERENCE}
    if missing:
        name = min(missing).replace(REFERENCE, "answer")
        raise LadderError(f"The checker needs a column named {name!r}. Add it to the dataset.")

    claims = {}
    for position, (problem, answer, reference) in enumerate(zip(problems, answers, references, strict=True)):
        row = {name: cells[position] for name, cells in table.items()}
        claim = Claim.of(problem, answer or "", reference, {name: row[name] for name in sorted(taken)})
        # Also without an answer, so that a fault in the dataset shows at the first step.
        whole = with_columns(claim.problem, row, domain)
        if answer is not None:
            claims[position] = replace(claim, problem=whole)
    return claims


def _grade(
    domain: LoadedDomain, claims: Mapping[int, Claim], protocol: str | None, seed: int
) -> dict[int, Verdict]:
    with shared_grader(domain, protocol, seed) as grader:
        verdicts = list(grader.grade(claims.values()))
        grader.require_working()
        # The verifier ignores an official answer that fails even when it is given as the answer.
        official = [replace(claim, answer=claim.reference) for claim in claims.values() if claim.reference]
        if not grader.reads_completions and not all(list(grader.grade(official))):
            _warn_of_references()
    return dict(zip(claims, verdicts, strict=True))


def _settings(reward: Callable[..., object], log_metric: object, **given: Any) -> dict[str, Any]:
    """Return the settings, with the user's own value for any that a column of the same name has replaced.

    A trainer passes each of the dataset's columns by its name, as a list. No setting is a list, so a column
    never names the domain, and imports no code.
    """
    settings = dict(given)
    for name, value in given.items():
        if not isinstance(value, list):
            continue
        functions = reward_functions(reward, log_metric)
        values = [signature(function).parameters[name].default for function in functions]
        if not values or any(other != values[0] for other in values):
            raise LadderError(
                f"The dataset's column {name!r} hides the setting of that name in {reward.__name__}. "
                "Rename the column, or remove it."
            )
        settings[name] = values[0]
    return settings


@cache
def _warn_of_references() -> None:
    log.warning(
        "The dataset's column 'answer' holds official answers that are rounded, unreadable or wrong. ladder "
        "grades without them where it can. `ladder evaluate` names them."
    )
