"""Plain sampling against the verifier, which is the baseline for test-time RL."""

from collections.abc import Iterator, Sequence
from math import ceil

from ladder.data import Problem
from ladder.grading.attempts import Attempt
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
) -> list[Attempt]:
    """Return the attempts up to the first that is verified, or until `tokens` are spent.

    `at_once` is how many completions fill the sampler. It sizes the batches, and changes no attempt.
    """
    rows: list[Attempt] = []
    budget, size = Budget(tokens), FIRST_BATCH * at_once
    while not budget.is_over:
        done = len(rows)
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
        for attempt in _graded(solver, problem, sampler.sample(requests)):
            rows.append(attempt)
            budget.charge(attempt)
            if budget.is_over:
                break
        if watch and not budget.solution:
            watch.check((problem, attempt) for attempt in rows[done:])
        size = min(2 * size, LARGEST_BATCH * at_once)
    return rows


def _graded(solver: Solver, problem: Problem, groups: Sequence[Sequence[Completion]]) -> Iterator[Attempt]:
    """Grade a request at a time, so that little is graded past the end of the search."""
    for completions in groups:
        yield from solver.grade([problem], [completions])[0]
