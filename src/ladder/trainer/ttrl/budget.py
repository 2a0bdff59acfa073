"""The one budget of tokens that each search has for a problem. The config fixes it before either starts."""

from bisect import bisect_left
from dataclasses import dataclass
from math import ceil

from ladder.config import Config
from ladder.curriculum.most_replies import probes_per_tree, writers_replies
from ladder.grading.attempts import Attempt

# The metric of a step that says what the steps and tries have been charged so far.
SEARCH_TOKENS = "search/tokens"


@dataclass
class Budget:
    """A search's account. Both searches charge their replies one by one, in the order of asking.

    A reply that begins within the budget counts whole, and the rest of its batch does not count. So how the
    replies were batched changes no result.
    """

    tokens: float
    spent: int = 0
    solution: Attempt | None = None
    """The first verified answer to the target, which ends the search."""

    @property
    def left(self) -> float:
        return self.tokens - self.spent

    @property
    def is_over(self) -> bool:
        return self.solution is not None or self.left <= 0

    def charge(self, attempt: Attempt, *, is_at_target: bool = True) -> None:
        if self.is_over:
            return
        self.spent += max(attempt.tokens, 1)  # Empty replies must end a search too.
        if is_at_target and attempt.is_correct:
            self.solution = attempt


def token_budget(config: Config) -> int:
    """Return `ttrl.tokens`, or else the most that the tree, the steps and the tries can take.

    No smaller default is sure to pay for every step, as training may lengthen the replies up to their limit.
    `config` is from `ttrl_config`.
    """
    if config.ttrl.tokens:
        return config.ttrl.tokens
    steps, tries = config.train.steps, ceil(config.train.steps / config.ttrl.every)
    return most_for_the_tree(config) + steps * most_for_a_step(config) + tries * most_for_a_try(config)


def with_affordable_tree(config: Config) -> Config:
    """Shrink the tree until it is sure to leave the tokens for a step and a try.

    Writing cannot stop at a given token, and a tree that no step trains on is wasted.
    """

    def is_too_large(sized: Config) -> bool:
        return not pays_for_a_step(config, token_budget(config) - most_for_the_tree(sized))

    def with_variants(count: int) -> Config:
        return config.replace({"variants.per_root": count})

    if not config.ttrl.tokens or not is_too_large(config):
        return config
    counts = range(config.variants.per_root)
    largest = bisect_left(counts, True, key=lambda count: is_too_large(with_variants(count))) - 1
    if largest > 0:
        return with_variants(largest)
    # Any other growth would still probe the target.
    return config.replace({"variants.per_root": 0, "variants.growth": "blind"})


def most_for_the_tree(config: Config) -> int:
    writing = writers_replies(config, 1) * config.variants.writer.max_new_tokens
    return writing + probes_per_tree(config.variants) * config.prompt.max_new_tokens


def most_for_a_step(config: Config) -> int:
    return config.train.problems_per_step * config.train.group_size * config.prompt.max_new_tokens


def most_for_a_try(config: Config) -> int:
    return (1 + config.ttrl.samples) * config.prompt.max_new_tokens


def pays_for_a_step(config: Config, tokens: float) -> bool:
    """Whether so many tokens are sure to pay for one more step, and for a last try after it."""
    return tokens >= most_for_a_step(config) + most_for_a_try(config)
