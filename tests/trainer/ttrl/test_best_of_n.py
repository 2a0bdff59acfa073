from itertools import chain, islice, repeat
from types import SimpleNamespace

import pytest

from ladder.config import load_config
from ladder.data import Problem
from ladder.grading.solver import Solver
from ladder.sampling.sampler import Completion
from ladder.trainer.ttrl.best_of_n import best_of_n


@pytest.fixture(scope="module")
def solver():
    with Solver(load_config("smoke", ["verifier.workers=1"])) as solver:
        yield solver


@pytest.mark.parametrize(
    ("tokens", "attempts", "solved"), [(0, 0, False), (200, 20, False), (201, 21, True), (9999, 21, True)]
)
def test_sampling_ends_at_the_first_verified_answer_or_the_budget(solver, tokens, attempts, solved):
    replies, seeds = chain(repeat("x", 20), repeat("x**2")), []

    def sample(requests):
        seeds.extend(request.seed for request in requests)
        return [[Completion(next(replies), False, 10) for _ in range(request.count)] for request in requests]

    problem = Problem(id="1", problem="2*x")
    found = best_of_n(solver, SimpleNamespace(sample=sample), problem, tokens=tokens, temperature=1, seed=0)

    assert (found.attempts, len(found.kept), bool(found.solution)) == (attempts, attempts, solved)
    assert len(set(seeds)) == len(seeds)


def test_only_the_first_attempts_and_the_solution_are_kept_and_all_are_counted(solver):
    long = Completion("x" * 100_000, True, 10)
    replies = chain(repeat(long, 200), repeat(Completion("x**2", False, 3)))
    sampler = SimpleNamespace(sample=lambda requests: [list(islice(replies, r.count)) for r in requests])

    found = best_of_n(solver, sampler, Problem(id="1", problem="2*x"), tokens=9999, temperature=1, seed=0)

    assert (found.attempts, found.tokens, found.solution.answer) == (201, 2003, "x**2")
    assert (len(found.kept), found.kept[-1]) == (41, found.solution)


def test_batches_grow_to_fill_all_gpus_and_change_no_attempt(solver):
    def run(at_once):
        sizes = []

        def sample(requests):
            sizes.append(sum(request.count for request in requests))
            return [[Completion(f"{r.seed} {n}", True, 10) for n in range(r.count)] for r in requests]

        sampler, problem = SimpleNamespace(sample=sample), Problem(id="1", problem="2*x")
        found = best_of_n(solver, sampler, problem, tokens=150_000, temperature=1, seed=0, at_once=at_once)
        return found, sizes

    (few, _), (many, sizes) = run(16), run(1024)

    assert few == many
    assert many.attempts == 15_000 > sum(sizes) - 8
    assert (sizes[0] >= 128, max(sizes), len(sizes)) == (True, 4096, 8)
