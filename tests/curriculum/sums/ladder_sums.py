"""A second domain: adding whole numbers. With this folder on the path it is installed."""

import re

from ladder.domain import Domain, Fingerprint, Prompts, Rewrite, Transformation, Verdict
from ladder.errors import UnreadableError


def terms(problem):
    if not re.fullmatch(r"\s*[0-9]{1,9}(\s*\+\s*[0-9]{1,9})*\s*", problem):
        raise UnreadableError("it is not a sum of whole numbers")
    return [int(term) for term in problem.split("+")]


def show(numbers):
    return " + ".join(map(str, numbers))


class Sums(Domain):
    prompts = Prompts(
        solve_chat="What is {problem}? Put the total between <answer> tags.",
        solve_completion="2 + 5 = 7\n{problem} =",
        write_chat="As {persona}, give {count} {effect} sums in <variant>s.\n{transformations}\n{problem}",
        write_completion="Hard: 8 + 1 + 6\nEasier: 8 + 6\nHard: {problem}\nEasier:",
        write_library="List {count} ways to make a sum {effect}.",
    )
    personas = ("a grocer", "a banker")
    transformations = (
        *(Transformation(f"Drop term {place}.", "easier") for place in range(1, 7)),
        *(Transformation(f"Add 1 to term {place}.", "equivalent") for place in range(1, 7)),
    )

    def read(self, text):
        return show(terms(text))

    def verify(self, problem, answer):
        return Verdict("correct" if answer and answer == str(sum(terms(problem))) else "wrong")

    def fingerprint(self, problem):
        key = show(sorted(term for term in terms(problem) if term))
        return Fingerprint(identity=key, family=key) if key else None

    def is_related(self, variant, parent):
        return len(terms(variant)) <= len(terms(parent))

    def rewrite(self, problem):
        numbers = terms(problem)
        places = range(len(numbers)) if len(numbers) > 1 else ()
        return [Rewrite("drop a term", show(numbers[:at] + numbers[at + 1 :])) for at in places]
