"""Compares ways of growing variants on equal token budgets, probing included.

    python -m benchmarks.variants [PRESET_OR_FILE] [--tokens N] [--arms ARM...] [--set KEY=VALUE]...

Every arm has the config's model, roots, writing prompt and screening. A kept variant is learnable if its pass
rate is strictly between 0 and 1. That is measured afresh, with attempts that no arm has seen or paid for.
"""

import argparse
from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import ceil

from ladder.config import Config, load_config
from ladder.curriculum.gate import Gate, candidates, open_gate
from ladder.curriculum.probing import Prober
from ladder.curriculum.proposals import Cost
from ladder.curriculum.sources.library import shipped_library
from ladder.curriculum.sources.model_writer import ModelWriter, Recipe
from ladder.curriculum.sources.rules import RuleWriter
from ladder.curriculum.tree import Tree, flatten
from ladder.curriculum.tree_growth import Grower, is_grown
from ladder.data import Problem, load_problems
from ladder.grading.solver import Solver
from ladder.sampling.backends import open_sampler
from ladder.sampling.sampler import Sampler
from ladder.seeds import derive_seed

MEASURING_ATTEMPTS = 8
FIRST_GUESS_AT_TOKENS_PER_VARIANT = 30
RECIPE = ["variants.depth=3", "variants.temperatures=[0.8, 1.0, 1.2, 1.4]"]
ARMS = {
    "naive": [
        "variants.growth=blind",
        "variants.depth=1",
        "variants.temperatures=[1.0]",
        "variants.transformations=[0, 0]",
        "variants.personas=[]",
        "variants.equivalent_share=0",
    ],
    "recipe": [*RECIPE, "variants.growth=blind"],
    "adaptive": [*RECIPE, "variants.growth=adaptive"],
}


@dataclass
class Comparison:
    policy: Sampler
    solver: Solver
    gate: Gate
    seed: int

    def __post_init__(self) -> None:
        self._passes: dict[str, int] = {}

    def grow(self, config: Config, roots: Sequence[Problem], tokens: int) -> list[Tree]:
        """Grow the trees with as many variants each as the tokens will buy."""
        domain, settings = config.load_domain(), config.variants
        writer = ModelWriter(config.model, self.policy, Recipe(config, domain), shipped_library(domain))
        writers = [RuleWriter(domain, settings.rule_share), writer]
        prober = Prober(self.solver, self.policy, config)
        grower = Grower(config, self.gate, writers, None if settings.growth == "blind" else prober)
        trees: list[Tree] = []
        # Half of the rest at a time, so that later trees make up for what earlier ones over- or underspent.
        while rest := roots[len(trees) :]:
            asked, spent = sum(tree.spent for tree in trees), cost_of(trees).tokens
            price = spent / asked if asked else FIRST_GUESS_AT_TOKENS_PER_VARIANT
            per_root = max(0, round((tokens - spent) / len(rest) / price))
            grower = replace(
                grower, config=config.replace({"variants.per_root": per_root, "variants.top_ups": 0})
            )
            settings = grower.config.variants
            cohort = grower.plant(rest[: ceil(len(rest) / 2)])
            while cohort:
                trees += [tree for tree in cohort if is_grown(tree, settings)]
                cohort = grower.extend([tree for tree in cohort if not is_grown(tree, settings)])
        return trees

    def kept(self, trees: Sequence[Tree]) -> list[str]:
        rows = flatten(trees)
        statuses = self.gate.statuses(candidates(rows))
        return [
            row.problem for row, status in zip(rows, statuses, strict=True) if status == "kept" and row.depth
        ]

    def learnable(self, problems: Sequence[str]) -> list[str]:
        new = [Problem(id=text, problem=text) for text in problems if text not in self._passes]
        groups = self.solver.attempt(
            self.policy,
            new,
            count=MEASURING_ATTEMPTS,
            temperature=1.0,
            seed=derive_seed(self.seed, "measure"),
        )
        for problem, group in zip(new, groups, strict=True):
            self._passes[problem.id] = sum(attempt.is_correct for attempt in group)
        return [text for text in problems if 0 < self._passes[text] < MEASURING_ATTEMPTS]


def cost_of(trees: Sequence[Tree]) -> Cost:
    return sum((tree.cost for tree in trees), Cost())


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("config", nargs="?", default="demo")
    parser.add_argument("--tokens", type=int, default=20_000, help="each arm's budget")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--arms", nargs="+", choices=ARMS, default=ARMS)
    options = parser.parse_args()

    config = load_config(options.config, options.set)
    domain, data = config.load_domain(), config.data
    roots = load_problems(data.train, domain, role="train", columns=data.columns)
    test = load_problems(data.test, domain, columns=data.columns)
    print("| arm | tokens | on probing | kept | learnable | share | per 10,000 tokens |")
    print("|---|---|---|---|---|---|---|")
    with (
        open_sampler(config.model, config.sampler) as policy,
        Solver(config) as solver,
        open_gate(domain, config.screen, test) as gate,
    ):
        comparison = Comparison(policy, solver, gate, config.seed)
        for arm in options.arms:
            trees = comparison.grow(
                load_config(options.config, [*options.set, *ARMS[arm]]), roots, options.tokens
            )
            cost, kept = cost_of(trees), comparison.kept(trees)
            learnable = len(comparison.learnable(kept))
            print(
                f"| {arm} | {cost.tokens:,} | {cost.probing_tokens:,} | {len(kept)} | {learnable} "
                f"| {learnable / max(1, len(kept)):.0%} | {10_000 * learnable / max(1, cost.tokens):.1f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
