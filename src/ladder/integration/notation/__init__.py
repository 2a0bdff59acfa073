"""From text to trees and back. Nothing here runs the text, and all of it takes time linear in its length."""

from ladder.integration.notation.parser import parse
from ladder.integration.notation.printer import show
from ladder.integration.notation.reading import read_answer, read_problem

__all__ = ["parse", "read_answer", "read_problem", "show"]
