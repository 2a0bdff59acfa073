"""What a model is told about a problem of any kind: the default prompts, personas and transformations."""

from dataclasses import dataclass

from ladder.domain.records import Transformation

_SOLVE_CHAT = """\
{problem}

Work step by step. Then give the final answer, and nothing else, between <answer> and </answer>."""

# A problem may have several lines, or a list of its own, so these variants need tags.
_WRITE_CHAT = """\
A practice problem is made by editing a given one. Such a variant keeps the wording and the form of the \
given problem, stands on its own, and has an answer.

You are {persona}. Draw on these edits, and skip any that do not fit:
{transformations}

The given problem: {problem}

Write {count} variants of it, each {effect} in difficulty. Never repeat the given problem or an earlier \
variant: change other parts each time. Reply with the variants and nothing else: no solutions, no comments. \
Write each between variant tags, like this: <variant>...</variant>"""

_WRITE_COMPLETION = """\
Each hard problem is followed by an easier one of the same form.

Hard: What is 348 + 97 - 156?
Easier: What is 48 + 7?

Hard: Sort these words: pear, fig, melon, apple, lime
Easier: Sort these words: pear, fig, lime

Hard: {problem}
Easier:"""

_WRITE_LIBRARY = """\
A teacher makes a new practice problem by editing an old one. An easier edit removes or shrinks a part, an \
equivalent one swaps a part for another of its kind and adds nothing, and a harder one adds a part.

List {count} different {effect} edits, after which the problem keeps its form. Edits such as these:
{examples}

Each is one short sentence that says what to change in the problem, and suits many problems. Do not give \
methods of solving. Reply with a numbered list, and nothing else."""


@dataclass(frozen=True)
class Prompts:
    """A domain's own prompts, each of which the config can replace. `{problem}` marks the problem."""

    solve_chat: str = _SOLVE_CHAT
    """Asks for the answer between `<answer>` tags."""
    solve_completion: str = "Problem: {problem}\nAnswer:"
    """Worked examples, which a model continues with the answer and a newline."""
    write_chat: str = _WRITE_CHAT
    """Asks for `{count}` variants of `{problem}`, given `{effect}`, `{transformations}` and `{persona}`."""
    write_completion: str = _WRITE_COMPLETION
    """Example pairs, which a model continues with one variant and a newline."""
    write_library: str = _WRITE_LIBRARY
    """Asks for `{count}` transformations with the given `{effect}`, like the domain's own `{examples}`."""


PERSONAS = (
    "a teacher who introduces one idea at a time",
    "a coach who drills students for a contest",
    "a textbook's author who starts with the simplest case",
    "a tutor who looks for the step at which a student fails",
)

TRANSFORMATIONS = (
    Transformation("Use smaller or rounder numbers.", "easier"),
    Transformation("Use fewer items.", "easier"),
    Transformation("Drop one condition.", "easier"),
    Transformation("Pose only the first step.", "easier"),
    Transformation("Pose what is left after the first step.", "easier"),
    Transformation("Take a special case.", "easier"),
    Transformation("Replace the hardest part with a familiar one.", "easier"),
    Transformation("Change the values to others of the same size.", "equivalent"),
    Transformation("Change the order of the parts.", "equivalent"),
    Transformation("Swap one part for another of its kind.", "equivalent"),
)
