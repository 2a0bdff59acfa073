# The demo, and then test-time RL on problems that its training does not cover.
extends: demo
data:
  test: demo-ttrl-test
ttrl:
  enabled: true
  variants: 40
  steps: 6
  problems_per_step: 4
