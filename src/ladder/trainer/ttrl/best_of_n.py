"""Plain sampling against the verifier, which is the baseline for test-time RL."""

from math import ceil

from ladder.data import Problem
from ladder.grading.attempts import Attempt
from ladder.grading.solver import Solver
from ladder.sampling.sampler import Sampler
from ladder.seeds import derive_seed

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
) -> list[Attempt]:
    """Return the attempts up to the first that is verified, or until `tokens` are spent.

    An attempt that starts within the budget may end past it, which favours this baseline.
    `at_once` is how many completions fill the sampler. It sizes the batches, and changes no attempt.
    """
    rows: list[Attempt] = []
    spent, size = 0, FIRST_BATCH * at_once
    while spent < tokens:
        affordable = (tokens - spent) * len(rows) / spent if spent else tokens
        first = len(rows) // ATTEMPTS_A_REQUEST
        requests = []
        for number in range(first, first + ceil(min(size, affordable) / ATTEMPTS_A_REQUEST)):
            own_seed = derive_seed(seed, "best of n", number)
            requests.append(
                solver.request(
                    problem.problem, count=ATTEMPTS_A_REQUEST, temperature=temperature, seed=own_seed
                )
            )
        for completions in sampler.sample(requests):
            for attempt in solver.grade([problem], [completions])[0]:
                rows.append(attempt)
                spent += max(attempt.tokens, 1)
                if attempt.is_correct or spent >= tokens:
                    return rows
        size = min(2 * size, LARGEST_BATCH * at_once)
    return rows
