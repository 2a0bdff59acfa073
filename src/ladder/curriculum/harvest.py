"""Makes verified pairs of a step's attempts. Every answer is derived from one that the model wrote."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from random import Random

from ladder.config.train import HindsightConfig
from ladder.curriculum.bench import Bench, ask
from ladder.curriculum.choice import Draws
from ladder.curriculum.growth import Forest
from ladder.curriculum.likeness import Likeness
from ladder.curriculum.pool import Pool
from ladder.curriculum.records import Findings, Outcome, Solved, Source
from ladder.data import Variant
from ladder.domain import Columns, Pair

# What combining is given: the shortest of all answers so far, and answers to a problem's easier variants.
MOST_KNOWN_ANSWERS = 8000
MOST_EASIER_ANSWERS = 4


@dataclass(frozen=True)
class Target:
    """A problem to combine an answer for, the node that it belongs to, and answers to similar problems."""

    problem: str
    node: Variant
    near: tuple[str, ...]
    columns: Columns


class Harvest:
    """Fills the pool. With `with_reasoning`, a right attempt is kept whole, and its answer is not tidied."""

    def __init__(
        self,
        settings: HindsightConfig,
        bench: Bench,
        forest: Forest,
        likeness: Likeness,
        findings: Findings,
        *,
        with_reasoning: bool,
    ) -> None:
        self._settings = settings
        self._bench = bench
        self._forest = forest
        self._likeness = likeness
        self._with_reasoning = with_reasoning
        self.pool = Pool(likeness, findings.pairs)
        self.written = dict.fromkeys(findings.written)
        self.tries = Draws(findings.tries, weight=1.5)
        self.parents = Draws(findings.parents)

    def gather(self, outcomes: Sequence[Outcome], step: int, random: Random) -> dict[str, Solved]:
        """Add to the pool, and return the pairs whose problems are new to it, by identity."""
        settings, offers = self._settings, self._bench.offers
        new = self._admit(self._right(outcomes, step))
        if settings.relabel and offers("relabel"):
            new |= self._admit(self._like_the_roots(self._relabelled(outcomes, step)))
        if settings.vary and offers("vary"):
            new |= self._admit(self._like_the_roots(self._varied(step, random)))
        if settings.combine and offers("combine"):
            new |= self._admit(self._combined(outcomes, step, random))
        return new

    def _right(self, outcomes: Sequence[Outcome], step: int) -> list[Solved]:
        """Take the shortest right attempt of each group."""
        best = [
            (outcome.variant, min(right, key=lambda reply: len(reply.tokens)))
            for outcome in outcomes
            if (right := [reply for reply in outcome.replies if reply.is_right])
        ]
        tidied = [None] * len(best)
        if self._bench.offers("tidy") and not self._with_reasoning:
            tidied = self._bench.call([ask("tidy", node, r.answer) for node, r in best])
        return [
            _solved(
                Pair(node.problem, answer or reply.answer, node.columns), "attempt", node, step
            ).model_copy(update={"completion": reply.tokens if self._with_reasoning else ()})
            for (node, reply), answer in zip(best, tidied, strict=True)
        ]

    def _relabelled(self, outcomes: Sequence[Outcome], step: int) -> list[Solved]:
        wrong = list(
            dict.fromkeys(
                (o.variant, reply.answer) for o in outcomes for reply in o.replies if not reply.is_right
            )
        )
        results = self._bench.call([ask("relabel", node, answer) for node, answer in wrong])
        return [
            _solved(pair, "relabelled", node, step, origin=answer)
            for (node, answer), pairs in zip(wrong, results, strict=True)
            for pair in pairs or ()
        ]

    def _varied(self, step: int, random: Random) -> list[Solved]:
        parents = self.pool.choose(self._settings.vary, self.parents, random)
        calls = [ask("vary", p, p.answer, seed=random.getrandbits(31)) for p in parents]
        return [
            _solved(pair, "varied", self._forest.nodes[parent.variant], step, origin=parent.answer)
            for parent, pairs in zip(parents, self._bench.call(calls), strict=True)
            for pair in pairs or ()
        ]

    def _combined(self, outcomes: Sequence[Outcome], step: int, random: Random) -> list[Solved]:
        """Try what has just failed, the neighbours of pairs, and nodes that have no answer yet."""
        failed = [
            Target(
                o.variant.problem,
                o.variant,
                tuple(dict.fromkeys(reply.answer for reply in o.replies)),
                o.variant.columns,
            )
            for o in outcomes
            if not o.pass_rate
        ]
        budget = self._settings.combine
        # Neighbours get up to two thirds of the budget.
        beside = self._likeliest(self._beside_pairs(budget, random), budget - budget // 3, random)
        nodes = self._likeliest(self._open_nodes(), budget - len(beside), random)
        targets = [*self._with_easier_answers([*failed, *nodes]), *beside]
        known = tuple(dict.fromkeys([*self.written, *(pair.answer for pair in self.pool.pairs.values())]))
        known = tuple(sorted(known, key=len)[:MOST_KNOWN_ANSWERS])
        answers = self._bench.call([ask("combine", t, near=t.near, known=known) for t in targets])
        return [
            _solved(Pair(target.problem, answer, target.columns), "combined", target.node, step)
            for target, answer in zip(targets, answers, strict=True)
            if answer
        ]

    def _open_nodes(self) -> list[Target]:
        nodes = self._forest.by_identity
        return [
            Target(node.problem, node, (), node.columns)
            for identity, node in nodes.items()
            if identity not in self.pool.pairs
        ]

    def _with_easier_answers(self, targets: Sequence[Target]) -> list[Target]:
        """What solves a problem's easier variants often holds the parts of its own answer."""
        if not self._bench.offers("rewrite"):
            return list(targets)
        answers = {pair.problem: pair.answer for pair in self.pool.pairs.values()}
        results = self._bench.call([ask("rewrite", target) for target in targets])
        easier = (
            [answers[r.problem] for r in rewrites or () if r.problem in answers] for rewrites in results
        )
        return [
            replace(t, near=(*found[:MOST_EASIER_ANSWERS], *t.near))
            for t, found in zip(targets, easier, strict=True)
        ]

    def _beside_pairs(self, count: int, random: Random) -> list[Target]:
        if not self._bench.offers("neighbours"):
            return []
        parents = self.pool.choose(count, self.parents, random)
        results = self._bench.call([ask("neighbours", parent) for parent in parents])
        solved = {pair.problem for pair in self.pool.pairs.values()}
        targets = {
            rewrite.problem: Target(
                rewrite.problem, self._forest.nodes[parent.variant], (parent.answer,), rewrite.columns
            )
            for parent, rewrites in zip(parents, results, strict=True)
            for rewrite in rewrites or ()
            if rewrite.problem not in solved and self._likeness.admits(rewrite.problem)
        }
        return list(targets.values())

    def _likeliest(self, targets: Sequence[Target], count: int, random: Random) -> list[Target]:
        costs = ((target.problem, self._likeness.surprise(target.problem)) for target in targets)
        return [targets[at] for at in self.tries.take(costs, count, random)]

    def _like_the_roots(self, pairs: Sequence[Solved]) -> list[Solved]:
        """Keep the pairs that resemble the roots. Combining may still use the answers of the others."""
        self.written |= dict.fromkeys(pair.answer for pair in pairs)
        return [pair for pair in pairs if self._likeness.admits(pair.problem)]

    def _admit(self, pairs: Sequence[Solved]) -> dict[str, Solved]:
        """Add the pairs that pass the screen and the verifier. There is no other way into the pool."""
        findings = self._bench.inspect(pairs)
        screened = [
            (found.identity, pair.model_copy(update={"problem": found.problem}))
            for pair, found in zip(pairs, findings, strict=True)
            if found.identity
        ]
        verdicts = self._bench.verify([Pair(pair.problem, pair.answer, pair.columns) for _, pair in screened])
        return {
            identity: pair
            for (identity, pair), is_right in zip(screened, verdicts, strict=True)
            if is_right and self.pool.add(identity, pair)
        }


def _solved(pair: Pair, source: Source, node: Variant, step: int, *, origin: str | None = None) -> Solved:
    return Solved(
        problem=pair.problem,
        answer=pair.answer,
        source=source,
        root=node.root,
        variant=node.id,
        origin=origin,
        step=step,
        columns=pair.columns,
    )
