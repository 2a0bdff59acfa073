"""What a pod of a pipeline does: it opens the run's folder, and calls one stage on it.

The functions here are the whole bodies of the components in `components/`.
"""

from ladder.tasks.planning import plan
from ladder.tasks.work import (
    attack,
    evaluate,
    generate,
    list_arms,
    list_unsolved,
    merge,
    register,
    report,
    screen,
    train,
)

__all__ = [
    "attack",
    "evaluate",
    "generate",
    "list_arms",
    "list_unsolved",
    "merge",
    "plan",
    "register",
    "report",
    "screen",
    "train",
]
