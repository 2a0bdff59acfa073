# An adapter on an ungated 3B model, for one GPU with 40 GB, which vLLM and the trainer take in turns.
# It goes beyond the paper: rules write some variants, the trees grow in training, and hindsight is on.
# These settings are untuned, and have not run on a GPU.
model: HuggingFaceTB/SmolLM3-3B
data:
  train: contest-train
  test: contest-test
  # It picks the best step. With roots of your own it lapses: give your own, or the last step is the model.
  validation: contest-tune
prompt:
  style: chat
  # The writer inherits this. The model still works step by step, in far fewer tokens.
  chat_template_kwargs: {enable_thinking: false}
  # Even on easier integrals, its attempts take 800 tokens or more.
  max_new_tokens: 2048
sampler:
  backend: vllm
  context: 4096
variants:
  per_root: 90
  depth: 3
  rule_share: 0.3
  writer: {max_new_tokens: 1024, min_p: 0.05}
screen:
  # SymPy finds no closed form for many such integrals. The curriculum drops those that have none.
  unsolvable: keep
train:
  steps: 100
  problems_per_step: 32
  group_size: 8
  updates_per_step: 2
  temperature: 0.8
  curriculum: live
  # The loss a token, so that a long wrong attempt is not let off more lightly than a short one.
  loss: dapo
  # Without a KL term, a group whose rewards are equal costs no pass.
  kl: 0
  lora: {rank: 32, alpha: 64}
  learning_rate: 0.00002
  warmup_steps: 2
  activation_checkpointing: true
  rollouts: {backend: vllm, gpu_memory: 0.5, sleep: true}
  hindsight:
    # In the chat style these are the model's own right attempts, replayed whole.
    pairs_per_step: 16
    weight: 0.1
    explore: 0.125
  growth: {}
validation:
  every: 10
  # Forty problems are too few to tell a plateau from noise.
  patience: null
evaluation:
  samples: 8
  temperature: 0.8
