"""Test-time RL on one problem, and best-of-n with the same budget. Only the verifier steers either."""

import logging
import time
from contextlib import closing, nullcontext
from pathlib import Path

from ladder.config import Config
from ladder.curriculum.screening import screen
from ladder.data import Problem, Variant
from ladder.errors import LadderError
from ladder.grading.attempts import CheckerErrors
from ladder.grading.solver import Solver
from ladder.results.rollouts import RolloutWriter
from ladder.seeds import derive_seed
from ladder.storage.files import read_records, write_record, write_records
from ladder.trainer.history import History
from ladder.trainer.ttrl.best_of_n import Sampled, best_of_n
from ladder.trainer.ttrl.budget import SEARCH_TOKENS, pays_for_a_step, token_budget, with_affordable_tree
from ladder.trainer.ttrl.handle import TrainerHandle
from ladder.trainer.ttrl.outage import CheckerWatch
from ladder.trainer.ttrl.results import SamplingSearch, TrainingSearch
from ladder.trainer.ttrl.writing import VARIANTS, TreeWriter

NOTHING_KEPT = "Screening kept no variant, so it had only the problem itself to train on."
SMALLER_TREE = "Its tree is smaller than ttrl.variants, as ttrl.tokens was not sure to pay for more."

log = logging.getLogger(__name__)


def ttrl_config(config: Config, *, model: str, library: Path | None = None) -> Config:
    """Return the config under which `model` writes and trains, with the `ttrl` keys put in their places."""
    ttrl, train, writer = config.ttrl, config.train, config.variants.writer
    changes: dict[str, object] = {
        "model": model,
        "sampler": config.sampler.local(),
        "train.steps": ttrl.steps,
        # A long run of steps with no right answer is what it is for, so that never ends it.
        "train.patience": ttrl.steps + 1,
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
        return with_affordable_tree(config.replace(changes))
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
    then_sample: bool = False,
) -> TrainingSearch:
    """Grow and screen a tree under the target, and train on it until the target has a verified answer.

    With `then_sample`, the trained weights spend what the steps leave of the budget on attempts at the
    target. Only then is the search comparable with best-of-n, which spends all of it.
    """
    with closing(TreeWriter(trainer)) as writer:
        writing = writer.write(config, target, test=test, work=work)
    started, budget = time.perf_counter(), token_budget(config)
    kept = _screened(config, target, test, work)

    history, spent = History(), writing.tokens
    if pays_for_a_step(config, budget - spent):
        others = [problem.without_answer() for problem in read_records(test, Problem)]
        history = trainer.train(
            kept, target, test=others, seed=config.seed, tokens=budget - spent, rollouts=rollouts
        )
        write_record(work / "training.json", history)
        spent += int(history.steps[-1].metrics[SEARCH_TOKENS])

    after = Sampled()
    if then_sample and not history.solution and spent < budget:
        log.info("The steps have left %s tokens of the budget, which go on sampling.", f"{budget - spent:,}")
        seed = derive_seed(config.seed, "after training")
        after = _sample(config, trainer, target, budget - spent, seed, roll_back=not history.steps)
        write_records(work / "after_training.jsonl", after.kept)

    in_tries = CheckerErrors.of(attempt.traceback for step in history.steps for attempt in step.tries)
    errors = [*(step.checker_errors for step in history.steps), in_tries, after.checker_errors]
    variants = sum(variant.depth > 0 for variant in kept)
    return TrainingSearch(
        solution=history.solution or after.solution,
        tokens=spent + after.tokens,
        seconds=writing.seconds + time.perf_counter() - started,
        checker_errors=CheckerErrors.total(errors),
        steps=len(history.steps),
        variants=variants,
        writing_tokens=writing.tokens,
        attempts=after.attempts,
        note=_note(config, history, variants),
    )


def search_by_sampling(
    config: Config, trainer: TrainerHandle, target: Problem, *, tokens: int, work: Path
) -> SamplingSearch:
    """Sample from the untouched weights."""
    started = time.perf_counter()
    sampled = _sample(config, trainer, target, tokens, config.seed, roll_back=True)
    write_records(work / "best_of_n.jsonl", sampled.kept)
    return SamplingSearch(
        solution=sampled.solution,
        tokens=sampled.tokens,
        seconds=time.perf_counter() - started,
        checker_errors=sampled.checker_errors,
        attempts=sampled.attempts,
    )


def _screened(config: Config, target: Problem, test: Path, work: Path) -> list[Variant]:
    """Return what to train on: the kept variants, and the target whatever screening makes of it."""
    screened = work / "screened.jsonl"
    screen(config, variants=work / VARIANTS, test=test, out=screened, target=target.problem)
    kept = []
    for variant in read_records(screened, Variant):
        if variant.status == "kept" or variant.depth == 0:
            kept.append(variant.model_copy(update={"status": "kept"}))
    return kept


def _sample(
    config: Config, trainer: TrainerHandle, target: Problem, tokens: int, seed: int, *, roll_back: bool
) -> Sampled:
    """Attempt the target at the temperature of training, until it is solved or the tokens are spent."""
    with Solver(config) as solver, trainer.open_sampler() if roll_back else nullcontext(trainer) as sampler:
        return best_of_n(
            solver,
            sampler,
            target,
            tokens=tokens,
            temperature=config.train.temperature,
            seed=seed,
            at_once=trainer.at_once(),
            watch=CheckerWatch(config),
        )


def _note(config: Config, history: History, variants: int) -> str | None:
    """It has no figure of the one problem, so that a summary can list the problems under each note."""
    notes = []
    if not history.solution and len(history.steps) < config.train.steps:
        how = f"ended before step {config.train.steps}" if history.steps else "took no step"
        notes.append(f"It {how}, as the budget did not pay for more. Raise ttrl.tokens.")
    if config.variants.per_root < config.ttrl.variants:
        notes.append(SMALLER_TREE)
    if config.variants.per_root and not variants:
        notes.append(NOTHING_KEPT)
    return " ".join(notes) or None
