"""The sources that make SFT examples of a step's rollouts. Every answer derives from one the model wrote.

Where the model reasons before it answers, training on a bare answer would teach it not to. There only its
own right rollouts are trained on, and `Adopt` makes variants of the other problems that have an answer.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from random import Random

from ladder.config import Config
from ladder.config.train import HindsightConfig
from ladder.curriculum.domain_pool import call
from ladder.curriculum.findings import HINDSIGHT, FoundBy, SftExample
from ladder.curriculum.likeness import LikenessSampler
from ladder.curriculum.proposals import Proposal, child_of
from ladder.curriculum.sources.base import GradedStep, TrainingSource
from ladder.data import Variant
from ladder.domain import Columns, Pair

# What combining is given: the shortest of all answers so far, and answers to a problem's easier variants.
MAX_KNOWN_ANSWERS = 8000
MAX_EASIER_ANSWERS = 4


class _Hindsight(TrainingSource):
    @staticmethod
    def is_enabled(config: Config) -> bool:
        return config.train.hindsight is not None

    @property
    def settings(self) -> HindsightConfig:
        assert self.train.hindsight
        return self.train.hindsight

    def _propose_like_the_roots(self, examples: Sequence[SftExample]) -> list[Proposal]:
        """Propose the examples that resemble the roots. `Combine` may still use the others' answers."""
        self.forest.written |= dict.fromkeys(example.answer for example in examples)
        return [Proposal(answers=[e for e in examples if self.forest.likeness.resembles(e.problem)])]


class RightRollouts(_Hindsight):
    """The shortest right rollout of each group: whole if the model reasons, or else its tidied answer."""

    def propose(self, step: GradedStep) -> list[Proposal]:
        with_reasoning = self.forest.buffer.with_reasoning
        examples = []
        for group in step.groups:
            node, right = group.variant, [rollout for rollout in group.rollouts if rollout.attempt.is_correct]
            if right:
                shortest = min(right, key=lambda rollout: len(rollout.completion))
                pair = Pair(node.problem, shortest.attempt.answer or "", node.columns)
                completion = shortest.completion if with_reasoning else ()
                examples.append(_example(pair, "attempt", node, step, completion=completion))

        if self.pool.has("tidy") and not with_reasoning:
            tidied = self.pool.map([call("tidy", example, example.answer) for example in examples])
            for at, answer in enumerate(tidied):
                if answer:
                    examples[at] = examples[at].model_copy(update={"answer": answer})
        return [Proposal(answers=examples)]


class Relabel(_Hindsight):
    """Each wrong answer, as the answer to the problems that it does solve."""

    def propose(self, step: GradedStep) -> list[Proposal]:
        if not (self.settings.relabel and self.pool.has("relabel")):
            return []
        wrong = []
        for group in step.groups:
            wrong += [(group.variant, answer) for answer in group.wrong_answers]
        wrong = list(dict.fromkeys(wrong))

        results = self.pool.map([call("relabel", node, answer) for node, answer in wrong])
        examples = []
        for (node, answer), pairs in zip(wrong, results, strict=True):
            examples += [_example(pair, "relabelled", node, step, origin=answer) for pair in pairs or ()]
        return self._propose_like_the_roots(examples)


class Vary(_Hindsight):
    """Verified answers, changed a little or given a part of another, with the problems they then solve."""

    def propose(self, step: GradedStep) -> list[Proposal]:
        if not (self.settings.vary and (self.pool.has("vary") or self.pool.has("compose"))):
            return []
        random = step.random
        drawn = self.forest.buffer.draw(self.forest.parents, self.settings.vary, random)
        parents, calls = [], []
        for parent in drawn:
            seed = random.getrandbits(31)
            if self.pool.has("vary"):
                parents.append(parent)
                calls.append(call("vary", parent, parent.answer, seed=seed))
            if self.pool.has("compose"):
                other = random.choice(drawn)
                parents.append(parent)
                calls.append(call("compose", parent, parent.answer, other=other.answer, seed=seed))

        examples = []
        for parent, pairs in zip(parents, self.pool.map(calls), strict=True):
            node = self.forest.nodes[parent.variant]
            examples += [_example(pair, "varied", node, step, origin=parent.answer) for pair in pairs or ()]
        return self._propose_like_the_roots(examples)


@dataclass(frozen=True)
class _Target:
    """A problem to combine an answer for, the node that it belongs to, and answers to similar problems."""

    problem: str
    columns: Columns
    node: Variant
    near: tuple[str, ...] = ()


class Combine(_Hindsight):
    """Answers that are put together from parts of others.

    It tries the problems that have just failed, neighbours of answered ones, and nodes with no answer yet.
    """

    def propose(self, step: GradedStep) -> list[Proposal]:
        budget, forest = self.settings.combine, self.forest
        if not (budget and self.pool.has("combine")):
            return []
        failed = [
            _Target(group.variant.problem, group.variant.columns, group.variant, group.wrong_answers)
            for group in step.groups
            if group.solved == 0
        ]
        # Neighbours get up to two thirds of the budget.
        neighbours = forest.tries.draw(self._neighbours(step.random), budget - budget // 3, step.random)
        unanswered = forest.tries.draw(self._unanswered(), budget - len(neighbours), step.random)
        targets = [*self._with_easier_answers([*failed, *unanswered]), *neighbours]

        answers = dict.fromkeys([*forest.written, *(e.answer for e in forest.buffer.examples.values())])
        known = tuple(sorted(answers, key=len)[:MAX_KNOWN_ANSWERS])
        results = self.pool.map([call("combine", t, near=t.near, known=known) for t in targets])
        examples = [
            _example(Pair(target.problem, answer, target.columns), "combined", target.node, step)
            for target, answer in zip(targets, results, strict=True)
            if answer
        ]
        return [Proposal(answers=examples)]

    def _neighbours(self, random: Random) -> list[_Target]:
        """Return the unanswered problems that rules make of answered ones, easier ones included."""
        forest = self.forest
        rules = [method for method in ("neighbours", "rewrite") if self.pool.has(method)]
        parents = forest.buffer.draw(forest.parents, self.settings.combine, random)
        asked = list(product(rules, parents))
        results = self.pool.map([call(method, parent) for method, parent in asked])
        answered = {example.problem for example in forest.buffer.examples.values()}
        targets = {}
        for (_, parent), rewrites in zip(asked, results, strict=True):
            node = forest.nodes[parent.variant]
            for rewrite in rewrites or ():
                if rewrite.problem not in answered and forest.likeness.resembles(rewrite.problem):
                    targets[rewrite.problem] = _Target(
                        rewrite.problem, rewrite.columns, node, (parent.answer,)
                    )
        return list(targets.values())

    def _unanswered(self) -> list[_Target]:
        return [
            _Target(node.problem, node.columns, node)
            for identity, node in self.forest.by_identity.items()
            if identity not in self.forest.buffer.examples
        ]

    def _with_easier_answers(self, targets: list[_Target]) -> list[_Target]:
        """What solves a problem's easier variants often contains the parts of its own answer."""
        if not self.pool.has("rewrite"):
            return targets
        answers = {example.problem: example.answer for example in self.forest.buffer.examples.values()}
        results = self.pool.map([call("rewrite", target) for target in targets])
        extended = []
        for target, rewrites in zip(targets, results, strict=True):
            easier = [answers[rewrite.problem] for rewrite in rewrites or () if rewrite.problem in answers]
            extended.append(replace(target, near=(*easier[:MAX_EASIER_ANSWERS], *target.near)))
        return extended


class Adopt(_Hindsight):
    """Where the model reasons, newly answered problems as variants, but no more than a step can attempt."""

    def propose(self, step: GradedStep) -> list[Proposal]:
        forest = self.forest
        if not forest.buffer.with_reasoning:
            return []
        absent = [e for identity, e in step.new_answers.items() if identity not in forest.by_identity]
        variants = [
            child_of(
                forest.nodes[example.variant],
                example.problem,
                writer=HINDSIGHT,
                transformations=(example.source,),
                columns=example.columns,
            )
            for example in LikenessSampler(forest.likeness).draw(
                absent, self.train.problems_per_step, step.random
            )
        ]
        return [Proposal(variants)]


def _example(
    pair: Pair,
    found_by: FoundBy,
    node: Variant,
    step: GradedStep,
    *,
    origin: str | None = None,
    completion: tuple[int, ...] = (),
) -> SftExample:
    return SftExample(
        problem=pair.problem,
        answer=pair.answer,
        source=found_by,
        root=node.root,
        variant=node.id,
        origin=origin,
        step=step.number,
        completion=completion,
        columns=pair.columns,
    )
