"""What is recorded of a training step."""

from collections.abc import Iterable

from pydantic import BaseModel, ConfigDict, Field

from ladder.domain import Outcome
from ladder.grading.attempts import Attempt, CheckerErrors

TEST_ACCURACY, VALIDATION_ACCURACY = "test/accuracy", "validation/accuracy"
STEP_SECONDS = "seconds/step"
PASS_RATE_AT_DEPTH = "pass_rate/depth_"


class LoggedAttempt(BaseModel):
    """One of the few rollouts that a step kept before all were stored."""

    model_config = ConfigDict(frozen=True)

    problem: str
    depth: int
    completion: str
    verdict: Outcome
    reason: str
    reward: float


class Step(BaseModel):
    model_config = ConfigDict(frozen=True, ser_json_inf_nan="constants")

    step: int
    metrics: dict[str, float]
    samples: tuple[LoggedAttempt, ...] = Field(default=(), exclude_if=lambda samples: not samples)
    """Only steps of format 1 have any. Later ones have every rollout in `results/rollouts.py`."""
    tries: tuple[Attempt, ...] = ()
    """In test-time RL, the attempts at the target."""
    checker_errors: CheckerErrors | None = Field(default=None, exclude_if=lambda errors: not errors)


def training_seconds(steps: Iterable[Step]) -> float:
    """Loading, checkpoints and the learning curve are not counted."""
    return sum(step.metrics[STEP_SECONDS] for step in steps)
