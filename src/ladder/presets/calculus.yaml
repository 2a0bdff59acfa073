# Learns the integrals of a first calculus course on a CPU, from a model that solves next to none.
# It goes beyond the paper: most of what is learnt comes from verified pairs, made of the model's wrong answers.
model: HuggingFaceTB/SmolLM2-135M-Instruct
data:
  train: calculus-train
  test: calculus-test
prompt:
  style: completion
  # With no example at all the model writes numbers and prose, of which nothing can be made.
  solve: |-
    integrate(2*x, x) = x**2
    {problem} =
  max_new_tokens: 44
# So small a model writes poor variants.
variants:
  per_root: 6
  # Time is short on a CPU, so the budget counts requests.
  top_ups: 0
  depth: 2
  rule_share: 1
# The check for solutions would ask SymPy's integrator.
screen:
  unsolvable: keep
train:
  steps: 70
  problems_per_step: 16
  group_size: 4
  # Small updates learn most from each token: these have 12 pairs and 2 attempts.
  updates_per_step: 32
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
    pairs_per_step: 384
    weight: 4
    survey: 150
    explore: 0.75
    vary: 64
    combine: 320
controls:
  grpo_learning_rate: 0.0001
