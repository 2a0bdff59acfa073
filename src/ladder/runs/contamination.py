"""Finds the test problems that a model has been trained on. They are left out of every score.

A model carries `trained_on.json` beside its weights, into the registry, an export and any run that starts
from it. That file has digests of the problems, and none of their text.
"""

import hashlib
from collections.abc import Collection, Iterable, Mapping, Sequence

from ladder.config import Config
from ladder.curriculum.findings import Findings, SftExample
from ladder.curriculum.leaks import leak_keys, open_inspectors
from ladder.data import Problem, Variant
from ladder.domain import LoadedDomain
from ladder.domain.text_fingerprint import text_family
from ladder.results.arms import BASE, LADDER
from ladder.runs.layout import RunFolder, Training
from ladder.runs.location import open_folder, run_of
from ladder.storage.fetch import IN_A_RUN, is_on_hub, model_file, pinned
from ladder.storage.files import Record, read_any_records, read_record, read_records, write_record
from ladder.trainer.checkpoints import read_findings

TRAINED_ON = "trained_on.json"


class TrainedOn(Record):
    """The content of `trained_on.json`."""

    problems: tuple[str, ...] = ()
    """The digests of all that training could draw on."""
    validation: tuple[str, ...] = ()
    """Those of the problems that it was validated on."""


class Contaminated(Record):
    """The content of `evaluation/seen/ARM.json`: the test problems that the arm's model was trained on."""

    ids: tuple[str, ...]


def note_contamination(config: Config, folder: RunFolder) -> None:
    """Store the contaminated test problems of the base model and each trained arm, unless that is done."""
    models = {BASE: config.model}
    for training in map(folder.training, folder.trained_arms()):
        assert training.weights
        models[training.arm] = folder.locate(training.weights)
    seen = {arm: _all_seen(config, model) for arm, model in models.items() if not folder.seen(arm).exists()}
    test = read_records(folder.test, Problem) if any(seen.values()) else []
    digests = _digests(config.load_domain(), test) if test else {}
    for arm, own in seen.items():
        write_record(folder.seen(arm), Contaminated(ids=tuple(_matching(test, digests, own))))


def read_contaminated(folder: RunFolder) -> list[str]:
    """Return the test problems that any arm was trained on, so that all are scored on the same others."""
    ids: list[str] = []
    for arm in (BASE, LADDER, *folder.control_arms()):
        if folder.seen(arm).exists():
            ids += read_record(folder.seen(arm), Contaminated).ids
    return list(dict.fromkeys(ids))


def contaminated(config: Config, model: str, problems: Sequence[Problem]) -> list[str]:
    """Return the ids of the problems that the model was trained or validated on, in any form."""
    return among(config, problems, _all_seen(config, model))


def among(config: Config, problems: Sequence[Problem], seen: Collection[str]) -> list[str]:
    """Return the ids of the problems that have one of those digests."""
    return _matching(problems, _digests(config.load_domain(), problems), set(seen)) if seen else []


def trained_on(config: Config, training: Training, findings: Findings | None = None) -> TrainedOn:
    """Return what the arm and its starting model were trained on.

    `findings` are those of a checkpoint. Without them, the records of the finished training are read.
    """
    planned = training.run.stored_plan()
    rows: list[Variant | SftExample] = [*_kept_with_ancestors(read_records(training.variants, Variant))]
    if findings:
        rows += findings.grown
        rows += [pair for pair in findings.pairs.values() if pair.uses]
    else:
        rows += read_any_records(training.grown, Variant)
        rows += read_any_records(training.solved, SftExample)
    digests = _digests(config.load_domain(), [*rows, *planned.validation])
    before = seen_by(config, planned.config.model)
    problems = set(before.problems).union(*(digests[row.problem] for row in rows))
    validation = set(before.validation).union(*(digests[row.problem] for row in planned.validation))
    return TrainedOn(problems=tuple(sorted(problems)), validation=tuple(sorted(validation)))


def seen_by(config: Config, model: str) -> TrainedOn:
    """Read the model's `trained_on.json`. For a checkpoint or format 1, make it from the run's records."""
    model = pinned(model)
    if is_on_hub(model) and config.sampler.backend == "openai":  # The name is the server's own.
        return TrainedOn()
    if path := model_file(model, TRAINED_ON):
        return read_record(path, TrainedOn)
    place, run = IN_A_RUN.fullmatch(model), run_of(model)
    if not (place and run):
        return TrainedOn()
    with open_folder(run, writing=False) as folder:
        training = folder.training(place[2].rpartition("/")[2] if place[2] else LADDER)
        if not (folder.contains_run and training.variants.exists()):
            return TrainedOn()
        is_checkpoint = place[3].startswith(training.checkpoints.name)
        findings = read_findings(folder.fetch(training.path / place[3])) if is_checkpoint else None
        return trained_on(config, training, findings)


def _all_seen(config: Config, model: str) -> set[str]:
    seen = seen_by(config, model)
    return {*seen.problems, *seen.validation}


def _kept_with_ancestors(variants: Sequence[Variant]) -> Iterable[Variant]:
    """A variant gives away the problems above it."""
    by_id = {variant.id: variant for variant in variants}
    found: dict[str, Variant] = {}
    for variant in variants:
        node = variant if variant.status == "kept" else None
        while node and node.id not in found:
            found[node.id] = node
            node = by_id.get(node.parent or "")
    return found.values()


def _matching(problems: Sequence[Problem], digests: Mapping[str, set[str]], seen: set[str]) -> list[str]:
    return [problem.id for problem in problems if digests[problem.problem] & seen]


def _digests(domain: LoadedDomain, rows: Iterable[Problem | Variant | SftExample]) -> dict[str, set[str]]:
    """Return, by each problem's text, the digests of the two keys by which screening finds a leak.

    Screening compares by text only where a fingerprint is missing. A digest does not show whether one was,
    so here a match of either counts.
    """
    texts = list(dict.fromkeys(row.problem for row in rows))
    digests = {}
    with open_inspectors(domain) as inspectors:
        for text, key in zip(texts, leak_keys(inspectors, texts), strict=True):
            names = {text_family(key.problem), key.family or text_family(key.problem)}
            digests[text] = {hashlib.sha256(name.encode(errors="replace")).hexdigest()[:16] for name in names}
    return digests
