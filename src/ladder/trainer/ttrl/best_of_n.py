"""Plain sampling against the verifier, which is the baseline for test-time RL."""

from collections.abc import Iterator
from itertools import count

from ladder.data import Problem
from ladder.grading.attempts import Attempt
from ladder.grading.solver import Solver
from ladder.sampling.sampler import Request, Sampler
from ladder.seeds import derive_seed

# The attempts come in requests that double from the first size to the largest. Those fix each one's seed.
FIRST_REQUEST, LARGEST_REQUEST = 8, 128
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
    requests = _endless_requests(solver, problem, temperature, seed)
    rows: list[Attempt] = []
    spent, size = 0, FIRST_BATCH * at_once
    while spent < tokens:
        affordable = (tokens - spent) * len(rows) / spent if spent else tokens
        for completions in sampler.sample(_take(requests, min(size, affordable))):
            for attempt in solver.grade([problem], [completions])[0]:
                rows.append(attempt)
                spent += max(attempt.tokens, 1)
                if attempt.is_correct or spent >= tokens:
                    return rows
        size = min(2 * size, LARGEST_BATCH * at_once)
    return rows


def _endless_requests(solver: Solver, problem: Problem, temperature: float, seed: int) -> Iterator[Request]:
    size = FIRST_REQUEST
    for number in count():
        own = derive_seed(seed, "best of n", number)
        yield solver.request(problem.problem, count=size, temperature=temperature, seed=own)
        size = min(2 * size, LARGEST_REQUEST)


def _take(requests: Iterator[Request], attempts: float) -> list[Request]:
    batch = []
    while attempts > 0:
        batch.append(next(requests))
        attempts -= batch[-1].count
    return batch
