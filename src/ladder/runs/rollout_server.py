"""The server at `train.rollouts.url` holds one training's weights, and keeps them. It can serve no other."""

from collections.abc import Collection
from urllib.parse import urlsplit

from ladder.config import Config
from ladder.errors import LadderError
from ladder.evaluation.arms import control_sizes

THIS_MACHINE = ("localhost", "127.0.0.1", "::1", "0.0.0.0")


def check_samplers(config: Config) -> None:
    """A server under another name gets past this, and is then known by the label on its weights."""
    if not (url := config.train.rollouts.url):
        return
    for key, sampler in {
        "sampler": config.sampler,
        "variants.writer.sampler": config.variants.writer.sampler,
    }.items():
        if sampler and sampler.url and _server(sampler.url) == _server(url):
            raise LadderError(
                f"{key}.url is the server at train.rollouts.url, whose weights training replaces, so trained "
                f"weights would pass for the untrained model. Give {key} another server or backend."
            )


def check_parallel_trainings(config: Config, stages: Collection[str]) -> None:
    """A pipeline trains its arms, and its unsolved problems, side by side."""
    has_arms = "train" in stages and control_sizes(config.controls)
    if config.train.rollouts.url and (has_arms or "ttrl" in stages):
        raise LadderError(
            f"A pipeline runs {'the controls' if has_arms else 'test-time RL'} as several trainings at once, "
            "which would overwrite each other's weights at train.rollouts.url. Set it to null, for a vLLM on "
            "each pod's own GPUs, or use `ladder run`, which takes them in turn."
        )


def _server(url: str) -> tuple[str | None, int]:
    parts = urlsplit(url)
    host = "localhost" if parts.hostname in THIS_MACHINE else parts.hostname
    return host, parts.port or (443 if parts.scheme == "https" else 80)
