"""The sources of problems and answers. Each has one method, `propose`, and the gate checks what it returns.

Before training, `RuleWriter` and `ModelWriter` write the levels of each root's tree, `write_hints` adds
hints, and `data.variants` brings the user's own. In training, the sources below are asked in turn after each
step's rollouts.

To add one, subclass `TrainingSource`, whose docstring shows a whole source, and list it here.
"""

from ladder.curriculum.sources.answer_keys import RolloutHints
from ladder.curriculum.sources.base import TrainingSource
from ladder.curriculum.sources.hindsight import Adopt, Combine, Relabel, RightRollouts, Vary
from ladder.curriculum.sources.rules import Growth

# The order matters: a source sees what the gate has admitted from those before it.
TRAINING_SOURCES: list[type[TrainingSource]] = [
    Growth,
    RolloutHints,
    RightRollouts,
    Relabel,
    Vary,
    Combine,
    Adopt,
]
