"""Which test problems a model has been trained on. They are left out of every score.

A model carries `trained_on.json` beside its weights, into the registry, an export and any run that starts
from it. That holds digests, and none of the problems' text.
"""

import hashlib
from collections.abc import Iterable, Sequence

from ladder.config import Config
from ladder.curriculum.gate import Seen, leak_keys, open_inspectors
from ladder.curriculum.records import Findings, Solved
from ladder.data import Problem, Variant
from ladder.domain.text_fingerprint import text_family
from ladder.results.arms import BASE, LADDER
from ladder.runs.layout import RunFolder, Training
from ladder.runs.location import open_folder, run_of
from ladder.storage.fetch import IN_A_RUN, is_on_hub, model_file, pinned
from ladder.storage.files import Record, read_record, read_records, write_record
from ladder.trainer.checkpoints import read_findings

TRAINED_ON = "trained_on.json"


class TrainedOn(Record):
    """Each problem is in it by a digest of its text, and by one of its fingerprint."""

    problems: tuple[str, ...] = ()
    """All that training could draw on."""
    validation: tuple[str, ...] = ()
    """All that it was steered by."""


def trained_on(config: Config, training: Training, findings: Findings | None = None) -> TrainedOn:
    """Count what the starting model had seen too. Without `findings`, the arm's own records give them."""
    planned = training.run.stored_plan()
    rows: list[Variant | Solved] = [*_kept_with_ancestors(read_records(training.variants, Variant))]
    if findings:
        rows += [*findings.grown, *(pair for pair in findings.pairs.values() if pair.uses)]
    else:
        rows += read_records(training.grown, Variant) if training.grown.exists() else []
        rows += read_records(training.solved, Solved) if training.solved.exists() else []

    def joined(inherited: Sequence[str], own: Iterable[Variant | Solved | Problem]) -> tuple[str, ...]:
        texts = list(dict.fromkeys(row.problem for row in own))
        return tuple(sorted(set(inherited).union(*_digests(config, texts))))

    before = seen_by(config, planned.config.model)
    return TrainedOn(
        problems=joined(before.problems, rows), validation=joined(before.validation, planned.validation)
    )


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


def seen_by(config: Config, model: str) -> TrainedOn:
    """For a checkpoint or a model of format 1, it is made of their run's records."""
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
        if not (folder.holds_a_run and training.variants.exists()):
            return TrainedOn()
        is_checkpoint = place[3].startswith(training.checkpoints.name)
        findings = read_findings(folder.fetch(training.path / place[3])) if is_checkpoint else None
        return trained_on(config, training, findings)


def contaminated(config: Config, model: str, problems: Sequence[Problem]) -> list[str]:
    """Return the ids of the problems that the model has seen, in any form that screening calls a leak."""
    seen = seen_by(config, model)
    return among(config, problems, {*seen.problems, *seen.validation})


def among(config: Config, problems: Sequence[Problem], seen: set[str]) -> list[str]:
    """Return the ids of the problems that have one of those digests."""
    if not seen:
        return []
    digests = _digests(config, [problem.problem for problem in problems])
    return [problem.id for problem, own in zip(problems, digests, strict=True) if own & seen]


def note_contamination(config: Config, folder: RunFolder) -> None:
    """Store which test problems the base model and each trained arm have seen, where that is not known."""
    models = {BASE: config.model}
    for training in map(folder.training, folder.trained_arms()):
        assert training.weights
        models[training.arm] = folder.locate(training.weights)
    test = read_records(folder.test, Problem)
    for arm, model in models.items():
        if not folder.seen(arm).exists():
            write_record(folder.seen(arm), Seen(ids=tuple(contaminated(config, model, test))))


def _digests(config: Config, texts: Sequence[str]) -> list[set[str]]:
    digests = []
    with open_inspectors(config.load_domain()) as inspectors:
        for key in leak_keys(inspectors, texts):
            names = {text_family(key.problem), key.family or text_family(key.problem)}
            digests.append({hashlib.sha256(name.encode(errors="replace")).hexdigest()[:16] for name in names})
    return digests
