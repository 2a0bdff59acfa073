"""The two styles of prompt, what surrounds one in a chat, and the filling of their templates."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

Style = Literal["chat", "completion"]

PLACEHOLDER = re.compile(r"\{([a-z_]+)\}")

_NAME = r"[^\W\d][\w.\[\]-]*"
# As Jinja writes a placeholder, or as `str.format` does.
_ANY_PLACEHOLDER = re.compile(rf"\{{\{{ +{_NAME} +\}}\}}|\{{{_NAME}(?:![rsa]|:[<>^.\d]+[a-z]?)?\}}")
# A shell leaves `\n` and `\t` as they are, and neither is a command.
_COMMAND = re.compile(r"\\(?![nt]\b)[A-Za-z]+\*?(?:\[[^\]]*\])?")
_TAKES_AN_ARGUMENT = re.compile(rf"{_COMMAND.pattern}|[\^_]")
_SPACED_LETTER = re.compile(r" \{\w\}")


@dataclass(frozen=True)
class Chat:
    """What a chat template is given besides the user's message."""

    system: str | None = None
    template_kwargs: Mapping[str, Any] = field(default_factory=dict, hash=False)

    def messages(self, prompt: str) -> list[dict[str, str]]:
        system = [] if self.system is None else [{"role": "system", "content": self.system}]
        return [*system, {"role": "user", "content": prompt}]


def fill(template: str, **values: str) -> str:
    """Replace each `{name}` that has a value. Other braces stay, so a template can hold LaTeX."""
    return PLACEHOLDER.sub(lambda match: values.get(match[1], match[0]), template)


def placeholders(template: str) -> list[str]:
    r"""Return all that looks like a placeholder, with its braces. The `{x}` of `\boxed{x}` does not."""
    arguments = latex_arguments(template)
    return [match[0] for match in _ANY_PLACEHOLDER.finditer(template) if match.start() not in arguments]


def latex_arguments(text: str, *, only_certain: bool = False) -> set[int]:
    """Return the positions at which a brace would open an argument of a command, a power or an index.

    Certain are those that directly follow a command or another of its arguments.
    """
    starts = {match.end() for match in (_COMMAND if only_certain else _TAKES_AN_ARGUMENT).finditer(text)}
    open_braces: list[int] = []
    for position, character in enumerate(text):
        if character == "{":
            open_braces.append(position)
        may_skip = position in starts and not only_certain
        if may_skip and (character == "{" or _SPACED_LETTER.match(text, position)):
            starts.add(position + 1)  # as in `\boxed{{x}}` and `\sqrt {x}`
        if character == "}" and open_braces and open_braces.pop() in starts:
            starts.add(position + 1)  # as in `\frac{a}{b}`
    return starts
