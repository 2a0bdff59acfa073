"""The paper's two experiments as data, and why the presets depart from them. `departures.py` compares.

The values are those of arXiv 2503.00735, or where that gives none, of the authors' public configuration. A
setting that neither gives is not here.
"""

from collections.abc import Mapping
from dataclasses import dataclass

ON, OFF = "on", None


@dataclass(frozen=True)
class Experiment:
    settings: Mapping[str, object]
    """By config key, or by a name in `departures.DERIVED`. A section that is turned on is `ON`."""
    variants: int
    """Under all the roots."""
    test_problems: int
    epochs: int = 8


_METHOD = {
    "domain": "integration",
    "data.variants": OFF,
    "data.validation": OFF,
    "prompt.style": "chat",
    "prompt.max_new_tokens": 1024,
    "prompt.accept_boxed": False,
    "verifier.protocol": "paper",
    "variants.writer.model": "the policy",
    "variants.writer.style": "chat",
    "variants.writer.min_p": 0,
    "variants.library.source": "model",
    "variants.transformations": (3, 5),
    "variants.personas": ON,
    "variants.per_prompt": 10,
    "variants.temperatures": "0.8 to 1.4",
    "variants.growth": "blind",
    "variants.rule_share": 0,
    "variants.hints": False,
    "screen.unrelated": "keep",
    "screen.unsolvable": "keep",
    "train.curriculum": "uniform",
    "train.group_size": 8,
    "problems in a mini-batch": 16,
    "train.patience": "no early end",
    "train.rewards.accuracy": 1.0,
    "train.rewards.format": 0.05,
    "train.rewards.functions": OFF,
    "train.grpo": True,
    "train.loss": "grpo",
    "train.clip_high": OFF,
    "train.scale_advantages": True,
    "train.kl": 0.001,
    "train.kl_on_equal_groups": True,
    "train.rollouts.importance_cap": OFF,
    "train.learning_rate": 1e-6,
    "train.schedule": "constant",
    "train.lora": OFF,
    "train.frozen_layers": OFF,
    "train.solutions": OFF,
    "train.hindsight": OFF,
    "train.growth": OFF,
}

EXPERIMENTS = {
    "llama-3b": Experiment(
        {
            "model": "meta-llama/Llama-3.2-3B-Instruct",
            "data.train": "the authors' 10 integrals",
            "data.test": "the authors' 100 integrals",
            **_METHOD,
            "variants.depth": 3,
            "variants.equivalent_share": 0,
            "train.problems_per_step": 256,
            "controls.roots_only": True,
        },
        variants=5000,
        test_problems=100,
    ),
    "mit-bee": Experiment(
        {
            "model": "deepseek-ai/DeepSeek-R1-Distill-Qwen-7B",
            **_METHOD,
            "variants.depth": 2,
            "variants.equivalent_share": 0.3,
            "train.problems_per_step": 128,
            "ttrl.enabled": True,
            "ttrl.variants": 800,
            "ttrl.depth": 2,
            "ttrl.steps": 100,
            "ttrl.every": 1,
            "ttrl.tokens": OFF,
        },
        variants=9000,
        test_problems=20,
    ),
}

_UNLICENSED = "The authors' problems have no licence. Ours are model-written, as many and of the same level."
# Why a preset has another value than the paper.
REASONS = {
    "data.train": _UNLICENSED,
    "data.test": _UNLICENSED,
    "prompt.max_new_tokens": "This model reasons at length, and a reply that is cut off earns nothing.",
    "prompt.accept_boxed": "Models box an answer by habit, so part of a gain would be from learning the tag.",
    "verifier.protocol": "A tolerance of 1% pays for wrong answers. Set it to paper to have those rewards.",
    "variants.writer.min_p": "At high temperatures, one stray token turns the rest of a list into noise.",
    "controls.roots_only": "This control doubles the cost of training. Turn it on to have it.",
}

# What no setting changes: the subject, what the paper does, what ladder does, and why.
BUILT_IN = (
    (
        "scores",
        "its own verifier, or for the exam the official answers",
        "the exact verifier, with the official answers",
        "The paper's verifier passes answers that are 0.5% off, and fails some official ones.",
    ),
    (
        "screening",
        "none",
        "drops leaks, duplicates, and trivial or unreadable variants",
        "A test problem in training inflates the score, and the others teach nothing new.",
    ),
    (
        "prompts and personas",
        "the authors' wording",
        "ladder's wording",
        "The authors' code has no licence.",
    ),
)
# Likewise, for a run with test-time RL.
BUILT_INTO_TTRL = (
    (
        "test-time RL after its last step",
        "ends",
        "samples from the trained weights until the budget is spent",
        "Best-of-n spends the whole budget, so a fair comparison must too. These answers count for ttrl.",
    ),
)
