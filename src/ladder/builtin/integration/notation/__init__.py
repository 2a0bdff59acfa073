"""From text to trees and back. Nothing here runs the text, and all of it takes time linear in its length."""

from ladder.builtin.integration.notation.parser import parse
from ladder.builtin.integration.notation.printer import show
from ladder.builtin.integration.notation.reading import read_answer, read_problem
from ladder.builtin.integration.notation.typesetting import mathml

__all__ = ["mathml", "parse", "read_answer", "read_problem", "show"]
