"""Samples from the policy while it is being trained, in this process or through TRL's vLLM."""

from collections.abc import Sequence
from typing import Any

from ladder.sampling.decoding import SampledTokens, SamplingRequest, decode
from ladder.trainer.adapter import merged_adapter


def sample_policy(
    trainer: Any, decodings: Sequence[SamplingRequest], *, batch_size: int
) -> list[SampledTokens]:
    """All ranks must call this together. Their shares may differ in length, or be empty."""
    if trainer.use_vllm:
        trainer.send_weights_to_vllm()
        return list(trainer.vllm_generation.sample(decodings))
    model = trainer.accelerator.unwrap_model(trainer.model)
    model.eval()
    with merged_adapter(model), trainer.accelerator.autocast():
        decoded = decode(model, decodings, batch_size)
    model.train()
    return decoded
