"""The two styles of prompt, and the filling of their templates."""

import re
from typing import Literal

Style = Literal["chat", "completion"]

PLACEHOLDER = re.compile(r"\{([a-z_]+)\}")


def fill(template: str, **values: str) -> str:
    """Replace each `{name}` that has a value. Other braces stay, so a template can hold LaTeX."""
    return PLACEHOLDER.sub(lambda match: values.get(match[1], match[0]), template)
