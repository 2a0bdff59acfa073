import pytest

from ladder.curriculum.findings import Findings
from ladder.curriculum.pass_rates import Tally
from ladder.data import Variant
from ladder.data.problems import Hint
from ladder.results.rollouts import Rollouts, RolloutWriter
from ladder.runs.climbs import MAX_CLIMBS, Reach, read_climbs
from ladder.runs.report import write_page
from ladder.runs.summary import summarize
from ladder.storage.files import write_records
from ladder.trainer.checkpoints import Checkpoints
from tests.fixtures.written_runs import history, write_run


def node(name, **fields):
    """`r.a.b` is a child of `r.a`, in the tree of `r`."""
    parts = name.split(".")
    place = {"root": parts[0], "parent": ".".join(parts[:-1]) or None, "depth": len(parts) - 1}
    return Variant(id=name, problem=name, status="kept", **place, **fields)


def store(folder, steps):
    """Each step has, by variant, how many of its 8 rollouts are right."""
    for step, groups in enumerate(steps, start=1):
        rows = []
        for name, right in groups.items():
            for verdict in ["wrong"] * (8 - right) + ["correct"] * right:
                reply = {"verdict": verdict, "completion": f"{name} at {step}"}
                rows.append({"root": name.partition(".")[0], "variant": name, **reply})
        RolloutWriter(folder / "ladder", "ladder").write(step, rows)


@pytest.fixture
def climbs(tmp_path):
    def read(variants, *steps, taken=None):
        store(tmp_path, steps)
        return read_climbs(variants, history(taken or len(steps), {}), Rollouts(str(tmp_path)))

    return read


def rungs(climb):
    return [(rung.variant.id, rung.progress.solved_at) for rung in climb.rungs]


def test_a_climb_goes_from_the_easiest_solved_form_to_the_root_with_a_rollout_before_and_after(climbs):
    tree = list(map(node, ["r", "r.a", "r.b", "r.b.x", "r.b.x.y"]))
    steps = [{"r": 0, "r.b.x": 2, "r.b.x.y": 0}, {"r.a": 1}, {"r.b": 3}, {"r": 1}, {"r": 3}, {"r": 0}]

    [climb] = climbs(tree, *steps).shown

    assert (climb.reach, rungs(climb)) == (Reach.CLIMBED, [("r.b.x", 1), ("r.b", 3), ("r", 4)])
    assert (climb.before.completion, climb.before.verdict) == ("r at 1", "wrong")
    assert (climb.after.completion, climb.after.verdict) == ("r at 5", "correct")


def test_a_hint_with_a_larger_share_is_an_easier_form(climbs):
    hinted = [node(f"r.{n}", hint=Hint(kind="solution", text="so", share=n / 10)) for n in (5, 2, 8)]

    [climb] = climbs([node("r"), *hinted], {"r.2": 0, "r.5": 0, "r.8": 4}, {"r.5": 2}).shown

    assert rungs(climb) == [("r.8", 1), ("r.5", 2), ("r.2", None), ("r", None)]
    assert (climb.reach, climb.after.completion) == (Reach.STUCK, "r.5 at 2")


@pytest.mark.parametrize(("right", "solved_at"), [((2, 3, 2), None), ((5, 1, 0), None), ((2, 8, 7), 2)])
def test_a_form_that_can_be_guessed_is_solved_only_above_chance(climbs, right, solved_at):
    choices = node("r.c", hint=Hint(kind="choices", text="A, B, C or D", share=0.5, chance=0.25))

    [climb] = climbs([node("r"), choices], *({"r.c": count} for count in right)).shown

    assert rungs(climb)[0] == ("r.c", solved_at)
    assert climb.reach == (Reach.STUCK if solved_at else Reach.NOTHING)


def test_a_harder_variant_and_a_step_past_the_end_are_no_part_of_a_climb(climbs):
    tree = [node("r"), node("r.h", effect="harder"), node("r.h.a")]

    [climb] = climbs(tree, {"r": 0, "r.h": 1, "r.h.a": 1}, {"r": 8}, taken=1).shown

    assert (climb.reach, rungs(climb)) == (Reach.NOTHING, [("r", None)])


def test_of_many_roots_all_are_counted_and_some_of_each_reach_are_shown(climbs):
    easy = {f"e{number}": 8 for number in range(2 * MAX_CLIMBS)}

    found = climbs(list(map(node, [*easy, "hard", "late", "idle"])), easy | {"hard": 0}, {"late": 1})

    assert found.reaches == {
        Reach.NOTHING: 1,
        Reach.AT_ONCE: len(easy),
        Reach.ROOT_SOLVED: 1,
        Reach.UNTRIED: 1,
    }
    assert len(found.shown) == MAX_CLIMBS
    assert {"hard", "late"} < {climb.root.id for climb in found.shown}


def test_without_stored_rollouts_the_history_says_what_was_solved(tmp_path):
    known = {"tallies": {"r.a": Tally(2, 6, step=1), "r": Tally(1, 7, step=3)}, "solved_roots": {"r": 2}}

    found = read_climbs(
        [node("r"), node("r.a")], history(3, {}).model_copy(update=known), Rollouts(str(tmp_path))
    )

    [climb] = found.shown
    assert [rung.progress.is_solved for rung in climb.rungs] == [True, True]
    assert (rungs(climb), climb.after) == ([("r.a", None), ("r", 2)], None)


def test_an_interrupted_run_is_reported_up_to_its_checkpoint(tmp_path):
    folder = write_run(tmp_path)
    write_records(folder.screened, [node("r")])
    store(folder.rollouts, [{"r": 0}, {"r.grown": 3}, {"r": 8}])
    checkpoints = Checkpoints(folder.training("ladder").checkpoints)
    (written := checkpoints.scratch / "new").mkdir(parents=True)
    checkpoints.commit(written, history(2, {"entropy": 0.5}), Findings(grown=[node("r.grown")]))
    config = folder.stored_plan().config

    write_page(config, folder, summarize(config, folder))

    page = folder.report.read_text()
    assert all(text in page for text in ("Entropy", "Only an easier form was solved", "r.grown at 2"))
