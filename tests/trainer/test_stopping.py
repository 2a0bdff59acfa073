import pytest

from ladder.config import load_config
from ladder.results.steps import VALIDATION_ACCURACY, Step
from ladder.trainer.stopping import best_step, why_early


def steps(scores):
    return [
        Step(step=step, metrics={"reward/accuracy": 1, VALIDATION_ACCURACY: score})
        for step, score in enumerate(scores, start=1)
    ]


@pytest.mark.parametrize(
    ("scores", "best", "stops"),
    [
        ([0.1, 0.3, 0.2], 2, False),
        ([0.1, 0.3, 0.2, 0.2], 2, True),
        ([0.3, 0.3, 0.3], 3, True),
        ([0.3, 0.2, 0.4], 3, False),
        ([0, 0, 0, 0], 4, False),
        ([], None, False),
    ],
)
def test_the_best_score_is_kept_and_a_plateau_above_zero_stops_training(scores, best, stops):
    config = load_config({"model": "m", "validation": {"patience": 2}})

    assert (best_step(steps(scores), config), bool(why_early(steps(scores), config))) == (best, stops)


def test_validation_can_be_watched_without_steering():
    config = load_config({"model": "m", "validation": {"patience": None, "keep_best": False}})
    falling = steps([0.9] + [0.1] * 20)

    assert (best_step(falling, config), why_early(falling, config)) == (None, None)
