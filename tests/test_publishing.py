"""The workflow and the images' pins. Building an image takes too long for a test."""

import subprocess
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]


def test_actionlint_finds_no_fault(tool):
    workflow = ROOT / ".github" / "workflows" / "ci.yaml"
    done = subprocess.run([tool("actionlint"), workflow], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


@pytest.mark.parametrize(
    ("file", "extra"), [("constraints.txt", "dev"), ("images/gpu/constraints.txt", "gpu")]
)
def test_every_dependency_is_pinned_within_its_range(file, extra):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    pairs = (line.split("==") for line in (ROOT / file).read_text().splitlines())
    pins = {canonicalize_name(name): version for name, version in pairs}

    for wanted in map(Requirement, [*project["dependencies"], *project["optional-dependencies"][extra]]):
        assert pins[canonicalize_name(wanted.name)] in wanted.specifier, wanted
