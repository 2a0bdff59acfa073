"""What a training run remembers besides its weights. It loads without torch."""

from pydantic import Field

from ladder.steps import Step
from ladder.storage import Record
from ladder.training.curriculum import Tally


class History(Record):
    """Stands in each checkpoint, and in the run folder once training has ended."""

    steps: tuple[Step, ...] = ()
    tallies: dict[str, Tally] = Field(default_factory=dict)
    """The curriculum's state, by variant."""
    note: str | None = None
    """Why training ended before its last step."""

    def is_complete(self, steps: int) -> bool:
        return len(self.steps) >= steps or self.note is not None
