"""Unpacks an earlier release from git, to run beside today's code on the same libraries."""

import subprocess
import tarfile
import tomllib
from io import BytesIO
from pathlib import Path

ROOT = Path(__file__).parents[1]


def unpack(commit, folder, *more_paths):
    """With `folder/src` on PYTHONPATH, `ladder` is then that commit's."""
    command = ["git", "archive", commit, "pyproject.toml", "src", *more_paths]
    archive = subprocess.run(command, cwd=ROOT, capture_output=True, check=True)
    with tarfile.open(fileobj=BytesIO(archive.stdout)) as files:
        files.extractall(folder, filter="data")

    # Hide the installed package's entry points, which name modules that the release does not have.
    project = tomllib.loads((folder / "pyproject.toml").read_text())["project"]
    info = folder / f"src/ladder_kfp-{project['version']}.dist-info"
    info.mkdir()
    (info / "METADATA").write_text(f"Name: {project['name']}\nVersion: {project['version']}\n")
    domains = [f"{name} = {place}" for name, place in project["entry-points"]["ladder.domains"].items()]
    (info / "entry_points.txt").write_text("\n".join(["[ladder.domains]", *domains]))
