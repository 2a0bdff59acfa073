import pytest

import ladder
from ladder.config import load_config
from ladder.errors import LadderError
from ladder.runs.preflight import check_parallel_trainings, check_samplers

SERVED = ["train.gpus=1", "train.rollouts={backend: vllm, url: 'http://localhost:8000'}"]


@pytest.mark.parametrize("key", ["sampler", "variants.writer.sampler"])
@pytest.mark.parametrize("url", ["http://localhost:8000/v1", "http://127.0.0.1:8000/v1/"])
def test_a_sampler_on_the_server_that_training_overwrites_is_refused_before_any_work(tmp_path, key, url):
    overrides = [*SERVED, "variants.writer.model=m", f"{key}={{backend: openai, url: '{url}'}}"]

    with pytest.raises(LadderError, match=f"^{key}.url is the server at train.rollouts.url"):
        ladder.evaluate("smoke", out=tmp_path / "run", overrides=overrides)


def test_a_sampler_may_have_another_server_on_the_same_machine():
    check_samplers(
        load_config("smoke", [*SERVED, "sampler={backend: openai, url: 'http://localhost:8001/v1'}"])
    )


@pytest.mark.parametrize(
    ("override", "stages", "refused"),
    [
        ("controls.roots_only=true", ["train"], "the controls"),
        ("controls.variants=[5]", ["train"], "the controls"),
        ("ttrl.enabled=true", ["evaluate", "ttrl"], "test-time RL"),
    ],
)
def test_a_pipeline_refuses_trainings_that_would_share_the_server(override, stages, refused):
    check_parallel_trainings(load_config("smoke", [override]), stages)
    check_parallel_trainings(load_config("smoke", SERVED), ["train", "evaluate"])

    with pytest.raises(LadderError, match=f"runs {refused} as several trainings"):
        check_parallel_trainings(load_config("smoke", [*SERVED, override]), stages)
