"""Grows a root's tree a level at a time."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil
from random import Random

from ladder.config import Config
from ladder.config.variants import VariantsConfig
from ladder.domain import load_domain
from ladder.problems import Problem, Variant
from ladder.seeds import derive_seed
from ladder.variants.probing import Probed, Prober
from ladder.variants.screening import Screen, candidates
from ladder.variants.tree import Cost, Tree
from ladder.variants.writers import Drafts, ModelWriter, write_by_rule


def is_grown(tree: Tree, settings: VariantsConfig) -> bool:
    return tree.levels >= settings.depth or tree.spent >= settings.per_root or not _open_nodes(tree, settings)


def choose_parents(tree: Tree, settings: VariantsConfig, seed: int) -> list[Variant]:
    """Return where the next level goes, best first: the open leaves, or with none left, any open node."""
    nodes = _open_nodes(tree, settings)
    inner = {node.parent for node in tree.nodes}
    parents = [node for node in nodes if node.id not in inner] or nodes
    Random(seed).shuffle(parents)
    if settings.growth == "adaptive":
        # Solvable ground is likeliest under what is nearly solved, and after that under what is short.
        parents.sort(key=lambda node: (-(node.pass_rate or 0), len(node.problem)))
    return parents


def _open_nodes(tree: Tree, settings: VariantsConfig) -> list[Variant]:
    if settings.growth != "adaptive":
        return list(tree.nodes)
    return [node for node in tree.nodes if (node.pass_rate or 0) < settings.probe.solved_at]


@dataclass(frozen=True)
class Grower:
    """A tree depends on its root, the config and the test set alone.

    No two roots share a seed or a batch, so a tree comes out the same in any shard and after any restart.
    """

    config: Config
    screen: Screen
    writer: ModelWriter | None
    prober: Prober | None

    def plant(self, root: Problem) -> Tree:
        """Start a tree. Nothing grows from a root that leaks: its variants would give the test away too."""
        tree = Tree.bare(root)
        [found] = self.screen.inspect(candidates([tree.root]))
        if found.fault or not found.identity:
            return tree
        probed = self._probe([tree.root])
        return Tree(
            root=probed.variants[0],
            nodes=probed.variants,
            identities=(found.identity,),
            cost=Cost(probing_tokens=probed.tokens),
        )

    def extend(self, tree: Tree) -> Tree:
        """Write a level, with an equal share of the budget that is left, and admit what passes screening."""
        settings = self.config.variants
        seed = derive_seed(self.config.seed, "grow", tree.root.problem, tree.levels)
        parents = choose_parents(tree, settings, seed)
        budget = ceil((settings.per_root - tree.spent) / (settings.depth - tree.levels))

        by_rule = []
        if share := round(budget * settings.rule_share):
            by_rule = write_by_rule(load_domain(self.config.domain), parents, share, seed)
        by_model = self.writer.write(parents, budget - len(by_rule), seed) if self.writer else Drafts()
        # The model's come first, so that it has the credit for what it wrote itself.
        drafts = [*by_model.variants, *by_rule]

        identities = dict.fromkeys(tree.identities)
        admitted, rejects = [], []
        inspections = self.screen.inspect(candidates(drafts, among=tree.nodes))
        first = len(tree.nodes) + len(tree.rejects)
        for number, (draft, found) in enumerate(zip(drafts, inspections, strict=True), first):
            variant = draft.model_copy(update={"id": f"{draft.root}#{number}", "problem": found.problem})
            if found.fault or not found.identity or found.identity in identities:
                rejects.append(variant)
            else:
                identities[found.identity] = None
                admitted.append(variant)

        probed = self._probe(admitted)
        return Tree(
            root=tree.root,
            nodes=(*tree.nodes, *probed.variants),
            rejects=(*tree.rejects, *rejects),
            identities=tuple(identities),
            levels=tree.levels + 1,
            spent=tree.spent + (budget if self.writer else len(by_rule)),
            cost=tree.cost + Cost(by_model.tokens, probed.tokens, by_model.cut_off),
        )

    def _probe(self, variants: Sequence[Variant]) -> Probed:
        return self.prober.probe(variants) if self.prober and variants else Probed(tuple(variants), tokens=0)
