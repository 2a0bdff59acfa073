import gc
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from hypothesis import settings

pytest_plugins = [
    "tests.fixtures.browser",
    "tests.fixtures.cluster",
    "tests.fixtures.forks",
    "tests.fixtures.hub",
    "tests.fixtures.kfp_server",
    "tests.fixtures.servers",
]

# Tests talk to the model hub and to loopback, and to nothing else.
os.environ |= {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "DO_NOT_TRACK": "1",
    "TRL_EXPERIMENTAL_SILENCE": "1",
    "AWS_EC2_METADATA_DISABLED": "true",
}
os.environ.pop("MLFLOW_TRACKING_URI", None)
os.environ["PYTHONPATH"] = str(Path(__file__).parent / "fixtures" / "startup")
os.environ.setdefault("OMP_NUM_THREADS", "1")
# The command sets this for itself. Without it, page faults slow the real model in this process.
os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
# Or else each process that a test starts would compile ladder again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False
gc.set_threshold(100_000)

# A background job starts with Ctrl-C ignored, and the commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

CHAT_TEMPLATE = (
    "{% for message in messages %}<{{ message.role }}>{{ message.content }}</s>{% endfor %}"
    "{% if add_generation_prompt %}<assistant>{% endif %}"
)
MODULES_AT_FREEZE = pytest.StashKey[int]()


def pytest_runtest_setup(item):
    """ladder collects garbage after each use of a model, which would walk all the imported libraries.

    Most of them are imported on first use, so they are frozen again whenever a test has added many.
    """
    stash = item.config.stash
    if len(sys.modules) > stash.get(MODULES_AT_FREEZE, 0) + 100:
        gc.collect()
        gc.freeze()
        stash[MODULES_AT_FREEZE] = len(sys.modules)


@pytest.fixture(scope="session", autouse=True)
def _own_runs(tmp_path_factory):
    """ladder notes, in the user's home, which code was named for which run."""
    os.environ["XDG_STATE_HOME"] = str(tmp_path_factory.mktemp("state"))


@pytest.fixture(scope="session")
def shared():
    folder = Path(__file__).parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("needs labelled integrals and KFP's API files that are not shipped: see CONTRIBUTING.md")
    return folder


@pytest.fixture(scope="session")
def ladder_command():
    return str(Path(sys.executable).with_name("ladder"))


@pytest.fixture(scope="session")
def ladder_cli(ladder_command):
    def run(*arguments, **options):
        return subprocess.run(
            [ladder_command, *map(str, arguments)], capture_output=True, text=True, **options
        )

    return run


@pytest.fixture(scope="session")
def real_model():
    return "HuggingFaceTB/SmolLM2-135M-Instruct"


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory):
    """The folder of a two-layer Llama with random weights and one token a byte."""
    import torch
    from tokenizers import Tokenizer, decoders, models, pre_tokenizers
    from transformers import LlamaConfig, LlamaForCausalLM, PreTrainedTokenizerFast

    vocabulary = ["</s>", *sorted(pre_tokenizers.ByteLevel.alphabet())]
    core = Tokenizer(models.BPE({token: index for index, token in enumerate(vocabulary)}, merges=[]))
    core.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    core.decoder = decoders.ByteLevel()
    tokenizer = PreTrainedTokenizerFast(
        tokenizer_object=core, eos_token="</s>", pad_token="</s>", chat_template=CHAT_TEMPLATE
    )
    torch.manual_seed(0)
    shape = LlamaConfig(
        vocab_size=len(vocabulary),
        hidden_size=32,
        intermediate_size=64,
        num_hidden_layers=2,
        num_attention_heads=4,
        num_key_value_heads=2,
        initializer_range=0.1,
        bos_token_id=None,
        eos_token_id=0,
        pad_token_id=0,
    )
    folder = tmp_path_factory.mktemp("tiny-model")
    LlamaForCausalLM(shape).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


@pytest.fixture(scope="session")
def thinking_template():
    """A chat template that opens the reasoning itself, unless it is told not to."""
    return CHAT_TEMPLATE + "{% if enable_thinking is not false %}<think>{% endif %}{{ '\\n' }}"


@pytest.fixture(scope="session")
def thinking_model(tiny_model, thinking_template, tmp_path_factory):
    folder = shutil.copytree(tiny_model, tmp_path_factory.mktemp("thinking") / "model")
    (folder / "chat_template.jinja").write_text(thinking_template)
    return folder


@pytest.fixture
def tiny_config(tiny_model, tmp_path, monkeypatch):
    """A config file for a whole run of seconds. Rules write the variants, as the tiny model cannot.

    Its domain, `lines`, is integration with a format reward for ending a line in time. Random weights
    sometimes do that, so there is a gradient.
    """
    domains = Path(__file__).parent / "fixtures" / "digits"
    monkeypatch.syspath_prepend(domains)
    monkeypatch.setenv("PYTHONPATH", str(domains), prepend=":")
    return _write_tiny_config(tmp_path, tiny_model)


def _write_tiny_config(folder, model):
    (folder / "roots.txt").write_text("3*x**2 + 4*cos(2*x) + exp(3*x)\nx*exp(2*x) + 5*sin(x)\n")
    (folder / "test.txt").write_text("x*log(x)\nintegrate(x**5, (x, 0, 2))\n")
    settings = {
        "model": str(model),
        "domain": "lines",
        "data": {"train": str(folder / "roots.txt"), "test": str(folder / "test.txt")},
        "prompt": {"style": "completion", "solve": "{problem} =", "max_new_tokens": 48},
        "verifier": {"workers": 1},
        "variants": {"per_root": 8, "depth": 2, "rule_share": 1},
        "screen": {"unsolvable": "keep"},
        "train": {
            "steps": 2,
            "problems_per_step": 4,
            "group_size": 4,
            "lora": {"rank": 2},
            "learning_rate": 0.01,
        },
    }
    (folder / "tiny.yaml").write_text(yaml.safe_dump(settings))
    return folder / "tiny.yaml"


@pytest.fixture(scope="session")
def _finished_homes():
    return {}


@pytest.fixture
def finished_run(_finished_homes, tiny_config, tiny_model, tmp_path_factory):
    """Put a finished run of `tiny_config` at `out`, with its MLflow store beside it.

    Each pytest process makes the run once for each set of overrides, and tests get copies.
    """
    from mlflow.tracking._tracking_service.utils import _artifact_repos_cache

    import ladder

    def copy(out, overrides=()):
        key = repr(overrides)
        if key not in _finished_homes:
            folder = tmp_path_factory.mktemp("finished")
            ladder.run(_write_tiny_config(folder, tiny_model), out=folder / "home/run", overrides=overrides)
            _finished_homes[key] = folder / "home"
        home = _finished_homes[key]
        shutil.copytree(home / "run", out, symlinks=True)
        shutil.copytree(home / "mlflow-artifacts", out.parent / "mlflow-artifacts")
        shutil.copy(home / "mlflow.db", out.parent)
        # MLflow remembers where a run's artifacts are by its id, which all the copies share.
        _artifact_repos_cache.clear()
        return out

    return copy


@pytest.fixture
def ranks_run(tmp_path, monkeypatch):
    """Make launched training processes run the given source, from a file in `tmp_path`."""

    def run(source):
        (tmp_path / "own_rank.py").write_text(source)
        monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=":")
        monkeypatch.setattr("ladder.trainer.launch.MODULE", "own_rank")

    return run


@pytest.fixture
def events(monkeypatch, tmp_path):
    from tests.trainer.ttrl.watch import Events

    return Events(monkeypatch, tmp_path / "events")


@pytest.fixture
def digits_config(tiny_config, tmp_path):
    """`tiny_config` in the domain `digits`. Of its test problems one is within reach, and one is not."""
    (tmp_path / "roots.txt").write_text("30\n31\n")
    (tmp_path / "test.csv").write_text("id,problem\nnear,3\n../far,40\n")
    settings = yaml.safe_load(tiny_config.read_text())
    settings["data"]["test"] = str(tmp_path / "test.csv")
    settings["train"] |= {"group_size": 8, "gpus": 0}
    ttrl = {"enabled": True, "variants": 4, "steps": 5, "every": 2, "samples": 3}
    tiny_config.write_text(yaml.safe_dump(settings | {"domain": "digits", "ttrl": ttrl}))
    return tiny_config
