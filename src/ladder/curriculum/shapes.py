"""Keys that similar problems share, from the finest to the coarsest. They are made from the text alone.

| Key | Of `x**2*sin(3*x) - 5*x` |
|---|---|
| template | `x**0*sin(x) - 0*x 2` |
| shape | `x**0*sin(x) - 0*x` |
| skeleton | `x*sin(x) + x` |
"""

import re

NUMBER = re.compile(r"\d+")
WHOLE_EXPONENT = re.compile(r"(?<=\*\*)\d+")

# These two are for text in which every number is 0.
_SCALED_ARGUMENT = re.compile(r"\((-?)(?:0\*([a-z])|([a-z])/0)\)")
_EXPONENT_OR_COEFFICIENT = re.compile(r"\*\*(0|\(-?0(/0)?\))|0\*(?!\*)|/0(?!\*\*)")


def template(text: str) -> str:
    """Return the shape and its whole exponents. Another exponent often needs another form of answer."""
    return " ".join([shape(text), *WHOLE_EXPONENT.findall(text)])


def shape(text: str) -> str:
    """Return the text with every number replaced by 0, and with `(x)` for `(3*x)` or `(x/3)`."""
    return _SCALED_ARGUMENT.sub(r"(\1\2\3)", NUMBER.sub("0", text))


def skeleton(text: str) -> str:
    """Return the shape without its exponents, coefficients and signs."""
    return _EXPONENT_OR_COEFFICIENT.sub("", shape(text)).replace(" - ", " + ").replace("-", "")
