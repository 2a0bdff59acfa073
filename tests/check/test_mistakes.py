import shutil

import pytest

from ladder.check.memory import GIB
from ladder.config.loading import PRESETS, load_config, read_settings

SOUND = ["train.learning_rate=1e-4"]
CHAT = ["prompt.style=chat", "prompt.solve=null", "prompt.max_new_tokens=256"]


@pytest.mark.parametrize("preset", PRESETS)
def test_a_preset_raises_no_alarm(forecast, sized, preset, tmp_path):
    config = load_config(preset)
    gpus = config.train.gpus or int(config.sampler.backend == "vllm")
    settings = [f"model={sized['3B' if gpus else '135M']}"]
    settings += [f"variants.writer.model={sized['135M']}"] * bool(config.variants.writer.model)
    settings += ["data.train=calculus-train", "data.test=calculus-test"] * (not config.data.train)
    if config.domain == "math":  # Its own problems are on the hub.
        for name, count in (("train", 500), ("test", 200)):
            rows = [f"What is {at} + {count}?,{at + count}\n" for at in range(count)]
            (tmp_path / f"{name}.csv").write_text("problem,answer\n" + "".join(rows))
            settings.append(f"data.{name}={tmp_path}/{name}.csv")
    machine = {"gpus": gpus, "gpu_memory": 80 * GIB if gpus else None}

    found = forecast(*settings, source=preset, **machine)

    assert found.scope.trained
    assert found.concerns == []


@pytest.mark.parametrize(
    ("settings", "text"),
    [
        (["train.learning_rate=1e-6"], "an adapter barely moves"),
        (["train.learning_rate=0.01"], "likely to diverge"),
        (["train.lora=null"], "can wreck full weights"),
        (["ttrl={enabled: true, learning_rate: 0.000001}"], "ttrl.learning_rate is 1e-06"),
        (["train.warmup_steps=2"], "train.warmup_steps is 2"),
        (
            [
                "data.test=demo-test",
                "train.steps=50",
                "train.checkpoint_every=50",
                "train.checkpoint_minutes=null",
            ],
            "no checkpoint",
        ),
        (["evaluation.every=3"], "evaluation.every is 3"),
        (["data.validation=demo-tune", "validation.every=3"], "validation.every is 3"),
        (["prompt.max_new_tokens=2048"], "beyond the model's context of 2048"),
        (["variants.rule_share=0"], "variants.writer.max_new_tokens is 2048"),
        (["sampler={backend: vllm, context: 80}"], "beyond the 80 of sampler.context"),
        (["sampler={backend: vllm, context: 4096}"], "which vLLM refuses"),
        (["train.problems_per_step=32"], "at most 18"),
        (["controls.variants=[4, 17]"], "asks for 17 variants"),
        (["ttrl={enabled: true, variants: 2}"], "Raise ttrl.variants"),
        (["train.steps=11"], "data.test has 2 problem(s), and it takes 6"),
        (["data.train=smoke-test", "data.test=smoke-test"], "4 of the 4 roots are test problems"),
        (["train.temperature=0.1"], "give no gradient"),
        (["train.temperature=2"], "noise"),
        (["train.rewards.format=1"], "train.rewards.format"),
        ([*CHAT, "domain=integration", "prompt.solve=Solve {problem}"], "<answer> tags"),
        ([*CHAT, "prompt.max_new_tokens=32"], "cuts off most chat replies"),
    ],
    ids=lambda value: value[-1] if isinstance(value, list) else "",
)
def test_a_likely_mistake_is_one_warning(forecast, settings, text):
    [concern] = forecast(*SOUND, *settings).concerns

    assert text in concern.text
    assert not concern.is_fatal


@pytest.mark.parametrize(
    ("settings", "text"),
    [
        (["train.frozen_layers=2"], "leaves none of the model's 2"),
        (["train.lora.target_modules=[query]"], "query"),
        ([f"prompt.solve={'x' * 2048} {{problem}}"], "leaves no room"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_certain_to_fail_is_fatal(forecast, settings, text):
    [concern] = forecast(*SOUND, *settings).concerns

    assert text in concern.text
    assert concern.is_fatal


def test_a_chat_needs_a_template(forecast, tiny_model, tmp_path):
    plain = shutil.copytree(tiny_model, tmp_path / "plain", ignore=shutil.ignore_patterns("*.jinja"))

    [concern] = forecast(*SOUND, *CHAT, f"model={plain}").concerns

    assert concern.is_fatal
    assert f"{plain} has no chat template" in concern.text


def test_a_model_that_reasons_needs_room_unless_it_is_told_not_to(forecast, thinking_model):
    settings = [*SOUND, *CHAT, f"model={thinking_model}"]

    [concern] = forecast(*settings).concerns

    assert "reasons before it answers" in concern.text
    assert not forecast(*settings, "prompt.chat_template_kwargs={enable_thinking: false}").concerns


def test_single_gpus_limit_is_too_short_for_a_model_that_reasons(forecast, thinking_model):
    found = forecast(f"model={thinking_model}", "prompt.chat_template_kwargs=null", source="single-gpu")

    assert any("reasons before it answers" in concern.text for concern in found.concerns)


def test_a_writers_key_that_the_user_has_not_named_is_fatal(forecast, tiny_config):
    sampler = {"backend": "openai", "url": "http://localhost:9/v1", "key_variable": "UNNAMED"}
    settings = read_settings(tiny_config) | {"variants": {"writer": {"model": "m", "sampler": sampler}}}

    [concern] = forecast(*SOUND, source=settings).concerns

    assert concern.is_fatal
    assert "would send $UNNAMED" in concern.text


def test_repeated_rows_do_not_make_a_test_set_large_enough(forecast, tmp_path):
    (tmp_path / "repeated.txt").write_text("x*log(x)\nx*atan(x)\n" * 50)

    few, repeated = forecast(*SOUND, "train.steps=11", f"data.test={tmp_path}/repeated.txt").concerns

    assert "data.test has 2 problem(s), and it takes 6" in few.text
    assert "evaluation.samples" in repeated.text
