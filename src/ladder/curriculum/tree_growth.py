"""Grows trees before training, a level at a time: choose parents, propose, admit, probe."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from math import ceil
from random import Random

from ladder.config import Config
from ladder.config.sections import VariantsConfig
from ladder.curriculum.gate import Gate, candidates
from ladder.curriculum.probing import Prober
from ladder.curriculum.proposals import Cost, Level, Proposal, Writer
from ladder.curriculum.tree import Tree
from ladder.data import RULES, Problem, Variant
from ladder.seeds import derive_seed


@dataclass(frozen=True)
class Grower:
    """Takes several trees at a time, so that the model's batches are full. Each tree has seeds of its own."""

    config: Config
    gate: Gate
    writers: Sequence[Writer]
    """Each gets what those before it have left of a level's budget."""
    prober: Prober | None

    def plant(self, roots: Sequence[Problem]) -> list[Tree]:
        """Start a tree at each root. None grows from one that leaks, as its variants would leak too."""
        bare = [Tree.bare(root) for root in roots]
        rulings = self.gate.inspect(candidates([tree.root for tree in bare]))
        planted = []
        for tree, ruling in zip(bare, rulings, strict=True):
            if ruling.identity:
                tree = tree.model_copy(update={"nodes": (tree.root,), "identities": (ruling.identity,)})
            planted.append(tree)
        return self._probe(planted, bare)

    def extend(self, trees: Sequence[Tree]) -> list[Tree]:
        """Write a level under each tree, with an equal share of the budget that the tree has left."""
        levels = [self._next_level(tree) for tree in trees]
        proposals: list[list[Proposal]] = [[] for _ in trees]
        for writer in self.writers:
            for at, proposal in enumerate(writer.propose(levels)):
                levels[at] = replace(levels[at], budget=levels[at].budget - proposal.spent)
                # The model writes last and is admitted first, so it has the credit for all that it wrote.
                proposals[at].insert(0, proposal)
        extended = [self._admit(tree, own) for tree, own in zip(trees, proposals, strict=True)]
        return self._probe(extended, trees)

    def _next_level(self, tree: Tree) -> Level:
        settings = self.config.variants
        seed = derive_seed(self.config.seed, "grow", tree.root.problem, tree.levels)
        budget = ceil((settings.per_root - tree.spent) / (settings.depth - tree.levels))
        temperatures = settings.temperatures
        if settings.growth == "adaptive":
            temperatures = (sorted(temperatures)[tree.temperature_index],)
        parents = _choose_parents(tree, settings, seed, self.config.load_domain().size)
        return Level(parents, budget, temperatures, seed)

    def _admit(self, tree: Tree, proposals: Sequence[Proposal]) -> Tree:
        """Make nodes of the variants that pass the gate, so that no budget goes under one that does not."""
        drafts = [draft for proposal in proposals for draft in proposal.variants]
        cost = sum((proposal.cost for proposal in proposals), Cost())
        rulings = self.gate.admit(candidates(drafts, among=tree.nodes), known=set(tree.identities))

        nodes, rejects, identities = list(tree.nodes), list(tree.rejects), list(tree.identities)
        duplicates, invalid = 0, cost.replies_cut_off
        for draft, ruling in zip(drafts, rulings, strict=True):
            name = f"{draft.root}#{len(nodes) + len(rejects)}"
            variant = draft.model_copy(update={"id": name, "problem": ruling.problem})
            if ruling.status == "kept":
                nodes.append(variant)
                identities.append(ruling.identity)
                continue
            rejects.append(variant)
            if draft.writer != RULES:
                duplicates += ruling.status == "duplicate"
                invalid += ruling.status != "duplicate"

        # A higher temperature gives fewer duplicates and more invalid variants. Avoid what costs more.
        index = tree.temperature_index
        if duplicates > invalid:
            index = min(index + 1, len(self.config.variants.temperatures) - 1)
        elif duplicates < invalid:
            index = max(index - 1, 0)
        return tree.model_copy(
            update={
                "nodes": tuple(nodes),
                "rejects": tuple(rejects),
                "identities": tuple(identities),
                "levels": tree.levels + 1,
                "spent": tree.spent + sum(proposal.spent for proposal in proposals),
                "temperature_index": index,
                "cost": tree.cost + cost,
            }
        )

    def _probe(self, trees: list[Tree], before: Sequence[Tree]) -> list[Tree]:
        new_nodes = [tree.nodes[len(old.nodes) :] for tree, old in zip(trees, before, strict=True)]
        return self.prober.probe(trees, new_nodes) if self.prober else trees


def is_grown(tree: Tree, settings: VariantsConfig) -> bool:
    return tree.levels >= settings.depth or tree.spent >= settings.per_root or not _open_nodes(tree, settings)


def _choose_parents(
    tree: Tree, settings: VariantsConfig, seed: int, size: Callable[[str], float]
) -> list[Variant]:
    """Return where the next level goes, best first: the open leaves, or with none left, any open node."""
    nodes = _open_nodes(tree, settings)
    inner = {node.parent for node in tree.nodes}
    parents = [node for node in nodes if node.id not in inner] or nodes
    Random(seed).shuffle(parents)
    if settings.growth == "adaptive":
        # A solvable variant is likeliest under a parent that is nearly solved, and then under a small one.
        parents.sort(key=lambda node: (-(node.pass_rate or 0), size(node.problem)))
    else:
        parents.sort(key=lambda node: -node.depth)
    return parents


def _open_nodes(tree: Tree, settings: VariantsConfig) -> list[Variant]:
    if settings.growth != "adaptive":
        return list(tree.nodes)
    solved_at = settings.probe.solved_at
    return [node for node in tree.nodes if node.pass_rate is not None and node.pass_rate < solved_at]
