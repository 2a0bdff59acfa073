# Learns Countdown on a CPU: reach a target from three or four numbers, each used once.
# Most of what is learnt comes from verified pairs, as an expression that misses one target hits another.
model: HuggingFaceTB/SmolLM2-135M-Instruct
domain: countdown
data:
  train: countdown-train
  test: countdown-test
prompt:
  style: completion
  # Every token is trained through, so there is just the one example that shows an answer's form.
  solve: |-
    4 from 9 5 = 9-5
    {problem} =
  max_new_tokens: 18
variants:
  per_root: 2
  # Time is short on a CPU, so the budget counts requests.
  top_ups: 0
  depth: 1
  rule_share: 1
# The check for solutions would ask a solver.
screen:
  unsolvable: keep
train:
  steps: 16
  problems_per_step: 8
  group_size: 2
  updates_per_step: 16
  tokens_per_pass: 1024
  rewards: {format: 0}
  kl: 0
  frozen_layers: 15
  lora: {rank: 128, alpha: 128, whiten: true}
  learning_rate: 0.0007
  adam_betas: [0.8, 0.98]
  schedule: linear
  warmup_steps: 1
  checkpoint_every: 8
  hindsight:
    pairs_per_step: 256
    weight: 16
    # Varying keeps the count of numbers, and few of the untrained model's answers have four.
    survey: 96
    explore: 0.5
    vary: 128
    combine: 0
controls:
  grpo_learning_rate: 0.0001
