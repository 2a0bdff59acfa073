"""Countdown as a domain."""

from collections.abc import Mapping, Sequence

from ladder.builtin.countdown import pairs, rules, solvability
from ladder.builtin.countdown.answers import read_answer
from ladder.builtin.countdown.checker import check
from ladder.builtin.countdown.generator import NUMBERS, SETS, TARGETS
from ladder.builtin.countdown.prompts import PERSONAS, PROMPTS, TRANSFORMATIONS
from ladder.builtin.countdown.puzzle import VALUES, read_puzzle, with_target
from ladder.builtin.countdown.tidy import write
from ladder.domain import Domain, Fingerprint, Pair, Rewrite, Verdict
from ladder.errors import LadderError


class Countdown(Domain):
    """The options bound the puzzles that `vary` makes. By default they are like the shipped ones."""

    prompts = PROMPTS
    trains_with_reference = False
    personas = PERSONAS
    transformations = TRANSFORMATIONS

    def __init__(
        self, *, numbers: object = (NUMBERS[0], NUMBERS[-1]), targets: object = (TARGETS[0], TARGETS[-1])
    ) -> None:
        self.problem_sets = {path.stem: path for path in sorted(SETS.glob("*.txt"))}
        self._numbers, self._targets = _between("numbers", numbers), _between("targets", targets)

    def read(self, text: str) -> str:
        return str(read_puzzle(text))

    def with_columns(self, problem: str, cells: Mapping[str, str], *, as_typed: bool) -> str:
        return with_target(problem, cells)

    def verify(self, problem: str, answer: str) -> Verdict:
        return check(problem, answer)

    def size(self, problem: str) -> int:
        return len(read_puzzle(problem).numbers)

    def fingerprint(self, problem: str) -> Fingerprint:
        """The family is the set of numbers, whatever the target and however often each is given."""
        puzzle = read_puzzle(problem)
        return Fingerprint(str(puzzle), " ".join(map(str, dict.fromkeys(puzzle.numbers))))

    def is_related(self, variant: str, parent: str) -> bool:
        return rules.is_related(read_puzzle(variant), read_puzzle(parent))

    def is_solvable(self, problem: str) -> bool:
        return solvability.is_solvable(read_puzzle(problem))

    def rewrite(self, problem: str) -> Sequence[Rewrite]:
        return rules.easier(read_puzzle(problem))

    def neighbours(self, problem: str) -> Sequence[Rewrite]:
        return rules.neighbours(read_puzzle(problem))

    # There is no `combine`: fitting parts of answers to a given puzzle would be a solver.

    def relabel(self, problem: str, answer: str) -> Sequence[Pair]:
        return pairs.relabelled(answer)

    def tidy(self, problem: str, answer: str) -> str:
        return write(read_answer(answer)[0])

    def vary(self, problem: str, answer: str, *, seed: int) -> Sequence[Pair]:
        return pairs.varied(answer, numbers=self._numbers, targets=self._targets, seed=seed)


def _between(option: str, bounds: object) -> range:
    match bounds:
        case [int(lowest), int(highest)] if VALUES[0] <= lowest <= highest <= VALUES[-1]:
            return range(lowest, highest + 1)
    raise LadderError(
        f"domain_options.{option} is {bounds!r}. Give the lowest and the highest, such as [1, 100], "
        f"from {VALUES[0]} to {VALUES[-1]:,}."
    )
