# An adapter on an ungated 3B model, for one GPU with 40 GB, on problems that have a key.
# GSM8K's `answer` holds both the key and a worked solution. For your own, set data.train and data.test.
# These settings are untuned, and have not run on a GPU.
model: HuggingFaceTB/SmolLM3-3B
domain: math
data:
  train: hf://datasets/openai/gsm8k:main/train
  test: hf://datasets/openai/gsm8k:main/test
prompt:
  style: chat
  # The model still works step by step, in far fewer tokens.
  chat_template_kwargs: {enable_thinking: false}
  # Room for contest problems too.
  max_new_tokens: 2048
sampler:
  backend: vllm
  context: 4096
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
evaluation:
  samples: 4
  temperature: 0.8
