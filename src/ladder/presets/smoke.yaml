# The whole flow in about a minute, to test an installation. It is too short to learn anything.
# Training: a LoRA adapter, the paper's per-sequence GRPO loss, no KL term, the live curriculum.
model: HuggingFaceTB/SmolLM2-135M-Instruct
data:
  train: smoke-train
  test: smoke-test
prompt:
  style: completion
  max_new_tokens: 32
variants:
  per_root: 16
  # Time is short on a CPU, so the budget counts requests.
  top_ups: 0
  depth: 2
  per_prompt: 8
  temperatures: [0.8, 1.0]
  writer:
    max_new_tokens: 32
train:
  steps: 2
  problems_per_step: 4
  group_size: 4
  loss: grpo
  kl: 0
  lora: {rank: 8, alpha: 16}
  learning_rate: 0.0004
  curriculum: live
ttrl:
  variants: 32
  steps: 10
