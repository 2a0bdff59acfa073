"""GRPO on TRL: the curriculum, the training step and checkpoints."""
