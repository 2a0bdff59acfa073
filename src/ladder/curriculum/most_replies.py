"""The most replies that growing trees can take, by the config alone."""

from math import ceil

from ladder.config import Config
from ladder.config.sections import VariantsConfig
from ladder.curriculum.sources.library import EFFECTS
from ladder.curriculum.sources.model_writer import Recipe


def model_writes(config: Config) -> bool:
    return config.variants.rule_share < 1 and config.variants.per_root > 0 and not config.verifier.needs


def writers_replies(config: Config, roots: int) -> int:
    """The model is counted for the rules' share too, which falls to it where they run out."""
    if not (model_writes(config) and roots):
        return 0
    settings = config.variants
    per_reply = settings.per_prompt if (settings.writer.style or config.prompt.style) == "chat" else 1
    replies = roots * sum(ceil(budget / per_reply) for budget in _level_budgets(settings))
    if settings.library.source == "model" and Recipe(config, config.load_domain()).uses_library:
        replies += len(EFFECTS)
    return replies


def probes_per_tree(settings: VariantsConfig) -> int:
    if settings.growth == "blind":
        return 0
    share = settings.probe.share if settings.growth == "adaptive" else 1
    return settings.probe.attempts * (1 + sum(ceil(budget * share) for budget in _level_budgets(settings)))


def _level_budgets(settings: VariantsConfig) -> list[int]:
    """Each top-up counts at its largest."""
    each, extra = divmod(settings.per_root, settings.depth)
    return [each + 1] * extra + [each] * (settings.depth - extra) + [settings.per_root] * settings.top_ups
