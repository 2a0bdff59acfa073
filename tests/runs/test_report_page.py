import re
from dataclasses import replace

import pytest

from ladder.config import load_config
from ladder.curriculum.findings import Account, SftExample
from ladder.curriculum.funnel import funnel
from ladder.data import Problem, Variant
from ladder.data.problems import Hint
from ladder.grading.attempts import Attempt
from ladder.results.rollouts import Rollouts, RolloutWriter
from ladder.results.scores import compare_arms, score
from ladder.results.steps import Step
from ladder.runs.climbs import read_climbs
from ladder.runs.report_page import Contents, render
from ladder.trainer.history import History
from ladder.trainer.ttrl.results import Result, Totals, TrainingSearch
from tests.fixtures.written_runs import MARKUP

PROBLEM = "integrate(x/(x**2 + 1), x)"


@pytest.fixture(scope="module")
def contents():
    """A run with markup in every place that a model or a user writes."""
    wrong = Attempt(
        id=MARKUP,
        problem=PROBLEM,
        completion=MARKUP,
        answer=MARKUP,
        verdict="wrong",
        reason=MARKUP,
        truncated=False,
        tokens=9,
    )
    right = wrong.model_copy(update={"answer": "log(x**2 + 1)/2", "verdict": "correct"})
    rows = {"base": [wrong], "ladder": [wrong], "ttrl": [right]}
    variants = [
        Variant(id="r", root="r", problem=PROBLEM, status="kept"),
        Variant(id="a", root="r", parent="r", depth=1, problem=MARKUP, status="unsolvable", writer=MARKUP),
        Variant(
            id="b", root="r", parent="a", depth=2, problem="1/x", status="kept", writer=MARKUP, pass_rate=0.5
        ),
    ]
    search = TrainingSearch(solution=right, tokens=250_000, steps=3, note=MARKUP)
    results = [
        Result(id=MARKUP, problem=PROBLEM, seed=1, budget=10**6, ttrl=search),
        Result(id="2", problem=PROBLEM, seed=2, budget=10**6, error=MARKUP),
    ]
    metrics = {"reward/accuracy": 0.5, "test/accuracy": 0.25, "pass_rate/depth_2": 0.5}
    pair = SftExample(problem=MARKUP, answer=MARKUP, source="varied", root="-", variant="-", step=1, uses=1)
    return Contents(
        name=MARKUP,
        config=load_config("smoke", [f"model={MARKUP}", f"data.description={MARKUP}"]),
        versions={"trl": ["1.0", "1.1"]},
        notes=[MARKUP],
        test=[Problem(id=MARKUP, problem=PROBLEM, answer=MARKUP)],
        scores={arm: score(own, [wrong, right]) for arm, own in rows.items()},
        comparisons=compare_arms(rows, {}),
        answers={arm: {MARKUP: own[0]} for arm, own in rows.items()},
        histories={"ladder": History(steps=[Step(step=step, metrics=metrics) for step in (1, 2)])},
        trained_on={"ladder": 1},
        variants=variants,
        account=Account([pair], [], {}, []),
        funnel=funnel(variants),
        totals=Totals.of("ladder", results),
        results=results,
    )


@pytest.mark.slow
def test_a_browser_shows_the_report_with_no_request_and_all_text_as_text(contents, open_page, tmp_path):
    hint = Hint(kind="solution", text=MARKUP, share=0.5)
    hinted = Variant(id="h", root="r", parent="r", depth=1, problem=PROBLEM, status="kept", hint=hint)
    contents = replace(contents, variants=[*contents.variants, hinted])
    store = RolloutWriter(tmp_path / "rollouts/ladder", "ladder")
    for step, verdict in ((1, "wrong"), (2, "correct")):
        store.write(
            step, [{"root": "r", "variant": "h", "verdict": verdict, "completion": f"{step}{MARKUP}"}]
        )
    climbs = read_climbs(contents.variants, contents.histories["ladder"], Rollouts(f"{tmp_path}/rollouts"))
    (file := tmp_path / "report.html").write_text(render(replace(contents, climbs=climbs)), encoding="utf-8")

    page = open_page(file)

    assert page.locator("h1").inner_text() == MARKUP
    assert page.locator("#scores .arm th").all_inner_texts() == ["base", "ladder", "ttrl"]
    assert page.locator("img").count() == 5
    assert page.locator("#ttrl .legend").first.inner_text().split() == ["ttrl", "best_of_n"]
    assert page.locator("#ttrl div.muted").inner_text() == MARKUP
    assert page.locator(".rung th").all_inner_texts() == ["depth 2", "the root with a hint", "the root"]
    assert page.locator(".rung .state").all_inner_texts() == [
        "solved before training",
        "solved at step 2",
        "not tried",
    ]
    assert page.locator(".example pre").all_inner_texts() == [f"1{MARKUP}", f"2{MARKUP}"]

    completion, leaf = page.locator("#problems pre").first, page.get_by_text("probed 50.0%")
    assert not completion.is_visible()
    assert not leaf.is_visible()
    page.locator("#problems summary").click()
    page.locator(".tree > summary").click()
    assert (completion.inner_text(), leaf.is_visible()) == (MARKUP, True)
    assert page.locator(".hint").all_inner_texts() == [f"hint: solution, 50% {MARKUP}"] * 2
    top, bottom = (page.locator("#problems summary mfrac > *").nth(n).bounding_box() for n in (0, 1))
    assert top["y"] + top["height"] <= bottom["y"]
    page.screenshot(path=tmp_path / "report.png", full_page=True)


def test_a_run_with_no_result_yet_has_a_report(contents):
    empty = {"scores": {}, "answers": {}, "histories": {}, "trained_on": {}, "variants": [], "results": []}

    page = render(
        replace(contents, **empty, account=Account([], [], {}, []), comparisons=[], funnel=None, totals=None)
    )

    assert page.count("<section") == 1
    assert "trl 1.0, then 1.1" in page


def test_a_large_forest_is_cut_short_and_says_so(contents, monkeypatch):
    monkeypatch.setattr("ladder.runs.report_page.MAX_VARIANTS_SHOWN", 0)

    page = render(contents)

    assert "and 1 more" in page
    assert "probed 50.0%" not in page


def test_given_variants_without_a_parent_are_cut_short_too_and_crowd_out_no_tree(contents, monkeypatch):
    monkeypatch.setattr("ladder.runs.report_page.MAX_TREES_SHOWN", 4)
    given = [Variant(id=f"g{n}", root=f"g{n}", depth=1, problem="x", status="kept") for n in range(9)]

    tree, *alone = replace(contents, variants=[*contents.variants, *given]).trees()

    assert tree == contents.trees()[0]
    assert len(alone) == 3


def test_each_metric_is_plotted_from_the_steps_that_have_it(contents):
    metrics = ["reward/accuracy", "share/no_gradient_groups", "share/truncated", "loss", "loss/supervised"]
    metrics += ["completion_length", "entropy", "kl", "hints/groups", "reward/brevity", "seconds/step"]
    steps = [Step(step=step, metrics={name: 0.5}) for step, name in enumerate(metrics, start=1)]
    steps.append(Step(step=99, metrics={"loss": float("nan"), "reward/total": float("inf")}))

    charts = replace(contents, histories={"ladder": History(steps=steps)}).training_charts()

    assert [chart.title for chart in charts] == [
        *("Pass rate in training", "Groups with a gradient", "Rollouts cut off", "Loss", "Supervised loss"),
        *("Length, in tokens", "Entropy", "KL from the starting model", "hints/groups", "reward/brevity"),
    ]


def test_the_share_of_groups_with_a_gradient_is_the_rest_of_those_without(contents):
    def picture(metrics):
        histories = {"ladder": History(steps=[Step(step=1, metrics=metrics)])}
        return replace(contents, histories=histories).training_charts()[0].source

    assert picture({"share/no_gradient_groups": 0.75}) == picture({"reward/accuracy": 0.25})


@pytest.mark.slow
def test_5000_problems_of_any_text_make_a_report_under_10_mb_that_says_what_it_left_out(contents, tmp_path):
    text, names = '"<' * 50_000, [str(number) for number in range(5000)]  # Escaping makes it far longer.
    wrong = contents.answers["base"][MARKUP].model_copy(
        update=dict.fromkeys(("completion", "answer", "reason"), text)
    )
    answers = {"base": dict.fromkeys(names, wrong), "ladder": dict.fromkeys(names, wrong)}
    answers["ladder"]["4999"] = wrong.model_copy(update={"verdict": "correct"})
    variants = []
    for name in names:
        root = Variant(id=name, root=name, problem=text, status="kept", pass_rate=0)
        variants.append(root)
        for share in (0.2, 0.4, 0.6, 0.8):
            hint = Hint(kind="masked", text=text, share=share)
            variants.append(
                root.model_copy(update={"id": f"{name}+{share}", "parent": name, "depth": 1, "hint": hint})
            )
    history = History(steps=[Step(step=step, metrics={"loss": step % 7}) for step in range(1, 5000)])
    large = replace(
        contents,
        config=contents.config.replace({"data.description": text}),
        notes=[text] * 100,
        test=[Problem(id=name, problem=text, answer=text) for name in names],
        answers=answers,
        histories={"ladder": history},
        variants=variants,
        climbs=read_climbs(variants, history, Rollouts(str(tmp_path))),
        results=[Result(id=name, problem=text, seed=1, error=text) for name in names],
    )

    page = render(large)

    assert len(page.encode()) < 10**7
    assert re.findall(r"Only [1-9]\d* of the 5,000 (\w+)", page) == [
        "climbs",
        "searches",
        "trees",
        "problems",
    ]
    assert all(command in page for command in ("ladder tree RUN", "ladder.load(", "characters left out"))
    assert re.search(r'id="problems".*?class="muted id">(\d+)', page, re.DOTALL)[1] == "4999"
