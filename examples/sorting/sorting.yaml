# Learns to sort six numbers on a CPU, from 600 questions with answers, of which 16 have a solution.
# Run `python sorting.py` first. Choose settings on tune.jsonl.
model: HuggingFaceTB/SmolLM2-135M-Instruct
domain: sorting.py:check
data: {train: train-16.jsonl, test: test.jsonl}
prompt:
  style: completion
  solve: "Sort: {problem}\nSorted:"
  max_new_tokens: 20
train:
  steps: 128
  problems_per_step: 8
  group_size: 8
  kl: 0
  lora: {rank: 16, alpha: 32}
  learning_rate: 0.0005
  warmup_steps: 3
  schedule: linear
  adam_betas: [0.9, 0.99]
  tokens_per_pass: 1024
