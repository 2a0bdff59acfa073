# The paper's second experiment, with test-time RL, for one node of 8 GPUs with 80 GB each.
# docs/reference.md#departures-from-the-paper lists where it differs from the paper, and why.
reproduces: mit-bee
model: deepseek-ai/DeepSeek-R1-Distill-Qwen-7B
data:
  description: >-
    The paper trains on the MIT Integration Bee's qualifying exams of 2010 to 2024, and tests on that of 2025
    against its official answers. ladder does not ship the exams.
prompt:
  style: chat
  # The model reasons at length before it answers.
  max_new_tokens: 8192
sampler:
  backend: vllm
  context: 16384
variants:
  # About 9,000 variants under 290 roots.
  per_root: 31
  depth: 2
  equivalent_share: 0.3
  hints: false
  writer:
    max_new_tokens: 8192
screen:
  unrelated: keep
  unsolvable: keep
train:
  # Eight epochs of those roots and variants, with no early end.
  steps: 580
  patience: 580
  problems_per_step: 128
  group_size: 8
  # Mini-batches of 16 problems.
  updates_per_step: 8
  curriculum: uniform
  loss: grpo
  kl: 0.001
  lora: null
  solutions: null
  learning_rate: 0.000001
  gpus: 8
  fsdp: true
  activation_checkpointing: true
  tokens_per_pass: 8192
  rollouts: {backend: vllm, gpu_memory: 0.4, importance_cap: null}
ttrl:
  enabled: true
  variants: 800
  depth: 2
  steps: 100
