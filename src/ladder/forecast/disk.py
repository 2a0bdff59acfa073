"""Estimates the most disk that a run's weights take. Its records are small beside them."""

from math import ceil
from pathlib import Path

from ladder.forecast.models import Shape, Trained
from ladder.forecast.needs import SINGLE, Need, Part
from ladder.forecast.scope import Scope, writer_sampler
from ladder.storage.mlflow_store import DEFAULT_HOME, artifact_location

REMEDY = "Free some, put --out on another disk, or lower train.keep_checkpoints."


def model_bytes(shape: Shape, trained: Trained) -> int:
    return SINGLE * (trained.adapter or shape.parameters)


def checkpoint_bytes(shape: Shape, trained: Trained) -> int:
    """The weights and Adam's two moments."""
    return model_bytes(shape, trained) + 2 * SINGLE * trained.parameters


def disk_need(scope: Scope) -> Need:
    config, policy, trained = scope.config, scope.policy, scope.trained
    loaded = {config.model: policy} if scope.trainings or config.sampler.backend != "openai" else {}
    if scope.writings and writer_sampler(config).backend != "openai":
        loaded[config.variants.writer.model or config.model] = scope.writer
    fetched = [model.shape for name, model in loaded.items() if model and not Path(name).is_dir()]
    parts = [Part("downloads", sum(shape.stored_bytes for shape in fetched))]
    if policy and trained and "train" in scope.stages:
        parts += _trained(scope, policy.shape, trained)
    return Need("disk", "the run", parts, REMEDY)


def _trained(scope: Scope, shape: Shape, trained: Trained) -> list[Part]:
    config, train = scope.config, scope.config.train
    arms = scope.seeds * (1 + len(scope.controls))
    checkpoint, model = checkpoint_bytes(shape, trained), model_bytes(shape, trained)
    keeps_best = bool(scope.plan.validation) and config.validation.keep_best
    staying = train.keep_checkpoints + keeps_best
    is_by_steps_alone = not (train.checkpoint_minutes or keeps_best)
    taken = ceil(train.steps / train.checkpoint_every) if is_by_steps_alone else train.steps
    left_by_an_arm = min(taken, staying if train.keep_after_training else 1 + keeps_best)
    # The oldest checkpoint goes only once a new one is whole.
    count = (arms - 1) * left_by_an_arm + min(taken, staying + 1)
    merged = SINGLE * shape.parameters
    registered = merged if config.tracking.register_as else 0
    is_stored_here = not scope.in_s3 and artifact_location(DEFAULT_HOME.resolve()) is not None
    # Registering merges the model and packages it. Test-time RL merges an adapter that it has to load again.
    merges = scope.ttrl and train.lora and scope.ttrl.train.rollouts.is_colocated
    scratch = 2 * registered or (merged if merges else 0)
    return [
        Part("checkpoints", checkpoint, True),
        Part("checkpoints", (count - 1) * checkpoint),
        Part("trained models", arms * model),
        Part("MLflow's copies", scope.seeds * (model + registered) * is_stored_here),
        # FSDP writes the weights twice, and the second copy is then removed.
        Part("temporary copies", max(scratch, model * train.fsdp)),
    ]
