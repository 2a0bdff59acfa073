"""The record that makes a folder a run's."""

from pydantic import Field

from ladder.storage.files import Record

STATE = "plan/state.json"


class State(Record):
    """The content of `plan/state.json`: what the plan and the results do not show of a run's past."""

    has_late_test: bool = False
    """The test set was chosen after training began, so screening and the learning curve knew another."""
    trained_with: dict[str, float] = Field(default_factory=dict)
    """By key, the limits that training had, where the models have since been scored with others."""
    copying_from: str | None = None
    """The run given by `--from`, until all its results are here."""
