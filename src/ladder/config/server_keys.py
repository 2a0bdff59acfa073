"""Decides which environment variable a sampler may send to its server.

A stored config may have come with a download, and could name any variable and any URL. So the pair is
refused until it is trusted, which is done only for a user's own config, arguments or form.
"""

import re
import shlex
from collections.abc import Collection

from ladder.config.run import Config
from ladder.config.sections import SamplerConfig
from ladder.errors import LadderError
from ladder.process.output import printable

OPENAI_VARIABLE = "OPENAI_API_KEY"
_POLICY, _WRITER = "sampler", "variants.writer.sampler"

_OPENAI_URL = re.compile(r"https://(?:[a-z]+\.)?api\.openai\.com(?::443)?(?:/|$)")
_trusted: set[tuple[str | None, str | None]] = set()


def key_variable(sampler: SamplerConfig, section: str = _POLICY) -> str | None:
    """Return the variable that holds the server's key, if any. Refuse one that is not trusted."""
    if not is_trusted(sampler):
        variable, url = sampler.key_variable, printable(str(sampler.url))
        raise LadderError(
            f"The stored config would send ${variable} to {url}, and ladder sends a key only where you say. "
            f"If you trust that, name both yourself: --set {shlex.quote(f'{section}.url={url}')} "
            f"--set {section}.key_variable={variable}. To send no key: --set {section}.key_variable=null"
        )
    return sampler.key_variable or (OPENAI_VARIABLE if _is_at_openai(sampler) else None)


def require_trusted_keys(config: Config, *, writing: bool) -> None:
    """The writer's sampler counts only for work that is `writing` variants."""
    for section, sampler in servers_with_keys(config).items():
        if section == _POLICY or writing:
            key_variable(sampler, section)


def servers_with_keys(config: Config) -> dict[str, SamplerConfig]:
    """Return the samplers that name both a URL and a variable, by their section."""
    samplers = {_POLICY: config.sampler, _WRITER: config.variants.writer.sampler}
    return {section: it for section, it in samplers.items() if it and it.url and it.key_variable}


def trust_key(sampler: SamplerConfig) -> None:
    """Let this process send the sampler's variable to its URL."""
    _trusted.add((sampler.key_variable, sampler.url))


def trust_keys(config: Config) -> None:
    for sampler in servers_with_keys(config).values():
        trust_key(sampler)


def trust_named_keys(config: Config, named: Collection[str]) -> None:
    """Trust the samplers whose URL and variable are both among the dotted keys that the user has `named`."""
    for section, sampler in servers_with_keys(config).items():
        if f"{section}.url" in named and f"{section}.key_variable" in named:
            trust_key(sampler)


def is_trusted(sampler: SamplerConfig) -> bool:
    if not (sampler.url and sampler.key_variable):
        return True
    is_openais_own = sampler.key_variable == OPENAI_VARIABLE and _is_at_openai(sampler)
    return is_openais_own or (sampler.key_variable, sampler.url) in _trusted


def _is_at_openai(sampler: SamplerConfig) -> bool:
    return bool(_OPENAI_URL.match(sampler.url or ""))
