import re
from contextlib import contextmanager
from pathlib import Path
from random import Random

import pytest

from ladder.config import Config
from ladder.data import Problem
from ladder.sampling.sampler import Completion
from ladder.storage.files import write_records

SUMS = Path(__file__).with_name("sums")


@pytest.fixture
def sums(monkeypatch):
    """Installs the domain `sums`, for this process and its children."""
    monkeypatch.syspath_prepend(SUMS)
    monkeypatch.setenv("PYTHONPATH", str(SUMS), prepend=":")


@pytest.fixture
def configure(sums):
    def config(style="chat", **variants):
        return Config.model_validate(
            {
                "model": "pupil",
                "domain": "sums",
                "data": {"train": "roots", "test": "test"},
                "prompt": {"style": style},
                "verifier": {"workers": 1},
                "variants": {"per_root": 30, "top_ups": 0, "library": {"source": "shipped"}} | variants,
            }
        )

    return config


class Pupil:
    """A model that can add two numbers, and three half of the time. Its variants drop a term."""

    def __init__(self):
        self.requests, self.opened, self.tokens = [], [], 0
        self.calls_left = None

    def sample(self, requests):
        if self.calls_left is not None:
            if not self.calls_left:
                raise KeyboardInterrupt
            self.calls_left -= 1
        self.requests += requests
        groups = [
            [self._reply(request.prompt, Random(f"{request.seed} {draw}")) for draw in range(request.count)]
            for request in requests
        ]
        self.tokens += sum(len(text) for group in groups for text in group)
        return [[Completion(text, False, len(text)) for text in group] for group in groups]

    def _reply(self, prompt, random):
        if prompt.startswith("List"):
            return "\n".join(f"{place}. Make term {place} {prompt.split()[-1]}" for place in range(1, 8))
        terms = re.findall(r"\d+(?: \+ \d+)*", prompt)[-1].split(" + ")
        if prompt.startswith("What"):
            is_right = random.random() < (4 - len(terms)) / 2
            return f"<answer>{sum(map(int, terms)) + (not is_right)}</answer>"
        shorter = [" + ".join(random.sample(terms, max(1, len(terms) - 1))) for _ in range(10)]
        return "".join(f"<variant>{text}</variant>" for text in shorter) if "As " in prompt else shorter[0]


@pytest.fixture
def pupil(monkeypatch):
    model = Pupil()

    @contextmanager
    def open_sampler(name, _):
        model.opened.append(name)
        yield model

    monkeypatch.setattr("ladder.curriculum.generation.open_sampler", open_sampler)
    return model


@pytest.fixture
def problem_file(tmp_path):
    def write(name, *texts):
        path = tmp_path / f"{name}.jsonl"
        write_records(path, [Problem(id=f"{name}{n}", problem=text) for n, text in enumerate(texts, start=1)])
        return path

    return write
