"""One validated model of a run's settings. It imports without torch."""

from ladder.config.loading import load_config
from ladder.config.run import Config

__all__ = ["Config", "load_config"]
