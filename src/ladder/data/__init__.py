"""Problems and their variants, and the reading of users' problem files."""

from ladder.data.problem_files import load_problems
from ladder.data.problems import GIVEN, HINTS, RULES, Hint, Problem, Status, Variant

__all__ = ["GIVEN", "HINTS", "RULES", "Hint", "Problem", "Status", "Variant", "load_problems"]
