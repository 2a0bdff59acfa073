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
  # From the demo's examples the writer drops the shifts, and with them all that there is to learn.
  writer_prompt: |-
    Hard: integrate(9*cos(5*x + 2) + 4*exp(2*x + 7) + 9*cos(6*x + 1), x)
    Easier: integrate(9*cos(5*x + 2) + 4*exp(2*x + 7), x)
    Hard: integrate(9*cos(5*x + 2) + 4*exp(2*x + 7), x)
    Easier: integrate(4*exp(2*x + 7), x)
    Hard: integrate(6*cos(7*x + 9) + 7*exp(7*x + 4) + 2*cos(8*x + 3), x)
    Easier: integrate(7*exp(7*x + 4) + 2*cos(8*x + 3), x)
    Hard: integrate(7*exp(7*x + 4) + 2*cos(8*x + 3), x)
    Easier: integrate(2*cos(8*x + 3), x)
    Hard: integrate(2*exp(4*x + 6) + 5*cos(3*x + 5), x)
    Easier: integrate(5*cos(3*x + 5), x)
    Hard: {problem}
    Easier:
  steps: 8
  problems_per_step: 4
