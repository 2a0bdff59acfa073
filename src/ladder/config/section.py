"""The base of every part of the config."""

from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict


class Section(BaseModel):
    """Refuses unknown keys. The docstring under each key is its entry in docs/config.md."""

    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True, allow_inf_nan=False)


def _shows_the_problem(template: str) -> str:
    if "{problem}" not in template:
        raise ValueError("a prompt needs {problem} where the problem goes")
    return template


ProblemTemplate = Annotated[str, AfterValidator(_shows_the_problem)]
