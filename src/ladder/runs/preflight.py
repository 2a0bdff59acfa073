"""What can be refused before a model loads."""

import logging
from collections.abc import Collection
from pathlib import Path
from tempfile import TemporaryDirectory

from ladder.config import Config
from ladder.config.admission import check_config
from ladder.config.server_keys import require_trusted_keys
from ladder.errors import LadderError, first_line
from ladder.evaluation.overlap import overlap
from ladder.grading.needs import check_columns, needs_note, refuse_ttrl, warn_of_test_only_columns
from ladder.grading.official_answers import check_answers
from ladder.models import adapter_base, check_model
from ladder.runs.contamination import among, seen_by
from ladder.runs.location import run_of
from ladder.runs.plan import Plan
from ladder.runs.prompt_lengths import check_prompt_lengths
from ladder.runs.rollout_server import check_samplers
from ladder.sampling.outline import Outline
from ladder.storage.fetch import holds_a_model
from ladder.ttrl.search import ttrl_config

log = logging.getLogger(__name__)


def preflight(planned: Plan, stages: Collection[str], *, training: bool) -> None:
    config = planned.config
    check_config(config)
    require_trusted_keys(config, writing="generate" in stages or "ttrl" in stages)
    check_samplers(config)
    check_checkable(planned, stages)
    if training:
        check_adapter(config)
        check_validation(planned)
    if "ttrl" in stages:
        ttrl_config(config, model=config.model)
    check_models(config, writing="generate" in stages and not config.verifier.needs, training=training)
    if training:
        check_validation_is_unseen(planned)
    if training or "ttrl" in stages:
        check_trainable(config)
    check_prompt_lengths(planned, [stage for stage in stages if training or stage != "train"])
    if "evaluate" in stages:
        check_answers(config, planned.test)


def check_checkable(planned: Plan, stages: Collection[str]) -> None:
    """Say what follows where the checker needs columns. Roots may go without, if variants have them."""
    config = planned.config
    if "ttrl" in stages:
        refuse_ttrl(config)
    check_columns(config, planned.test, "data.test")
    check_columns(config, planned.validation, "data.validation")
    given = [variant.as_problem() for variant in planned.variants]
    if not config.verifier.needs and ("generate" in stages or "ttrl" in stages):
        warn_of_test_only_columns(config, planned.test, [*planned.roots, *given])
    if "generate" in stages:
        source = "data.train with data.variants" if given else "data.train"
        check_columns(config, [*planned.roots, *given], source)
        if note := needs_note(config):
            log.warning("%s", note)


def check_models(config: Config, *, writing: bool, training: bool) -> None:
    """Raise a `LadderError` if a model that will be loaded here cannot be had, or a key is not trusted."""
    require_trusted_keys(config, writing=writing)
    if (run := run_of(config.model)) and not holds_a_model(config.model):
        raise LadderError(
            f"{run} no longer has the model {config.model}. To score or to train a model that was made of "
            "it, give that one: --set model=RUN --out NEW."
        )
    if training or config.sampler.backend != "openai":
        check_model(config.model, by_vllm=not training and config.sampler.backend == "vllm")
    writer = config.variants.writer
    backend = (writer.sampler or config.sampler).backend
    if writing and writer.model and backend != "openai":
        check_model(writer.model, by_vllm=backend == "vllm")


def check_trainable(config: Config) -> None:
    """The model has passed `check_models`."""
    from transformers import AutoConfig

    from ladder.training.rehearsal import rehearse

    with TemporaryDirectory() as scratch:
        folder = Outline.fetch(config.model, Path(scratch)).config_folder
        try:
            rehearse(AutoConfig.from_pretrained(folder, trust_remote_code=False), config.train)
        except (OSError, ValueError, ImportError) as error:
            raise LadderError(f"Cannot train {config.model}: {first_line(error)}") from None


def check_adapter(config: Config) -> None:
    if adapter_base(config.model) and config.train.rollouts.is_colocated:
        raise LadderError(
            f"{config.model} is an adapter, which a colocated vLLM cannot load. Set train.rollouts.url, "
            "or merge the adapter into its base first."
        )


def check_validation(planned: Plan) -> None:
    if planned.validation and (shared := overlap(planned.config, planned.test, planned.validation)):
        raise LadderError(
            f"data.validation holds {len(shared)} of the test problems, such as {shared[0]!r}, which would "
            "then steer training. Give validation problems of its own."
        )


def check_validation_is_unseen(planned: Plan) -> None:
    """The model has passed `check_models`. Problems that have only steered it may do so again."""
    config = planned.config
    trained = set(seen_by(config, config.model).problems) if planned.validation else set()
    if seen := among(config, planned.validation, trained):
        raise LadderError(
            f"data.validation holds {len(seen)} problem(s) that {config.model} was trained on, such as "
            f"{seen[0]!r}. Take them out."
        )
