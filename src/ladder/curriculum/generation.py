"""The generate stage: has the sources write a tree of variants under each root, before step 1."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import partial
from pathlib import Path

from ladder.config import Config
from ladder.config.sections import VariantsConfig
from ladder.curriculum.gate import open_gate
from ladder.curriculum.probing import Prober
from ladder.curriculum.proposals import Cost, Writer
from ladder.curriculum.shards import Part, Shard, join
from ladder.curriculum.solutions import with_verified_solutions
from ladder.curriculum.sources.answer_keys import write_hints
from ladder.curriculum.sources.library import given_library, own_library
from ladder.curriculum.sources.model_writer import ModelWriter, Recipe
from ladder.curriculum.sources.rules import RuleWriter
from ladder.curriculum.tree import Tree, TreeStore, flatten
from ladder.curriculum.tree_growth import Grower, is_grown
from ladder.data import Problem, Variant
from ladder.domain.base import overrides
from ladder.grading.solver import Solver
from ladder.process.output import progress
from ladder.sampling.backends import KeptSamplers, OpenModel, engine_count, open_sampler
from ladder.sampling.sampler import Sampler
from ladder.storage.files import read_record, read_records, write_record, write_records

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
    return _write(config, trees, given, out)


def generate_shard(config: Config, *, roots: Path, test: Path, out: Path, work: Path, shard: Shard) -> None:
    """Grow the trees of one shard of the roots, for `merge_generated`."""
    trees = _grow(config, shard.of(read_records(roots, Problem)), read_records(test, Problem), work)
    write_record(out, Part[Tree](shard=shard, items=tuple(trees)))


def merge_generated(
    config: Config, *, shards: Sequence[Path], out: Path, given: Sequence[Variant] = ()
) -> Cost:
    """Write the file that `generate` would have written."""
    return _write(config, join([read_record(path, Part[Tree]) for path in shards]), given, out)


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
    if settings.growth == "blind" and not writes_variants(config):
        return [Tree.bare(root) for root in roots]
    trees = store.read(roots)
    done, written = _levels_done(trees.values(), settings), _variants_in(trees.values())
    total = len(roots) * settings.depth
    if done < total:
        with (
            KeptSamplers(open_sampler) as kept,
            _open_grower(config, test, work, target, open_policy, open_model or kept.open) as grower,
            progress("Writing variants", total, done) as advance,
        ):

            def keep(grown: Sequence[Tree], before: Sequence[Tree]) -> None:
                nonlocal written
                for tree in grown:
                    store.write(tree)
                    trees[tree.root.id] = tree
                written += _variants_in(grown) - _variants_in(before)
                levels = _levels_done(grown, settings) - _levels_done(before, settings)
                if levels:
                    advance(levels, f"{written} so far")

            at_once = settings.roots_at_once * _engines(config)
            for start in range(0, len(roots), at_once):
                batch = roots[start : start + at_once]
                unplanted = [root for root in batch if root.id not in trees]
                if unplanted:
                    keep(grower.plant(unplanted), before=[])
                while growing := [trees[r.id] for r in batch if not is_grown(trees[r.id], settings)]:
                    keep(grower.extend(growing), before=growing)
    return [trees[root.id] for root in roots]


def _levels_done(trees: Iterable[Tree], settings: VariantsConfig) -> int:
    """A tree's last level is done once its top-ups are."""
    depth = settings.depth
    return sum(depth if is_grown(tree, settings) else min(tree.levels, depth - 1) for tree in trees)


def _variants_in(trees: Iterable[Tree]) -> int:
    return sum(tree.kept for tree in trees)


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
