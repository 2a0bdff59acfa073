import pytest

from ladder.data import load_problems
from ladder.domain import load_domain


@pytest.fixture
def load(tmp_path):
    def load(name, content=None, **options):
        if content is not None:
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return load_problems(str(tmp_path / name), load_domain("integration"), **options)

    return load


@pytest.fixture
def read(load):
    return lambda *arguments, **options: [problem.problem for problem in load(*arguments, **options)]
