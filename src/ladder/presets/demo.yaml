# Learns on a CPU in minutes. The problems are a narrow family, chosen so that a 135M model can learn them.
# Training: a LoRA adapter, the paper's per-sequence GRPO loss, no KL term, the live curriculum.
model: HuggingFaceTB/SmolLM2-135M-Instruct
data:
  train: demo-train
  test: demo-test
prompt:
  style: completion
  solve: |-
    integrate(5*cos(4*x), x) = 5*sin(4*x)/4
    integrate(3*exp(2*x), x) = 3*exp(2*x)/2
    {problem} =
  max_new_tokens: 40
variants:
  per_root: 24
  depth: 2
  per_prompt: 12
  temperatures: [0.8, 1.0]
  writer:
    # A small writer imitates its examples, so they have to look like the roots.
    prompt: |-
      Hard: integrate(9*cos(5*x) + 4*exp(2*x) + 9*cos(6*x), x)
      Easier: integrate(9*cos(5*x) + 4*exp(2*x), x)
      Hard: integrate(2*exp(4*x) + 5*cos(3*x), x)
      Easier: integrate(5*cos(3*x), x)
      Hard: integrate(6*cos(7*x) + 7*exp(7*x) + 2*cos(8*x), x)
      Easier: integrate(7*exp(7*x) + 2*cos(8*x), x)
      Hard: {problem}
      Easier:
    max_new_tokens: 32
train:
  steps: 30
  problems_per_step: 8
  group_size: 8
  # A line has no tags to get right, and a reward for merely ending it would teach short answers.
  rewards: {format: 0}
  loss: grpo
  kl: 0
  lora: {rank: 16, alpha: 32}
  learning_rate: 0.0008
  curriculum: live
