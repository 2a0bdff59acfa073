from ladder.config import load_config
from ladder.data import Problem
from ladder.grading.official_answers import check_answers


def warnings_about(answers, caplog):
    problem = "integrate(x**2, (x, 0, 1))"
    test = [Problem(id=name, problem=problem, answer=answer) for name, answer in answers.items()]
    check_answers(load_config("smoke", ["verifier.workers=1"]), test)
    return [record.getMessage() for record in caplog.records]


def test_answers_that_are_set_aside_share_one_warning(caplog):
    answers = {"fine": "1/3", "rounded": "0.333", "empty": "nan", "note": "N/A", "slip": "1/4"}

    [set_aside] = warnings_about(answers, caplog)

    assert [name for name in answers if repr(name) in set_aside] == ["rounded", "empty", "note", "slip"]
    assert "grades without them" in set_aside


def test_sound_and_absent_answers_draw_no_warning(caplog):
    assert warnings_about({"exact": "1/3", "long": "0.3333333", "absent": None}, caplog) == []
