"""Checks a config before new work starts.

These checks are no part of `Config`'s validation, so a run that an earlier release stored still opens.
"""

from collections.abc import Iterable, Sequence

from ladder.config.keys import COLUMN, get
from ladder.config.loading import flatten
from ladder.config.run import Config
from ladder.errors import LadderError
from ladder.process.secrets import find_secret
from ladder.prompts import placeholders

_SOLVING = ("{problem}",)
_WRITING = ("{problem}", "{count}", "{effect}", "{transformations}", "{persona}")
_LIBRARY = ("{count}", "{effect}", "{examples}")
# For each text that a model is shown, the placeholders that ladder fills.
_FILLED = {
    "prompt.solve": _SOLVING,
    "prompt.system": (),
    "variants.writer.prompt": _WRITING,
    "variants.writer.system": (),
    "variants.library.prompt": _LIBRARY,
    "ttrl.writer_prompt": _WRITING,
}

# All that one of these counts is in memory at once, or is a thread or a process.
LIMITS = {
    "evaluation.samples": 10_000,
    "ttrl.samples": 10_000,
    "train.group_size": 10_000,
    "variants.probe.attempts": 10_000,
    "variants.probe.first_attempts": 10_000,
    "variants.per_prompt": 10_000,
    "variants.per_root": 1_000_000,
    "variants.top_ups": 100,
    "ttrl.variants": 1_000_000,
    "train.problems_per_step": 100_000,
    "ttrl.problems_per_step": 100_000,
    "train.hindsight.pairs_per_step": 100_000,
    "train.hindsight.vary": 100_000,
    "train.hindsight.combine": 100_000,
    "sampler.concurrency": 4096,
    "variants.writer.sampler.concurrency": 4096,
    "verifier.workers": 1024,
    "train.cpu_processes": 1024,
}


def check_config(config: Config) -> None:
    """Refuse the settings, or the prompts of the domain, which this loads."""
    check_settings(config)
    _check_domain_prompts(config)


def check_settings(config: Config) -> None:
    """Refuse what can be seen without the domain's code."""
    refuse_secrets(flatten(config.model_dump()).items())
    for key, filled in _FILLED.items():
        _check_placeholders(key, get(config, key) or "", filled)
    for persona in config.variants.personas or ():
        _check_placeholders("variants.personas", persona, ())
    for key, limit in LIMITS.items():
        count = get(config, key)
        if count and count > limit:
            raise LadderError(f"{key} is {count:,}. Give at most {limit:,}.")


def refuse_secrets(settings: Iterable[tuple[str, object]]) -> None:
    for key, value in settings:
        # A file's column may be called `key`, and the setting's value is then only our name for it.
        is_of_columns = f"{key}.".startswith(COLUMN)
        found = find_secret("data.columns", f"{key} {value}") if is_of_columns else find_secret(key, value)
        if found:
            raise LadderError(
                f"{found} looks like a secret, and a config is stored and logged. Keep it in an environment "
                "variable, which a domain's code can read and a sampler's `key_variable` can name. If it is "
                "no secret, rename it."
            )


def _check_domain_prompts(config: Config) -> None:
    """Only the prompts that the config neither replaces nor leaves unused count."""
    prompts, variants = config.load_domain().prompts, config.variants
    used: dict[str, Sequence[str]] = {}
    if not config.prompt.solve:
        used[f"solve_{config.prompt.style}"] = _SOLVING
    if variants.rule_share < 1:
        writing = f"write_{variants.writer.style or config.prompt.style}"
        if not variants.writer.prompt:
            used[writing] = _WRITING
        shows_library = "{transformations}" in (variants.writer.prompt or getattr(prompts, writing))
        if shows_library and variants.library.source == "model" and not variants.library.prompt:
            used["write_library"] = _LIBRARY
    for name, filled in used.items():
        _check_placeholders(f"The domain's prompt {name}", getattr(prompts, name), filled)


def _check_placeholders(where: str, template: str, filled: Sequence[str]) -> None:
    for placeholder in placeholders(template):
        if placeholder not in filled:
            fills = f"only {', '.join(filled)}" if filled else "no placeholder"
            raise LadderError(
                f"{where} has {placeholder}, which the model would get as it is: ladder fills {fills} there. "
                f"Take it out, or if you mean those braces, write {{ {placeholder.strip('{ }')} }}."
            )
