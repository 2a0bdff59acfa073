import json

import pytest

from ladder.config import load_config
from ladder.data import load_problems
from ladder.domain import load_domain
from ladder.runs.plan import plan

DOMAINS = """
import ladder

class Marked(ladder.Domain):
    def read_answer(self, text):
        working, mark, key = text.rpartition("####")
        return key.strip(), working.strip() if mark else None

    def verify(self, problem, answer, reference):
        return answer == reference

def keyed(problem, answer, reference):
    return answer == reference

def like_the_solution(problem, answer, solution):
    return answer == solution

def tested(problem, answer, test_list):
    return answer in test_list

def completed(problem, answer, prompt, test, entry_point):
    return entry_point in prompt + answer
"""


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


@pytest.fixture
def planned(tmp_path):
    """Plan a run whose three sets are one file, of that text or of those rows as JSON."""
    (tmp_path / "mine.py").write_text(DOMAINS)

    def planned(content, *settings, domain="keyed", stored=None, name="rows"):
        (tmp_path / name).write_text(content if isinstance(content, str) else json.dumps(content))
        files = [f"data.{role}={tmp_path / name}" for role in ("train", "test", "validation")]
        own = [f"domain={tmp_path}/mine.py:{domain}", "verifier.needs=[]", "prompt.max_new_tokens=8"]
        return plan(load_config("smoke", [*own, *files, *settings]), stored)

    return planned
