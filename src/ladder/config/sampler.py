"""Where completions come from, outside training."""

from typing import Literal

from pydantic import PositiveInt

from ladder.config.section import Section


class SamplerConfig(Section):
    backend: Literal["transformers"] = "transformers"
    """What runs the model."""
    batch_size: PositiveInt = 64
    """With `transformers`, the most completions written at once."""
