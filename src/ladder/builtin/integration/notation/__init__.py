r"""From text to trees and back. Nothing here runs the text, and all of it takes time linear in its length.

In an answer, `\{x + 1\}` and `[x^2]` are brackets unless the integrand has floor, ceiling or frac.
`2\frac12 x` is a product, and `EllipticF(x, m)` is Mathematica's. A sum of integrals is shown as one integral
over the first one's bounds, so bounds that differ must be finite.
"""

from ladder.builtin.integration.notation.parser import parse
from ladder.builtin.integration.notation.printer import show
from ladder.builtin.integration.notation.reading import read_answer, read_problem
from ladder.builtin.integration.notation.typesetting import mathml

__all__ = ["mathml", "parse", "read_answer", "read_problem", "show"]
