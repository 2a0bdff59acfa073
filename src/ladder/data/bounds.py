"""The names by which the commands still call `Domain.with_columns`."""

from ladder.data.problem_files import with_columns as between_bounds

__all__ = ["between_bounds", "with_bounds"]


def with_bounds(problem: str, *_: object) -> str:
    """`Worksheet.read` has joined the problem with its columns."""
    return problem
