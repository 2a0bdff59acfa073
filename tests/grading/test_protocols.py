"""The paper's verifier may pay the rewards. Every score comes from the exact one."""

import json
from contextlib import nullcontext

import pytest

from ladder.config import load_config
from ladder.data import Problem, Variant, load_problems
from ladder.domain.code import trust
from ladder.errors import LadderError
from ladder.grading.solver import Solver
from ladder.results.steps import TEST_ACCURACY, VALIDATION_ACCURACY
from ladder.runs import apply, changes
from ladder.runs.changes import changed_keys
from ladder.runs.evaluate import evaluate
from ladder.runs.layout import RunFolder
from ladder.runs.plan import Plan
from ladder.runs.summary import summarize
from ladder.sampling.sampler import Completion
from ladder.storage.files import write_text
from ladder.trainer.checkpoints import Checkpoints
from tests.trainer import scripted

pytestmark = pytest.mark.slow

OWN = [
    Problem(id="plain", problem="integrate(2*x, x)", answer="x**2"),
    Problem(id="value", problem="integrate(sin(x), (x, 0, pi))", answer="2"),
    Problem(id="zero", problem="integrate(sin(x)**2 + cos(x)**2 - 1, x)", answer="0"),
]


def mit_bee(protocol, **overrides):
    return load_config("mit-bee", {"verifier.protocol": protocol, "verifier.workers": 1} | overrides)


class Examinee:
    """Gives each official answer in that form."""

    def __init__(self, problems, form):
        self.answers = {problem.problem: form.format(problem.answer) for problem in problems}

    def reply(self, request, *_):
        [answer] = (answer for problem, answer in self.answers.items() if problem in request.prompt)
        return f"<answer>{answer}</answer>"

    def sample(self, requests):
        return [[Completion(self.reply(request), False, 1)] for request in requests]


def store(folder, planned, **options):
    with folder.lock():
        apply.apply_change(folder, planned, changes.check(folder, planned, trains=True, **options))


@pytest.fixture
def solved(tmp_path, monkeypatch):
    """Evaluates an examinee as a run's base model, and returns the ids of what it solved."""

    def run(config, problems, form, name):
        examinee, folder = Examinee(problems, form), RunFolder(tmp_path / name)
        monkeypatch.setattr("ladder.runs.evaluate.open_sampler", lambda *_: nullcontext(examinee))
        monkeypatch.setattr("ladder.runs.evaluate.note_contamination", lambda *_: None)  # It asks the hub.
        store(folder, Plan(config, [], problems))
        evaluate(config, folder, "base")
        rows = map(json.loads, folder.arm("base").read_text().splitlines())
        ids = [row["id"] for row in rows if row["verdict"] == "correct"]
        assert summarize(config, folder).scores["base"].correct == len(ids)
        return ids

    return run


@pytest.mark.parametrize("protocol", ["exact", "paper"])
def test_the_exam_of_2025_gives_full_marks_to_its_official_answers_and_none_to_near_misses(
    shared, solved, protocol
):
    config = mit_bee(protocol)
    exam = load_problems(str(shared / "integrals/mit-bee/2025.jsonl"), config.load_domain())

    assert len(solved(config, exam, "{}", "official")) == 20
    assert solved(config, exam, "1005*({})/1000", "off") == ["mit-2025-05", "mit-2025-19"]


def test_evaluation_is_exact_where_the_papers_verifier_pays_the_rewards(solved):
    assert solved(mit_bee("paper"), OWN, "1005*({})/1000", "off") == ["zero"]


@pytest.mark.parametrize(("protocol", "reward"), [("exact", 0.05), ("paper", 1.05)])
def test_a_near_miss_is_paid_by_the_papers_verifier_but_solves_nothing_in_training(
    tmp_path, protocol, reward
):
    small = {"train.gpus": 0, "train.fsdp": False, "train.rollouts.backend": "transformers"}
    small |= {"train.steps": 1, "train.problems_per_step": 1, "evaluation.every": 1}
    config, target = mit_bee(protocol, **small), OWN[0].without_answer()
    options = {"variants": [Variant(id="plain", root="plain", problem=target.problem)]}
    reply = Examinee(OWN, "1005*({})/1000").reply

    with Solver(config) as solver:
        held_out = options | {"curve": [target], "validation": [OWN[1]]}
        training = scripted.train(config, solver, reply, Checkpoints(tmp_path / "a"), **held_out)
        search = scripted.train(config, solver, reply, Checkpoints(tmp_path / "b"), target=target, **options)

    [group], [step] = training.policy.batches[0].groups, training.history.steps
    assert {rollout.reward for rollout in group.rollouts} == {reward}
    assert (step.metrics[TEST_ACCURACY], step.metrics[VALIDATION_ACCURACY]) == (0, 0)
    assert search.history.solution is None


@pytest.fixture
def scored_by_the_paper(solved, tmp_path):
    """A run from when `verifier.protocol` also graded the scores. Its training has begun."""
    config, folder = mit_bee("paper"), RunFolder(tmp_path / "old")
    solved(config, OWN, "{}", "old")
    settings = json.loads((folder.plan / "settings.json").read_text())
    settings.pop("scored_by", None)
    (folder.plan / "settings.json").write_text(json.dumps(settings))
    write_text(folder.training("ladder").checkpoints / "step-1/weights", "work")
    return config, folder


def test_scores_that_the_papers_verifier_gave_are_named_as_such_and_then_made_again(scored_by_the_paper):
    config, folder = scored_by_the_paper
    store(folder, folder.stored_plan())  # as `ladder report` does
    assert any("scores are by the verifier `paper`" in note for note in summarize(config, folder).notes)

    store(folder, Plan(config, [], OWN))

    assert not folder.arm("base").exists()
    assert (folder.earlier / "1/evaluation/base.jsonl").exists()
    assert (folder.training("ladder").checkpoints / "step-1").exists()
    [note] = (note for note in summarize(config, folder).notes if "`paper`" in note)
    assert note.startswith("The learning curve and the validation scores")


def test_searches_that_the_papers_verifier_ended_are_not_kept(scored_by_the_paper):
    config, folder = scored_by_the_paper
    write_text(folder.ttrl / "base/plain/result.json", "work")

    with pytest.raises(LadderError, match=r"(?s)`paper`.*test-time RL.*--redo"):
        store(folder, Plan(config, [], OWN))


OWN_PROTOCOLS = """
from ladder.domain import Domain

class Mine(Domain):
    protocols = ("strict", "loose", "exact")

    def verify(self, problem, answer, **_):
        return answer == problem
"""


@pytest.mark.parametrize("has_moved", [False, True])
@pytest.mark.parametrize(("protocol", "is_outdated"), [("strict", False), ("loose", True), ("exact", True)])
def test_an_old_runs_scores_stand_if_its_domains_first_protocol_gave_them(
    tmp_path, protocol, is_outdated, has_moved
):
    def planned(path):
        write_text(path, OWN_PROTOCOLS)
        settings = {"model": "-", "domain": trust(f"{path}:Mine"), "verifier": {"protocol": protocol}}
        return Plan(load_config(settings), [], OWN, contents={"domain": "the same"})

    old, folder = planned(tmp_path / "before.py"), RunFolder(tmp_path / "run")
    old.write(folder.plan)
    settings = json.loads((folder.plan / "settings.json").read_text())
    del settings["scored_by"]
    (folder.plan / "settings.json").write_text(json.dumps(settings))
    new = old
    if has_moved:
        (tmp_path / "before.py").unlink()
        new = planned(tmp_path / "after.py")

    stored = folder.stored_plan()

    if not has_moved:
        assert stored.scored_by == (protocol if is_outdated else None)
    # Without its file, a domain is taken to score by `exact`, as most do.
    assert bool(changed_keys(stored, new)) == (is_outdated and not (has_moved and protocol == "exact"))
