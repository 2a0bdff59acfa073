"""`ladder export RUN --variants`: what a run trains on, as a data set with prompts for stock TRL."""

import json
import logging
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ladder.config import Config
from ladder.curriculum.gate import Candidate, candidates, open_gate
from ladder.curriculum.leaks import with_descendants
from ladder.data import Problem, Variant
from ladder.domain import REFERENCE, LoadedDomain
from ladder.domain.code import is_trusted
from ladder.domain.trl_functions import TrlFunction
from ladder.errors import LadderError
from ladder.grading.solver import Solver
from ladder.results.arms import LADDER
from ladder.runs.data_card import DATA_FILE, Contents, data_card
from ladder.runs.layout import RunFolder
from ladder.runs.location import open_folder
from ladder.runs.provenance import public_model
from ladder.runs.trust import recall
from ladder.storage.destination import Destination
from ladder.storage.files import read_any_records, read_records, write_text

Row = dict[str, Any]

log = logging.getLogger(__name__)


def export_variants(run: str, out: str) -> None:
    """Write the run's kept roots and variants to a new folder, which `datasets.load_dataset` opens."""
    destination = Destination(out)

    with open_folder(run, writing=False) as folder:
        planned, name = folder.stored_plan(), folder.name
        config = planned.config
        _require_trust(config, folder.location)
        nodes = _read_nodes(folder)
    leaks = _leaks(config, nodes, planned.held_out())
    kept = [node for node in nodes if node.status == "kept" and node.id not in leaks]
    # A stock trainer cannot begin a reply, and would grade the rest of one without its beginning.
    posed = [node for node in kept if not (node.hint and node.hint.begins_the_reply)]
    if not posed:
        raise LadderError(f"Screening kept nothing of {run}. `ladder tree {run} --all` shows why.")

    rows = _rows(config, posed, {node.id: node for node in nodes})
    contents = Contents(name, posed, leaks=len(leaks), begun_replies=len(kept) - len(posed))
    card = data_card(config, contents, place=destination.name)
    with destination.writing() as scratch:
        _write(rows, card, scratch)


def _require_trust(config: Config, run: str) -> None:
    """The prompts and the fingerprints come from the domain's code."""
    recall(config, run)
    if not is_trusted(config.domain):
        setting = shlex.quote(f"domain={config.domain}")
        raise LadderError(
            f"The run names the domain {config.domain!a}, and ladder imports only code that you name. If you "
            f"trust it, name it once: ladder generate {shlex.quote(run)} --set {setting}"
        )


def _read_nodes(folder: RunFolder) -> list[Variant]:
    """Return the screened rows, and then those that training grew."""
    if not folder.screened.exists():
        raise LadderError(
            f"{folder.location} has no screened variants. First run `ladder generate {folder.location}`."
        )
    training = folder.training(LADDER)
    if training.has_begun and not training.is_trained:
        log.warning("Training has not ended, so any variants that it is growing are not exported.")
    grown = [node.model_copy(update={"status": "kept"}) for node in read_any_records(training.grown, Variant)]
    return [*read_records(folder.screened, Variant), *grown]


def _leaks(config: Config, nodes: Sequence[Variant], held_out: Sequence[Problem]) -> set[str]:
    """Return the ids of the leaks. Screening may have known another test set, so they are sought anew."""
    with open_gate(config.load_domain(), config.screen, held_out) as gate:
        rulings = gate.inspect([Candidate(node.problem) for node in nodes])
    leaks = []
    for at, (node, ruling) in enumerate(zip(nodes, rulings, strict=True)):
        if node.status == "kept" and ruling.status == "unparsable":
            raise LadderError(
                f"The domain cannot evaluate the variant {node.id!r}, which therefore may be a leak. Mend "
                'the domain, or give that row of screened.jsonl the status "unparsable".'
            )
        if "leak" in (node.status, ruling.status):
            leaks.append(at)
    parents = [candidate.under for candidate in candidates(nodes)]
    return {nodes[at].id for at in with_descendants(leaks, parents)}


def _rows(config: Config, posed: Sequence[Variant], nodes: Mapping[str, Variant]) -> list[Row]:
    domain, exported = config.load_domain(), {node.id for node in posed}
    if "prompt" in domain.required:
        raise LadderError(
            "The checker needs a column named 'prompt', which is TRL's name for the whole prompt. Rename it."
        )
    for_checker = [_checkers_columns(domain, node) for node in posed]
    names = [name for name in dict.fromkeys(name for own in for_checker for name in own) if name != "prompt"]

    rows = []
    with Solver(config) as solver:
        for node, columns in zip(posed, for_checker, strict=True):
            request = solver.request(node.problem, hint=node.hint)
            prompt = request.chat.messages(request.prompt) if request.style == "chat" else request.prompt
            row: Row = {"prompt": prompt, "problem": node.problem}
            row |= {name: columns.get(name) for name in names}
            for name, value in _origin(node, nodes, exported).items():
                is_the_checkers = name in names or domain.names(name)
                row[f"variant_{name}" if is_the_checkers else name] = value
            rows.append(row)
    return rows


def _checkers_columns(domain: LoadedDomain, node: Variant) -> Row:
    """Return the columns that training had, under the names by which a stock trainer's rewards get them."""
    checker = domain.checker
    if isinstance(checker, TrlFunction):
        columns = checker.row(node.problem, node.columns)
    else:
        columns = dict(node.columns)
    if REFERENCE in columns:
        columns["answer"] = columns[REFERENCE]
        # Only a TRL function takes it straight from the data set, and may ask for it by either name.
        if not isinstance(checker, TrlFunction):
            del columns[REFERENCE]
    return columns


def _origin(node: Variant, nodes: Mapping[str, Variant], exported: set[str]) -> Row:
    """The root and the parent are given in full, as in another run their ids would name other roots."""
    parent = nodes.get(node.parent or "")
    while parent and parent.id not in exported:
        parent = nodes.get(parent.parent or "")
    return {
        "id": node.id,
        "root": nodes.get(node.root, node).problem,
        "parent": parent.problem if parent else None,
        "depth": node.depth,
        "source": public_model(node.writer or "root"),
        "pass_rate": node.pass_rate,
    }


def _write(rows: Sequence[Row], card: str, folder: Path) -> None:
    """In Parquet, since `load_dataset` guesses the types of JSON, and makes a date of `2020-01-01`."""
    from datasets import Dataset, Features
    from pyarrow.parquet import write_table

    columns = {name: [row[name] for row in rows] for name in rows[0]}
    features = Features()
    for name, cells in columns.items():
        features[name], columns[name] = _typed(name, cells)
    (folder / DATA_FILE).parent.mkdir(parents=True)
    write_table(Dataset.from_dict(columns, features).data.table, folder / DATA_FILE)
    write_text(folder / "README.md", card)


def _typed(name: str, cells: list[Any]) -> tuple[Any, list[Any]]:
    """Return a column's type and its cells. It is JSON where no Arrow type keeps every value as it is."""
    import pyarrow
    from datasets import Features, Json, Value

    if all(cell is None for cell in cells):
        return Value("float64" if name.endswith("pass_rate") else "string"), cells
    try:
        table = pyarrow.table({name: cells})
        is_exact = json.dumps(table[name].to_pylist(), sort_keys=True) == json.dumps(cells, sort_keys=True)
    except (pyarrow.ArrowException, OverflowError):
        is_exact = False
    # Parquet cannot store an object without fields.
    if is_exact and "struct<>" not in str(table.schema.types[0]):
        return Features.from_arrow_schema(table.schema)[name], cells
    return Json(), [None if cell is None else json.dumps(cell) for cell in cells]
