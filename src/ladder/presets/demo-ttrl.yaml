# The demo, then test-time RL on a family that its training never shows: the same sums with shifted arguments.
extends: demo
data:
  test: demo-ttrl-test
prompt:
  max_new_tokens: 48
variants:
  writer:
    # Once trained, so small a model copies a parent instead of simplifying it.
    model: HuggingFaceTB/SmolLM2-135M-Instruct
ttrl:
  enabled: true
  variants: 30
  steps: 8
  problems_per_step: 4
