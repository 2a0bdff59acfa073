from ladder import __version__ as ladder_version  # noqa: F401
from ladder.builtin.integration.domain import Integration


class Lines(Integration):
    """The domain of `tiny_config`: any line earns the format reward."""

    def extract_answer(self, reply):
        return reply
