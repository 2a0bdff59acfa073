"""The generate stage: has the sources write a tree of variants under each root, before step 1."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import cache, partial
from pathlib import Path
from typing import TypeVar

from ladder.config import Config
from ladder.curriculum.gate import candidates, open_gate
from ladder.curriculum.probing import Prober
from ladder.curriculum.proposals import Cost, Writer
from ladder.curriculum.shards import Part, Shard, join
from ladder.curriculum.solutions import with_verified_solutions
from ladder.curriculum.sources.answer_keys import write_hints
from ladder.curriculum.sources.library import given_library, own_library
from ladder.curriculum.sources.model_writer import ModelWriter, Recipe
from ladder.curriculum.sources.rules import RuleWriter
from ladder.curriculum.taken import take_stock
from ladder.curriculum.tree import Tree, TreeStore, flatten
from ladder.curriculum.tree_growth import Grower, is_grown, is_short
from ladder.data import Problem, Variant
from ladder.domain.base import overrides
from ladder.errors import LadderError
from ladder.grading.solver import Solver
from ladder.process.output import progress
from ladder.sampling.backends import KeptSamplers, OpenModel, engine_count, open_sampler
from ladder.sampling.sampler import Sampler
from ladder.storage.files import read_record, read_records, write_record, write_records

T = TypeVar("T")
Opener = Callable[[], AbstractContextManager[Sampler]]

WHOLE = Shard(0, 1)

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
    held_out = read_records(test, Problem)
    with _grower_on_demand(config, held_out, work, target, open_policy, open_model) as grower:
        trees = _grow_levels(config, read_records(roots, Problem), work, grower)
        trees = _top_up(config, trees, _identities(config, given, held_out, target), work, grower)
    return _write(config, trees, given, out)


def generate_shard(
    config: Config,
    *,
    roots: Path,
    test: Path,
    out: Path,
    work: Path,
    shard: Shard,
    given: Sequence[Variant] = (),
    sync: Callable[[Path], None] = lambda folder: None,
) -> None:
    """Grow the levels of one shard of the roots, for `merge_generated`.

    Top-ups have to see every tree, so the shard that finishes last does them, and its `out` has all trees.
    For that the shards share `work`. If each has a copy, `sync` sends its files and then fetches a folder's.
    """
    problems, held_out = read_records(roots, Problem), read_records(test, Problem)
    with _grower_on_demand(config, held_out, work) as grower:
        part = Part[Tree](shard=shard, items=tuple(_grow_levels(config, shard.of(problems), work, grower)))
        if config.variants.top_ups and (trees := _hand_over(part, problems, work, sync)):
            trees = _top_up(config, trees, _identities(config, given, held_out), work, grower)
            part = Part[Tree](shard=WHOLE, items=tuple(trees))
    write_record(out, part)


def merge_generated(
    config: Config, *, shards: Sequence[Path], out: Path, given: Sequence[Variant] = ()
) -> Cost:
    """Write the file that `generate` would have written."""
    parts = [read_record(path, Part[Tree]) for path in shards]
    # Shards that finish at the same moment have each done the top-ups.
    whole = [part for part in parts if part.shard == WHOLE][:1]
    trees = join(whole or parts)
    if config.variants.top_ups and not whole:
        raise LadderError("No shard has topped up the trees. Give every `generate` the same run.")
    return _write(config, trees, given, out)


def has_levels_left(config: Config, roots: Sequence[Problem], work: Path) -> bool:
    """Whether there is work that shards can share."""
    return _levels_done(TreeStore(work).read(roots).values(), config) < len(roots) * config.variants.depth


def writes_variants(config: Config) -> bool:
    """Whether the model or the domain's rules are asked for any."""
    has_rules = overrides(config.load_domain(), "rewrite")
    return config.variants.per_root > 0 and (has_rules or _model_writes(config))


def _write(config: Config, trees: Sequence[Tree], given: Sequence[Variant], out: Path) -> Cost:
    """Add the hints, which need no model, and write all rows."""
    roots = with_verified_solutions(config, [tree.root for tree in trees])
    below = flatten(trees, given)[len(roots) :]
    write_records(out, [*roots, *below, *write_hints(config, roots)])
    cost = sum((tree.cost for tree in trees), Cost())
    if cost.replies_cut_off:
        log.info("%d of the writer's replies reached variants.writer.max_new_tokens.", cost.replies_cut_off)
    return cost


def _grow_levels(
    config: Config, roots: Sequence[Problem], work: Path, grower: Callable[[], Grower]
) -> list[Tree]:
    settings, store = config.variants, TreeStore(work)
    if settings.growth == "blind" and not writes_variants(config):
        return [Tree.bare(root) for root in roots]
    trees = store.read(roots)
    done, written = _levels_done(trees.values(), config), _variants_in(trees.values())
    total = len(roots) * settings.depth
    if done < total:
        plant, extend = grower().plant, grower().extend
        with progress("Writing variants", total, done) as advance:

            def keep(grown: Sequence[Tree], before: Sequence[Tree]) -> None:
                nonlocal written
                for tree in grown:
                    store.write(tree)
                    trees[tree.root.id] = tree
                written += _variants_in(grown) - _variants_in(before)
                levels = _levels_done(grown, config) - _levels_done(before, config)
                if levels:
                    advance(levels, f"{written} so far")

            for batch in _batches(config, roots):
                unplanted = [root for root in batch if root.id not in trees]
                if unplanted:
                    keep(plant(unplanted), before=[])
                while growing := [trees[r.id] for r in batch if not is_grown(trees[r.id], settings)]:
                    keep(extend(growing), before=growing)
    return [trees[root.id] for root in roots]


def _top_up(
    config: Config, grown: list[Tree], given: Iterable[str], work: Path, grower: Callable[[], Grower]
) -> list[Tree]:
    """A round goes through the short trees in order, so neither batches nor a kill change the result."""
    settings, store = config.variants, TreeStore(work)
    if not settings.top_ups:
        return grown
    marked, taken = take_stock(grown, given)
    trees = {tree.root.id: tree for tree in marked}
    for done in range(settings.top_ups):
        short = [tree for tree in trees.values() if tree.top_ups == done and is_short(tree, settings)]
        if not short:
            continue
        extend = grower().extend
        with progress(f"Top-up {done + 1}, short trees", len(short)) as advance:
            for batch in _batches(config, short):
                for tree in extend(batch, taken):
                    store.write(tree)
                    trees[tree.root.id] = tree
                advance(len(batch), f"{_variants_in(trees.values())} so far")
    return list(trees.values())


def _hand_over(
    part: Part[Tree], roots: Sequence[Problem], work: Path, sync: Callable[[Path], None]
) -> list[Tree]:
    """Leave a shard's trees for the others. Return every tree if all shards have left theirs, or else none.

    Each shard writes before it looks, so at least one sees all. The stored trees would not do for this, as a
    copy of `work` may have them from before they were grown.
    """
    folder, count = work / "shards", part.shard.count
    files = [folder / f"{index}-of-{count}.json" for index in range(count)]
    write_record(files[part.shard.index], part)
    sync(folder)
    if not all(file.exists() for file in files):
        return []
    trees = join([read_record(file, Part[Tree]) for file in files])
    # A shard that was killed may have begun the top-ups.
    begun = {name: tree for name, tree in TreeStore(work).read(roots).items() if tree.top_ups}
    return [begun.get(tree.root.id, tree) for tree in trees]


def _identities(
    config: Config, given: Sequence[Variant], test: Sequence[Problem], target: str | None = None
) -> list[str]:
    """Return those of the user's variants that top-ups have to avoid."""
    if not (given and config.variants.top_ups and writes_variants(config)):
        return []
    domain, needs = config.load_domain(), config.verifier.needs
    with open_gate(domain, config.screen, test, target=target, needs=needs) as gate:
        return [ruling.identity for ruling in gate.inspect(candidates(given)) if ruling.status == "kept"]


def _batches(config: Config, items: Sequence[T]) -> list[Sequence[T]]:
    at_once = config.variants.roots_at_once * _engines(config)
    return [items[start : start + at_once] for start in range(0, len(items), at_once)]


def _levels_done(trees: Iterable[Tree], config: Config) -> int:
    return sum(config.variants.depth if is_grown(tree, config.variants) else tree.levels for tree in trees)


def _variants_in(trees: Iterable[Tree]) -> int:
    return sum(tree.kept for tree in trees)


@contextmanager
def _grower_on_demand(
    config: Config,
    test: Sequence[Problem],
    work: Path,
    target: str | None = None,
    open_policy: Opener | None = None,
    open_model: OpenModel | None = None,
) -> Iterator[Callable[[], Grower]]:
    """Yield a function that opens the grower at its first call, so that finished trees load no model."""
    with KeptSamplers(open_sampler) as kept, ExitStack() as stack:
        opening = _open_grower(config, test, work, target, open_policy, open_model or kept.open)
        yield cache(lambda: stack.enter_context(opening))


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
    settings, domain, needs = config.variants, config.load_domain(), config.verifier.needs
    recipe = Recipe(config, domain)
    library = given_library(settings.library.source if recipe.uses_library else "shipped", domain)
    name, backend = settings.writer.model or config.model, settings.writer.sampler or config.sampler
    policy_writes = _model_writes(config) and (name, backend) == (config.model, config.sampler)
    open_policy = open_policy or partial(open_model, config.model, config.sampler)

    with ExitStack() as stack:
        gate = stack.enter_context(open_gate(domain, config.screen, test, target=target, needs=needs))
        writers: list[Writer] = [RuleWriter(domain, share=1 if needs else settings.rule_share)]
        if _model_writes(config):
            sampler = stack.enter_context(open_policy() if policy_writes else open_model(name, backend))
            library = library or own_library(config, domain, sampler, work)
            writers.append(ModelWriter(name, sampler, recipe, library))
        prober = None
        if settings.growth != "blind":
            if not policy_writes:
                sampler = stack.enter_context(open_policy())
            prober = Prober(stack.enter_context(Solver(config)), sampler, config)
        yield Grower(config, gate, writers, prober)


def _model_writes(config: Config) -> bool:
    """A model cannot write the columns that a checker needs, so rules then have all the budget."""
    return config.variants.rule_share < 1 and config.variants.per_root > 0 and not config.verifier.needs


def _engines(config: Config) -> int:
    """Return the most engines that a batch of trees has to keep busy."""
    writing = engine_count(config.variants.writer.sampler or config.sampler) if _model_writes(config) else 1
    probing = engine_count(config.sampler) if config.variants.growth != "blind" else 1
    return max(writing, probing)
