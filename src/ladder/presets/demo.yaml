# Learns on a CPU in minutes. The problems are a narrow family, chosen so that a 135M model can learn them.
# Training: a LoRA adapter, the paper's per-sequence GRPO loss, no KL term, the live curriculum.
model: HuggingFaceTB/SmolLM2-135M-Instruct
data:
  train: demo-train
  test: demo-test
prompt:
  style: completion
  # With one example of each kind the model solves exponentials alone, then learns to treat a cosine like one.
  solve: |-
    integrate(5*cos(4*x), x) = 5*sin(4*x)/4
    integrate(3*exp(2*x), x) = 3*exp(2*x)/2
    integrate(6*cos(7*x), x) = 6*sin(7*x)/7
    integrate(2*exp(4*x), x) = 2*exp(4*x)/4
    {problem} =
  max_new_tokens: 40
sampler:
  # A step's rollouts at once. Most are equal, so few rows are computed.
  batch_size: 144
variants:
  per_root: 10
  # Time is short on a CPU, so the budget counts requests.
  top_ups: 0
  depth: 2
  per_prompt: 5
  temperatures: [0.8, 1.0]
  writer:
    # A small writer imitates its examples, so they have to look like the roots. Most end in a single term:
    # only those does the base model ever solve, and with few of them training may never start.
    prompt: |-
      Hard: integrate(9*cos(5*x) + 4*exp(2*x) + 9*cos(6*x), x)
      Easier: integrate(9*cos(5*x) + 4*exp(2*x), x)
      Hard: integrate(9*cos(5*x) + 4*exp(2*x), x)
      Easier: integrate(4*exp(2*x), x)
      Hard: integrate(6*cos(7*x) + 7*exp(7*x) + 2*cos(8*x), x)
      Easier: integrate(7*exp(7*x) + 2*cos(8*x), x)
      Hard: integrate(7*exp(7*x) + 2*cos(8*x), x)
      Easier: integrate(7*exp(7*x), x)
      Hard: integrate(2*exp(4*x) + 5*cos(3*x), x)
      Easier: integrate(5*cos(3*x), x)
      Hard: {problem}
      Easier:
    max_new_tokens: 32
train:
  steps: 28
  # With fewer, one or two groups may make a whole step's gradient, and an odd variant then sets the course.
  problems_per_step: 12
  # The policy grows sure of itself within ten steps. Large, warm groups still find the rare right answer,
  # and cost little, because equal attempts are computed once.
  group_size: 12
  temperature: 1.2
  tokens_per_pass: 1024
  # A line has no tags to get right, and a reward for merely ending it would teach short answers.
  rewards: {format: 0}
  loss: grpo
  kl: 0
  lora: {rank: 16, alpha: 32}
  learning_rate: 0.0006
  # The policy changes with every step, and much momentum would carry it past what it has just learnt.
  adam_betas: [0.5, 0.95]
  # At a constant rate, the odd variants that are left at the end can undo what was learnt.
  schedule: linear
  curriculum: live
