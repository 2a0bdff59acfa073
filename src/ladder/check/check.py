"""Checks a run before it starts, statically and by a live trial. Nothing is written to its folder."""

import logging
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ladder.check import pods
from ladder.check.advice import Concern, noting
from ladder.check.estimate import Estimate, estimate
from ladder.check.hours import Duration, extrapolate
from ladder.check.machine import Machine, missing_hardware, shortfalls
from ladder.check.memory import memory_needs
from ladder.check.text import describe, describe_concerns, narrow
from ladder.check.timed_step import STEPS, TimedStep, time_step
from ladder.check.trial import GROUPS, TREES, Trial, advise, run_trial, small_config
from ladder.check.work import Scope, count_work
from ladder.config import Config
from ladder.config.dependencies import Result
from ladder.data import Variant
from ladder.errors import LadderError, first_line
from ladder.process.output import printable
from ladder.process.secrets import without_secrets
from ladder.results.arms import BASE, TTRL
from ladder.runs.changes import Change
from ladder.runs.layout import RunFolder
from ladder.runs.location import open_folder
from ladder.runs.plan import Plan, missing_problems
from ladder.runs.preflight import (
    check_adapter,
    check_checkable,
    check_models,
    check_samplers,
    check_validation,
)
from ladder.runs.stages import PLAIN, Options, every_stage, open_origin, plan_run
from ladder.runs.train import has_training_left
from ladder.sampling.adapters import adapter_base
from ladder.storage.files import read_records
from ladder.storage.s3 import is_s3

# The largest live trial that runs unasked on a CPU, in parameters times tokens: about ten minutes of a core.
MOST_CPU_WORK = 2e13
# Sampling a token, and a forward and a backward pass on it.
PASSES_IN_A_STEP = 4
FAILED = "it failed, for the reason below"

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Static:
    """What is known of a run without loading its model."""

    estimate: Estimate
    variants_in: str | None
    """The folder whose variants the run would train on, if they are written."""


@dataclass(frozen=True)
class Live:
    """What a trial of the model showed."""

    trial: Trial | None = None
    skipped: str = ""
    """Why there was no trial."""
    concerns: Sequence[Concern] = ()
    step: TimedStep | None = None
    step_skipped: str = ""
    """Why no step was timed, though the run trains."""
    durations: Sequence[Duration] = ()


def check_static(
    config: Config,
    out: RunFolder,
    options: Options = PLAIN,
    *,
    other_seeds: Sequence[tuple[Config, RunFolder, Options]] = (),
    shares_variants: bool = False,
    machine: Machine | None = None,
) -> Static:
    """Check what `ladder run` would do. Without a `machine`, it is checked for this one.

    With `shares_variants`, another run of the sweep writes them.
    """
    missing = missing_problems(config, roots=True)
    concerns = [Concern(missing, is_fatal=True)] if missing else []
    runs = [(config, out, options), *other_seeds]
    plans = [plan_run(*run) for run in runs]
    kept = []
    for planned, (_, folder, own_options) in zip(plans, runs, strict=True):
        kept.append(_kept_work(planned, folder, own_options, concerns))
    location, finished_first = kept[0]
    # A stage is left out only if every seed has finished it.
    finished = [stage for stage in finished_first if all(stage in stages for _, stages in kept)]
    scope = replace(_scope(plans[0], out, every_stage(config), finished), seeds=len(runs))
    if shares_variants:
        scope = replace(scope, stages=[stage for stage in scope.stages if stage != "generate"])

    found = estimate(scope, machine or Machine.here(out.path))
    concerns += [*_refusals(found.scope), *found.concerns]
    found = replace(found, concerns=list(dict.fromkeys(concerns)))
    return Static(found, location if "generate" in finished else None)


def check_live(static: Static, *, however_long: bool = False) -> Live:
    """Try the model and time a training step on this machine, as far as they can run here."""
    if obstacle := _obstacle(static, however_long=however_long):
        return Live(skipped=obstacle)
    planned, variants = static.estimate.scope.plan, None
    if static.variants_in:
        with open_folder(static.variants_in, writing=False) as folder:
            variants = read_records(folder.screened, Variant)
    concerns: list[Concern] = []
    # A server that is down now may be up for the run.
    with noting(concerns, fatal=False):
        trial = run_trial(planned, variants)
    if concerns:
        return Live(skipped=FAILED, concerns=concerns)
    concerns += advise(planned.config, trial)

    scope, step, step_skipped = static.estimate.scope, None, ""
    if scope.trainings:
        step_skipped = _step_obstacle(static, trial, however_long=however_long)
    if scope.trainings and not step_skipped:
        with noting(concerns, fatal=static.estimate.machine.is_here):
            step = time_step(scope.trainings[0], trial.variants, [*planned.test, *planned.validation])
        step_skipped = "" if step else FAILED
    return Live(trial, "", concerns, step, step_skipped, extrapolate(scope, trial, step))


def admit(planned: Plan, folder: RunFolder, stages: Collection[str], change: Change) -> None:
    """Before a run on this machine, warn of what `ladder check` would."""
    try:
        scope = _scope(planned, folder, stages, _finished(planned, folder, change))
        warnings = [concern.text for concern in estimate(scope, Machine.here(folder.path)).concerns]
    except Exception as error:  # any library may fail on a model that it does not know
        warnings = [_no_estimate(error)]
    for warning in warnings:
        log.warning("%s", printable(warning))


def admit_to_pods(planned: Plan, folder: RunFolder, stages: Collection[str], change: Change) -> list[str]:
    """Before a pipeline's run, return the static check as narrow text. Only the pods' memory can stop it."""
    memory: list[Concern] = []
    try:
        scope = _scope(planned, folder, stages, _finished(planned, folder, change))
        found = estimate(scope, pods.busiest_pod(stages))
        memory += pods.memory_concerns(found.scope)
        # `pods.check_gpus` has held each role to its own GPUs, of which `found` knows only one.
        settled = [concern for concern in missing_hardware(found.scope, found.machine) if concern.is_fatal]
        others = [replace(concern, is_fatal=False) for concern in found.concerns if concern not in settled]
        lines = describe(found, pods.demands(found))
        if warnings := [*memory, *pods.disk_concerns(found.scope), *others]:
            lines += ["", *describe_concerns(warnings)]
    except Exception as error:  # as in `admit`
        lines = [printable(_no_estimate(error))]
    if refusals := [concern.text for concern in memory if concern.is_fatal]:
        raise LadderError("\n".join(refusals))
    return narrow(lines)


def _no_estimate(error: Exception) -> str:
    return f"No estimate could be made: {without_secrets(first_line(error))}"


def _scope(planned: Plan, folder: RunFolder, stages: Collection[str], finished: Sequence[str]) -> Scope:
    left = [stage for stage in stages if stage not in finished]
    return Scope(planned, left, finished, in_s3=is_s3(folder.location))


def _kept_work(
    planned: Plan, folder: RunFolder, options: Options, concerns: list[Concern]
) -> tuple[str, list[str]]:
    """Return the folder whose work the run would keep, and its finished stages. A refused one has none."""
    stages = every_stage(planned.config)
    with noting(concerns), open_origin(planned, folder, stages, options) as (origin, change):
        return origin.location, _finished(planned, origin, change)
    return folder.location, []


def _finished(planned: Plan, folder: RunFolder, change: Change) -> list[str]:
    """Return the stages whose results are in the folder, and which the change leaves valid."""
    is_trained = not (change.trains_again or has_training_left(planned.config, folder))
    keeps_scores = is_trained and not change.has_other_test
    arms = [BASE, *folder.trained_arms()]
    is_scored = all(folder.arm(arm).exists() for arm in arms)
    if planned.config.evaluation.samples:
        is_scored = is_scored and all(folder.samples(arm).exists() for arm in arms)
    stages = {
        "generate": (folder.screened.exists(), {Result.SCREENING}),
        "train": (is_trained, {Result.TRAINING}),
        "evaluate": (keeps_scores and is_scored, {Result.BASE_SCORE, Result.SCORES, Result.SAMPLES}),
        "ttrl": (keeps_scores and folder.arm(TTRL).exists(), {Result.TTRL}),
    }
    return [stage for stage, (is_there, made) in stages.items() if is_there and made.isdisjoint(change.stale)]


def _refusals(scope: Scope) -> list[Concern]:
    """Return what `ladder run` refuses before it starts, as far as that takes no download of weights."""
    config, training = scope.config, "train" in scope.stages
    concerns: list[Concern] = []
    with noting(concerns):
        check_samplers(config)
    with noting(concerns):
        check_checkable(scope.plan, scope.stages)
    if training:
        with noting(concerns):
            check_validation(scope.plan)
    if scope.policy:
        with noting(concerns):
            if not adapter_base(config.model):
                check_models(config, writing=False, training=training)
            elif training:
                check_adapter(config)
    return concerns


def _obstacle(static: Static, *, however_long: bool) -> str | None:
    """Say why no live trial can be made on this machine."""
    scope = static.estimate.scope
    config = scope.config
    if not scope.plan.roots:
        return "there are no roots"
    if not scope.policy and config.sampler.backend != "openai":
        return "the model could not be read"
    here = _here(static)
    small = Plan(small_config(config), scope.plan.roots[:TREES], test=())
    stages = ["evaluate"] if static.variants_in else ["generate", "evaluate"]
    trial = Scope(small, stages, policy=scope.policy, writer=scope.writer)
    if any(missing_hardware(trial, here)):
        return "the sampler needs vLLM and GPUs, which this machine lacks"
    needs = list(memory_needs(trial, has_gpu=bool(here.gpus)))
    if any(concern.is_fatal for concern in shortfalls(needs, here)):
        return "the model does not fit into this machine's memory"
    if needs and not (here.gpus or however_long):
        tokens = sum(work.tokens for work in count_work(trial))
        tokens += GROUPS * config.train.group_size * config.prompt.max_new_tokens
        parameters = max(model.shape.parameters for model in (scope.policy, scope.writer) if model)
        if tokens * parameters > MOST_CPU_WORK:
            return f"up to {tokens:,} tokens would take long on a CPU; --live runs it all the same"
    return None


def _step_obstacle(static: Static, trial: Trial, *, however_long: bool) -> str:
    """Say why no training step can be timed on this machine, if none can."""
    scope, here = static.estimate.scope, _here(static)
    config, train = scope.trainings[0], scope.trainings[0].train
    if not trial.groups:
        return "there is nothing to train on"
    if train.rollouts.url:
        return "it would replace the weights at train.rollouts.url, which may be serving a training"
    if train.nodes > 1:
        return f"it takes {train.nodes} nodes"
    if not (scope.policy and scope.trained) or any(concern.is_fatal for concern in static.estimate.concerns):
        return "the run cannot start, for the reason below"
    training = Scope(Plan(config, (), test=()), ["train"], policy=scope.policy, trained=scope.trained)
    needs = [need for need in memory_needs(training, has_gpu=bool(here.gpus)) if need.stage == "training"]
    if any(concern.is_fatal for concern in (*missing_hardware(training, here), *shortfalls(needs, here))):
        return "this machine lacks the GPUs or the memory"
    tokens = STEPS * train.problems_per_step * train.group_size * config.prompt.max_new_tokens
    is_long = PASSES_IN_A_STEP * tokens * scope.policy.shape.parameters > MOST_CPU_WORK
    if is_long and not (however_long or (here.gpus and train.gpus != 0)):
        return f"up to {tokens:,} tokens would take long on a CPU; --live trains on them all the same"
    return ""


def _here(static: Static) -> Machine:
    return static.estimate.machine if static.estimate.machine.is_here else Machine.here(Path())
