# LADDER on textbook integrals, sized for two CPU cores. docs/results.md gives the command and the scores.
model: HuggingFaceTB/SmolLM2-1.7B-Instruct
prompt:
  style: completion
  max_new_tokens: 48
variants:
  per_root: 12
  depth: 2
  per_prompt: 4
  temperatures: [0.8, 1.0]
  writer:
    max_new_tokens: 32
train:
  steps: 30
  problems_per_step: 6
  group_size: 8
  tokens_per_pass: 512
  rewards: {format: 0}
  kl: 0
  lora: {rank: 16, alpha: 32}
  learning_rate: 0.0003
  schedule: linear
  checkpoint_every: 5
