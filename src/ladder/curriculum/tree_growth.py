"""Grows trees before training, a level at a time: choose parents, propose, admit, probe.

The levels ask for `variants.per_root` between them, and look at no other tree, so shards can write them. A
tree that screening would leave with fewer then gets top-ups, which take only what no tree has.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from math import ceil
from random import Random

from ladder.config import Config
from ladder.config.sections import VariantsConfig
from ladder.curriculum.forms import Forms
from ladder.curriculum.gate import Gate, candidates
from ladder.curriculum.probing import Prober
from ladder.curriculum.proposals import Cost, Level, Proposal, Writer
from ladder.curriculum.taken import Taken
from ladder.curriculum.tree import Tree
from ladder.data import RULES, Problem, Variant
from ladder.process.workers import Failure
from ladder.seeds import derive_seed

# A top-up asks for this many times what should suffice, as a writer repeats itself more as a tree fills.
TOP_UP_MARGIN = 1.5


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
            else:
                root = tree.root.model_copy(update={"status": ruling.status})
                tree = tree.model_copy(update={"root": root})
            planted.append(tree)
        return self._probe(planted, bare)

    def extend(self, trees: Sequence[Tree], taken: Taken | None = None) -> list[Tree]:
        """Write a level under each tree, or a top-up of what is not `taken` once all have their levels."""
        levels = [self._next_level(tree, taken) for tree in trees]
        left = list(levels)
        proposals: list[list[Proposal]] = [[] for _ in trees]
        for writer in self.writers:
            for at, proposal in enumerate(writer.propose(left)):
                left[at] = replace(left[at], budget=left[at].budget - proposal.spent)
                # The model writes last and is admitted first, so it has the credit for all that it wrote.
                proposals[at].insert(0, proposal)
        extended = []
        for tree, level, own in zip(trees, levels, proposals, strict=True):
            extended.append(self._admit(tree, level, own, taken.forms if taken else Forms(tree.identities)))
        return self._mark_unsolvable(self._probe(extended, trees), trees)

    def _next_level(self, tree: Tree, taken: Taken | None) -> Level:
        settings = self.config.variants
        seed = derive_seed(self.config.seed, "grow", tree.root.problem, tree.rounds)
        temperatures = settings.temperatures
        if settings.growth == "adaptive":
            temperatures = (sorted(temperatures)[tree.temperature_index],)
        parents = _choose_parents(tree, settings, seed, self.config.load_domain().size)
        tried = {variant.problem for variant in (*tree.nodes, *tree.rejects)} if settings.top_ups else ()
        budget = _how_many_to_ask_for(tree, settings)
        return Level(parents, budget, temperatures, seed, tried, taken.problems if taken else ())

    def _admit(self, tree: Tree, level: Level, proposals: Sequence[Proposal], known: Forms) -> Tree:
        """Make nodes of the variants that pass the gate, and add them to those that are `known`.

        So no budget goes under a variant that does not pass.
        """
        settings = self.config.variants
        cost = sum((proposal.cost for proposal in proposals), Cost())
        wanted = min(level.budget, settings.per_root - tree.kept)

        nodes, rejects, identities = list(tree.nodes), list(tree.rejects), list(tree.identities)
        duplicates, invalid = 0, cost.replies_cut_off
        for at, proposal in enumerate(proposals):
            # A writer that has more than is wanted leaves the later ones their share.
            reserved = wanted * sum(later.spent for later in proposals[at + 1 :]) // level.budget
            full_at = len(tree.nodes) + wanted - reserved
            rulings = self.gate.admit(candidates(proposal.variants, among=tree.nodes), known=known)
            for draft, ruling in zip(proposal.variants, rulings, strict=True):
                if len(nodes) >= full_at:
                    break
                name = f"{draft.root}#{len(nodes) + len(rejects)}"
                variant = draft.model_copy(update={"id": name, "problem": ruling.problem})
                if ruling.status == "kept":
                    nodes.append(variant)
                    identities.append(ruling.identity)
                    known.add(ruling.identity)
                    continue
                rejects.append(variant.model_copy(update={"status": ruling.status}))
                if draft.writer != RULES:
                    duplicates += ruling.status == "duplicate"
                    invalid += ruling.status != "duplicate"

        # A higher temperature gives fewer duplicates and more invalid variants. Avoid what costs more.
        index = tree.temperature_index
        if duplicates > invalid:
            index = min(index + 1, len(settings.temperatures) - 1)
        elif duplicates < invalid:
            index = max(index - 1, 0)
        is_top_up = _has_all_levels(tree, settings)
        return tree.model_copy(
            update={
                "nodes": tuple(nodes),
                "rejects": tuple(rejects),
                "identities": tuple(identities),
                "levels": tree.levels + (not is_top_up),
                "top_up_starts": (*tree.top_up_starts, len(tree.nodes)) if is_top_up else (),
                "spent": tree.spent + sum(proposal.spent for proposal in proposals),
                "temperature_index": index,
                "cost": tree.cost + cost,
            }
        )

    def _probe(self, trees: list[Tree], before: Sequence[Tree]) -> list[Tree]:
        new_nodes = [tree.nodes[len(old.nodes) :] for tree, old in zip(trees, before, strict=True)]
        return self.prober.probe(trees, new_nodes) if self.prober else trees

    def _mark_unsolvable(self, trees: list[Tree], before: Sequence[Tree]) -> list[Tree]:
        """Find the new nodes that screening will drop, so that top-ups replace them. They may be parents."""
        if not (self.config.variants.top_ups and self.config.screen.unsolvable == "drop"):
            return trees
        doubtful = []
        for at, (tree, old) in enumerate(zip(trees, before, strict=True)):
            doubtful += [(at, node) for node in tree.nodes[len(old.nodes) :] if not node.pass_rate]
        unsolvable: list[list[str]] = [[] for _ in trees]
        results = self.gate.solvers.map([node.problem for _, node in doubtful])
        for (at, node), result in zip(doubtful, results, strict=True):
            if isinstance(result, Failure) or not result:
                unsolvable[at].append(node.id)
        return [tree.dropping(ids) for tree, ids in zip(trees, unsolvable, strict=True)]


def is_grown(tree: Tree, settings: VariantsConfig) -> bool:
    """Whether it gets no more levels."""
    return _has_all_levels(tree, settings) or not _open_nodes(tree, settings)


def is_short(tree: Tree, settings: VariantsConfig) -> bool:
    """Whether a top-up is wanted, and has a parent to go under."""
    return tree.kept < settings.per_root and bool(_open_nodes(tree, settings))


def _has_all_levels(tree: Tree, settings: VariantsConfig) -> bool:
    return tree.levels >= settings.depth or tree.spent >= settings.per_root


def _how_many_to_ask_for(tree: Tree, settings: VariantsConfig) -> int:
    """A level gets an equal share of what is left. A top-up goes by the share that was kept so far."""
    if not _has_all_levels(tree, settings):
        return ceil((settings.per_root - tree.spent) / (settings.depth - tree.levels))
    missing, asked_for_each = settings.per_root - tree.kept, max(tree.spent, 1) / max(tree.kept, 1)
    return min(ceil(TOP_UP_MARGIN * missing * asked_for_each), settings.per_root)


def _choose_parents(
    tree: Tree, settings: VariantsConfig, seed: int, size: Callable[[str], float]
) -> list[Variant]:
    """Return where the next round goes, best first.

    A level goes under the open leaves, or with none left, under any open node, as a top-up always does.
    """
    nodes, is_top_up = _open_nodes(tree, settings), _has_all_levels(tree, settings)
    children = Counter(node.parent for node in tree.nodes)
    leaves = [node for node in nodes if not children[node.id]]
    parents = nodes if is_top_up or not leaves else leaves
    Random(seed).shuffle(parents)
    if settings.growth == "adaptive":
        # A solvable variant is likeliest under a parent that is nearly solved, and then under a small one.
        parents.sort(key=lambda node: (-(node.pass_rate or 0), size(node.problem)))
    elif is_top_up:
        parents.sort(key=lambda node: children[node.id])
    else:
        parents.sort(key=lambda node: -node.depth)
    return parents


def _open_nodes(tree: Tree, settings: VariantsConfig) -> list[Variant]:
    nodes = [node for node in tree.nodes if node.depth < settings.depth]
    if settings.growth != "adaptive":
        return nodes
    solved_at = settings.probe.solved_at
    return [node for node in nodes if node.pass_rate is not None and node.pass_rate < solved_at]
