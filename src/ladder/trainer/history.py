"""What a training run remembers besides its weights. It loads without torch."""

from typing import Self

from pydantic import Field

from ladder.curriculum.curriculum import CurriculumState
from ladder.curriculum.pass_rates import Tally
from ladder.grading.attempts import Attempt
from ladder.results.steps import Step
from ladder.storage.files import Record


class History(Record):
    """Stands in each checkpoint, and in the run folder once training has ended."""

    steps: tuple[Step, ...] = ()
    tallies: dict[str, Tally] = Field(default_factory=dict)
    """The curriculum's state, by variant."""
    solved_roots: dict[str, int] = Field(default_factory=dict)
    """The step at which the policy first solved each root."""
    answered_roots: tuple[str, ...] = ()
    """With hindsight, the roots that have a verified answer, however it was found."""
    note: str | None = None
    """Why training ended before its last step."""
    model_step: int | None = None
    """The step whose weights are the model, if that is not the last."""
    caveats: tuple[str, ...] = ()
    """How training differs from one that had its final settings from the start, and why it did not learn."""

    @property
    def solution(self) -> Attempt | None:
        """In test-time RL, the verified answer to the target, after which there is no further step."""
        return next((row for step in self.steps[-1:] for row in step.tries if row.is_correct), None)

    def with_step(self, step: Step) -> Self:
        return self.model_copy(update={"steps": (*self.steps, step)})

    def with_state(self, curriculum: CurriculumState, *, note: str | None) -> Self:
        """The curriculum's findings are left out. They are large, and have a file of their own."""
        update = {
            "tallies": dict(curriculum.tallies),
            "solved_roots": dict(curriculum.solved_roots),
            "answered_roots": curriculum.answered_roots,
            "note": note,
        }
        return self.model_copy(update=update)
