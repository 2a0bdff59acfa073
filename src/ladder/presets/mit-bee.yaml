# The paper's second experiment without its test-time RL, for one node of 8 GPUs with 80 GB each.
# It ships no problems: add --set data.train=FILE (the paper has the MIT Integration Bee's qualifiers of
# 2010 to 2024) and --set data.test=FILE (that of 2025).
# Training: the paper's objective, on all weights, with uniform draws.
model: deepseek-ai/DeepSeek-R1-Distill-Qwen-7B
prompt:
  style: chat
  # The model reasons at length before it answers.
  max_new_tokens: 8192
sampler:
  backend: vllm
  context: 16384
variants:
  # About 9,000 variants under 300 roots.
  per_root: 30
  depth: 2
  equivalent_share: 0.3
  writer:
    max_new_tokens: 8192
screen:
  # SymPy finds no closed form for many exam integrals that have one.
  unsolvable: keep
train:
  steps: 250
  problems_per_step: 128
  group_size: 8
  # Mini-batches of 16 problems.
  updates_per_step: 8
  curriculum: uniform
  loss: grpo
  kl: 0.001
  lora: null
  learning_rate: 0.000001
  gpus: 8
  fsdp: true
  activation_checkpointing: true
  tokens_per_pass: 8192
  rollouts: {backend: vllm, gpu_memory: 0.4}
