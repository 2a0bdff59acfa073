import pytest
import yaml

from ladder.config import load_config
from ladder.config.grid import read_grid
from ladder.config.loading import to_yaml
from ladder.errors import LadderError
from ladder.kubeflow.form import Form
from ladder.kubeflow.submit import form_fields
from ladder.runs.sweep_layout import lay_out
from pipelines.compile import COMPILED

ABLATION = "controls.roots_only=true evaluation.samples=10"


@pytest.fixture(scope="module")
def in_the_pod():
    """The config of a run of the pipeline `ladder`, whose own defaults fill the fields that are not sent."""
    spec = next(yaml.load_all((COMPILED / "ladder.yaml").read_text(), yaml.CSafeLoader))
    default = spec["root"]["inputDefinitions"]["parameters"]["register_as"]["defaultValue"]

    def config(fields):
        form = Form(**{"register_as": default} | fields)
        return load_config(form.source(), form.settings())

    return config


@pytest.mark.parametrize(
    ("text", "overrides", "name"),
    [
        ("tracking: {register_as: integrals}", [], "integrals"),
        ("", ["tracking.register_as=integrals"], "integrals"),
        ("tracking: {register_as: null}", [], None),
        ("tracking: {register_as: integrals}", ["tracking.register_as=null"], None),
        ("", [], None),
    ],
)
def test_a_submitted_file_is_registered_as_it_says(text, overrides, name, in_the_pod, tmp_path):
    (mine := tmp_path / "mine.yaml").write_text(f"extends: demo\n{text}")

    config = in_the_pod(form_fields(str(mine), overrides, None))

    assert config == load_config(mine, overrides).replace({"tracking.register_as": name})


def test_a_submitted_sweep_has_the_runs_that_it_would_have_here(tmp_path):
    (mine := tmp_path / "mine.yaml").write_text("extends: demo\nevaluation: {samples: 4}")
    swept = [
        "train.lora=null,{rank: 4, alpha: 8}",
        "prompt.solve='Be brief, a={problem}',Don't guess {problem}",
    ]

    form = Form(**form_fields(str(mine), ["train.steps=3"], None, sweep=swept, seeds="3,4"))

    in_the_pods = lay_out(form.source(), form.settings(), form.grid(), tmp_path)
    assert in_the_pods == lay_out(mine, ["train.steps=3"], read_grid(swept, "3,4"), tmp_path)
    assert len(in_the_pods.members) == 8


def test_a_sweep_is_not_submitted_if_the_pods_cannot_do_its_last_run():
    with pytest.raises(LadderError, match=r"data\.train is 'mine\.csv', which the pods cannot read"):
        form_fields("demo", [], None, sweep=["data.train=demo,mine.csv"])


def test_a_pipelines_own_settings_yield_to_a_changed_key_and_to_set(in_the_pod, tmp_path):
    (mine := tmp_path / "mine.yaml").write_text("extends: demo\nevaluation: {samples: 4}")

    def submitted(*overrides):
        config = in_the_pod(form_fields(str(mine), overrides, None) | {"defaults": ABLATION})
        return config.evaluation.samples, config.controls.roots_only

    assert submitted() == (4, True)
    assert submitted("evaluation.samples=0", "controls.roots_only=false") == (0, False)


def test_a_stored_config_keeps_its_name_unless_the_form_gives_another(in_the_pod, tmp_path):
    (stored := tmp_path / "stored.yaml").write_text(to_yaml(load_config("demo", ["tracking.register_as=a"])))

    config = in_the_pod({"preset": str(stored), "defaults": ABLATION})

    assert (config.tracking.register_as, config.controls.roots_only) == ("a", True)
    assert in_the_pod({"preset": str(stored), "register_as": "b"}).tracking.register_as == "b"


def test_a_library_in_a_local_file_is_refused_before_the_run_starts(tmp_path):
    (library := tmp_path / "library.json").write_text("{}")

    with pytest.raises(LadderError, match=r"variants\.library\.source .* the pods cannot read"):
        form_fields("smoke", [f"variants.library.source={library}"], None)


def test_a_setting_that_equals_a_default_reaches_the_pod_as_the_users_own(in_the_pod, tmp_path):
    (mine := tmp_path / "mine.yaml").write_text("extends: demo\ntrain: {learning_rate: 1.0e-6}")

    assert in_the_pod(form_fields(str(mine), [], None)).train.learning_rate == 1e-6
