"""What a step makes of its attempts besides their rewards: pairs to train on, and new variants."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from random import Random
from typing import get_args

from ladder.config import Config
from ladder.curriculum.bench import Bench
from ladder.curriculum.choice import Draws
from ladder.curriculum.growth import Forest
from ladder.curriculum.harvest import Harvest
from ladder.curriculum.likeness import Likeness
from ladder.curriculum.records import Findings, Outcome, Solved, Source
from ladder.data import Variant
from ladder.seeds import derive_seed


@dataclass(frozen=True)
class Lesson:
    pairs: Sequence[Solved] = ()
    """To train on in this step."""
    variants: Sequence[Variant] = ()
    """New nodes of the trees."""
    metrics: dict[str, float] = field(default_factory=dict)


class Learner:
    """All ranks hold the same state, which depends only on the seed and the attempts so far.

    In the chat style, training on a bare answer would teach the model not to reason. There, new problems
    join the trees, and only the model's own right attempts are replayed.
    """

    def __init__(self, config: Config, bench: Bench, variants: Sequence[Variant], findings: Findings) -> None:
        self._config = config
        self._with_reasoning = config.prompt.style == "chat"
        self._forest = Forest(bench, variants, findings.grown)
        # Screening may have dropped every root.
        self._likeness = Likeness(
            [v.problem for v in variants if not v.depth] or [v.problem for v in variants]
        )
        self._explored = Draws(findings.explored, weight=2)
        settings = config.train.hindsight
        self._harvest = settings and Harvest(
            settings, bench, self._forest, self._likeness, findings, with_reasoning=self._with_reasoning
        )

    def survey(self) -> list[Variant]:
        """Return the roots to attempt before the first update."""
        settings = self._config.train.hindsight
        return self._unanswered(settings.survey if settings else 0, step=0)

    def explore(self, step: int) -> list[Variant]:
        """Return unanswered roots to attempt in this step. Even their wrong answers yield pairs."""
        train = self._config.train
        share = train.hindsight.explore if train.hindsight else 0
        return self._unanswered(round(share * train.problems_per_step), step)

    def observe(self, step: int, outcomes: Sequence[Outcome]) -> Lesson:
        train, forest = self._config.train, self._forest
        random = Random(derive_seed(self._config.seed, "hindsight", step))
        before = len(forest.grown)
        pairs: list[Solved] = []
        metrics: dict[str, float] = {}
        if train.growth:
            forest.grow(outcomes, train.growth, random)
        if train.hindsight and self._harvest:
            pool, new = self._harvest.pool, self._harvest.gather(outcomes, step, random)
            if self._with_reasoning:
                self._adopt(new, random)
            pairs = pool.use(train.hindsight.pairs_per_step, random, reasoned=self._with_reasoning)
            random.shuffle(pairs)
            sources = Counter(pair.source for pair in new.values())
            metrics = {f"pairs/new_{source}": sources[source] for source in get_args(Source)}
            metrics |= {"pairs/known": len(pool.pairs), "pairs/trained": len(pairs)}
            metrics["roots/answered"] = len(self.answered_roots())
        return Lesson(pairs, forest.grown[before:], metrics | {"variants/grown": len(forest.grown)})

    def answered_roots(self) -> tuple[str, ...]:
        """Return the roots that have a verified answer from any source."""
        pairs = self._harvest.pool.pairs if self._harvest else {}
        nodes = self._forest.by_identity
        return tuple(node.id for identity, node in nodes.items() if not node.depth and identity in pairs)

    def findings(self) -> Findings:
        grown, harvest = tuple(self._forest.grown), self._harvest
        if not harvest:
            return Findings(grown=grown)
        return Findings(
            pairs=harvest.pool.pairs,
            grown=grown,
            written=tuple(harvest.written),
            tries=harvest.tries.counts,
            parents=harvest.parents.counts,
            explored=self._explored.counts,
        )

    def _adopt(self, new: dict[str, Solved], random: Random) -> None:
        """Add the new pairs' problems to the trees, but no more than a step can attempt."""
        absent = [identity for identity in new if identity not in self._forest.by_identity]
        problems = [new[identity].problem for identity in absent]
        costs = ((problem, self._likeness.surprise(problem)) for problem in problems)
        for at in Draws({}).take(costs, self._config.train.problems_per_step, random):
            self._forest.adopt(absent[at], new[absent[at]])

    def _unanswered(self, count: int, step: int) -> list[Variant]:
        answered = set(self.answered_roots())
        roots = [node for node in self._forest.nodes.values() if not node.depth and node.id not in answered]
        costs = ((root.problem, self._likeness.surprise(root.problem)) for root in roots)
        random = Random(derive_seed(self._config.seed, "explore", step))
        return [roots[at] for at in self._explored.take(costs, count, random)]
