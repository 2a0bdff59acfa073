"""The vLLM that samples during training, which TRL starts or connects to, and sends the weights.

Like `trainer.py`, this touches private parts of TRL. tests/vllm runs it on the real engine.
"""

from collections.abc import Iterator, Sequence
from multiprocessing.pool import ThreadPool
from typing import Any
from unittest.mock import patch
from uuid import uuid4

import torch
from accelerate.utils import broadcast_object_list, gather_object
from trl.generation.vllm_generation import VLLMGeneration

from ladder.config.train import RolloutsConfig
from ladder.errors import LadderError
from ladder.sampling.decoding import SampledTokens, SamplingRequest
from ladder.sampling.server import TRAINED_LABEL
from ladder.sampling.vllm_engine import explaining, hide_idle_warnings

# TRL allows only as many as a rank has rollouts in a step. Exams and best-of-n have more.
SEQUENCES_AT_ONCE = 256
REQUESTS_AT_ONCE = 512
COLOCATED_ADVICE = (
    "Check train.rollouts.gpu_memory, prompt.max_new_tokens, and that nothing else uses the GPUs."
)
SERVER_ADVICE = "Check train.rollouts.url, and the server's log."

_running: list[Any] = []


def engine_arguments(rollouts: RolloutsConfig, max_length: int) -> dict[str, Any]:
    if rollouts.backend != "vllm":
        return {}
    if rollouts.url:
        return {"use_vllm": True, "vllm_mode": "server", "vllm_server_base_url": rollouts.url.rstrip("/")}
    return {
        "use_vllm": True,
        "vllm_mode": "colocate",
        "vllm_gpu_memory_utilization": rollouts.gpu_memory,
        "vllm_enable_sleep_mode": rollouts.sleep,
        # Left alone, vLLM wants cache for the model's whole context, often 128k tokens.
        "vllm_max_model_length": max_length,
    }


def connect(*, mode: str, **settings: Any) -> "Colocated | Served":
    """Stands in for TRL's `VLLMGeneration`, which has one temperature, one limit and no seed for a batch."""
    return (Served if mode == "server" else Colocated)(mode=mode, **settings)


def shut_down_engines() -> None:
    """vLLM ends its own process groups, which must still exist, and then the default one."""
    while _running:
        _running.pop().llm_engine.engine_core.shutdown()


class Colocated(VLLMGeneration):
    """An engine in each rank's own process."""

    max_num_seqs: int | None

    def sample(self, decodings: Sequence[SamplingRequest]) -> list[SampledTokens]:
        from vllm import SamplingParams

        if self.enable_sleep_mode:
            # Sleep discards the weights, so they are sent again even if training has not changed them.
            if self._llm_weights_sleeping:
                self.sync_weights()  # type: ignore[no-untyped-call]
            self.llm.wake_up(tags=["kv_cache"])
        with explaining("vLLM could not sample", COLOCATED_ADVICE):
            prompts = [{"prompt_token_ids": list(decoding.prompt)} for decoding in decodings]
            parameters = [SamplingParams(**_fields(decoding), detokenize=False) for decoding in decodings]
            results = self.llm.generate(prompts, parameters, use_tqdm=False)
        if self.enable_sleep_mode:
            self.llm.sleep(level=2)
            self._llm_weights_sleeping = True
        decoded = []
        for output in (result.outputs[0] for result in results):
            scores = [
                top[token].logprob for token, top in zip(output.token_ids, output.logprobs, strict=True)
            ]
            decoded.append(
                SampledTokens(list(output.token_ids), [score if score <= 0 else 0.0 for score in scores])
            )
        return decoded

    def _init_vllm(self) -> None:
        hide_idle_warnings()
        self.max_num_seqs = max(self.max_num_seqs or 0, SEQUENCES_AT_ONCE)
        # The wait comes after the block, or the other ranks would report its failure in place of the cause.
        with (
            patch.object(self.accelerator, "wait_for_everyone"),
            explaining("vLLM could not start beside training", COLOCATED_ADVICE),
        ):
            super()._init_vllm()  # type: ignore[no-untyped-call]
        _running.append(self.llm)
        self.accelerator.wait_for_everyone()


class Served(VLLMGeneration):
    """A server that the first rank talks to. It holds one set of weights, which carry this job's label."""

    _label = ""
    _dtype: torch.dtype | None = None

    def sample(self, decodings: Sequence[SamplingRequest]) -> list[SampledTokens]:
        shares: list[Sequence[SamplingRequest]] = gather_object([decodings])
        replies: list[list[SampledTokens]] = [[] for _ in shares]
        if self.accelerator.is_main_process:
            with self._explaining("could not sample"), ThreadPool(REQUESTS_AT_ONCE) as pool:
                calls = [pool.map_async(self._complete, share, chunksize=1) for share in shares]
                replies = [call.get() for call in calls]
                self._check_label()
        own: list[SampledTokens] = broadcast_object_list(replies)[self.accelerator.process_index]
        return own

    def sync_weights(self) -> None:
        if not self.accelerator.is_main_process:
            super().sync_weights()  # type: ignore[no-untyped-call]
            return
        with self._explaining("did not take the weights"):
            self._check_label()
            super().sync_weights()  # type: ignore[no-untyped-call]

    def _init_vllm(self) -> None:
        with patch.object(self.accelerator, "wait_for_everyone"), self._explaining("cannot be used"):
            super()._init_vllm()  # type: ignore[no-untyped-call]
            if self.accelerator.is_main_process:
                client, self._label = self.vllm_client, TRAINED_LABEL + uuid4().hex
                client._post(f"{client.base_url}/update_weight_version", json={"new_version": self._label})
                dtype = client.get_server_info()["model_config"]["dtype"]
                self._dtype = getattr(torch, dtype.removeprefix("torch."))
        self.accelerator.wait_for_everyone()

    def _iter_named_params(self) -> Iterator[tuple[str, torch.Tensor]]:
        """The server would round them anyway, with a warning for each, after taking twice the bytes."""
        for name, weight in super()._iter_named_params():  # type: ignore[no-untyped-call]
            yield name, weight.to(self._dtype or weight.dtype)

    def _complete(self, decoding: SamplingRequest) -> SampledTokens:
        prompts = [list(decoding.prompt)]
        reply: Any = self.vllm_client.generate(prompts, generation_kwargs=_fields(decoding))
        return SampledTokens(reply["completion_ids"][0], [top[0] or 0.0 for top in reply["logprobs"][0]])

    def _check_label(self) -> None:
        client = self.vllm_client
        if client._get(f"{client.base_url}/weight_info")["weight_version"] != self._label:
            raise LadderError(
                f"The server at {self.server_base_url} has been restarted or taken by another training, and "
                "no longer has this one's weights. Give each training its own train.rollouts.url."
            )

    def _explaining(self, what: str) -> Any:
        return explaining(f"The vLLM server at {self.server_base_url} {what}", SERVER_ADVICE)


def _fields(decoding: SamplingRequest) -> dict[str, Any]:
    return {
        "temperature": decoding.temperature,
        "min_p": decoding.min_p,
        "seed": decoding.seed,
        "max_tokens": decoding.max_new_tokens,
        "stop_token_ids": sorted(decoding.stop_tokens),
        "logprobs": 0,
    }
