"""The sources that apply the domain's rules, `rewrite` and `neighbours`, and need no model."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest
from random import Random

from ladder.config import Config
from ladder.curriculum.domain_pool import call
from ladder.curriculum.proposals import Level, Proposal, child_of
from ladder.curriculum.sources.base import GradedStep, TrainingSource
from ladder.data import RULES, Variant
from ladder.domain import Effect, LoadedDomain, Rewrite

# Growth proposes this many rewrites for each variant that it wants, as many are in a tree already.
REWRITES_PER_VARIANT = 4


@dataclass(frozen=True)
class RuleWriter:
    """Before training, writes a share of each level: a rewrite of each parent in turn."""

    domain: LoadedDomain
    share: float

    def propose(self, levels: Sequence[Level]) -> list[Proposal]:
        proposals = []
        for level in levels:
            budget = round(level.budget * self.share)
            variants = self._rewrites(level)[:budget] if budget else []
            proposals.append(Proposal(variants, spent=len(variants)))
        return proposals

    def _rewrites(self, level: Level) -> list[Variant]:
        random = Random(level.seed)
        by_parent = []
        for parent in level.parents:
            rewrites = list(self.domain.call("rewrite", parent.problem, columns=parent.columns))
            by_parent.append(random.sample(rewrites, len(rewrites)))
        variants: dict[str, Variant] = {}
        for turn in zip_longest(*by_parent):
            for parent, rewrite in zip(level.parents, turn, strict=True):
                if rewrite is None or rewrite.problem in variants:
                    continue
                if rewrite.problem not in level.tried and rewrite.problem not in level.taken:
                    variants[rewrite.problem] = _variant(parent, rewrite, "easier")
        return list(variants.values())


class Growth(TrainingSource):
    """In training, grows easier variants under a problem that no rollout solved, and others if all did."""

    @staticmethod
    def is_enabled(config: Config) -> bool:
        return config.train.growth is not None

    def propose(self, step: GradedStep) -> list[Proposal]:
        settings = self.train.growth
        assert settings
        wanted, calls = [], []
        for group in step.groups:
            if 0 < group.pass_rate < 1 or group.variant.depth >= settings.depth:
                continue
            method, count = ("neighbours", settings.harder) if group.solved else ("rewrite", settings.easier)
            if count and self.pool.has(method):
                wanted.append((group.variant, count))
                calls.append(call(method, group.variant))

        proposals = []
        for (parent, count), result in zip(wanted, self.pool.map(calls), strict=True):
            rewrites = list(result or ())
            chosen = step.random.sample(rewrites, min(len(rewrites), REWRITES_PER_VARIANT * count))
            variants = [_variant(parent, rewrite, rewrite.effect) for rewrite in chosen]
            proposals.append(Proposal(variants, limit=count))
        return proposals


def _variant(parent: Variant, rewrite: Rewrite, effect: Effect) -> Variant:
    return child_of(
        parent,
        rewrite.problem,
        writer=RULES,
        effect=effect,
        transformations=(rewrite.rule,),
        columns=rewrite.columns,
    )
