"""Plain sampling against the verifier, which is the baseline for test-time RL."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from math import ceil

from ladder.data import Problem
from ladder.grading.attempts import Attempt, CheckerErrors
from ladder.grading.solver import Solver
from ladder.sampling.sampler import Completion, Sampler
from ladder.seeds import derive_seed
from ladder.trainer.ttrl.budget import Budget
from ladder.trainer.ttrl.outage import CheckerWatch

# A request has a fixed size and a seed by its number, so no attempt depends on how they are batched.
ATTEMPTS_A_REQUEST = 8
# A batch ends with its longest attempt, so it holds several times what runs at once. The first ones are
# smaller, so that little is sampled past an early success.
FIRST_BATCH, LARGEST_BATCH = 1 / 8, 4
# All the attempts at one problem can take gigabytes.
KEPT_BYTES = 4_000_000


@dataclass
class Sampled:
    """What sampling came to. The counts are of all attempts, though not all are kept."""

    attempts: int = 0
    tokens: int = 0
    solution: Attempt | None = None
    checker_errors: CheckerErrors | None = None
    kept: list[Attempt] = field(default_factory=list)
    """The first attempts, until they fill `KEPT_BYTES`, and the solution."""
    kept_bytes: int = 0

    def add(self, attempt: Attempt) -> None:
        self.attempts += 1
        self.tokens += attempt.tokens
        if attempt.is_correct:
            self.solution = attempt
        if attempt.traceback:
            raised = CheckerErrors.of([attempt.traceback])
            self.checker_errors = CheckerErrors.total([self.checker_errors, raised])
        if attempt.is_correct or self.kept_bytes < KEPT_BYTES:
            self.kept.append(attempt)
            self.kept_bytes += len(attempt.model_dump_json().encode())


def best_of_n(
    solver: Solver,
    sampler: Sampler,
    problem: Problem,
    *,
    tokens: int,
    temperature: float,
    seed: int,
    at_once: int = 64,
    watch: CheckerWatch | None = None,
) -> Sampled:
    """Sample up to the first attempt that is verified, or until `tokens` are spent.

    `at_once` is how many completions fill the sampler. It sizes the batches, and changes no attempt.
    """
    sampled = Sampled()
    budget, size = Budget(tokens), FIRST_BATCH * at_once
    while not budget.is_over:
        done = sampled.attempts
        affordable = budget.left * done / budget.spent if done else tokens
        first = done // ATTEMPTS_A_REQUEST
        requests = []
        for number in range(first, first + ceil(min(size, affordable) / ATTEMPTS_A_REQUEST)):
            own_seed = derive_seed(seed, "best of n", number)
            requests.append(
                solver.request(
                    problem.problem, count=ATTEMPTS_A_REQUEST, temperature=temperature, seed=own_seed
                )
            )
        batch = []
        for attempt in _graded(solver, problem, sampler.sample(requests)):
            batch.append(attempt)
            sampled.add(attempt)
            budget.charge(attempt)
            if budget.is_over:
                break
        if watch and not budget.solution:
            watch.check((problem, attempt) for attempt in batch)
        size = min(2 * size, LARGEST_BATCH * at_once)
    return sampled


def _graded(solver: Solver, problem: Problem, groups: Sequence[Sequence[Completion]]) -> Iterator[Attempt]:
    """Grade a request at a time, so that little is graded past the end of the search."""
    for completions in groups:
        yield from solver.grade([problem], [completions])[0]
