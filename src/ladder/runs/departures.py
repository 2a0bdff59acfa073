"""Finds where a preset, or a run that extends it, departs from the paper's experiment in `paper.py`."""

import json
from collections.abc import Callable

from pydantic import BaseModel, ConfigDict

from ladder.config import Config, load_config
from ladder.config.keys import get
from ladder.curriculum.funnel import Funnel
from ladder.curriculum.sources.writer_requests import writer_request
from ladder.data import Problem
from ladder.prompts import Style
from ladder.runs.layout import RunFolder
from ladder.runs.paper import BUILT_IN, BUILT_INTO_TTRL, EXPERIMENTS, OFF, ON, REASONS
from ladder.storage.files import read_any_records
from ladder.storage.hub import split_revision

OWN_CHOICE = "This run's own setting."
# The paper gives its sizes in round figures.
SIZE_TOLERANCE = 0.1


class Departure(BaseModel):
    model_config = ConfigDict(frozen=True)

    setting: str
    paper: str
    ours: str
    reason: str


def departures(config: Config) -> list[Departure]:
    """Return those of the settings. The preset's reason counts only for the preset's own value."""
    if config.reproduces is None:
        return []
    preset, found = load_config(config.reproduces), []
    for setting, paper in EXPERIMENTS[config.reproduces].settings.items():
        ours = _value(config, setting)
        if ours != paper:
            reason = REASONS[setting] if ours == _value(preset, setting) else OWN_CHOICE
            found.append(Departure(setting=setting, paper=_text(paper), ours=_text(ours), reason=reason))
    built_in = BUILT_IN + BUILT_INTO_TTRL if config.ttrl.enabled else BUILT_IN
    for setting, theirs, ladders, reason in built_in:
        found.append(Departure(setting=setting, paper=theirs, ours=ladders, reason=reason))
    return found


def departures_of_run(
    config: Config, folder: RunFolder, counts: Funnel | None, steps: int | None
) -> list[Departure]:
    """Add those of the sizes that the run came to. `steps` are those of a training that has ended."""
    if config.reproduces is None:
        return []
    experiment, test = EXPERIMENTS[config.reproduces], read_any_records(folder.test, Problem)
    sizes: list[tuple[str, int, float, str]] = [
        ("test problems", experiment.test_problems, len(test), "data.test has that many.")
    ]
    if counts:
        reason = "Screening kept that many, of variants.per_root for each root."
        sizes.append(("kept variants", experiment.variants, counts.variants, reason))
    if counts and counts.statuses["kept"] and steps:
        epochs = steps * config.train.problems_per_step / counts.statuses["kept"]
        reason = f"It took {steps:,} steps over {counts.statuses['kept']:,} kept problems."
        sizes.append(("epochs", experiment.epochs, round(epochs, 1), reason))

    found = departures(config)
    for name, paper, ours, reason in sizes:
        if abs(ours - paper) > SIZE_TOLERANCE * paper:
            found.append(Departure(setting=name, paper=f"{paper:,}", ours=f"{ours:,}", reason=reason))
    return found


def _writer(config: Config) -> str:
    writer = config.variants.writer.model
    return writer if writer and writer != config.model else "the policy"


def _writers_style(config: Config) -> Style:
    return config.variants.writer.style or config.prompt.style


def _min_p(config: Config) -> float:
    return writer_request(config, "", _writers_style(config), temperature=0, seed=0).min_p


def _temperatures(config: Config) -> str:
    return f"{min(config.variants.temperatures):g} to {max(config.variants.temperatures):g}"


def _patience(config: Config) -> object:
    return config.train.patience if config.train.patience < config.train.steps else "no early end"


# The settings whose value in effect is not the one that the config shows.
DERIVED: dict[str, Callable[[Config], object]] = {
    "model": lambda config: split_revision(config.model)[0],
    "verifier.protocol": lambda config: config.verifier.protocol or "exact",
    "variants.writer.model": _writer,
    "variants.writer.style": _writers_style,
    "variants.writer.min_p": _min_p,
    "variants.personas": lambda config: OFF if config.variants.personas == () else ON,
    "variants.temperatures": _temperatures,
    "problems in a mini-batch": lambda config: config.train.problems_per_step / config.train.updates_per_step,
    "train.patience": _patience,
    "train.rewards.functions": lambda config: config.train.rewards.functions or OFF,
}


def _value(config: Config, setting: str) -> object:
    value = DERIVED[setting](config) if setting in DERIVED else get(config, setting)
    return ON if isinstance(value, BaseModel) else value


def _text(value: object) -> str:
    if value is OFF:
        return "off"
    if isinstance(value, float):
        return f"{value:g}"
    return value if isinstance(value, str) else json.dumps(value)
