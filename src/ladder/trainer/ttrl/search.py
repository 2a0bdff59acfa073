"""Test-time RL on one problem, and best-of-n for as many tokens. Only the verifier steers either."""

import time
from contextlib import closing
from pathlib import Path

from ladder.config import Config
from ladder.curriculum.screening import screen
from ladder.data import Problem, Variant
from ladder.errors import LadderError
from ladder.grading.solver import Solver
from ladder.results.rollouts import RolloutWriter
from ladder.seeds import derive_seed
from ladder.storage.files import read_records, write_record, write_records
from ladder.trainer.history import History
from ladder.trainer.ttrl.best_of_n import best_of_n
from ladder.trainer.ttrl.handle import TrainerHandle
from ladder.trainer.ttrl.results import SamplingSearch, TrainingSearch
from ladder.trainer.ttrl.writing import VARIANTS, TreeWriter

NOTHING_KEPT = "Screening kept nothing to train on."


def ttrl_config(config: Config, *, model: str, library: Path | None = None) -> Config:
    """Return the config under which `model` writes and trains, with the `ttrl` keys put in their places."""
    ttrl, train, writer = config.ttrl, config.train, config.variants.writer
    changes: dict[str, object] = {
        "model": model,
        "sampler": config.sampler.local(),
        "train.steps": ttrl.steps,
        "train.problems_per_step": ttrl.problems_per_step or train.problems_per_step,
        "train.learning_rate": ttrl.learning_rate or train.learning_rate,
        "train.schedule": "constant",
        "train.warmup_steps": 0,
        "train.nodes": 1,
        "variants.per_root": ttrl.variants,
        "variants.depth": ttrl.depth,
        "variants.writer.prompt": ttrl.writer_prompt or writer.prompt,
    }
    if train.hindsight:  # the one root is the target, which has its own tries
        changes["train.hindsight.survey"] = 0
    if config.variants.library.source == "model":  # one library serves all problems
        changes["variants.library.source"] = str(library) if library and library.exists() else "shipped"
    if writer.model:
        changes["variants.writer.sampler"] = writer.sampler or config.sampler
    try:
        return config.replace(changes)
    except LadderError as error:
        raise LadderError(f"Test-time RL trains on one node, with the keys under ttrl. {error}") from None


def seeded_for(config: Config, problem: Problem) -> Config:
    return config.replace({"seed": derive_seed(config.seed, "ttrl", problem.problem)})


def search_by_training(
    config: Config,
    trainer: TrainerHandle,
    target: Problem,
    *,
    test: Path,
    work: Path,
    rollouts: RolloutWriter | None = None,
) -> TrainingSearch:
    """Grow and screen a tree under the target, and train on it until the target has a verified answer."""
    with closing(TreeWriter(trainer)) as writer:
        writing = writer.write(config, target, test=test, work=work)
    started, screened = time.perf_counter(), work / "screened.jsonl"
    screen(config, variants=work / VARIANTS, test=test, out=screened, target=target.problem)
    kept = [variant for variant in read_records(screened, Variant) if variant.status == "kept"]
    history = History(note=NOTHING_KEPT)
    if kept:
        others = [problem.without_answer() for problem in read_records(test, Problem)]
        history = trainer.train(kept, target, test=others, seed=config.seed, rollouts=rollouts)
        write_record(work / "training.json", history)
    trained = sum(int(step.metrics["tokens"]) + sum(t.tokens for t in step.tries) for step in history.steps)
    return TrainingSearch(
        solution=history.solution,
        tokens=writing.tokens + trained,
        seconds=writing.seconds + time.perf_counter() - started,
        steps=len(history.steps),
        variants=sum(variant.depth > 0 for variant in kept),
        writing_tokens=writing.tokens,
        note=None if history.solution else history.note,
    )


def search_by_sampling(
    config: Config, trainer: TrainerHandle, target: Problem, *, tokens: int, work: Path
) -> SamplingSearch:
    """Sample from the untouched weights, at the temperature of training."""
    started = time.perf_counter()
    with Solver(config) as solver, trainer.open_sampler() as sampler:
        rows = best_of_n(
            solver,
            sampler,
            target,
            tokens=tokens,
            temperature=config.train.temperature,
            seed=config.seed,
            at_once=trainer.at_once(),
        )
    write_records(work / "best_of_n.jsonl", rows)
    return SamplingSearch(
        solution=next((row for row in rows if row.is_correct), None),
        tokens=sum(row.tokens for row in rows),
        seconds=time.perf_counter() - started,
        attempts=len(rows),
    )
