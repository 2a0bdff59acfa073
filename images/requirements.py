"""Writes an image's requirements.txt and constraints.txt: `python3 images/requirements.py KIND FOLDER`."""

import sys
import tomllib
from pathlib import Path

# For an MLflow server on PostgreSQL: postgresql:// takes psycopg, and postgresql+psycopg2:// the other.
POSTGRES_DRIVERS = ["psycopg==3.3.11", "psycopg-binary==3.3.11", "psycopg2-binary==2.9.11"]

kind, folder = sys.argv[1], Path(sys.argv[2])
project = tomllib.loads(Path("pyproject.toml").read_text())["project"]
if kind == "cpu":
    requirements = project["dependencies"] + POSTGRES_DRIVERS
    constraints = Path("constraints.txt").read_text().splitlines() + POSTGRES_DRIVERS
elif kind == "gpu":
    requirements = project["dependencies"] + project["optional-dependencies"]["gpu"]
    constraints = Path("images/gpu/constraints.txt").read_text().splitlines()
else:
    sys.exit(f"KIND is {kind!r}. Give cpu or gpu.")
folder.mkdir(exist_ok=True)
(folder / "requirements.txt").write_text("\n".join(requirements) + "\n")
(folder / "constraints.txt").write_text("\n".join(constraints) + "\n")
