"""Made-up rollouts with the lengths of a GPU preset, and the work of a step on them, by count.

The lengths are assumed, not measured: log-normal, cut off at the preset's limit, and alike within a group.
"""

import random
from dataclasses import dataclass

from ladder.config import load_config
from ladder.trainer.packing import Pack, assign_packs

OPENING, PROBLEM = 80, (20, 50)
"""The tokens that all prompts start with, and the least and most that a problem adds."""
GROUP = 8
END = 0


@dataclass(frozen=True)
class Workload:
    median: int
    """Of the completions' lengths."""
    spread: float
    """The deviation of their logarithm, between problems and again between attempts."""
    hidden: int
    """The real model's width."""
    pairs_a_token: int
    """The pairs of tokens that its attention handles with the arithmetic that its weights spend on one."""


WORKLOADS = {
    "llama-3b": Workload(median=400, spread=0.4, hidden=3072, pairs_a_token=18_700),
    "mit-bee": Workload(median=3000, spread=0.5, hidden=3584, pairs_a_token=35_200),
}


@dataclass(frozen=True)
class Script:
    """A row for each attempt. Of each two groups with the same lengths, one has equal rewards."""

    prompts: list[list[int]]
    completions: list[list[int]]
    rewards: list[float]

    def is_equal(self, row):
        return len(set(self.rewards[row - row % GROUP :][:GROUP])) == 1

    def rollouts(self, *_):
        return {"prompt_ids": self.prompts, "completion_ids": self.completions, "logprobs": None}


def script(workload, *, groups, limit, seed, vocabulary=256):
    draw = random.Random(seed)
    # The words have a generator of their own, so that the lengths do not depend on the vocabulary.
    write = random.Random(f"words {seed}")

    def words(count):
        return write.choices(range(1, vocabulary), k=count)

    opening, made = words(OPENING), Script([], [], [])
    for _ in range(groups // 2):
        problem, median = draw.randint(*PROBLEM), workload.median * draw.lognormvariate(0, workload.spread)
        lengths = [round(median * draw.lognormvariate(0, workload.spread)) for _ in range(GROUP)]
        for right in (0, draw.randint(1, GROUP - 1)):
            made.prompts.extend([opening + words(problem)] * GROUP)
            made.completions.extend([*words(length - 1), END][:limit] for length in lengths)
            made.rewards.extend(float(attempt < right) for attempt in range(GROUP))
    return made


@dataclass(frozen=True)
class Counts:
    attention: float
    """The pairs of tokens that attention computes, over those of the sequences alone."""
    busiest: float
    """The work of each update's busiest rank, over the mean."""
    in_lockstep: float
    """The same for each pass, as FSDP has all ranks wait for the dearest pack."""


def count_work(preset, *, kl, ranks=8, updates=None, seed=0):
    """Deal a step's first `updates` as the trainer does. Work is arithmetic at the real model's shape."""
    config, workload = load_config(preset, ["data.train=-", "data.test=-"]), WORKLOADS[preset]
    train = config.train
    made = script(workload, groups=train.problems_per_step, limit=config.prompt.max_new_tokens, seed=seed)
    order = random.Random(seed).sample(range(len(made.rewards)), len(made.rewards))
    pairs = alone = busiest = in_lockstep = total = 0
    for update in range(updates or train.updates_per_step):
        rows = [row for row in order[update :: train.updates_per_step] if kl or not made.is_equal(row)]
        sequences = [(*made.prompts[row], *made.completions[row]) for row in rows]
        dealt = assign_packs(sequences, ranks=ranks, max_tokens=train.tokens_per_pass, width=workload.hidden)
        packs = [[Pack([sequences[index] for index in pack]) for pack in own] for own in dealt]
        work = [[len(pack.tree) + _pairs(pack) / workload.pairs_a_token for pack in own] for own in packs]
        pairs += sum(_pairs(pack) for own in packs for pack in own)
        alone += sum((len(tokens) - 1) ** 2 / 2 for tokens in sequences)
        busiest += max(map(sum, work))
        in_lockstep += sum(map(max, zip(*work, strict=True)))
        total += sum(map(sum, work))
    return Counts(pairs / alone, busiest * ranks / total, in_lockstep * ranks / total)


def _pairs(pack):
    if pack.paths and pack.takes_mask:
        return len(pack.tree) ** 2
    return sum(len(path) ** 2 / 2 for path in pack.paths)
