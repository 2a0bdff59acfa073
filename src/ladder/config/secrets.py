"""The name by which `runs/export.py` still imports `find_secret`."""

from ladder.process.secrets import find_secret

__all__ = ["find_secret"]
