"""Restores what TRL leaves out when it hands completions to a reward function.

It passes each prompt without its chat template, strips special tokens (which may be the marks of reasoning),
and does not say what it cut off. The trainer knows all three. No argument names it, but `log_metric` is one
of its methods. tests/grading/test_rewards.py runs a stock trainer, and fails if that changes.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from ladder.sampling.reasoning import message_text, opened_by

Turns = str | Sequence[Mapping[str, Any]]
"""Plain text, or the messages of a conversation."""

_ASKED_OF_A_TRAINER = ("processing_class", "chat_template_kwargs", "eos_token_ids", "max_completion_length")


def restore(
    completions: Sequence[Turns],
    prompts: Sequence[Turns] | None,
    completion_ids: Sequence[Sequence[int]] | None,
    limit: int | None,
    log_metric: object,
) -> Iterator[tuple[str, bool]]:
    """Yield each completion's text, with all its marks of reasoning, and whether it was cut off."""
    trainer = _trainer_of(log_metric)
    ends = trainer.eos_token_ids if trainer else ()
    if trainer and limit is None:
        limit = trainer.max_completion_length
    for at, completion in enumerate(completions):
        tokens = completion_ids[at] if completion_ids else ()
        # With tools, the tokens hold several turns.
        if trainer and tokens and (isinstance(completion, str) or len(completion) == 1):
            written = [token for token in tokens if token not in ends]
            text = trainer.processing_class.decode(written, skip_special_tokens=False)
        else:
            text = _last_reply(completion)
        opening = opened_by(_as_shown(prompts[at], trainer)) if prompts else ""
        is_full = limit is not None and len(tokens) >= max(limit, 1)
        yield opening + text, is_full and tokens[-1] not in ends


def reward_functions(reward: Callable[..., object], log_metric: object) -> list[Callable[..., object]]:
    """Return those of the trainer's reward functions that are `reward`, or a `functools.partial` of it."""
    functions = getattr(_trainer_of(log_metric), "reward_funcs", [])
    return [function for function in functions if getattr(function, "func", function) is reward]


def _trainer_of(method: object) -> Any:
    owner = getattr(method, "__self__", None)
    return owner if all(hasattr(owner, name) for name in _ASKED_OF_A_TRAINER) else None


def _last_reply(completion: Turns) -> str:
    if isinstance(completion, str):
        return completion
    replies = [message for message in completion if message.get("role") == "assistant"]
    return message_text(replies[-1]) if replies else ""


def _as_shown(prompt: Turns, trainer: Any) -> str:
    if isinstance(prompt, str):
        return prompt
    if not trainer:
        return ""
    shown = trainer.processing_class.apply_chat_template(
        prompt, add_generation_prompt=True, tokenize=False, **trainer.chat_template_kwargs
    )
    return str(shown)
