"""From text to trees and back. Nothing here runs the text, and all of it takes time linear in its length."""

from ladder.integration.notation.parser import parse
from ladder.integration.notation.printer import show
from ladder.integration.notation.reading import read_answer, read_problem
from ladder.integration.notation.typesetting import mathml

__all__ = ["mathml", "parse", "read_answer", "read_problem", "show"]
