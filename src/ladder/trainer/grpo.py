"""Puts the parts of training together, in one process of however many there are."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from pathlib import Path

import torch
from datasets import Dataset
from transformers import PreTrainedModel, PreTrainedTokenizerBase, PrinterCallback

from ladder.config import Config
from ladder.curriculum.bench import Bench, open_bench
from ladder.curriculum.draws import Curriculum
from ladder.curriculum.learner import Learner
from ladder.curriculum.records import Findings
from ladder.data import Problem, Variant
from ladder.errors import LadderError
from ladder.grading.solver import Solver
from ladder.process.signals import deferred_signals
from ladder.results.steps import Step
from ladder.sampling.codec import Codec
from ladder.sampling.models import load_tokenizer
from ladder.storage.disk import explaining_full_disk
from ladder.storage.hub import split_revision
from ladder.trainer.adapter import down_projections
from ladder.trainer.arguments import check_targets, grpo_arguments, lora_arguments
from ladder.trainer.callback import StepCallback
from ladder.trainer.checkpoints import Checkpoints, read_findings, resumed_history
from ladder.trainer.clock import Clock
from ladder.trainer.freezing import freeze
from ladder.trainer.history import History
from ladder.trainer.launch import uses_gpu
from ladder.trainer.loading import load_policy
from ladder.trainer.packing import Tokens
from ladder.trainer.periodic import PeriodicEvaluation
from ladder.trainer.replay import Replay, Replayer
from ladder.trainer.rollouts import Rollouts, reward
from ladder.trainer.trainer import PackedTrainer
from ladder.trainer.world import World

OUT_OF_MEMORY = (
    "Out of memory while training. Lower train.tokens_per_pass, prompt.max_new_tokens, sampler.batch_size or "
    "train.rollouts.gpu_memory; or turn on train.activation_checkpointing, train.lora or train.fsdp."
)
# Room in vLLM's context for a variant that grows longer than any that training starts with.
GROWTH_TOKENS = 128
NO_FINDINGS = Findings()

Report = Callable[[Sequence[Step]], None]


def train_policy(
    config: Config,
    variants: Sequence[Variant],
    *,
    checkpoints: Checkpoints,
    resume: Path | None,
    report: Report,
    held_out: Sequence[Problem] = (),
    curve: Sequence[Problem] = (),
    validation: Sequence[Problem] = (),
    seconds: float | None = None,
) -> None:
    """Train from the start or from the checkpoint `resume`, and end with a checkpoint.

    `report` gets all the steps so far, after each step. A signal ends training after the current step.
    The `held_out` problems are kept out of all that is found. Those of `curve` make the learning curve.
    Given `seconds`, training ends after that time, and the learning rate follows the clock.
    """
    clock = None if seconds is None else Clock(seconds, config.train)
    if clock:
        config = config.replace({"train.schedule": "constant"})
    history = resumed_history(resume, config.train) if resume else History()
    with explaining_memory(), Solver(config) as solver, bench_for(config, held_out) as bench:
        trainer, rollouts = build_trainer(
            config,
            variants,
            solver,
            checkpoints.scratch,
            history,
            curve=[*curve, *validation],
            model=load_policy(config, weights=resume) if resume and config.train.fsdp else None,
            bench=bench,
            findings=read_findings(resume),
        )
        with (
            deferred_signals() as signalled,
            explaining_full_disk(checkpoints.scratch.parent, partial=checkpoints.scratch),
        ):
            callback = StepCallback(
                config,
                rollouts=rollouts,
                evaluation=PeriodicEvaluation(
                    config, trainer, solver, rollouts.codec, curve=curve, validation=validation
                ),
                checkpoints=checkpoints,
                history=history,
                report=report,
                signalled=signalled,
                clock=clock,
            )
            trainer.add_callback(callback)
            trainer.train(resume_from_checkpoint=str(resume) if resume else None)


def bench_for(config: Config, test: Sequence[Problem]) -> AbstractContextManager[Bench | None]:
    train = config.train
    return (
        open_bench(config, test, World.of(train).spread) if train.hindsight or train.growth else nullcontext()
    )


@contextmanager
def explaining_memory() -> Iterator[None]:
    try:
        yield
    except (torch.OutOfMemoryError, MemoryError):
        raise LadderError(OUT_OF_MEMORY) from None


def build_trainer(
    config: Config,
    variants: Sequence[Variant],
    solver: Solver,
    scratch: Path,
    history: History,
    *,
    curve: Sequence[Problem] = (),
    model: PreTrainedModel | None = None,
    bench: Bench | None = None,
    findings: Findings = NO_FINDINGS,
) -> tuple[PackedTrainer, Rollouts]:
    if model is None:
        model = load_policy(config)
    tokenizer = load_tokenizer(config.model)
    codec = Codec(model, tokenizer)
    texts = [*(variant.problem for variant in variants), *(problem.problem for problem in curve)]
    longest = max(len(_prompt(solver, codec, text)) for text in texts) + GROWTH_TOKENS * bool(bench)
    context = fitting_context(model, longest + config.prompt.max_new_tokens)
    trainer = new_trainer(config, model, tokenizer, scratch=scratch, context=context)
    rollouts = set_rollouts(trainer, config, variants, solver, codec, history, bench=bench, findings=findings)
    return trainer, rollouts


def fitting_context(model: PreTrainedModel, wanted: int) -> int:
    """vLLM refuses a context beyond the model's own."""
    return min(wanted, getattr(model.config.get_text_config(), "max_position_embeddings", None) or wanted)


def new_trainer(
    config: Config,
    model: PreTrainedModel,
    tokenizer: PreTrainedTokenizerBase,
    *,
    scratch: Path,
    context: int,
) -> PackedTrainer:
    """Start the process group, the reference and an engine for `context` tokens. Then call `set_rollouts`."""
    train = config.train
    arguments = grpo_arguments(config, gpu=uses_gpu(train), scratch=scratch, max_length=context)
    check_targets(model, train)
    if train.frozen_layers is not None:
        freeze(model, train.frozen_layers)
    trainer = PackedTrainer(
        model=model,
        processing_class=tokenizer,
        args=arguments,
        train_dataset=Dataset.from_dict({"prompt": [""] * train.problems_per_step}),
        reward_funcs=reward,
        peft_config=lora_arguments(train),
        tokens_per_pass=train.tokens_per_pass,
        kl_on_equal_groups=train.kl_on_equal_groups,
        replay=(lambda _: Replay()) if train.hindsight else None,
    )
    if train.lora and train.lora.whiten:
        trainer.fixed = list(down_projections(trainer.model).values())
    for adapter in getattr(trainer.model, "peft_config", {}).values():
        # As the user named it, which may be a URI or another adapter, and not as the cache has it.
        adapter.base_model_name_or_path, adapter.revision = split_revision(config.model)
    trainer.remove_callback(PrinterCallback)
    return trainer


def set_rollouts(
    trainer: PackedTrainer,
    config: Config,
    variants: Sequence[Variant],
    solver: Solver,
    codec: Codec,
    history: History,
    *,
    bench: Bench | None,
    findings: Findings = NO_FINDINGS,
) -> Rollouts:
    """Have the trainer's next training draw from these variants."""
    train, replayer = config.train, None
    if bench:
        learner = Learner(config, bench, variants, findings)
        replayer = Replayer(train, learner, partial(_prompt, solver, codec), trainer.processing_class)
    curriculum = Curriculum(
        [*variants, *findings.grown],
        problems_per_step=train.problems_per_step,
        seed=config.seed,
        live=train.curriculum == "live",
        tallies=history.tallies,
        size=config.load_domain().size,
    )
    rollouts = Rollouts(
        config, curriculum, solver, codec, replayer=replayer, solved_roots=history.solved_roots
    )
    trainer.rollout_func = rollouts
    trainer.replay = replayer.replay if replayer and train.hindsight else None
    return rollouts


def _prompt(solver: Solver, codec: Codec, problem: str) -> Tokens:
    return codec.encode(solver.request(problem))[0].prompt
