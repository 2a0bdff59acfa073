"""What a config may not hold when new work starts, though a stored run that holds it still opens."""

import pytest

import ladder
from ladder.config import load_config
from ladder.config.loading import PRESETS
from ladder.errors import LadderError
from ladder.kubeflow.submit import form_fields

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
        ladder.evaluate(tiny_config, out=tmp_path / "run", overrides=["prompt.solve={Body} {problem}"])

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


@pytest.mark.parametrize("setting", ["prompt.solve={Body} {problem}"])
def test_a_stored_config_that_would_now_be_refused_is_still_read(setting):
    assert load_config("smoke", [setting])
