"""Turns a command line into the fields of a pipeline's form, and refuses what no pod could use."""

import json
import shlex
from collections.abc import Sequence
from pathlib import Path

from ladder.config import Config
from ladder.config.admission import check_settings, refuse_secrets
from ladder.config.grid import combinations, read_grid, split_sweep
from ladder.config.loading import PRESETS, read_as_written, read_overrides
from ladder.config.server_keys import require_trusted_keys
from ladder.data.data_sets import HUB
from ladder.domain import reward_functions
from ladder.domain.code import is_code, require_in_image, require_trust
from ladder.errors import LadderError
from ladder.runs.location import locate, read_stored, stored_config
from ladder.runs.plan import ROLES
from ladder.storage.s3 import is_s3

# Parameters travel in the workflow's manifest and in each task's command line.
MAX_FIELD_BYTES = 10_000


def form_fields(
    source: str,
    overrides: Sequence[str],
    out: str | None,
    from_run: str | None = None,
    sweep: Sequence[str] = (),
    seeds: str | None = None,
) -> dict[str, str | int]:
    """A preset or a URI goes by name. A file on this machine goes as JSON, with the overrides applied."""
    folders = {name: folder for name, folder in (("out", out), ("from", from_run)) if folder}
    # KFP stores the fields before a pod has checked them.
    refuse_secrets([("The config's URI", source), *folders.items(), *read_overrides(overrides)])
    for name, folder in folders.items():
        if not is_s3(folder):
            raise LadderError(f"--{name} is {folder!r}, which the pods cannot reach. Give an s3:// URI.")
    fields: dict[str, str | int] = {"preset": source, "overrides": shlex.join(overrides)}
    grid = read_grid(sweep, seeds)
    if grid:
        fields |= {"sweep": " ".join(sweep), "seeds": seeds or ""}
        if split_sweep(" ".join(sweep)) != [text.strip() for text in sweep]:
            raise LadderError(
                "--sweep: write KEY=A,B with no space before `=`, and quote a value that holds one."
            )
    if not is_s3(source):
        for settings in combinations(grid):
            config, _ = locate(source, [*overrides, *settings.items()], None)
            check_settings(config)
            _check_reachable(config)
        if source not in PRESETS:
            # The overrides go again, to win over the form's defaults.
            fields["preset"] = _as_written(source) if grid else config.model_dump_json(exclude_unset=True)
    if any(len(str(text).encode()) > MAX_FIELD_BYTES for text in fields.values()):
        raise LadderError(
            f"The config is over {MAX_FIELD_BYTES:,} bytes. Copy it to S3 as a YAML file, and submit its URI."
        )
    return fields | folders


def _as_written(source: str) -> str:
    """Which of a preset's values lapse may differ between a sweep's runs, so the pods have to decide that."""
    stored = stored_config(source)
    settings = read_stored(stored) if stored else read_as_written(source)
    refuse_secrets(settings.items())
    return json.dumps(settings, default=str)


def _check_reachable(config: Config) -> None:
    require_in_image(*config.code)
    require_trust(config.domain)  # The pods run whatever code the form names.
    for source in config.train.rewards.functions:
        reward_functions.require_trust(source)
    require_trusted_keys(config, writing=True)
    # A module may be in the image alone.
    shipped = {} if is_code(config.domain) else config.load_domain().problem_sets
    for role in (*ROLES, "variants"):
        source = getattr(config.data, role)
        if not source or is_s3(source) or source.startswith(HUB):
            continue
        if source not in shipped and f"{source}-{role}" not in shipped:
            raise _unreadable(f"data.{role}", source)
    for key, model in {"model": config.model, "variants.writer.model": config.variants.writer.model}.items():
        if model and Path(model).expanduser().is_dir():
            raise _unreadable(key, model)
    library = config.variants.library.source
    if Path(library).expanduser().is_file():
        raise _unreadable("variants.library.source", library, "Give `model` or `shipped`.")


def _unreadable(key: str, value: str, remedy: str = "Copy it to S3, and give its URI.") -> LadderError:
    return LadderError(f"{key} is {value!r}, which the pods cannot read. {remedy}")
