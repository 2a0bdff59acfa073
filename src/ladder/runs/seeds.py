"""Repeats a run over several seeds, and sums up how the scores spread."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from statistics import fmean, stdev

from pydantic import BaseModel, ConfigDict

from ladder.config import Config
from ladder.errors import LadderError
from ladder.runs.layout import RunFolder
from ladder.runs.stages import Options
from ladder.runs.summary import Summary
from ladder.storage.files import Record, read_record, write_record

REPEATS = "seeds.json"


class Spread(BaseModel):
    model_config = ConfigDict(frozen=True)

    accuracy: dict[int, float]
    """By seed."""
    mean: float
    deviation: float | None
    """The sample standard deviation, which one seed does not have."""


class Repeats(Record):
    """The content of `seeds.json`."""

    scores: dict[str, Spread]


def for_seed(
    seed: int, config: Config, out: RunFolder, options: Options
) -> tuple[Config, RunFolder, Options]:
    """Return one seed's config, folder and options. With `--from`, it copies from that run's same seed."""
    name = f"seed-{seed}"
    source = f"{options.source.rstrip('/')}/{name}" if options.source else None
    return config.replace({"seed": seed}), out.child(name), replace(options, source=source)


def repeat(
    config: Config,
    seeds: Sequence[int],
    out: RunFolder,
    options: Options,
    run: Callable[[Config, RunFolder, Options], Summary],
) -> Repeats:
    """Call `run` for each seed, in a folder of its own, and write `seeds.json`."""
    if (out.path / REPEATS).exists():
        try:
            read_record(out.path / REPEATS, Repeats)
        except LadderError:
            raise LadderError(f"{out.location} has a {REPEATS} that is not ladder's. Change --out.") from None
    summaries = {seed: run(*for_seed(seed, config, out, options)) for seed in seeds}
    accuracies: dict[str, dict[int, float]] = defaultdict(dict)
    for seed, summary in summaries.items():
        for arm, score in summary.scores.items():
            accuracies[arm][seed] = score.accuracy
    repeats = Repeats(scores={arm: _spread(by_seed) for arm, by_seed in accuracies.items()})
    write_record(out.path / REPEATS, repeats)
    return repeats


def _spread(accuracy: Mapping[int, float]) -> Spread:
    values = list(accuracy.values())
    return Spread(
        accuracy=dict(accuracy), mean=fmean(values), deviation=stdev(values) if len(values) > 1 else None
    )
