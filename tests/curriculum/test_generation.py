import json
import logging
from collections import Counter
from functools import partial

import pytest

from ladder.curriculum.funnel import funnel, shortfall
from ladder.curriculum.generation import generate, generate_shard, merge_generated
from ladder.curriculum.screening import screen
from ladder.curriculum.shards import Shard
from ladder.curriculum.sources.library import Library
from ladder.curriculum.tree import Tree, TreeStore
from ladder.data import GIVEN, RULES, Problem, Variant
from ladder.domain.code import trust
from ladder.errors import LadderError
from ladder.sampling.sampler import Completion
from ladder.storage.files import read_record, read_records

ROOTS = ("1 + 2 + 3 + 4 + 5", "10 + 20 + 30 + 40", "11 + 12 + 13 + 14 + 15 + 16 + 17 + 18")
# Each is a variant of the last, so the writer's lists for them overlap.
KIN = tuple(" + ".join(str(term) for term in range(1, 9) if term != left_out) for left_out in (1, 2, 3, 0))

pytestmark = pytest.mark.slow


@pytest.fixture
def grow(pupil, problem_file, tmp_path):
    def run(config, *, roots=ROOTS, test=("99 + 1",), name="run", **options):
        out = tmp_path / f"{name}.jsonl"
        run.cost = generate(
            config,
            roots=problem_file("root", *roots),
            test=problem_file("test", *test),
            out=out,
            work=tmp_path / name,
            **options,
        )
        return read_records(out, Variant)

    return run


def terms(variant):
    return frozenset(variant.problem.split(" + "))


def test_each_root_gets_its_budget_spread_over_the_depth_and_each_variant_records_its_making(grow, configure):
    rows = grow(configure())
    by_id = {row.id: row for row in rows}
    assert len(by_id) == len(rows) == 3 * 31
    assert {row.depth for row in rows if row.root == "root3"} == {0, 1, 2, 3}
    for row in rows[3:]:
        parent = by_id[row.parent]
        assert (row.root, row.depth, row.writer) == (parent.root, parent.depth + 1, "pupil")
        assert terms(row) < terms(parent)
        assert 3 <= len(row.transformations) <= 5
        assert row.persona in ("a grocer", "a banker")
        assert row.temperature in (0.8, 1.0, 1.2, 1.4)
        assert row.pass_rate is None


def screened(config, tmp_path):
    paths = {"variants": tmp_path / "run.jsonl", "test": tmp_path / "test.jsonl"}
    screen(config, **paths, out=tmp_path / "screened.jsonl")
    return read_records(tmp_path / "screened.jsonl", Variant)


def kept_by_root(rows):
    return Counter(row.root for row in rows if row.depth and row.status == "kept")


@pytest.mark.parametrize("rule_share", [0, 0.3, 1])
def test_the_budget_counts_the_variants_that_screening_keeps(grow, configure, tmp_path, rule_share):
    config = configure(per_root=20, depth=2, rule_share=rule_share, top_ups=3)
    roots = ["1 + 2 + 3 + 4 + 5 + 6 + 7 + 8", ROOTS[2]]
    grow(config, roots=roots, test=["1 + 2 + 3 + 4 + 5 + 6 + 7"])

    rows = screened(config, tmp_path)

    assert kept_by_root(rows) == {"root1": 20, "root2": 20}
    assert max(row.depth for row in rows) == 2
    assert {"leak", "duplicate"} & {row.status for row in rows}
    assert shortfall(rows, config) is None
    assert (RULES in funnel(rows).writers, "pupil" in funnel(rows).writers) == (
        rule_share > 0,
        rule_share < 1,
    )


@pytest.mark.parametrize("rule_share", [0, 1])
def test_a_variant_that_another_tree_or_the_user_has_is_replaced(grow, configure, tmp_path, rule_share):
    config = configure(per_root=12, rule_share=rule_share, top_ups=3)
    problems = [KIN[0].replace(f"{term} + ", "") for term in (4, 5, 6)]
    given = [
        Variant(id=text, problem=text, root="root1", parent="root1", depth=1, writer=GIVEN)
        for text in problems
    ]
    grow(config, roots=KIN, given=given)

    rows = [row for row in screened(config, tmp_path) if row.writer != GIVEN]

    assert kept_by_root(rows) == {"root1": 12, "root2": 12, "root3": 12, "root4": 12}
    assert shortfall(rows, config) is None


def test_a_root_whose_levels_all_went_to_another_is_topped_up(grow, configure, tmp_path):
    config = configure(per_root=2, depth=1, top_ups=1)
    grow(config, roots=[KIN[0], KIN[0]])
    assert kept_by_root(screened(config, tmp_path)) == {"root1": 2, "root2": 2}


def test_a_top_up_takes_no_form_that_would_put_an_earlier_variant_out(grow, configure, tmp_path):
    (tmp_path / "padded.py").write_text(
        "from ladder_sums import Fingerprint, Rewrite, Sums\n"
        "class Padded(Sums):\n"
        "    def fingerprint(self, problem):\n"
        "        key = super().fingerprint(problem).identity\n"
        "        return Fingerprint(identity=key, family=key, form=problem)\n"
        "    def rewrite(self, problem):\n"
        "        return [Rewrite('pad', '7' + ' + 0' * zeros) for zeros in range(14)]\n"
    )
    config = configure(per_root=4, depth=2, rule_share=1, top_ups=9)
    config = config.replace({"domain": trust(f"{tmp_path}/padded.py:Padded"), "screen.unrelated": "keep"})
    grow(config, roots=KIN)

    trees = TreeStore(tmp_path / "run").read(read_records(tmp_path / "root.jsonl", Problem))

    assert kept_by_root(screened(config, tmp_path)) == Counter(
        {root: tree.kept for root, tree in trees.items()}
    )


def test_trees_that_share_too_few_variants_are_asked_up_to_the_bound(grow, configure, pupil, tmp_path):
    config = configure(per_root=3, depth=1, top_ups=2)
    grow(config, roots=["1 + 2 + 3", "1 + 2 + 4"])

    rows = screened(config, tmp_path)

    assert kept_by_root(rows) == {"root1": 3, "root2": 2}
    assert Counter(request.prompt[-1] for request in pupil.requests) == {"3": 1, "4": 1 + 2}
    assert "short by 1. A higher variants.top_ups helps only while" in shortfall(rows, config)


def test_a_tree_that_cannot_be_filled_is_asked_up_to_the_bound_and_its_shortfall_is_told(
    grow, configure, pupil, tmp_path, caplog
):
    caplog.set_level(logging.INFO, "ladder")
    config = configure(per_root=20, depth=2, top_ups=2)
    grow(config, roots=["1 + 2"])

    assert kept_by_root(screened(config, tmp_path)) == {"root1": 2}
    assert sum("give 10 " in request.prompt for request in pupil.requests) == len(pupil.requests) == 3 * 2
    assert "the budget of 20 short by 18" in caplog.text


def test_variants_without_a_solution_are_replaced(grow, configure, tmp_path):
    (tmp_path / "picky.py").write_text(
        "from ladder_sums import Sums\n"
        "class Picky(Sums):\n"
        "    def is_solvable(self, problem): return '11' in problem\n"
    )
    config = configure(per_root=12, depth=2, rule_share=1, top_ups=3)
    config = config.replace({"domain": trust(f"{tmp_path}/picky.py:Picky")})
    grow(config, roots=ROOTS[2:])

    rows = screened(config, tmp_path)

    assert kept_by_root(rows) == {"root1": 12}
    assert funnel(rows).statuses["unsolvable"]


def test_adaptive_growth_stops_at_what_is_solved_and_names_a_root_without_ground(grow, configure):
    rows = grow(configure(growth="adaptive", per_root=60))
    by_id = {row.id: row for row in rows}
    solved = [row for row in rows if (row.pass_rate or 0) >= 0.5]
    assert {row.root for row in solved} == {"root1", "root2"}
    assert all(by_id[row.parent].pass_rate < 0.5 for row in rows if row.parent)
    assert funnel(rows).roots_without_ground == ["root3"]


def test_probed_growth_measures_the_tree_that_blind_growth_writes(grow, configure):
    blind, probed = grow(configure(), name="blind"), grow(configure(growth="probed"))
    assert [row.problem for row in probed] == [row.problem for row in blind]
    rates = {
        size: {row.pass_rate for row in probed if len(terms(row)) == size} - {None} for size in (2, 3, 4)
    }
    assert rates[2] == {1}
    assert any(0 < rate < 1 for rate in rates[3])
    assert rates[4] == {0}


@pytest.mark.parametrize(("growth", "attempts"), [("adaptive", 2), ("probed", 8)])
def test_adaptive_growth_gives_up_early_on_a_hopeless_node(grow, configure, pupil, growth, attempts):
    grow(configure(growth=growth, per_root=0), roots=["1 + 2 + 3 + 4", "5 + 6"])
    assert sum(request.count for request in pupil.requests if "1 + 2" in request.prompt) == attempts
    assert sum(request.count for request in pupil.requests if "5 + 6" in request.prompt) == 8


def test_adaptive_growth_probes_the_shortest_of_a_level_and_grows_only_under_those(grow, configure):
    root = "1 + 20 + 300 + 4000 + 50000 + 600000"
    rows = grow(configure(growth="adaptive", rule_share=1, depth=2, per_root=100), roots=[root])
    probed = [row for row in rows if row.depth == 1 and row.pass_rate is not None]
    assert {terms(rows[0]) - terms(row) for row in probed} == {frozenset(["600000"]), frozenset(["50000"])}
    assert {row.parent for row in rows if row.depth == 2} == {row.id for row in probed}


def test_adaptive_growth_raises_the_temperature_only_while_the_writer_repeats_itself(grow, configure):
    def temperatures(test):
        config = configure(growth="adaptive", temperatures=[1.4, 0.8], per_root=90)
        rows = grow(config, roots=["1 + 2 + 3 + 4"], test=test, name=f"against-{len(test)}")
        return [row.temperature for row in sorted(rows[1:], key=lambda row: int(row.id.partition("#")[2]))]

    assert temperatures(test=["99"])[:60] == [0.8] * 30 + [1.4] * 30
    every_child_leaks = ["1 + 2 + 3", "1 + 2 + 4", "1 + 3 + 4", "2 + 3 + 4"]
    assert temperatures(test=every_child_leaks) == [0.8] * 90


def test_a_trees_temperature_is_stored_under_the_name_that_earlier_releases_gave_it():
    tree = Tree.model_validate({"root": {"id": "a", "problem": "1 + 2", "root": "a"}, "heat": 2})
    assert tree.temperature_index == json.loads(tree.model_dump_json())["heat"] == 2


def test_the_cost_counts_every_token_of_writing_and_probing(grow, configure, pupil):
    grow(configure(growth="adaptive"))
    assert grow.cost.tokens == pupil.tokens
    assert 0 < grow.cost.probing_tokens < pupil.tokens


def test_rules_alone_load_no_model_and_are_named_as_the_writer(grow, configure, pupil):
    rows = grow(configure(rule_share=1))
    assert {row.writer for row in rows if row.parent} == {RULES}
    assert pupil.opened == []


def test_rules_and_another_model_share_the_budget_while_the_policy_is_probed(grow, configure, pupil):
    rows = grow(configure(rule_share=0.2, growth="probed", writer={"model": "tutor"}), roots=ROOTS[2:])
    assert [row.writer for row in rows].count(RULES) == 6
    assert [row.writer for row in rows].count("tutor") == 24
    assert sorted(pupil.opened) == ["pupil", "tutor"]


def test_nothing_grows_under_a_leak_unless_it_is_the_target(grow, configure):
    leak = "40 + 30 + 20 + 10"
    assert [row.root for row in grow(configure(), test=[leak])].count("root2") == 1
    assert [row.root for row in grow(configure(), test=[leak], target=leak, name="target")].count(
        "root2"
    ) == 31
    rows = grow(configure(per_root=300), roots=ROOTS[1:2], test=["10 + 20 + 30"])
    leaks = {row.id for row in rows if terms(row) == {"10", "20", "30"}}
    assert leaks
    assert not leaks & {row.parent for row in rows}


@pytest.mark.parametrize(("growth", "top_ups"), [("adaptive", 2), ("blind", 2), ("blind", 0)])
def test_the_seed_alone_decides_the_trees_however_the_roots_are_grouped_or_sharded(
    grow, configure, pupil, tmp_path, growth, top_ups
):
    config = configure(per_root=12, growth=growth, top_ups=top_ups)
    roots = [*KIN, ROOTS[0]]
    whole, tokens = grow(config, roots=roots), pupil.tokens
    assert grow(config.replace({"variants.roots_at_once": 1}), roots=roots, name="singly") == whole
    assert grow(config.model_copy(update={"seed": 1}), roots=roots, name="reseeded") != whole

    pupil.tokens = 0
    paths = {"roots": tmp_path / "root.jsonl", "test": tmp_path / "test.jsonl", "work": tmp_path / "work"}
    shards = [tmp_path / f"shard{index}.json" for index in range(3)]
    for index in (2, 0):
        generate_shard(config, **paths, out=shards[index], shard=Shard(index, 3))
    with pytest.raises(LadderError, match="every shard once, but was given 0 of 3, 2 of 3"):
        merge_generated(config, shards=shards[::2], out=tmp_path / "merged.jsonl")
    generate_shard(config, **paths, out=shards[1], shard=Shard(1, 3))
    merge_generated(config, shards=shards[::-1], out=tmp_path / "merged.jsonl")
    assert read_records(tmp_path / "merged.jsonl", Variant) == whole
    assert pupil.tokens == tokens


def test_shards_that_never_met_are_not_merged_without_their_top_ups(configure, pupil, problem_file, tmp_path):
    config, paths = (
        configure(top_ups=1),
        {"roots": problem_file("root", *KIN), "test": problem_file("test", "9")},
    )
    shards = [tmp_path / "shard0.json", tmp_path / "shard1.json"]
    for index, out in enumerate(shards):
        generate_shard(config, **paths, out=out, work=tmp_path / f"work{index}", shard=Shard(index, 2))
    with pytest.raises(LadderError, match="No shard has topped up"):
        merge_generated(config, shards=shards, out=tmp_path / "merged.jsonl")


@pytest.mark.parametrize(
    ("roots", "settings", "calls"),
    [
        (ROOTS, {"roots_at_once": 2}, 4),
        (KIN, {"per_root": 20, "top_ups": 3}, 4),
        (KIN, {"per_root": 20, "top_ups": 3, "roots_at_once": 1}, 3 * len(KIN) + 2),
    ],
    ids=["among the levels", "between rounds of top-ups", "within a round of top-ups"],
)
def test_an_interrupted_run_resumes_without_asking_for_anything_twice(
    grow, configure, pupil, roots, settings, calls
):
    config, grow = configure(**settings), partial(grow, roots=roots)
    whole, requests = grow(config, name="whole"), list(pupil.requests)
    pupil.requests.clear()
    pupil.calls_left = calls
    with pytest.raises(KeyboardInterrupt):
        grow(config)
    pupil.calls_left = None
    assert grow(config) == whole
    assert pupil.requests == requests

    pupil.opened.clear()
    assert grow(config) == whole
    assert pupil.opened == []


@pytest.mark.parametrize(
    "folder", [".", "0123456789abcdef0123"], ids=["no subfolder", "a digest of settings"]
)
def test_trees_and_a_library_that_were_stored_under_other_defaults_are_resumed(
    grow, configure, pupil, tmp_path, folder
):
    config, work = configure(library={"source": "model"}), tmp_path / "run"
    whole, requests = grow(config, name="whole"), list(pupil.requests)
    pupil.requests.clear()
    pupil.calls_left = 2
    with pytest.raises(KeyboardInterrupt):
        grow(config)
    (work / "trees" / folder).mkdir(exist_ok=True)
    for number, path in enumerate(list(work.glob("trees/*/*.json"))):
        path.rename(work / "trees" / folder / (f"{number}.json" if folder == "." else path.name))
    library = json.loads((work / "library.json").read_text())
    (work / "library.json").write_text(json.dumps(library | {"inputs": "0123456789abcdef0123"}))

    pupil.calls_left = 1
    with pytest.raises(KeyboardInterrupt):
        grow(config)
    pupil.calls_left = None

    assert grow(config) == whole
    assert pupil.requests == requests


def test_the_model_writes_a_library_that_is_stored_and_serves_a_later_run(grow, configure, tmp_path):
    first = grow(configure(library={"source": "model"}))
    path = tmp_path / "run" / "library.json"
    library = read_record(path, Library)
    assert library.writer == "pupil"
    assert library.instructions("equivalent")[0] == "Make term 1 equivalent."
    assert library.instructions("harder") == []
    assert all(set(row.transformations) <= set(library.instructions(row.effect)) for row in first[3:])
    assert grow(configure(library={"source": str(path)}), name="later") == first
    with pytest.raises(LadderError, match="Give `model`, `shipped` or a file"):
        grow(configure(library={"source": "shiped"}), name="misspelt")


def test_a_library_may_have_harder_transformations_which_no_prompt_draws(grow, configure, tmp_path):
    entries = [{"instruction": f"Make it {effect}.", "effect": effect} for effect in ("easier", "harder")]
    (tmp_path / "mine.json").write_text(json.dumps({"writer": "me", "transformations": entries}))
    rows = grow(configure(library={"source": str(tmp_path / "mine.json")}), roots=ROOTS[:1])
    assert {text for row in rows for text in row.transformations} == {"Make it easier."}


def test_a_writer_that_cannot_fill_a_library_gets_the_shipped_one(grow, configure, tmp_path):
    grow(configure(library={"source": "model", "size": 2}))
    assert read_record(tmp_path / "run" / "library.json", Library).writer == "shipped"


@pytest.mark.parametrize(
    ("reply", "warnings"), [("<think>Hmm.\n1. 1 + 2\n", 2), ("<think></think>1. 1 +", 0)]
)
def test_a_writer_that_is_cut_off_while_reasoning_is_named_with_the_keys_that_mend_it(
    grow, configure, pupil, caplog, reply, warnings
):
    pupil.sample = lambda requests: [[Completion(reply, True, 9)] for _ in requests]
    rows = grow(configure(depth=1, library={"source": "model"}))
    said = [message for message in caplog.messages if "2 of the writer's 2 replies" in message]
    said += [message for message in caplog.messages if "9 of the writer's 9 replies" in message]
    assert len(rows) == len(ROOTS)
    assert len(said) == warnings
    assert all("writer.max_new_tokens" in text and "writer.chat_template_kwargs" in text for text in said)


@pytest.mark.parametrize(
    ("temperature", "min_p", "is_told"), [(1.4, 0, True), (1.4, 0.05, False), (1, 0, False)]
)
def test_a_writer_that_runs_on_at_a_high_temperature_is_told_to_truncate(
    grow, configure, pupil, caplog, temperature, min_p, is_told
):
    pupil.sample = lambda requests: [[Completion("1. 1 + zebra lamp", True, 9)] for _ in requests]
    grow(configure(depth=1, temperatures=[temperature], writer={"min_p": min_p}))
    assert ("variants.writer.min_p=0.05" in caplog.text) == is_told
