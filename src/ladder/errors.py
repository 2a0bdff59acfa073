"""Failures that a user can mend. The command line prints them without a traceback."""


class LadderError(Exception):
    """Says what was wrong, where, and what to do."""


class UnreadableError(LadderError):
    """Text that is not a problem, or not an answer, of the domain."""


class NotADomainError(LadderError):
    """A class that does not subclass `Domain`. No work starts with it, but its stored runs still open."""


class NewerFormatError(LadderError):
    """A stored file that a later release wrote. It is not damaged, and must not be replaced."""


class OutageError(LadderError):
    """A server that does not answer, and may yet."""


def first_line(error: Exception) -> str:
    """Return the start of a library's error: one line, or two if the first ends in a colon."""
    first, *rest = (line.strip() for line in str(error).strip().split("\n"))
    return " ".join([first, *rest[:1]]) if first.endswith(":") else first
