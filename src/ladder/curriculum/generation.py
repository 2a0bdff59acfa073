"""Writes a tree of variants under each root."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import partial
from pathlib import Path

from ladder.config import Config
from ladder.config.sections import VariantsConfig
from ladder.curriculum.gate import open_screen
from ladder.curriculum.probing import Prober
from ladder.curriculum.shards import Part, Shard, join
from ladder.curriculum.tree import Cost, Tree, TreeStore, flatten
from ladder.curriculum.tree_growth import Grower, is_grown
from ladder.curriculum.writers import Library, ModelWriter, Recipe, shipped_library, write_library
from ladder.data import Problem, Variant
from ladder.domain import Domain
from ladder.errors import LadderError
from ladder.grading.solver import Solver
from ladder.process.output import progress
from ladder.sampling.backends import KeptSamplers, OpenModel, engine_count, open_sampler
from ladder.sampling.sampler import Sampler
from ladder.storage.files import read_record, read_records, write_record, write_records

LIBRARY = "library.json"

Opener = Callable[[], AbstractContextManager[Sampler]]

log = logging.getLogger(__name__)


def generate(
    config: Config,
    *,
    roots: Path,
    test: Path,
    out: Path,
    work: Path,
    target: str | None = None,
    open_policy: Opener | None = None,
    open_model: OpenModel | None = None,
    given: Sequence[Variant] = (),
) -> Cost:
    """Write every root and variant to `out`. Each finished level is kept in `work`, and never redone.

    So `work` belongs to one config: the caller moves it away when a change invalidates the variants.
    `target` is a test problem that does not count as leaked, for test-time training on its own tree.
    `open_policy` lends the config's model where it is loaded already, and `open_model` opens any other.
    `given` are the user's own variants.
    """
    problems = read_records(roots, Problem), read_records(test, Problem)
    trees = _grow(config, *problems, work, target, open_policy, open_model)
    return _write(trees, given, out)


def generate_shard(config: Config, *, roots: Path, test: Path, out: Path, work: Path, shard: Shard) -> None:
    """Grow the trees of one shard of the roots, for `merge_generated`."""
    trees = _grow(config, shard.of(read_records(roots, Problem)), read_records(test, Problem), work)
    write_record(out, Part[Tree](shard=shard, items=tuple(trees)))


def merge_generated(*, shards: Sequence[Path], out: Path, given: Sequence[Variant] = ()) -> Cost:
    """Write the file that `generate` would have written."""
    return _write(join([read_record(path, Part[Tree]) for path in shards]), given, out)


def _write(trees: Sequence[Tree], given: Sequence[Variant], out: Path) -> Cost:
    write_records(out, flatten(trees, given))
    cost = sum((tree.cost for tree in trees), Cost())
    if cost.replies_cut_off:
        log.info("%d of the writer's replies reached variants.writer.max_new_tokens.", cost.replies_cut_off)
    return cost


def _grow(
    config: Config,
    roots: Sequence[Problem],
    test: Sequence[Problem],
    work: Path,
    target: str | None = None,
    open_policy: Opener | None = None,
    open_model: OpenModel | None = None,
) -> list[Tree]:
    settings, store = config.variants, TreeStore(work)
    trees = store.read(roots)

    def keep(grown: Sequence[Tree]) -> None:
        for tree in grown:
            store.write(tree)
            trees[tree.root.id] = tree

    done, written = _levels_done(trees.values(), settings), _variants_in(trees.values())
    total = len(roots) * settings.depth
    if done < total:
        with (
            KeptSamplers(open_sampler) as kept,
            _open_grower(config, test, work, target, open_policy, open_model or kept.open) as grower,
            progress("Writing variants", total, done) as advance,
        ):
            at_once = settings.roots_at_once * _engines(config, grower)
            for start in range(0, len(roots), at_once):
                cohort = roots[start : start + at_once]
                if bare := [root for root in cohort if root.id not in trees]:
                    planted = grower.plant(bare)
                    keep(planted)
                    if levels := _levels_done(planted, settings):
                        advance(levels, f"{written} so far")
                while growing := [trees[r.id] for r in cohort if not is_grown(trees[r.id], settings)]:
                    grown = grower.extend(growing)
                    keep(grown)
                    written += _variants_in(grown) - _variants_in(growing)
                    levels = _levels_done(grown, settings) - _levels_done(growing, settings)
                    advance(levels, f"{written} so far")
    return [trees[root.id] for root in roots]


def _levels_done(trees: Iterable[Tree], settings: VariantsConfig) -> int:
    return sum(settings.depth if is_grown(tree, settings) else tree.levels for tree in trees)


def _variants_in(trees: Iterable[Tree]) -> int:
    return sum(len(tree.nodes[1:]) for tree in trees)


def _engines(config: Config, grower: Grower) -> int:
    writing = engine_count(config.variants.writer.sampler or config.sampler) if grower.writer else 1
    return max(writing, engine_count(config.sampler) if grower.prober else 1)


@contextmanager
def _open_grower(
    config: Config,
    test: Sequence[Problem],
    work: Path,
    target: str | None,
    open_policy: Opener | None,
    open_model: OpenModel,
) -> Iterator[Grower]:
    """Load only the models that the config has a use for."""
    settings, domain = config.variants, config.load_domain()
    recipe = Recipe(config, domain)
    needs, probes = config.verifier.needs, settings.growth != "blind"
    writes = settings.rule_share < 1 and settings.per_root > 0 and not needs
    library = _given_library(config, domain) if recipe.uses_library else shipped_library(domain)
    name = settings.writer.model or config.model
    source = (name, settings.writer.sampler or config.sampler)
    policy_writes = writes and source == (config.model, config.sampler)
    open_policy = open_policy or partial(open_model, config.model, config.sampler)

    with ExitStack() as stack:
        screen = stack.enter_context(open_screen(domain, config.screen, test, target=target, needs=needs))
        writer, prober = None, None
        if writes:
            sampler = stack.enter_context(open_policy() if policy_writes else open_model(*source))
            writer = ModelWriter(
                name, sampler, recipe, library or _own_library(config, domain, sampler, work)
            )
        if probes:
            if not policy_writes:
                sampler = stack.enter_context(open_policy())
            prober = Prober(stack.enter_context(Solver(config)), sampler, config)
        yield Grower(config, screen, writer, prober)


def _given_library(config: Config, domain: Domain) -> Library | None:
    match config.variants.library.source:
        case "model":
            return None
        case "shipped":
            return shipped_library(domain)
        case path if Path(path).expanduser().is_file():
            return read_record(Path(path).expanduser(), Library)
        case other:
            raise LadderError(f"variants.library.source is {other!r}. Give `model`, `shipped` or a file.")


def _own_library(config: Config, domain: Domain, sampler: Sampler, work: Path) -> Library:
    path = work / LIBRARY
    if path.exists():
        return read_record(path, Library)
    log.info("Writing the library of transformations")
    library = write_library(config, domain, sampler)
    if (found := len(library.instructions("easier"))) < config.variants.transformations[1]:
        log.warning(
            "%s wrote only %d transformations that make a problem easier, so the shipped library is used.",
            library.writer,
            found,
        )
        library = shipped_library(domain)
    write_record(path, library)
    return library
