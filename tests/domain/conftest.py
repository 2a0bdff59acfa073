from textwrap import dedent

import pytest

from ladder.config import load_config


@pytest.fixture
def mine(tmp_path):
    """Write the source to a file, and return a config whose domain is the thing of that name in it."""

    def configure(source, *overrides, name="check"):
        (tmp_path / "mine.py").write_text(dedent(source))
        settings = {"model": "-", "verifier": {"workers": 1}}
        return load_config(settings, [f"domain={tmp_path / 'mine.py'}:{name}", *overrides])

    return configure
