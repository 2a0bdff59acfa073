"""A language model teaches itself problems that it cannot yet solve.

The names below are the whole Python interface. Each loads on first use, so `import ladder` is instant.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ladder.api import Model, compare, evaluate, export, load, run, solve, sweep
    from ladder.domain import Domain, Fingerprint, Pair, Prompts, Rewrite, Transformation, Verdict
    from ladder.errors import LadderError, UnreadableError
    from ladder.grading.rewards import accuracy_reward, format_reward
    from ladder.grading.verification import verify
    from ladder.runs.loaded import Run, Sweep

    __version__: str

__all__ = [
    "Domain",
    "Fingerprint",
    "LadderError",
    "Model",
    "Pair",
    "Prompts",
    "Rewrite",
    "Run",
    "Sweep",
    "Transformation",
    "UnreadableError",
    "Verdict",
    "__version__",
    "accuracy_reward",
    "compare",
    "evaluate",
    "export",
    "format_reward",
    "load",
    "run",
    "solve",
    "sweep",
    "verify",
]

# The module of each name. The others are in `domain`.
_MODULES = {
    **dict.fromkeys(("Model", "compare", "evaluate", "export", "load", "run", "solve", "sweep"), "api"),
    **dict.fromkeys(("Run", "Sweep"), "runs.loaded"),
    **dict.fromkeys(("LadderError", "UnreadableError"), "errors"),
    **dict.fromkeys(("accuracy_reward", "format_reward"), "grading.rewards"),
    "verify": "grading.verification",
}


def __dir__() -> list[str]:
    return __all__


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("ladder-kfp")
    if name not in __all__:
        raise AttributeError(f"module 'ladder' has no attribute {name!r}")
    return getattr(import_module(f"ladder.{_MODULES.get(name, 'domain')}"), name)
