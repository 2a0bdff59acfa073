"""What a user sees of vLLM, in a sampler and in training."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from pydantic import ValidationError

from ladder.errors import LadderError, OutageError, first_line
from ladder.storage.mlflow_store import without_secrets

IDLE_WARNINGS = {
    # Trained weights are float32, and vLLM would warn of each tensor whenever it rounds one.
    "vllm.model_executor.models.utils": "into parameter with dtype",
    # Every draw has a seed of its own.
    "vllm.engine.arg_utils": "The global random seed is set",
    # The engine is given the adapter's own tokenizer.
    "vllm.v1.engine.input_processor": "different tokenizers for different LoRAs",
}


@contextmanager
def explaining(what: str, advice: str) -> Iterator[None]:
    """vLLM has no error of its own for what it cannot load or fit."""
    try:
        yield
    except LadderError:
        raise
    except Exception as error:
        from torch import AcceleratorError

        reason = error.errors()[0]["msg"] if isinstance(error, ValidationError) else first_line(error)
        reason = without_secrets(reason.removeprefix("Value error, ").rstrip(".")) or type(error).__name__
        if isinstance(error, AcceleratorError) and "out of memory" not in reason:
            raise OutageError(f"{what}: {reason}. The GPU has failed. Run it again.") from None
        raise LadderError(f"{what}: {reason}. {advice}") from None


def hide_idle_warnings() -> None:
    for name in IDLE_WARNINGS:
        logging.getLogger(name).addFilter(_is_worth_reading)


def _is_worth_reading(record: logging.LogRecord) -> bool:
    return IDLE_WARNINGS[record.name] not in str(record.msg)
