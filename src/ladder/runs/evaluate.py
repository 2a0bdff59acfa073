"""Grades a model's attempts at the test problems: a greedy one each, and sampled ones for pass@k."""

import logging
from collections.abc import Sequence

from ladder.config import Config
from ladder.evaluation.arms import BASE
from ladder.evaluation.overlap import Seen, overlap
from ladder.grading.records import Attempt
from ladder.grading.solver import Solver
from ladder.hindsight.records import Solved
from ladder.problems import Problem, Variant
from ladder.process.progress import progress
from ladder.runs.damage import missing_rows
from ladder.runs.layout import RunFolder
from ladder.runs.summary import arm_score
from ladder.sampling.backends import open_sampler
from ladder.sampling.sampler import Sampler
from ladder.seeds import derive_seed
from ladder.storage.files import read_records, remove, write_record, write_records
from ladder.tracking.steps import TEST_ACCURACY
from ladder.tracking.tracker import Tracker

log = logging.getLogger(__name__)


def evaluate(config: Config, folder: RunFolder, arm: str) -> None:
    """Evaluate the config's model as `base`, or what an arm has trained. A file that exists is kept."""
    if arm != BASE and folder.screened_for.exists() and not folder.seen(arm).exists():
        write_record(folder.seen(arm), _seen(config, folder, arm))
    out, samples = folder.arm(arm), folder.samples(arm)
    for path in (out, samples):
        if path.exists() and (fault := missing_rows(folder, path)):
            log.warning("%s It is made again.", fault)
            remove(path)
    needs_samples = config.evaluation.samples and not samples.exists()
    if out.exists() and not needs_samples:
        return
    problems = read_records(folder.test, Problem)
    if arm != BASE:
        trained = folder.fetch(folder.training(arm).model)
        config = config.replace({"model": str(trained), "sampler": config.sampler.local()})
    with Solver(config) as solver, open_sampler(config.model, config.sampler) as sampler:
        if not out.exists():
            write_records(out, _attempt(config, solver, sampler, problems, f"Evaluating {arm}", 1, 0.0))
        if needs_samples:
            count, temperature = config.evaluation.samples, config.evaluation.temperature
            label = f"Sampling {arm} for pass@{count}"
            write_records(samples, _attempt(config, solver, sampler, problems, label, count, temperature))


def start_curve(config: Config, folder: RunFolder, tracker: Tracker) -> None:
    """The base model's score is step 0 of the learning curve."""
    if config.has_learning_curve and folder.arm(BASE).exists() and not folder.screened_for.exists():
        tracker.log_point(TEST_ACCURACY, arm_score(folder, BASE).accuracy, step=0)


def _seen(config: Config, folder: RunFolder, arm: str) -> Seen:
    """Count all that training could draw on, and what it was steered by."""
    paths = folder.training(arm)
    rows: list[Variant | Solved | Problem] = [
        *(variant for variant in read_records(paths.variants, Variant) if variant.status == "kept"),
        *(read_records(paths.grown, Variant) if paths.grown.exists() else ()),
        *(read_records(paths.solved, Solved) if paths.solved.exists() else ()),
        *(read_records(folder.validation, Problem) if folder.validation.exists() else ()),
    ]
    known = [Problem(id="", problem=text) for text in dict.fromkeys(row.problem for row in rows)]
    return Seen(ids=tuple(overlap(config, read_records(folder.test, Problem), known)))


def _attempt(
    config: Config,
    solver: Solver,
    sampler: Sampler,
    problems: Sequence[Problem],
    label: str,
    count: int,
    temperature: float,
) -> list[Attempt]:
    # The other samplers are quickest when they have all the work at once.
    is_batched = config.sampler.backend == "transformers"
    size = max(1, config.sampler.batch_size // count) if is_batched else len(problems)
    seed = derive_seed(config.seed, "evaluate")
    rows: list[Attempt] = []
    with progress(label, len(problems)) as advance:
        for start in range(0, len(problems), size):
            batch = problems[start : start + size]
            groups = solver.attempt(sampler, batch, count=count, temperature=temperature, seed=seed)
            rows += [attempt for group in groups for attempt in group]
            advance(len(batch), f"{len({row.id for row in rows if row.is_correct})} solved")
    return rows
