"""Measures difficulty: how often the policy solves a problem."""

from collections.abc import Sequence
from dataclasses import dataclass

from ladder.config.variants import ProbeConfig
from ladder.problems import Problem, Variant
from ladder.sampling.sampler import Sampler
from ladder.seeds import derive_seed
from ladder.solver import Solver


@dataclass(frozen=True)
class Probed:
    variants: tuple[Variant, ...]
    tokens: int


@dataclass(frozen=True)
class Prober:
    solver: Solver
    policy: Sampler
    settings: ProbeConfig
    seed: int

    def probe(self, variants: Sequence[Variant]) -> Probed:
        """Return the variants with their pass rates. Only the verifier grades: no answer key is used."""
        groups = self.solver.attempt(
            self.policy,
            [Problem(id=variant.id, problem=variant.problem) for variant in variants],
            count=self.settings.attempts,
            temperature=self.settings.temperature,
            seed=derive_seed(self.seed, "probe"),
        )
        rates = [sum(bool(attempt.verdict) for attempt in group) / len(group) for group in groups]
        return Probed(
            tuple(v.model_copy(update={"pass_rate": rate}) for v, rate in zip(variants, rates, strict=True)),
            tokens=sum(attempt.completion.tokens for group in groups for attempt in group),
        )
