"""Rewrites the table of keys at the end of config.md from the config model."""

import json
from pathlib import Path
from typing import get_args

from pydantic import BaseModel

from ladder.config import Config
from ladder.config.admission import LIMITS
from ladder.config.keys import keys

PAGE = Path(__file__).with_name("config.md")
HEADING = "## Keys\n"
# It repeats the keys of `sampler`.
NOT_EXPANDED = "variants.writer.sampler."


def table():
    lines = ["| Key | Default | Meaning |", "|---|---|---|"]
    for key, field in keys(Config):
        kinds = (field.annotation, *get_args(field.annotation))
        is_section = any(isinstance(kind, type) and issubclass(kind, BaseModel) for kind in kinds)
        if key.startswith(NOT_EXPANDED) or (is_section and not field.description):
            continue
        default = "required" if field.is_required() else f"`{json.dumps(field.default)}`".replace('"', "")
        limit = f" At most {LIMITS[key]:,}." if key in LIMITS else ""
        lines.append(f"| `{key}` | {default} | {field.description}{limit} |")
    return "\n".join(lines)


def page():
    return f"{PAGE.read_text(encoding='utf-8').partition(HEADING)[0]}{HEADING}\n{table()}\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
