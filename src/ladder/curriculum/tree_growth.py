"""Grows a root's tree a level at a time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from math import ceil
from random import Random

from ladder.config import Config
from ladder.config.sections import VariantsConfig
from ladder.curriculum.gate import Screen, candidates
from ladder.curriculum.probing import Prober
from ladder.curriculum.tree import Cost, Tree
from ladder.curriculum.writers import Drafts, Level, ModelWriter, write_by_rule
from ladder.data import RULES, Problem, Variant
from ladder.seeds import derive_seed


def is_grown(tree: Tree, settings: VariantsConfig) -> bool:
    return tree.levels >= settings.depth or tree.spent >= settings.per_root or not _open_nodes(tree, settings)


def choose_parents(
    tree: Tree, settings: VariantsConfig, seed: int, size: Callable[[str], float] = len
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


def _next_heat(heat: int, *, repeats: int, faults: int, settings: VariantsConfig) -> int:
    """A higher temperature gives fewer duplicates and more invalid variants. Avoid what costs more."""
    step = (repeats > faults) - (repeats < faults)
    return min(max(heat + step, 0), len(settings.temperatures) - 1)


@dataclass(frozen=True)
class Grower:
    """Takes several trees at a time, so that the model's batches are full. Each tree has seeds of its own."""

    config: Config
    screen: Screen
    writer: ModelWriter | None
    prober: Prober | None

    def plant(self, roots: Sequence[Problem]) -> list[Tree]:
        """Start a tree at each root. None grows from one that leaks, as its variants would leak too."""
        trees = [Tree.bare(root) for root in roots]
        findings = self.screen.inspect(candidates([tree.root for tree in trees]))
        planted = [
            tree.model_copy(update={"nodes": (tree.root,), "identities": (found.identity,)})
            if found.identity
            else tree
            for tree, found in zip(trees, findings, strict=True)
        ]
        return self._probe(planted, trees)

    def extend(self, trees: Sequence[Tree]) -> list[Tree]:
        """Write a level under each tree, with an equal share of the budget that the tree has left."""
        levels = [self._next_level(tree) for tree in trees]
        by_rule = [self._by_rule(level) for level in levels]
        rest = [replace(lv, budget=lv.budget - len(made)) for lv, made in zip(levels, by_rule, strict=True)]
        by_model = self.writer.write(rest) if self.writer else [Drafts()] * len(trees)
        extended = [
            # The model's come first, so that it has the credit for what it wrote itself.
            self._admit(
                tree,
                replace(drafts, variants=(*drafts.variants, *made)),
                spent=level.budget if self.writer else len(made),
            )
            for tree, level, drafts, made in zip(trees, levels, by_model, by_rule, strict=True)
        ]
        return self._probe(extended, trees)

    def _next_level(self, tree: Tree) -> Level:
        settings = self.config.variants
        seed = derive_seed(self.config.seed, "grow", tree.root.problem, tree.levels)
        budget = ceil((settings.per_root - tree.spent) / (settings.depth - tree.levels))
        temperatures = settings.temperatures
        if settings.growth == "adaptive":
            temperatures = (sorted(temperatures)[tree.heat],)
        parents = choose_parents(tree, settings, seed, self.config.load_domain().size)
        return Level(parents, budget, temperatures, seed)

    def _by_rule(self, level: Level) -> list[Variant]:
        # A model cannot write the columns that a checker needs, so rules then have all the budget.
        share = round(level.budget * (1 if self.config.verifier.needs else self.config.variants.rule_share))
        return write_by_rule(self.config.load_domain(), replace(level, budget=share)) if share else []

    def _admit(self, tree: Tree, drafts: Drafts, spent: int) -> Tree:
        """Make nodes of the drafts that pass screening, so that no budget goes under one that does not."""
        identities = dict.fromkeys(tree.identities)
        nodes, rejects = list(tree.nodes), list(tree.rejects)
        repeats, faults = 0, drafts.cut_off
        findings = self.screen.inspect(candidates(drafts.variants, among=tree.nodes))
        for draft, found in zip(drafts.variants, findings, strict=True):
            name = f"{draft.root}#{len(nodes) + len(rejects)}"
            variant = draft.model_copy(update={"id": name, "problem": found.problem})
            if found.fault or not found.identity or found.identity in identities:
                rejects.append(variant)
                if draft.writer != RULES:
                    faults += bool(found.fault)
                    repeats += not found.fault
            else:
                identities[found.identity] = None
                nodes.append(variant)
        return Tree(
            root=tree.root,
            nodes=tuple(nodes),
            rejects=tuple(rejects),
            identities=tuple(identities),
            levels=tree.levels + 1,
            spent=tree.spent + spent,
            heat=_next_heat(tree.heat, repeats=repeats, faults=faults, settings=self.config.variants),
            cost=tree.cost + Cost(writing_tokens=drafts.tokens, replies_cut_off=drafts.cut_off),
        )

    def _probe(self, trees: list[Tree], before: Sequence[Tree]) -> list[Tree]:
        new_nodes = [tree.nodes[len(old.nodes) :] for tree, old in zip(trees, before, strict=True)]
        return self.prober.probe(trees, new_nodes) if self.prober else trees
