"""A problem whose prompt fills the model's context is refused before any work, by name."""

import pytest
from typer.testing import CliRunner

import ladder
from ladder.cli.app import app
from ladder.config import load_config
from ladder.errors import LadderError
from ladder.runs.plan import plan
from ladder.runs.preflight import preflight

CONTEXT = 2048


@pytest.fixture
def with_row(tmp_path):
    """Overrides for a domain that reads any text, and one row of that length among the problems of a role."""

    def make(role, length):
        (tmp_path / "any.py").write_text("def check(problem, answer):\n    return answer == '1'\n")
        (tmp_path / "rows.csv").write_text(f"id,problem\nshort,one\nepic,{'a' * length}\n")
        return [f"domain={tmp_path}/any.py:check", f"data.{role}={tmp_path}/rows.csv"]

    return make


@pytest.mark.parametrize("role", ["train", "test", "validation"])
def test_a_run_refuses_it_before_it_writes_variants(tiny_config, tmp_path, with_row, role):
    with pytest.raises(LadderError, match=rf"data\.{role}.*'epic'.* 2,050 tokens.* context of 2,048"):
        ladder.run(tiny_config, out=tmp_path / "run", overrides=with_row(role, CONTEXT))

    assert not (tmp_path / "run/variants.jsonl").exists()


def test_check_fails_on_it(tiny_config, tmp_path, with_row):
    settings = [f"--set={setting}" for setting in with_row("test", CONTEXT)]

    result = CliRunner().invoke(
        app, ["check", str(tiny_config), f"--out={tmp_path}/run", "--no-live", *settings]
    )

    assert result.exit_code == 1
    assert "'epic'" in result.stdout


@pytest.mark.parametrize(
    ("role", "length", "settings", "text"),
    [
        ("train", CONTEXT - 100, ["variants.rule_share=0"], "writer's prompt"),
        ("test", CONTEXT - 100, ["variants.rule_share=0", "ttrl.enabled=true"], "writer's prompt"),
        ("test", 100, ["sampler={backend: vllm, context: 80}"], "sampler.context"),
    ],
)
def test_the_writers_prompt_and_a_lower_context_count(tiny_config, with_row, role, length, settings, text):
    planned = plan(load_config(tiny_config, [*with_row(role, length), *settings]))

    with pytest.raises(LadderError, match=f"'epic'.*{text}"):
        preflight(planned, ["generate", "evaluate", "ttrl"], training=False)


@pytest.mark.parametrize(("role", "length"), [("test", CONTEXT - 3), ("train", CONTEXT)])
def test_a_row_that_fits_or_is_not_put_to_the_model_passes(tiny_config, with_row, role, length):
    preflight(plan(load_config(tiny_config, with_row(role, length))), ["evaluate"], training=False)
