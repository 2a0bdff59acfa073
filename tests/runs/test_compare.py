import json
import shutil

import pytest

import ladder
from ladder.errors import LadderError
from ladder.runs.contamination import Contaminated
from ladder.storage.files import write_record
from ladder.trainer.checkpoints import Checkpoints
from tests.fixtures.run_files import command, snapshot
from tests.fixtures.written_runs import MARKUP, history, write_run

FAST = {"train.learning_rate": 0.01}


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def between(compared):
    return [test for test in compared.differences if test.group != test.against_group]


def notes(compared):
    return " ".join(compared.notes)


def test_the_command_prints_what_differs_and_a_paired_test_and_changes_no_run(tmp_path):
    write_run(tmp_path / "runs/slow", {"train.learning_rate": 1e-6}, base=range(2), ladder=range(3))
    write_run(tmp_path / "runs/fast", FAST, base=range(2), ladder=range(1, 12))
    before = snapshot(tmp_path / "runs"), sorted(tmp_path.glob("runs/**/.*"))

    lines = [
        " ".join(line.split()) for line in command("compare", "runs/slow", "runs/fast").output.splitlines()
    ]

    assert {"train.learning_rate 1e-06 slow", "0.01 fast", "fast ladder 55.0% 34.2 to 74.2"} <= set(lines)
    test = "fast against slow, ladder: +40.0 points on 20 problems (9 gained, 1 lost, paired p = 0.021 over"
    assert f"{test} problems)" in lines
    assert any("not the variation between trainings" in line for line in lines)
    assert lines[-1] == f"Page: {tmp_path}/compare.html"
    assert (snapshot(tmp_path / "runs"), sorted(tmp_path.glob("runs/**/.*"))) == before
    as_json = json.loads(command("compare", "runs/slow", "runs/fast", "--json").stdout)
    assert as_json["settings"] == {"train.learning_rate": {"slow": "1e-06", "fast": "0.01"}}


def test_moved_files_labels_and_named_defaults_are_no_difference(tmp_path):
    here = {"model": "/here/model", "data.test": "here.txt", "tracking.experiment": "one"}
    there = {"model": "/there/model", "data.test": "there.txt", "verifier.protocol": "exact", **FAST}
    write_run(tmp_path / "a", here, contents={"model": "same"})
    write_run(
        tmp_path / "b", there, contents={"model": "same", "model:settings": "new"}, test=range(19, -1, -1)
    )
    write_run(tmp_path / "c", here, contents={"model": "edited"})

    assert list(ladder.compare("a", "b").settings) == ["train.learning_rate"]
    assert list(ladder.compare("a", "c").settings) == ["model"]


def test_a_section_that_is_off_is_one_difference(tmp_path):
    write_run(tmp_path / "a", {"train.lora": None, **FAST})
    write_run(tmp_path / "b", {"train.lora": {"rank": 4}, **FAST})

    assert ladder.compare("a", "b").settings == {"train.lora": {"a": "off", "b": "on"}}


def test_no_secret_of_a_stored_config_is_shown(tmp_path):
    token = "ghp_" + "a1" * 18
    write_run(tmp_path / "a")
    write_run(
        tmp_path / "b",
        {"sampler.extra_body": {"judge_key": "hunter2"}, "prompt.solve": f"{token} {{problem}}"},
    )

    shown = command("compare", "a", "b").output + (tmp_path / "compare.html").read_text()

    assert all(key in shown for key in ("sampler.extra_body", "prompt.solve"))
    assert not any(secret in shown for secret in ("hunter2", token))


def test_problems_are_paired_by_content_and_not_by_id_or_place(tmp_path):
    write_run(tmp_path / "a", ladder=range(10))
    write_run(tmp_path / "b", FAST, test=range(19, -1, -1), ladder=range(10))

    [test] = between(ladder.compare("a", "b"))

    assert (test.gained, test.lost, test.p_value) == (0, 0, 1)


def test_runs_with_other_test_sets_are_compared_only_on_what_they_share(tmp_path):
    write_run(tmp_path / "a", ladder=range(10, 15), metrics={"test/accuracy": 0.25})
    write_run(tmp_path / "b", test=range(10, 40), ladder=range(11, 40), metrics={"test/accuracy": 0.9})
    write_run(tmp_path / "c", test=range(50, 70), ladder=range(50, 70))

    compared = ladder.compare("a", "b", "c", out="page.html")

    [test] = between(compared)
    assert (test.group, test.problems, test.accuracy, test.against_accuracy) == ("b", 10, 0.9, 0.5)
    assert [table.problems for table in compared.tables] == [20, 30, 20]
    assert "c and a share no test problem" in notes(compared)
    assert "Test accuracy" not in (tmp_path / "page.html").read_text()


def test_a_problem_with_another_official_answer_is_another_problem(tmp_path):
    write_run(tmp_path / "a", ladder=())
    test = write_run(tmp_path / "b", ladder=range(1)).test
    test.write_text(test.read_text().replace('"answer":null', '"answer":"7"', 1))

    [test] = between(ladder.compare("a", "b"))

    assert (test.problems, test.gained) == (19, 0)


@pytest.mark.parametrize(
    "other",
    [
        {"settings": {"domain": "mine.py:lenient"}, "contents": {"domain": "first"}},
        {"settings": {"domain": "mine.py:check"}, "contents": {"domain": "edited"}},
        {
            "settings": {"domain": "mine.py:check", "domain_options": {"slack": 1}},
            "contents": {"domain": "first"},
        },
    ],
)
def test_scores_from_different_checkers_get_no_test_and_no_common_table(tmp_path, other):
    write_run(tmp_path / "a", {"domain": "mine.py:check"}, contents={"domain": "first"}, ladder=())
    write_run(tmp_path / "b", **other, ladder=range(20))

    compared = ladder.compare("a", "b")

    assert (compared.differences, len(compared.tables)) == ([], 2)
    assert "different checkers" in notes(compared)


def test_scores_from_different_releases_get_a_note(tmp_path):
    for name, release in (("a", "0.1.0"), ("b", "0.2.0")):
        versions = write_run(tmp_path / name, base=()).versions
        versions.write_text(json.dumps({"libraries": {"ladder-kfp": [release]}}))

    compared = ladder.compare("a", "b")

    assert "made by ladder 0.1.0 and 0.2.0" in notes(compared)
    assert [test.arm for test in compared.differences] == ["base"]


def test_a_problem_that_either_run_was_trained_on_is_in_no_test(tmp_path):
    write_run(tmp_path / "a", ladder=())
    trained = write_run(tmp_path / "b", FAST, ladder=range(8))
    write_record(trained.seen("ladder"), Contaminated(ids=tuple(map(str, range(8)))))

    compared = ladder.compare("a", "b")

    [test] = between(compared)
    assert (test.problems, test.difference, test.p_value) == (12, 0, 1)
    assert "b: Training is contaminated with 8 of the 20" in notes(compared)


def test_copies_of_a_problem_count_once(tmp_path):
    test = [0] * 12 + [1, 2, 3]
    write_run(tmp_path / "a", test=test, ladder=())
    write_run(tmp_path / "b", FAST, test=test, ladder=[0])

    [test] = between(ladder.compare("a", "b"))

    assert (test.problems, test.gained, test.difference, test.p_value) == (4, 1, 0.25, 1)


def test_seeds_are_pooled_and_are_not_more_problems(tmp_path):
    for seed in range(4):
        write_run(tmp_path / f"slow/seed-{seed}", {"seed": seed}, ladder=())
        write_run(
            tmp_path / f"fast/seed-{seed}", {"seed": seed, "train.gpus": seed % 2, **FAST}, ladder=range(3)
        )

    compared = ladder.compare("slow", "fast", "fast/seed-1")

    assert [(group.name, list(group.runs)) for group in compared.groups] == [
        (name, [0, 1, 2, 3]) for name in ("slow", "fast")
    ]
    [test] = between(compared)
    assert (test.gained, test.p_value, test.covers_seeds) == (3, 0.25, True)


def test_one_lucky_seed_makes_no_significant_difference(tmp_path):
    for seed in range(3):
        write_run(tmp_path / f"slow/seed-{seed}", {"seed": seed}, test=range(99), ladder=())
        write_run(
            tmp_path / f"fast/seed-{seed}",
            {"seed": seed, **FAST},
            test=range(99),
            ladder=range(90 * (seed == 1)),
        )

    [test] = between(ladder.compare("slow", "fast"))

    assert test.gained == 90
    assert test.p_value > 0.4


def test_a_copy_of_a_run_is_not_another_seed(tmp_path):
    write_run(tmp_path / "one/run", ladder=range(3))
    shutil.copytree(tmp_path / "one", tmp_path / "two")

    assert [group.name for group in ladder.compare("one", "two").groups] == ["one/run", "two/run"]


@pytest.mark.parametrize("given", ["runs/demo", "runs"])
def test_seeds_and_sweeps_inside_a_runs_own_folder_are_compared_too(tmp_path, given):
    write_run(tmp_path / "runs/demo", ladder=())
    write_run(tmp_path / "runs/demo/earlier/1", {"train.kl": 0.5})
    write_run(tmp_path / "runs/demo/kl=0.25,seed=0", {"train.kl": 0.25}, ladder=())
    for seed in (0, 1):
        write_run(tmp_path / f"runs/demo/seed-{seed}", {"seed": seed, **FAST}, ladder=())

    groups = {group.name: list(group.runs) for group in ladder.compare(given).groups}

    assert groups == {"demo": [0], "kl=0.25": [0], "seed-0,1": [0, 1]}


def test_the_pooled_seeds_of_a_sweep_are_named_after_their_combination(tmp_path):
    def write(rate, seed, steps):
        settings = {"train.learning_rate": rate, "seed": seed, "train.steps": steps}
        write_run(tmp_path / f"sweep/rate={rate},seed={seed}", settings, ladder=())

    def names():
        return [group.name for group in ladder.compare("sweep").groups]

    for seed in (0, 1):
        write(0.1, seed, steps=5)
        write(0.2, seed, steps=5)
    assert names() == ["rate=0.1", "rate=0.2"]

    write(0.2, 2, steps=500)
    assert names() == ["rate=0.1", "rate=0.2,seed=0,1", "rate=0.2,seed=2"]


def write_sweep(path):
    """One run is finished, one has a checkpoint, and one has not begun."""
    write_run(path / "rate=2/seed-0", base=range(2), ladder=range(9), metrics={"entropy": 1.0})
    write_run(path / "rate=2/seed-0/earlier/1", {"train.kl": 0.5})
    checkpoints = Checkpoints(
        write_run(path / "rate=1/seed-0", FAST, base=range(2)).training("ladder").checkpoints
    )
    (written := checkpoints.scratch / "new").mkdir(parents=True)
    checkpoints.commit(written, history(2, {"entropy": 0.5}))
    names = ["rate=2/seed-0", "rate=1/seed-0", "rate=1/seed-1"]
    (path / "sweep.json").write_text(json.dumps({"runs": [{"name": name} for name in names]}))


def assert_is_the_sweep(compared):
    assert [(group.name, group.steps) for group in compared.groups] == [
        ("rate=2", {0: 3}),
        ("rate=1", {0: 2}),
    ]
    assert compared.groups[1].curves[0]["entropy"] == {1: 0.5, 2: 0.5}
    assert [(test.group, test.arm, test.against_arm) for test in compared.differences] == [
        ("rate=2", "ladder", "base")
    ]
    assert "have not begun: rate=1/seed-1" in notes(compared)
    assert "rate=1: It is unfinished" in notes(compared)


def test_a_sweep_is_compared_while_it_is_unfinished(tmp_path):
    write_sweep(tmp_path / "sweep")

    assert_is_the_sweep(ladder.compare("sweep"))


@pytest.mark.slow
def test_a_sweep_in_s3_is_compared_and_gains_only_the_page(tmp_path, s3):
    write_sweep(tmp_path / "sweep")
    for path, content in snapshot(tmp_path / "sweep").items():
        s3.put(path.relative_to(tmp_path), content)
    before = s3.names()

    assert_is_the_sweep(ladder.compare(f"{s3.uri}/sweep/", out=f"{s3.uri}/sweep"))

    assert s3.names() == before | {"sweep/compare.html"}


def test_a_folder_with_no_run_and_a_page_in_place_of_a_runs_file_are_refused(tmp_path):
    write_run(tmp_path / "a")

    with pytest.raises(LadderError, match="missing holds no run"):
        ladder.compare("a", "missing")
    with pytest.raises(LadderError, match=r"would change report\.html"):
        ladder.compare("a", out="a/report.html")


def test_a_name_or_a_setting_cannot_take_over_the_terminal(tmp_path):
    write_run(tmp_path / "a", ladder=())
    write_run(tmp_path / "[bold]\x1b[2J", {"prompt.solve": "\x1b]0;title\x07{problem}"}, ladder=())

    printed = command("compare", tmp_path).output

    assert "\x1b" not in printed
    assert r"[bold]\x1b[2J" in printed


@pytest.mark.slow
def test_a_browser_shows_the_overlaid_curves_and_all_text_as_text(tmp_path, open_page):
    name = r'<b id="injected">$\bad{$ {{ 7 * 7 }}<img src=missing.png>'
    metrics = {"reward/accuracy": 0.5, "kl": float("nan"), f"reward/{MARKUP}": 1.0}
    for seed in (0, 1):
        write_run(tmp_path / f"plain/seed-{seed}", {"seed": seed}, ladder=range(seed), metrics=metrics)
    write_run(
        tmp_path / name, {"prompt.solve": MARKUP + "{problem}"}, ladder=range(9), metrics={"entropy": 1.0}
    )
    ladder.compare("plain", name, out="pages")

    page = open_page(tmp_path / "pages/compare.html")

    assert page.locator("#training .legend > span").all_inner_texts() == ["plain", name]
    assert page.locator("#settings code").last.inner_text() == MARKUP + "{problem}"
    titles = ["Pass rate in training", "Entropy", f"reward/{MARKUP}"]
    assert page.locator("figcaption").all_inner_texts() == titles
    assert "+42.5" in page.locator("#tests").inner_text()
