"""The failure that becomes an `unverifiable` verdict."""


class UndecidedError(Exception):
    """The mathematics could not be settled. The message says why."""
