"""Samples from the policy while it is being trained, in this process or through TRL's vLLM."""

from collections.abc import Sequence
from typing import Any

from ladder.sampling.decoding import Decoded, Job, decode
from ladder.training.adapter import merged_adapter


def sample_policy(trainer: Any, jobs: Sequence[Job], *, repeats: int, batch_size: int) -> list[Decoded]:
    """Every rank must call this together, with jobs of one temperature and each prompt `repeats` in a row."""
    if trainer.use_vllm:
        return _sample_with_vllm(trainer, jobs, repeats)
    model = trainer.accelerator.unwrap_model(trainer.model)
    model.eval()
    with merged_adapter(model), trainer.accelerator.autocast():
        decoded = decode(model, jobs, batch_size)
    model.train()
    return decoded


def _sample_with_vllm(trainer: Any, jobs: Sequence[Job], repeats: int) -> list[Decoded]:
    trainer.send_weights_to_vllm()
    trainer.vllm_generation.temperature = jobs[0].temperature
    _, completions, logprobs, *_ = trainer.vllm_generation.generate(
        prompts=[list(job.prompt) for job in jobs], images=None, num_generations=repeats
    )
    return [
        Decoded(list(tokens), [top[0] or 0.0 for top in tops])
        for tokens, tops in zip(completions, logprobs, strict=True)
    ]
