"""Turns a step's groups into the rows that `results/rollouts.py` stores."""

from collections.abc import Sequence

from ladder.config.train import TrainConfig
from ladder.curriculum.groups import Group
from ladder.results.rollouts import Row
from ladder.trainer.advantages import advantages


def rollout_rows(trained: Sequence[Group], survey: Sequence[Group], train: TrainConfig) -> list[Row]:
    """Return a row for each rollout. Only one that GRPO trains on has an advantage."""
    rows = []
    for place, group in enumerate([*trained, *survey]):
        variant, hint, is_survey = group.variant, group.variant.hint, place >= len(trained)
        of_group = {
            "group": place,
            "survey": is_survey,
            "root": variant.root,
            "variant": variant.id,
            "depth": variant.depth,
            "problem": variant.problem,
            "hint": hint.text if hint else None,
            "hint_kind": hint.kind if hint else None,
            "hint_share": hint.share if hint else None,
        }
        own_advantages = advantages(group, scale=train.scale_advantages)
        for rollout, advantage in zip(group.rollouts, own_advantages, strict=True):
            attempt = rollout.attempt
            of_rollout = {
                "completion": _encodable(attempt.completion),
                "answer": attempt.answer and _encodable(attempt.answer),
                "verdict": attempt.verdict,
                "reason": _encodable(attempt.reason),
                "reward": rollout.reward,
                "rewards": dict(rollout.rewards),
                "advantage": advantage if train.grpo and not is_survey else None,
                "tokens": attempt.tokens,
                "truncated": attempt.truncated,
            }
            rows.append(of_group | of_rollout)
    return rows


def _encodable(text: str) -> str:
    """A checker that reads JSON can get half of a surrogate pair, which UTF-8 cannot hold."""
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()
