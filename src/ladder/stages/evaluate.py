"""Grades one greedy attempt at each test problem."""

from pathlib import Path

from ladder.config import Config
from ladder.config.sampler import SamplerConfig
from ladder.evaluation.scores import Graded
from ladder.problems import Problem
from ladder.progress import progress
from ladder.sampling.backends import open_sampler
from ladder.solver import Solver
from ladder.storage import read_records, write_records


def evaluate(config: Config, *, test: Path, out: Path, trained: Path | None = None) -> None:
    """Evaluate the config's model, or else the one in the folder `trained`."""
    problems = read_records(test, Problem)
    settings = config.sampler
    if trained and settings.backend == "openai":  # the server has only the starting model
        settings = SamplerConfig(batch_size=settings.batch_size)
    # The other samplers are quickest when they have all the work at once.
    size = settings.batch_size if settings.backend == "transformers" else len(problems)

    rows: list[Graded] = []
    with (
        Solver(config) as solver,
        open_sampler(str(trained or config.model), settings) as sampler,
        progress(f"Evaluating the {'trained' if trained else 'base'} model", len(problems)) as advance,
    ):
        for start in range(0, len(problems), size):
            batch = problems[start : start + size]
            groups = solver.attempt(sampler, batch)
            rows += [Graded.of(problem, attempt) for problem, [attempt] in zip(batch, groups, strict=True)]
            advance(len(batch), f"{sum(row.verdict == 'correct' for row in rows)} correct")
    write_records(out, rows)
