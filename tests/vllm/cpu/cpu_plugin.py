"""A plugin that lets vLLM's CUDA wheel, which has no CPU kernels, run on a CPU.

It stands in for the kernels that attend, mix experts and draw a token, for giving memory back in sleep,
and for NCCL. Loading, LoRA, scheduling, caching, truncation, weight updates and the server stay vLLM's own.
"""

import gc
import os
from collections import defaultdict
from dataclasses import replace

import torch


def register():
    from vllm import _cpu_ops
    from vllm.model_executor.layers.fused_moe import unquantized_fused_moe_method
    from vllm.model_executor.layers.rotary_embedding.base import RotaryEmbedding
    from vllm.model_executor.models import registry
    from vllm.platforms.cpu import CpuPlatform
    from vllm.v1.sample.ops import topk_topp_sampler
    from vllm.v1.worker.cpu_worker import CPUWorker
    from vllm.v1.worker.gpu.sample import logprob, sampler

    _cpu_ops.cpu_attn_reshape_and_cache = _write_cache
    _cpu_ops.cpu_attention_with_kv_cache = _attend
    _cpu_ops.cpu_attn_get_scheduler_metadata = _nothing
    unquantized_fused_moe_method.convert_to_unquantized_kernel_format = _interleave
    torch.ops._C.prepack_moe_weight = lambda weight, packed, _: packed.copy_(weight)
    torch.ops._C.cpu_fused_moe = _mix_experts
    logprob.compute_token_logprobs = lambda logits, tokens: (
        logits.float().log_softmax(1).gather(1, tokens.long())
    )
    logprob._ranks_kernel = defaultdict(lambda: _nothing)  # nobody here reads a token's rank
    registry._run_in_subprocess = lambda inspect: inspect()  # or each model class would import vLLM anew
    sampler.gumbel_sample = _draw
    topk_topp_sampler.HAS_TRITON = False
    RotaryEmbedding.forward_cpu = RotaryEmbedding.forward_native
    torch.ops._C.init_cpu_memory_env = _nothing
    # With either of these, vLLM would pack the weights for kernels that it lacks.
    torch.cpu._is_amx_tile_supported = torch.cpu._is_avx512_bf16_supported = lambda: False
    CPUWorker.compile_or_warm_up_model = _without_warm_up(CPUWorker.compile_or_warm_up_model)
    CPUWorker.determine_available_memory = lambda _: 32 << 20
    if os.environ.get("TEST_VLLM_FLOAT32"):
        CpuPlatform.supported_dtypes = [torch.float32]
    CpuPlatform.check_and_update_config = _forking(CpuPlatform.check_and_update_config)
    CpuPlatform.is_sleep_mode_available = lambda _: True
    CPUWorker.sleep, CPUWorker.wake_up = _sleep, _nothing
    gc.unfreeze = _nothing  # or each shutdown would walk all that the fork server has imported
    replace_nccl()
    _hasten_tritons_interpreter()


def replace_nccl():
    """Both ends of a weight transfer call this: the server's worker and the trainer."""
    import vllm.v1.worker.cpu.shm  # noqa: F401 (it puts placeholders for CUDA's streams and events)
    from vllm.distributed.weight_transfer import nccl_common

    torch.accelerator.current_device_index = lambda: 0
    nccl_common.stateless_init_process_group = _Communicator


class _Communicator:
    """Sends tensors through the store at which NCCL's ranks would meet."""

    device = torch.device("cpu")

    def __init__(self, address, port, rank, size, device):
        from vllm.distributed.utils import StatelessProcessGroup

        self.group = StatelessProcessGroup.create(host=address, port=port, rank=rank, world_size=size)

    def broadcast(self, tensor, src):
        sent = self.group.broadcast_obj(tensor.numpy() if self.group.rank == src else None, src)
        tensor.copy_(torch.from_numpy(sent))

    def destroy(self):
        del self.group


def _hasten_tritons_interpreter():
    """It would set itself up anew for each call within a kernel, and check each sum for overflow."""
    from triton.runtime import interpreter

    set_up, seen = interpreter._patch_lang, set()

    def set_up_once(function):
        if function.__module__ not in seen:
            seen.add(function.__module__)
            set_up(function)
        return interpreter._LangPatchScope()

    interpreter._patch_lang = set_up_once
    builder = interpreter.interpreter_builder
    builder.options = replace(builder.options, sanitize_overflow=False)


def _nothing(*_, **__):
    pass


def _without_warm_up(warm_up):
    def without(worker):
        worker.vllm_config.kernel_config.enable_jit_warmup = False
        return warm_up(worker)

    return without


def _forking(set_up):
    """A server forks its engine, as it does on a GPU. Spawned, that would import vLLM again."""

    def set_up_to_fork(config):
        set_up(config)
        del os.environ["VLLM_WORKER_MULTIPROC_METHOD"]

    return staticmethod(set_up_to_fork)


def _sleep(worker, level):
    """On a GPU the deeper level discards the weights, so an engine that is not sent them anew is wrong."""
    for weight in worker.model_runner.model.parameters() if level == 2 else ():
        weight.data.zero_()


def _draw(logits, rows, temperatures, seeds, positions, **_):
    """Interpreted, vLLM's kernel takes half of all the time. Its noise too depends on seed and position."""
    tokens = []
    for scores, row, position in zip(logits.float(), rows.tolist(), positions.tolist(), strict=True):
        if temperatures[row]:
            generator = torch.Generator().manual_seed(hash((int(seeds[row]), position)))
            noise = -torch.empty_like(scores).exponential_(generator=generator).log()
            scores = scores + noise
        tokens.append(scores.argmax())
    return torch.stack(tokens)


def _interleave(_backend, *, w13_weight, w2_weight, **_):
    """As an H100's kernel for experts does, this one wants the gate's and up projection's rows in turn."""
    return w13_weight.unflatten(1, (2, -1)).transpose(1, 2).flatten(1, 2), w2_weight


def _mix_experts(output, hidden, gate_up, down, gate_up_bias, down_bias, shares, chosen, _, activation, __):
    def project(weight, bias, inputs):
        return (weight[chosen].float() @ inputs[..., None])[..., 0] + (0 if bias is None else bias[chosen])

    in_halves = gate_up.unflatten(1, (-1, 2)).transpose(1, 2).flatten(1, 2)
    both = project(in_halves, gate_up_bias, hidden[:, None].float())
    if activation == "swigluoai":
        gate, up = both[..., ::2].clamp(max=7), both[..., 1::2].clamp(-7, 7)
        inner = gate * (1.702 * gate).sigmoid() * (up + 1)
    else:
        gate, up = both.chunk(2, dim=-1)
        inner = torch.nn.functional.silu(gate) * up
    output.copy_((project(down, down_bias, inner) * shares[..., None]).sum(1))


def _write_cache(keys, values, key_cache, value_cache, slots, *_, **__):
    """A cache is laid out as block, head, slot. Padding has a negative slot."""
    real = (slots >= 0).nonzero()[:, 0]
    blocks, places = slots[real] // key_cache.size(2), slots[real] % key_cache.size(2)
    key_cache[blocks, :, places], value_cache[blocks, :, places] = keys[real], values[real]


def _attend(
    *, query, key_cache, value_cache, output, query_start_loc, seq_lens, scale, block_table, s_aux, **_
):
    """`s_aux` are gpt-oss's sinks, which take a share of each head's attention and have no value."""
    starts = query_start_loc.tolist()
    for start, end, length, blocks in zip(starts, starts[1:], seq_lens.tolist(), block_table, strict=False):
        used = blocks[: -(-length // key_cache.size(2))]
        keys, values = (c[used].transpose(0, 1).flatten(1, 2)[:, :length] for c in (key_cache, value_cache))
        visible = torch.ones(end - start, length, dtype=torch.bool).tril(length - (end - start))
        mask = torch.where(visible, 0.0, -torch.inf).to(query.dtype)
        if s_aux is not None:
            keys, values = (torch.nn.functional.pad(cached, (0, 0, 0, 1)) for cached in (keys, values))
            sinks = s_aux.to(query.dtype)[:, None, None].expand(-1, end - start, 1)
            mask = torch.cat([mask.expand(len(s_aux), -1, -1), sinks], dim=2)
        output[start:end] = torch.nn.functional.scaled_dot_product_attention(
            query[start:end].transpose(0, 1), keys, values, mask, scale=scale, enable_gqa=True
        ).transpose(0, 1)
