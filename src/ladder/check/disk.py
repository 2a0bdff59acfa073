"""Estimates the most disk that a run's weights and rollouts take. Its other records are small beside them."""

from math import ceil
from pathlib import Path

from ladder.check.memory import HALF, SINGLE, Need, Part
from ladder.check.models import Shape, Trained
from ladder.check.work import Scope, count_work, writer_sampler
from ladder.storage.mlflow_store import DEFAULT_HOME, artifact_location

REMEDY = "Free some, put --out on another disk, or lower train.keep_checkpoints."
# A token is about four characters, and compression leaves at most half of them.
BYTES_PER_STORED_TOKEN = 2


def disk_need(scope: Scope) -> Need:
    config, models = scope.config, {}
    if scope.trainings or config.sampler.backend != "openai":
        models[config.model] = scope.policy
    if scope.writings and writer_sampler(config).backend != "openai":
        models[config.variants.writer.model or config.model] = scope.writer
    downloaded = [model for name, model in models.items() if model and not Path(name).is_dir()]
    parts = [Part("downloads", sum(model.shape.stored_bytes for model in downloaded))]
    if scope.policy and scope.trained and "train" in scope.stages:
        parts += _written_by_training(scope, scope.policy.shape, scope.trained)
    if scope.trainings:
        parts.append(Part("rollouts", rollout_bytes(scope)))
    return Need("disk", "the run", parts, REMEDY)


def rollout_bytes(scope: Scope) -> int:
    """Those of all arms and seeds, if every completion takes its whole token limit."""
    return BYTES_PER_STORED_TOKEN * sum(work.tokens for work in count_work(scope) if work.pace == "steps")


def model_bytes(shape: Shape, trained: Trained) -> int:
    return SINGLE * (trained.adapter or shape.parameters)


def checkpoint_bytes(shape: Shape, trained: Trained) -> int:
    """The weights and Adam's two moments."""
    return model_bytes(shape, trained) + 2 * SINGLE * trained.parameters


def checkpoints_of_an_arm(scope: Scope, *, written: int) -> tuple[int, int]:
    """Return how many of the `written` checkpoints exist at once while an arm trains, and how many after."""
    train, best = scope.config.train, int(_keeps_best(scope))
    kept = train.keep_checkpoints + best
    # The oldest goes only once a new one is whole.
    return min(written, kept + 1), min(written, kept if train.keep_after_training else 1 + best)


def _keeps_best(scope: Scope) -> bool:
    return bool(scope.plan.validation) and scope.config.validation.keep_best


def _written_by_training(scope: Scope, shape: Shape, trained: Trained) -> list[Part]:
    config, train = scope.config, scope.config.train
    arms = scope.seeds * (1 + len(scope.controls))
    checkpoint, model = checkpoint_bytes(shape, trained), model_bytes(shape, trained)
    may_save_at_any_step = train.checkpoint_minutes or _keeps_best(scope)
    written = train.steps if may_save_at_any_step else ceil(train.steps / train.checkpoint_every)
    during, after = checkpoints_of_an_arm(scope, written=written)
    count = (arms - 1) * after + during

    merged = SINGLE * shape.parameters
    registered = merged if config.tracking.register_as else 0
    is_stored_here = not scope.in_s3 and artifact_location(DEFAULT_HOME.resolve()) is not None
    temporary = [0]
    if registered:  # the model is merged, and then packaged
        temporary.append(2 * merged)
    if scope.ttrl and train.lora and scope.ttrl.train.rollouts.is_colocated:  # it is merged, and loaded again
        temporary.append(HALF * shape.parameters)
    if train.fsdp:  # the weights are written twice
        temporary.append(model)
    return [
        Part("checkpoints", checkpoint, True),
        Part("checkpoints", (count - 1) * checkpoint),
        Part("trained models", arms * model),
        Part("MLflow's copies", scope.seeds * (model + registered) if is_stored_here else 0),
        Part("temporary copies", max(temporary)),
    ]
