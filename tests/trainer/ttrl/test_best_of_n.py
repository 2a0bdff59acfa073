from itertools import chain, repeat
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
    rows = best_of_n(solver, SimpleNamespace(sample=sample), problem, tokens=tokens, temperature=1, seed=0)

    assert (len(rows), any(row.is_correct for row in rows)) == (attempts, solved)
    assert len(set(seeds)) == len(seeds)


def test_batches_grow_to_fill_all_gpus_and_change_no_attempt(solver):
    def run(at_once):
        sizes = []

        def sample(requests):
            sizes.append(sum(request.count for request in requests))
            return [[Completion(f"{r.seed} {n}", True, 10) for n in range(r.count)] for r in requests]

        sampler, problem = SimpleNamespace(sample=sample), Problem(id="1", problem="2*x")
        rows = best_of_n(solver, sampler, problem, tokens=150_000, temperature=1, seed=0, at_once=at_once)
        return rows, sizes

    (few, _), (many, sizes) = run(16), run(1024)

    assert few == many
    assert len(many) == 15_000 > sum(sizes) - 8
    assert (sizes[0] >= 128, max(sizes), len(sizes)) == (True, 4096, 8)
