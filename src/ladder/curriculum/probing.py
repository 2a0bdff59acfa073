"""Observes the policy with no update. The pass rates guide generation, and then training's first draws."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from math import ceil
from statistics import fmean

from ladder.config import Config
from ladder.curriculum.proposals import Cost
from ladder.curriculum.tree import Tree
from ladder.data import Variant
from ladder.grading.attempts import Attempt
from ladder.grading.solver import Solver
from ladder.sampling.sampler import Sampler
from ladder.seeds import derive_seed


@dataclass(frozen=True)
class Prober:
    solver: Solver
    policy: Sampler
    config: Config

    def probe(self, trees: Sequence[Tree], new_nodes: Sequence[Sequence[Variant]]) -> list[Tree]:
        """Give pass rates to each tree's new nodes.

        Probing a node costs more than writing it, and adaptive growth needs only a few parents. So it probes
        the smallest nodes, and gives up on one that fails its first attempts.
        """
        settings = self.config.variants.probe
        first = settings.attempts
        if self.config.variants.growth == "adaptive":
            first = min(settings.first_attempts, settings.attempts)
            size = self.config.load_domain().size
            new_nodes = [_smallest(nodes, settings.share, size) for nodes in new_nodes]
        attempts = self._attempt([node for nodes in new_nodes for node in nodes], first, "first")
        promising = [node for node, group in attempts.items() if any(attempt.is_correct for attempt in group)]
        for node, group in self._attempt(promising, settings.attempts - first, "rest").items():
            attempts[node] += group
        return [_measured(tree, attempts) if tree.nodes else tree for tree in trees]

    def _attempt(self, nodes: Sequence[Variant], count: int, stage: str) -> dict[Variant, list[Attempt]]:
        if not (nodes and count):
            return {}
        groups = self.solver.attempt(
            self.policy,
            [node.as_problem() for node in nodes],
            count=count,
            temperature=self.config.variants.probe.temperature,
            seed=derive_seed(self.config.seed, "probe", stage),
        )
        return dict(zip(nodes, groups, strict=True))


def _smallest(nodes: Sequence[Variant], share: float, size: Callable[[str], float]) -> list[Variant]:
    return sorted(nodes, key=lambda node: size(node.problem))[: ceil(len(nodes) * share)]


def _measured(tree: Tree, attempts: Mapping[Variant, Sequence[Attempt]]) -> Tree:
    nodes, tokens = [], 0
    for node in tree.nodes:
        group = attempts.get(node)
        if group:
            node = node.model_copy(update={"pass_rate": fmean(attempt.is_correct for attempt in group)})
            tokens += sum(attempt.tokens for attempt in group)
        nodes.append(node)
    cost = tree.cost + Cost(probing_tokens=tokens)
    return tree.model_copy(update={"root": nodes[0], "nodes": tuple(nodes), "cost": cost})
