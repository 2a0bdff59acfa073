"""Both searches from end to end, on the tiny model."""

import json
from contextlib import nullcontext
from types import SimpleNamespace

import pytest

from ladder.config import load_config
from ladder.data import Problem
from ladder.domain.code import trust
from ladder.results.significance import p_over_problems
from ladder.sampling.sampler import Completion
from ladder.storage.files import write_records
from ladder.trainer.ttrl.problems import search_each
from ladder.trainer.ttrl.search import ttrl_config
from tests.trainer.ttrl.searching import search, stored

pytestmark = pytest.mark.slow

SMALL = ["prompt.max_new_tokens=2", "train.gpus=0", "train.problems_per_step=1", "ttrl.variants=0"]
# TRL's reward functions, which also get the replies that were cut off.
CHECKERS = """
import zlib
from pathlib import Path

def one_in_16(completions, problem, **_):
    return [float(zlib.crc32(f"{p}{text}".encode()) % 16 == 0) for p, text in zip(problem, completions)]

def picky(completions, **_):
    if any(zlib.crc32(text.encode()) % 3 == 0 for text in completions):
        raise ValueError("cannot read it")
    return [0.0] * len(completions)

def goes_down(completions, **_):
    calls = Path(__file__).with_name("calls")
    with calls.open("a") as log:
        log.write(".")
    if calls.stat().st_size > int(Path(__file__).with_name("lasts").read_text()):
        raise ConnectionError("the judge is down")
    return [0.0] * len(completions)
"""


@pytest.fixture
def checked_by(tiny_config, tmp_path):
    (tmp_path / "search_checkers.py").write_text(CHECKERS)

    def config(name, *overrides):
        domain = trust(f"{tmp_path}/search_checkers.py:{name}")
        return load_config(tiny_config, [f"domain={domain}", *SMALL, *overrides])

    return config


def test_a_model_that_cannot_learn_ties_with_best_of_n(checked_by, tmp_path):
    config = checked_by(
        "one_in_16", "ttrl={variants: 0, steps: 3, learning_rate: 1e-30}", "train.group_size=16"
    )

    results = search(config, tmp_path, [f"p{n}" for n in range(10)]).values()

    pairs = [(result["ttrl"], result["best_of_n"]) for result in results]
    differences = [bool(ours["solution"]) - bool(theirs["solution"]) for ours, theirs in pairs]
    assert abs(sum(differences)) <= 1
    assert p_over_problems(differences) > 0.05
    assert any(theirs["solution"] and theirs["tokens"] > ours["tokens"] + 2 for ours, theirs in pairs)
    assert {result["budget"] for result in results} == {3 * 17 * 2}
    assert all(own["solution"] or own["tokens"] >= 3 * 17 * 2 for pair in pairs for own in pair)


def test_it_takes_all_its_steps_whatever_the_patience_of_training(digits_config, tmp_path):
    config = load_config(digits_config, [*SMALL, "train.patience=1", "ttrl.steps=3"])

    trained = search(config, tmp_path, ["40"])["40"]["ttrl"]

    assert (trained["steps"], trained["note"]) == (3, None)


@pytest.mark.parametrize(("tokens", "steps", "reason"), [(50, 2, "before step 5"), (9, 0, "took no step")])
def test_a_small_budget_says_that_it_ended_training_and_is_spent_by_both(
    digits_config, tmp_path, tokens, steps, reason
):
    config = load_config(digits_config, [*SMALL, f"ttrl.tokens={tokens}"])

    result = search(config, tmp_path, ["40"])["40"]

    assert result["ttrl"]["steps"] == steps
    assert reason in result["ttrl"]["note"]
    assert all(tokens <= result[arm]["tokens"] < tokens + 2 for arm in ("ttrl", "best_of_n"))


@pytest.mark.parametrize(("tokens", "has_a_tree"), [(200, True), (9, False)])
def test_writing_and_probing_stay_within_the_budget(digits_config, tmp_path, tokens, has_a_tree):
    writing = "variants={rule_share: 0.5, growth: probed, top_ups: 0, writer: {max_new_tokens: 4}}"
    config = load_config(digits_config, [*SMALL, writing, "ttrl.variants=200", f"ttrl.tokens={tokens}"])

    trained = search(config, tmp_path, ["40"])["40"]["ttrl"]

    assert trained["writing_tokens"] < tokens <= trained["tokens"] < tokens + 2
    assert [bool(trained[key]) for key in ("writing_tokens", "variants", "steps")] == [has_a_tree] * 3
    assert "smaller than ttrl.variants" in trained["note"]


def test_the_files_of_attempts_are_bounded_and_the_counts_are_whole(checked_by, tmp_path, monkeypatch):
    monkeypatch.setattr("ladder.trainer.ttrl.best_of_n.KEPT_BYTES", 1000)

    result = search(checked_by("picky", "ttrl.steps=1", "ttrl.tokens=200"), tmp_path, ["p"])["p"]

    for arm, name in (("ttrl", "after_training"), ("best_of_n", "best_of_n")):
        [path] = tmp_path.glob(f"ttrl/base/*/{name}.jsonl")
        *before_the_last, _ = path.read_bytes().splitlines()
        assert sum(map(len, before_the_last)) < 1000
        assert result[arm]["attempts"] >= 90
        assert result[arm]["tokens"] >= 200
        assert result[arm]["checker_errors"]["count"] > len(before_the_last) + 1


def test_it_trains_on_simpler_forms_of_its_target_and_on_a_target_that_screening_drops(
    tiny_config, tmp_path, monkeypatch
):
    forms = ["sec(x)**2 + tan(x)**2", "2*sec(x)**2 - 1", "2*tan(x)**2 + 1"]
    zero = Problem(id="zero", problem="(cos(x) + cos(x + 2*pi/3) + cos(x - 2*pi/3))**2")
    test = [Problem(id="sec", problem="sec(x)**4 - tan(x)**4"), zero]
    reply = Completion("".join(f"<variant>{form}</variant>\n" for form in forms), False, 2)
    writer = SimpleNamespace(sample=lambda requests: [[reply] * request.count for request in requests])
    monkeypatch.setattr("ladder.trainer.ttrl.writing.open_sampler", lambda *_: nullcontext(writer))
    writing = "variants={rule_share: 0, writer: {model: scripted, style: chat, max_new_tokens: 2}}"
    sizes = ["train.problems_per_step=4", "ttrl={variants: 3, depth: 1, steps: 1}"]
    config = load_config(tiny_config, [*SMALL, "domain=integration", writing, *sizes])
    write_records(tmp_path / "test.jsonl", test)

    settings = ttrl_config(config, model=config.model)
    search_each(settings, test, test=tmp_path / "test.jsonl", work=tmp_path / "ttrl/base")

    def screened(name):
        [path] = tmp_path.glob(f"ttrl/base/{name}-*/screened.jsonl")
        return {row["id"]: row for row in map(json.loads, path.read_text().splitlines())}

    drawn = stored(tmp_path, "training.json")["sec"]["tallies"]
    trained_on = {screened("sec")[name]["problem"] for name in drawn}
    assert trained_on == {test[0].problem, *(f"integrate({form}, x)" for form in forms)}
    result = stored(tmp_path)["zero"]
    assert screened("zero")["zero"]["status"] == "trivial"
    assert result["ttrl"]["steps"] == 1 < result["best_of_n"]["attempts"]


@pytest.mark.parametrize(("lasts", "failure"), [(6, "error"), (18, "best_of_n_error")])
def test_a_checker_that_goes_down_fails_the_search_and_a_rerun_does_it(checked_by, tmp_path, lasts, failure):
    config = checked_by("goes_down", "ttrl.steps=3")
    (tmp_path / "lasts").write_text(str(lasts))
    failed = search(config, tmp_path, ["p"])["p"]
    (tmp_path / "lasts").write_text("999")

    mended = search(config, tmp_path, ["p"])["p"]

    assert "the judge is down" in failed[failure]
    assert (mended[failure], mended["ttrl"]["steps"], mended["best_of_n"]["tokens"] >= 30) == (None, 3, True)


def test_a_checker_that_raises_on_some_answers_fails_no_search_and_is_counted(checked_by, tmp_path):
    result = search(checked_by("picky", "ttrl.steps=2"), tmp_path, ["p"])["p"]

    assert (result["error"], result["best_of_n_error"]) == (None, None)
    assert all(
        "cannot read it" in result[arm]["checker_errors"]["traceback"] for arm in ("ttrl", "best_of_n")
    )
