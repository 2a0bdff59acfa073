"""The verified answers, and the choice of those that a step's supervised loss takes."""

from collections.abc import Mapping, Sequence
from random import Random

from ladder.curriculum.findings import SftExample
from ladder.curriculum.likeness import Likeness, LikenessSampler, novelty

BITS_PER_CHARACTER = 0.1
BITS_PER_NEW_TOKEN = 0.6
# An answer takes several steps to learn, so a repeat costs less here than in a search for new ones.
REPEAT_WEIGHT = 0.7


class ReplayBuffer:
    """Keeps one SFT example for each problem, and prefers those that a test is likely to resemble.

    An example costs the negative log-likelihood of its problem, given the roots. An answer that is long, or
    cannot be copied from the problem, adds to that, as it is learnt more slowly.
    """

    def __init__(
        self, likeness: Likeness, examples: Mapping[str, SftExample], *, with_reasoning: bool
    ) -> None:
        """`examples` are by their problems' identities. `with_reasoning` trains only on whole rollouts."""
        self._likeness = likeness
        self.with_reasoning = with_reasoning
        self.examples = dict(examples)
        self._costs = {identity: self._cost(example) for identity, example in examples.items()}

    def add(self, identity: str, example: SftExample) -> None:
        """Of two examples for one problem, keep one that has a whole rollout, or else the cheaper."""
        old, cost = self.examples.get(identity), self._cost(example)
        if old is not None:
            if (not example.completion, cost) >= (not old.completion, self._costs[identity]):
                return
            example = example.model_copy(update={"uses": old.uses})
        self.examples[identity], self._costs[identity] = example, cost

    def draw(self, sampler: LikenessSampler, count: int, random: Random) -> list[SftExample]:
        """Draw examples to make new ones from. That does not count as training on them."""
        drawn = self._draw(list(self.examples), sampler, count, random)
        return [self.examples[identity] for identity in drawn]

    def draw_to_train(self, count: int, random: Random) -> list[SftExample]:
        """Draw a step's examples, in a random order, and count a use of each."""
        among = [
            key for key, example in self.examples.items() if example.completion or not self.with_reasoning
        ]
        uses = {example.problem: example.uses for example in self.examples.values()}
        sampler = LikenessSampler(self._likeness, uses, repeat_weight=REPEAT_WEIGHT)
        drawn = self._draw(among, sampler, count, random)
        random.shuffle(drawn)
        for identity in drawn:
            example = self.examples[identity]
            self.examples[identity] = example.model_copy(update={"uses": example.uses + 1})
        return [self.examples[identity] for identity in drawn]

    def _draw(self, among: Sequence[str], sampler: LikenessSampler, count: int, random: Random) -> list[str]:
        costs = [(self.examples[identity].problem, self._costs[identity]) for identity in among]
        return [among[at] for at in sampler.draw_by_cost(costs, count, random)]

    def _cost(self, example: SftExample) -> float:
        return (
            self._likeness.nll(example.problem)
            + BITS_PER_CHARACTER * len(example.answer)
            + BITS_PER_NEW_TOKEN * novelty(example.answer, example.problem)
        )
