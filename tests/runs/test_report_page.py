from dataclasses import replace

import pytest
from playwright.sync_api import sync_playwright

from ladder.config import load_config
from ladder.curriculum.findings import Account, SftExample
from ladder.curriculum.funnel import funnel
from ladder.data import Problem, Variant
from ladder.grading.attempts import Attempt
from ladder.results.scores import compare, score
from ladder.results.steps import Step
from ladder.runs.report_page import Contents, render
from ladder.trainer.history import History
from ladder.trainer.ttrl.results import Result, Totals, TrainingSearch

MARKUP = (
    '</pre></style><b id="injected">{{ 7 * 7 }}</b><img src="missing.png"><script>document.title = 1</script>'
)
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
    results = [
        Result(id=MARKUP, problem=PROBLEM, seed=1, ttrl=TrainingSearch(solution=right, steps=3)),
        Result(id="2", problem=PROBLEM, seed=2, error=MARKUP),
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
        comparisons=[compare("ttrl", [right], "ladder", [wrong])],
        answers={arm: {MARKUP: own[0]} for arm, own in rows.items()},
        histories={"ladder": History(steps=[Step(step=step, metrics=metrics) for step in (1, 2)])},
        trained_on={"ladder": 1},
        variants=variants,
        account=Account([pair], [], {}, []),
        funnel=funnel(variants),
        totals=Totals.of("ladder", results),
        results=results,
    )


@pytest.fixture
def browser(tool):
    program = tool("chromium", "install it from your system's packages")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=program, args=["--host-resolver-rules=MAP * ~NOTFOUND"]
        )


@pytest.mark.slow
def test_a_browser_shows_the_report_with_no_request_and_all_text_as_text(contents, browser, tmp_path):
    (file := tmp_path / "report.html").write_text(render(contents), encoding="utf-8")
    page, requests, complaints = browser.new_page(), [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))

    page.goto(file.as_uri())

    assert (requests, complaints) == ([file.as_uri()], [])
    assert page.locator("#injected, script").count() == 0
    assert page.locator("h1").inner_text() == MARKUP
    assert page.locator("#scores .arm th").all_inner_texts() == ["base", "ladder", "ttrl"]
    assert page.eval_on_selector_all("img", "images => images.map(i => i.naturalWidth > 0)") == [True] * 4

    completion, leaf = page.locator("#problems pre").first, page.get_by_text("probed 50.0%")
    assert not completion.is_visible()
    assert not leaf.is_visible()
    page.locator("#problems summary").click()
    page.locator(".tree > summary").click()
    assert (completion.inner_text(), leaf.is_visible()) == (MARKUP, True)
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
    monkeypatch.setattr("ladder.runs.report_page.MOST_VARIANTS_SHOWN", 0)

    page = render(contents)

    assert "and 1 more" in page
    assert "probed 50.0%" not in page


def test_given_variants_without_a_parent_are_cut_short_too_and_crowd_out_no_tree(contents, monkeypatch):
    monkeypatch.setattr("ladder.runs.report_page.MOST_VARIANTS_SHOWN", 3)
    given = [Variant(id=f"g{n}", root=f"g{n}", depth=1, problem="x", status="kept") for n in range(9)]

    tree, *alone = replace(contents, variants=[*contents.variants, *given]).trees()

    assert tree == contents.trees()[0]
    assert len(alone) == 3
