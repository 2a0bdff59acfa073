import pytest

from ladder.config import load_config
from ladder.config.loading import PRESETS, to_yaml
from ladder.errors import LadderError

OWN_DATA = ["data.train=roots.txt", "data.test=test.txt"]


@pytest.mark.parametrize("preset", PRESETS)
def test_every_preset_loads_and_survives_being_printed(preset, tmp_path):
    config = load_config(preset, OWN_DATA)
    (tmp_path / "printed.yaml").write_text(to_yaml(config))

    assert load_config(tmp_path / "printed.yaml") == config


@pytest.mark.parametrize("preset", ["llama-3b", "mit-bee"])
def test_the_papers_presets_have_its_objective(preset):
    train = load_config(preset, OWN_DATA).train

    assert (train.loss, train.kl, train.lora, train.curriculum) == ("grpo", 0.001, None, "uniform")
    assert train.problems_per_step / train.updates_per_step == 16


def test_a_file_extends_a_preset_key_by_key(tmp_path):
    (tmp_path / "mine.yaml").write_text("extends: smoke\ntrain: {lora: {rank: 2}}\n")

    assert load_config(tmp_path / "mine.yaml") == load_config("smoke", ["train.lora.rank=2"])
    with pytest.raises(LadderError, match="extends 'smoky', which is not a preset"):
        load_config({"extends": "smoky"})


def test_ttrls_problems_per_step_must_be_a_multiple_of_the_training_processes():
    with pytest.raises(LadderError, match=r"under ttrl, problems_per_step \(3\) must be a multiple of the 2"):
        load_config("smoke", ["train.gpus=2", "ttrl.problems_per_step=3"])


def test_an_override_wins_and_leaves_the_rest_of_its_section():
    config = load_config(
        "smoke", ["train.lora.rank=4", "train.learning_rate=1e-5", "variants.temperatures=[1]"]
    )

    assert (config.train.lora.rank, config.train.lora.alpha) == (4, 16)
    assert (config.train.learning_rate, config.variants.temperatures) == (1e-5, (1.0,))


@pytest.mark.parametrize("text", ["Solve: {problem} # now", "{problem}", "{problem} = 1e5"])
def test_an_override_of_text_is_not_read_as_yaml(text):
    assert load_config("smoke", [f"prompt.solve={text}"]).prompt.solve == text


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("train.step=3", "Unknown config key 'train.step'. Did you mean 'train.steps'?"),
        ("steps=3", "Did you mean 'train.steps'?"),
        ("trian.steps=3", "Unknown config key 'trian.steps'. Did you mean 'train.steps'?"),
        ("train.steps=0", "train.steps is 0: input should be greater than 0"),
        ("train.steps", "--set takes KEY=VALUE"),
        ("train.learning_rate=.nan", "finite"),
        ("prompt.solve=Solve it", "needs {problem}"),
        ("verifier.protocol=loose", "use exact or paper"),
        ("domain=chess", "integration"),
        ("train.gpus=3", "problems_per_step (4) must be a multiple of the 3 training processes"),
        ("train.updates_per_step=3", "updates_per_step (3) must divide the 16 rollouts"),
        ("train.fsdp=true", "fsdp needs two or more GPUs"),
        ("foo={1: 2}", "Unknown config key 'foo.1'"),
    ],
)
def test_a_bad_setting_is_named_with_its_cause(override, message):
    with pytest.raises(LadderError) as error:
        load_config("smoke", [override])

    assert message in str(error.value)


@pytest.mark.parametrize(
    "overrides",
    [
        ["sampler.backend=openai", "sampler.url=http://me:hunter2@localhost/v1"],
        ["sampler.key_variable=sk-hunter2"],
        ["sampler.api_key=hunter2"],
        ["train.rollouts.backend=vllm", "train.rollouts.url=http://me:hunter2@localhost"],
        ["train.rollouts.backend=vllm", "train.rollouts.url=me:hunter2@localhost:8000"],
    ],
)
def test_a_secret_is_refused_and_not_repeated(overrides):
    with pytest.raises(LadderError) as error:
        load_config("smoke", overrides)

    assert "hunter2" not in str(error.value)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "holds no settings"),
        (b"model: a\ntrain: {steps: 1}\ntrain: {kl: 0}\n", "line 3: not valid YAML: 'train' is set twice"),
        (b"model: a\n\tseed: 1\n", "line 2: not valid YAML"),
        (b"model: caf\xe9\n", "not UTF-8"),
        (b"model: !!python/object/apply:print [1]\n", "line 1: not valid YAML"),
    ],
)
def test_a_bad_file_is_named_with_its_cause(tmp_path, content, message):
    (tmp_path / "run.yaml").write_bytes(content)

    with pytest.raises(LadderError, match=rf"run\.yaml.*{message}"):
        load_config(tmp_path / "run.yaml")
