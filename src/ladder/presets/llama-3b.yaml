# The paper's first experiment, for one node of 4 GPUs with 80 GB each.
# The problems are ladder's own model-written set, of the size and level of the paper's.
# Training: the paper's objective, on all weights, with uniform draws.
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
train:
  steps: 250
  problems_per_step: 256
  group_size: 8
  # Mini-batches of 16 problems.
  updates_per_step: 16
  curriculum: uniform
  loss: grpo
  kl: 0.001
  lora: null
  learning_rate: 0.000001
  gpus: 4
  fsdp: true
  activation_checkpointing: true
  rollouts: {backend: vllm, gpu_memory: 0.4}
evaluation:
  samples: 10
  every: 25
