# The paper's first experiment, for one node of 4 GPUs with 80 GB each.
# The problems are ladder's own model-written set, of the size and level of the paper's.
# docs/reference.md#departures-from-the-paper lists where it differs from the paper, and why.
reproduces: llama-3b
model: meta-llama/Llama-3.2-3B-Instruct
data:
  train: undergraduate-train
  test: undergraduate-test
prompt:
  style: chat
sampler:
  backend: vllm
  context: 8192
variants:
  per_root: 500
  depth: 3
  equivalent_share: 0
  hints: false
screen:
  unrelated: keep
  unsolvable: keep
train:
  # Eight epochs of 10 roots and 5,000 variants, with no early end.
  steps: 157
  patience: 157
  problems_per_step: 256
  group_size: 8
  # Mini-batches of 16 problems.
  updates_per_step: 16
  curriculum: uniform
  loss: grpo
  kl: 0.001
  lora: null
  solutions: null
  learning_rate: 0.000001
  gpus: 4
  fsdp: true
  activation_checkpointing: true
  rollouts: {backend: vllm, gpu_memory: 0.4, importance_cap: null}
evaluation:
  samples: 10
  every: 25
