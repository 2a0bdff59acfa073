"""Problems and their variants, and the reading of users' problem files."""

from ladder.data.problem_files import load_problems
from ladder.data.problems import GIVEN, RULES, Problem, Status, Variant

__all__ = ["GIVEN", "RULES", "Problem", "Status", "Variant", "load_problems"]
