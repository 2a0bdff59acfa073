"""What a config may not hold when new work starts, though a stored run that holds it still opens."""

import pytest

import ladder
from ladder.config import load_config
from ladder.config.loading import PRESETS
from ladder.errors import LadderError
from ladder.kubeflow.submit import form_fields
from ladder.runs.plan import plan
from ladder.runs.preflight import preflight

DOMAIN = """
from ladder import Domain, Prompts

class Mine(Domain):
    prompts = Prompts(solve_completion="{Body} {problem} =")

    def verify(self, problem, answer):
        return True
"""


def submit(*overrides):
    return form_fields("llama-3b", overrides, None)


def test_a_run_refuses_a_placeholder_that_nothing_fills_before_any_work(tiny_config, tmp_path):
    with pytest.raises(LadderError, match=r"prompt\.solve has \{Body\}.* fills only \{problem\}"):
        ladder.evaluate(
            tiny_config,
            out=tmp_path / "run",
            overrides=["prompt.solve={Body} {problem}"],
        )

    assert not (tmp_path / "run/config.yaml").exists()


def test_a_domains_own_prompt_is_checked_too(tiny_config, tmp_path):
    (tmp_path / "mine.py").write_text(DOMAIN)
    overrides = [f"domain={tmp_path}/mine.py:Mine", "prompt.solve=null"]

    with pytest.raises(LadderError, match=r"solve_completion has \{Body\}"):
        ladder.evaluate(tiny_config, out=tmp_path / "run", overrides=overrides)


@pytest.mark.parametrize(
    ("setting", "placeholder"),
    [
        ("prompt.solve={problem}{body}", "{body}"),
        ("prompt.solve={problem} from {a} to {b}", "{a}"),
        ("prompt.solve={problem} in {count} steps", "{count}"),
        ("prompt.solve={problem} {row.hint}", "{row.hint}"),
        ("prompt.solve={problem} {hint!r}", "{hint!r}"),
        ("prompt.solve={problem} {{ hint }}", "{{ hint }}"),
        ("prompt.solve={problem} {Größe}", "{Größe}"),
        (r"prompt.solve={problem}\n{hint}", "{hint}"),
        (r"prompt.solve=\text{Hint: {hint}} {problem}", "{hint}"),
        (r"prompt.solve=$\int {integrand}$ {problem}", "{integrand}"),
        ("prompt.system=Solve {problem}", "{problem}"),
        ("variants.writer.system=You are {persona}", "{persona}"),
        ("variants.writer.prompt={problem} {examples}", "{examples}"),
        ("variants.library.prompt={count} edits of {problem}", "{problem}"),
        ("variants.personas=['a teacher of {subject}']", "{subject}"),
        ("ttrl.writer_prompt={problem} {Count}", "{Count}"),
    ],
)
def test_every_prompt_is_refused_with_its_key_and_its_stray_placeholder(setting, placeholder):
    with pytest.raises(LadderError) as error:
        submit(setting)

    assert f"{setting.partition('=')[0]} has {placeholder}," in str(error.value)


@pytest.mark.parametrize(
    "text",
    [
        r"\boxed{x} \boxed{answer} \boxed{{answer}} \boxed{}",
        r"\frac{a}{b} \frac {a} {b} \frac{e^{x}}{ab} \sqrt[3]{xy}",
        r"e^{x} a_{ij} \operatorname*{argmax} \begin{array}{cc} \{x\} {1, 2} {0}",
        '{"answer": {"value": 1}} {answer: 4} {}',
        "a space shows the braces: { Body }",
    ],
)
def test_latex_and_json_are_no_placeholders(text):
    assert submit(f"prompt.solve={text} {{problem}}", f"prompt.system={text}")


@pytest.mark.parametrize("preset", PRESETS)
def test_every_preset_is_admitted(preset):
    assert form_fields(preset, [], None)


@pytest.mark.parametrize(
    "setting", ["prompt.solve={Body} {problem}", "tracking.tags.judge_key=a", "evaluation.samples=20000"]
)
def test_a_stored_config_that_would_now_be_refused_is_still_read(setting):
    assert load_config("smoke", [setting])


@pytest.mark.parametrize(
    "setting",
    [
        "domain_options.github_token=hunter2",
        "domain_options.judge_key=hunter2",
        "domain_options={judge: {openaiKey: hunter2}}",
        "domain_options={judge_keys: [hunter2]}",
        "domain_options={headers: {Cookie: hunter2}}",
        "domain_options.url=https://localhost/judge?v=1&api_key=hunter2",
        "domain_options.answer_key=ghp_hunter2hunter2hunter2hunter2hunter2",
        "domain_options.database=host=localhost password=hunter2",
        "domain_options={command: [judge, --api-key=hunter2]}",
        "sampler.extra_body.gateway_token=hunter2",
        "prompt.chat_template_kwargs.tool_key=hunter2",
        "tracking.tags.wandb_key=hunter2",
        "tracking.tags.board=https://localhost/board?token=hunter2",
        "data.train=https://localhost/roots.csv?X-Amz-Signature=hunter2",
        "data.test=s3://me:hunter2/x@bucket/test.csv",
        "model=https://me:hunter2@localhost/model",
        "data.description=From https://localhost/set?sig=hunter2",
        "prompt.system=Use the key sk-proj-hunter2hunter2hunter2",
    ],
)
@pytest.mark.parametrize("source", ["llama-3b", "s3://bucket/config.yaml"])
def test_a_secret_in_any_setting_is_refused_by_its_key_and_not_repeated(source, setting):
    with pytest.raises(LadderError, match=rf"{setting.split('=')[0].split('.')[0]}.* secret") as error:
        form_fields(source, [setting], None)

    assert "hunter2" not in str(error.value)


def test_a_run_stores_no_secret(tiny_config, tmp_path):
    with pytest.raises(LadderError, match=r"tracking\.tags\.judge_key looks like a secret"):
        ladder.evaluate(tiny_config, out=tmp_path / "run", overrides=["tracking.tags.judge_key=hunter2"])

    assert not any(b"hunter2" in path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())


@pytest.mark.parametrize(
    "setting",
    [
        "tracking.tags={answer_key: answers.json, sortKey: id, monkey: a, max_tokens: 512, tokenizer: gpt2}",
        "sampler.extra_body={prompt_cache_key: task-7, stop_token_ids: [2], thinking_tokens: 64}",
        "prompt.chat_template_kwargs={eos_token: eos, turn_token: '<|end|>', has_key: true, judge_key: ''}",
        "prompt.chat_template_kwargs={judge_key_variable: JUDGE_KEY, url: 'http://localhost:80/a@b?page=2'}",
        "prompt.system=The secret key=7 opens it. Bearer certificates are risk-free-investments-of-2024.",
        "data.train=hf://datasets/own/sk-learn-problems@main:train",
        "data.test=s3://bucket/exam-?.csv",
        "model=models:/mine@champion",
    ],
)
def test_a_harmless_key_or_token_is_no_secret(setting):
    assert submit(setting)


@pytest.mark.parametrize("setting", ["sampler=ghp_{}", "ghp_{}", "verifier.protocol=ghp_{}"])
def test_a_secret_in_the_wrong_place_is_not_repeated(setting):
    with pytest.raises(LadderError) as error:
        load_config("smoke", [setting.format("hunter2" * 5)])

    assert "hunter2" not in str(error.value)


@pytest.mark.parametrize(
    ("key", "limit"),
    [
        ("evaluation.samples", 10_000),
        ("ttrl.samples", 10_000),
        ("train.group_size", 10_000),
        ("variants.probe.attempts", 10_000),
        ("variants.per_root", 1_000_000),
        ("train.hindsight.vary", 100_000),
        ("verifier.workers", 1024),
        ("sampler.concurrency", 4096),
    ],
)
def test_a_count_that_takes_memory_has_a_stated_limit(key, limit):
    assert submit(f"{key}={limit}")
    with pytest.raises(LadderError, match=f"{key} is 1,000,000,000. .* {limit:,}"):
        submit(f"{key}=1000000000")


def test_a_run_refuses_a_key_that_the_user_has_not_named_before_any_work(tiny_config):
    writer = {"backend": "openai", "url": "http://localhost:9/v1", "key_variable": "STORE_PASSWORD"}
    config = load_config(tiny_config).replace({"variants.writer": {"model": "m", "sampler": writer}})

    with pytest.raises(LadderError, match=r"--set variants\.writer\.sampler\.key_variable=STORE_PASSWORD"):
        preflight(plan(config), ["ttrl"], training=False)
