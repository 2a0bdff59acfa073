"""What a model is told about Countdown: the prompts, the personas and the shipped transformations."""

from ladder.domain import Effect, Prompts, Transformation

PROMPTS = Prompts(
    solve_chat="""\
Make {problem}.

Use each of the listed numbers exactly once, with + - * / and brackets. Work step by step. Then give the \
expression alone between answer tags, such as <answer>(9-4)*3</answer>.""",
    solve_completion="""\
Make the target from the numbers. Use each exactly once, with + - * / and brackets.

47 from 31 22 6 = 31+22-6
15 from 9 4 3 = (9-4)*3
26 from 40 17 12 4 = 40-17+12/4
{problem} =""",
    write_chat="""\
In a Countdown puzzle, a target is to be made from some numbers, each used exactly once, with + - * / and \
brackets. A practice puzzle is made by editing a given one. Such a variant has a solution, and only positive \
whole numbers. An easier variant has no more numbers than the given puzzle, and takes them from it or joins \
two of them into one.

You are {persona}. Draw on these edits, and skip any that do not fit:
{transformations}

The given puzzle: {problem}

Write {count} variants of it, each {effect} in difficulty. Never repeat the given puzzle or an earlier \
variant. Reply with a numbered list and nothing else: no solutions, no comments. Write each in the same form \
as the given puzzle: the target, the word "from", and the numbers.""",
    write_completion="""\
Each hard puzzle is followed by an easier one, made by taking one step of it.

Hard: 26 from 40 17 12 4
Easier: 26 from 40 17 3

Hard: 47 from 31 22 6
Easier: 53 from 31 22

Hard: 15 from 9 4 3
Easier: 15 from 5 3

Hard: {problem}
Easier:""",
    write_library="""\
In a Countdown puzzle, a target is to be made from some numbers, each used exactly once, with + - * /. A \
teacher makes a new practice puzzle by editing an old one.

List {count} different edits after which the puzzle is {effect} in difficulty, and still has a solution. \
Edits such as these:
{examples}

Each is one short sentence that says what to change in the puzzle, and suits many puzzles. Do not give \
methods of solving. Reply with a numbered list, and nothing else.""",
)

PERSONAS = (
    "a Countdown champion who works backwards from the target",
    "a teacher of mental arithmetic who introduces one step at a time",
    "a number theorist who looks for factors first",
    "a shopkeeper who thinks in sums and change",
    "the setter of a newspaper's daily puzzle",
)

_INSTRUCTIONS: dict[Effect, tuple[str, ...]] = {
    "easier": (
        "Replace two numbers with their sum or their difference.",
        "Replace two numbers with their product or their quotient.",
        "Remove a number, and add it to the target or take it away.",
        "Remove a number that divides the target, and divide the target by it.",
        "Keep the numbers, and choose a target that needs only adding and subtracting.",
        "Keep two of the numbers, and make the target what one step gives.",
    ),
    "equivalent": (
        "Swap one of the numbers with the target.",
        "Keep the numbers, and choose another target that they can make.",
        "Change one number a little, and the target to match.",
        "Change two numbers so that their sum or their difference stays the same.",
        "Use other numbers of the same size, which the same steps solve.",
    ),
}

TRANSFORMATIONS = tuple(
    Transformation(instruction, effect) for effect, shelf in _INSTRUCTIONS.items() for instruction in shelf
)
