"""The vLLM that samples during training: an engine in each rank, or a server on other GPUs.

TRL's `VLLMGeneration` sends it the weights. ladder starts it and samples from it, since TRL's own call has
one temperature, one limit and no seed for a whole batch. tests/vllm runs this on the real engine.
"""

from collections.abc import Iterator, Sequence
from multiprocessing.pool import ThreadPool
from typing import Any
from uuid import uuid4

import torch
from accelerate.utils import broadcast_object_list, gather_object
from trl.generation.vllm_client import VLLMClient
from trl.generation.vllm_generation import VLLMGeneration
from trl.import_utils import is_vllm_available

from ladder.config.train import TrainConfig
from ladder.errors import LadderError
from ladder.sampling.decoding import SampledTokens, SamplingRequest
from ladder.sampling.server_replies import TRAINED_LABEL
from ladder.sampling.vllm_engine import explaining, hide_idle_warnings

SEQUENCES_AT_ONCE = 256
REQUESTS_AT_ONCE = 512
COLOCATED_ADVICE = (
    "Check train.rollouts.gpu_memory, prompt.max_new_tokens, and that nothing else uses the GPUs."
)
SERVER_ADVICE = "Check train.rollouts.url, and the server's log."

_running: list[Any] = []


def start_engine(
    train: TrainConfig, model: Any, accelerator: Any, tokenizer: Any, *, context: int
) -> "Colocated | Served | None":
    """Start vLLM in this rank or connect to its server, unless transformers samples. All ranks call this."""
    rollouts = train.rollouts
    if rollouts.backend != "vllm":
        return None
    sequences = train.problems_per_step * train.group_size // train.processes
    engine: Colocated | Served
    if rollouts.url:
        engine = Served(
            model,
            accelerator,
            tokenizer,
            mode="server",
            server_base_url=rollouts.url.rstrip("/"),
            max_num_seqs=sequences,
        )
    else:
        # Left alone, vLLM wants cache for the model's whole context, often 128k tokens. It refuses more.
        limit = getattr(model.config.get_text_config(), "max_position_embeddings", None) or context
        engine = Colocated(
            model,
            accelerator,
            tokenizer,
            mode="colocate",
            gpu_memory_utilization=rollouts.gpu_memory,
            enable_sleep_mode=rollouts.sleep,
            max_model_length=min(context, limit),
            # Evaluation and best-of-n have more sequences than a step.
            max_num_seqs=max(sequences, SEQUENCES_AT_ONCE),
        )
    accelerator.wait_for_everyone()
    return engine


def shut_down_engines() -> None:
    """vLLM ends its own process groups, which must still exist, and then the default one."""
    while _running:
        _running.pop().llm_engine.engine_core.shutdown()


class Colocated(VLLMGeneration):
    """An engine in each rank's own process."""

    max_num_seqs: int
    max_model_length: int

    def sample(self, requests: Sequence[SamplingRequest]) -> list[SampledTokens]:
        from vllm import SamplingParams

        if self.enable_sleep_mode:
            # Sleep discards the weights, so they are sent again even if training has not changed them.
            if self._llm_weights_sleeping:
                self.sync_weights()  # type: ignore[no-untyped-call]
            self.llm.wake_up(tags=["kv_cache"])
        with explaining("vLLM could not sample", COLOCATED_ADVICE):
            prompts = [{"prompt_token_ids": list(request.prompt)} for request in requests]
            parameters = [SamplingParams(**_fields(request), detokenize=False) for request in requests]
            results = self.llm.generate(prompts, parameters, use_tqdm=False)
        if self.enable_sleep_mode:
            self.llm.sleep(level=2)
            self._llm_weights_sleeping = True
        replies = []
        for output in (result.outputs[0] for result in results):
            scores = [
                top[token].logprob for token, top in zip(output.token_ids, output.logprobs, strict=True)
            ]
            replies.append(
                SampledTokens(list(output.token_ids), [score if score <= 0 else 0.0 for score in scores])
            )
        return replies

    def _init_vllm(self) -> None:
        with explaining("vLLM could not start beside training", COLOCATED_ADVICE):
            from vllm import LLM

            hide_idle_warnings()
            # vLLM joins the process group that torchrun has described in the environment.
            self.llm = LLM(
                model=self.model.name_or_path,
                distributed_executor_backend="external_launcher",
                seed=self.accelerator.process_index,
                gpu_memory_utilization=self.gpu_memory_utilization,
                enable_sleep_mode=self.enable_sleep_mode,
                max_model_len=self.max_model_length,
                max_num_seqs=self.max_num_seqs,
                # With more, vLLM's profiling finds too little memory, or its warm-up crashes.
                max_num_batched_tokens=min(4096, self.max_num_seqs * self.max_model_length),
                logprobs_mode="processed_logprobs",
                # That cache would keep training from the memory that a sleeping engine gives back.
                **({"enable_extensible_kv_cache": False} if is_vllm_available(min_version="0.34.0") else {}),
            )
            if self.enable_sleep_mode:
                self.llm.sleep(level=2)
        self._llm_weights_sleeping = self.enable_sleep_mode
        _running.append(self.llm)


class Served(VLLMGeneration):
    """A server that the first rank talks to. It holds one set of weights, which carry this job's label."""

    _label = ""
    _dtype: torch.dtype | None = None

    def sample(self, requests: Sequence[SamplingRequest]) -> list[SampledTokens]:
        shares: list[Sequence[SamplingRequest]] = gather_object([requests])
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
        if not self.accelerator.is_main_process:
            return
        with self._explaining("cannot be used"):
            client = self.vllm_client = VLLMClient(
                base_url=self.server_base_url,
                group_port=self.group_port,
                connection_timeout=self.server_timeout,
            )
            client.init_communicator(device=self.accelerator.device)
            self._label = TRAINED_LABEL + uuid4().hex
            client._post(f"{client.base_url}/update_weight_version", json={"new_version": self._label})
            dtype = client.get_server_info()["model_config"]["dtype"]
            self._dtype = getattr(torch, dtype.removeprefix("torch."))

    def _iter_named_params(self) -> Iterator[tuple[str, torch.Tensor]]:
        """The server would round them anyway, with a warning for each, after taking twice the bytes."""
        for name, weight in super()._iter_named_params():  # type: ignore[no-untyped-call]
            yield name, weight.to(self._dtype or weight.dtype)

    def _complete(self, request: SamplingRequest) -> SampledTokens:
        prompts = [list(request.prompt)]
        reply: Any = self.vllm_client.generate(prompts, generation_kwargs=_fields(request))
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


def _fields(request: SamplingRequest) -> dict[str, Any]:
    return {
        "temperature": request.temperature,
        "min_p": request.min_p,
        "seed": request.seed,
        "max_tokens": request.max_new_tokens,
        "stop_token_ids": sorted(request.stop_tokens),
        "logprobs": 0,
    }
