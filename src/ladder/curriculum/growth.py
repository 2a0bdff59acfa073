"""The trees while training runs: easier variants grow under what fails, others beside what is mastered."""

from collections.abc import Sequence
from random import Random

from ladder.config.train import GrowthConfig
from ladder.curriculum.bench import Bench, ask
from ladder.curriculum.records import HINDSIGHT, Outcome, Solved
from ladder.data import RULES, Variant
from ladder.domain import Rewrite

# This many rewrites are screened for each variant that is wanted, as many are in a tree already.
OFFERS_PER_VARIANT = 4


class Forest:
    """All the nodes, no two of which are the same problem."""

    def __init__(self, bench: Bench, variants: Sequence[Variant], grown: Sequence[Variant]) -> None:
        self._bench = bench
        self.nodes = {variant.id: variant for variant in (*variants, *grown)}
        self.grown = list(grown)
        findings = bench.inspect(list(self.nodes.values()))
        self.by_identity = {
            found.identity: node
            for node, found in zip(self.nodes.values(), findings, strict=True)
            if found.identity
        }

    def grow(self, outcomes: Sequence[Outcome], settings: GrowthConfig, random: Random) -> None:
        """Add easier variants after a group with no right answer, and neighbours after a perfect one."""
        wanted = [
            (outcome.variant, method, count)
            for outcome in outcomes
            for rate, method, count in ((0, "rewrite", settings.easier), (1, "neighbours", settings.harder))
            if outcome.pass_rate == rate and count and self._bench.offers(method)
            if outcome.variant.depth < settings.depth
        ]
        results = self._bench.call([ask(method, parent) for parent, method, _ in wanted])
        offers: list[list[Rewrite]] = [
            random.sample(list(rewrites or ()), min(len(rewrites or ()), OFFERS_PER_VARIANT * count))
            for (_, _, count), rewrites in zip(wanted, results, strict=True)
        ]
        findings = iter(self._bench.inspect([rewrite for offer in offers for rewrite in offer]))
        for (parent, _, count), offer in zip(wanted, offers, strict=True):
            enough = len(self.grown) + count
            # `findings` runs on over all the offers, and this takes the next few.
            for rewrite, found in zip(offer, findings, strict=False):
                if found.identity and len(self.grown) < enough:
                    made = {"writer": RULES, "effect": rewrite.effect, "transformations": (rewrite.rule,)}
                    self._add(found.identity, parent, problem=found.problem, columns=rewrite.columns, **made)

    def adopt(self, identity: str, pair: Solved) -> None:
        """Make a variant of a problem that is known to be solvable, under the node where it was found."""
        made = {"writer": HINDSIGHT, "transformations": (pair.source,)}
        self._add(identity, self.nodes[pair.variant], problem=pair.problem, columns=pair.columns, **made)

    def _add(self, identity: str, parent: Variant, **fields: object) -> None:
        if identity not in self.by_identity:
            name = f"{parent.root}#g{len(self.grown) + 1}"
            place = {"id": name, "root": parent.root, "parent": parent.id, "depth": parent.depth + 1}
            node = Variant.model_validate(place | fields | {"status": "kept"})
            self.nodes[name] = self.by_identity[identity] = node
            self.grown.append(node)
