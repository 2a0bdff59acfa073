"""Training as users meet it: killed, signalled, on several processes, and with a real model."""

import gc
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
import weakref
from contextlib import contextmanager
from statistics import fmean

import psutil
import pytest
from mlflow import MlflowClient
from safetensors.torch import load_file

import ladder
from ladder.config import load_config
from ladder.runs.layout import RunFolder
from ladder.runs.stages import run_stages

pytestmark = pytest.mark.slow

STEPS = 12
LONG = [
    f"train.steps={STEPS}",
    "train.checkpoint_every=3",
    "train.schedule=cosine",
    "train.updates_per_step=2",
]
TWO_PROCESSES = ["train.gpus=0", "train.cpu_processes=2"]


@pytest.fixture
def start(ladder_command, tiny_config):
    @contextmanager
    def start(out, *overrides, **environment):
        settings = [part for override in overrides for part in ("--set", override)]
        with subprocess.Popen(
            [ladder_command, "train", tiny_config, "--out", out, *settings],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            env=os.environ | {"OMP_NUM_THREADS": "1"} | environment,
        ) as process:
            try:
                yield process
            finally:
                process.kill()

    return start


def finish(process, code=0):
    output = process.communicate(timeout=600)[0]
    assert process.returncode == code, output
    assert "Traceback" not in output
    return output


def wait_for_checkpoint(process, out):
    while not list(out.glob("checkpoints/step-*")):
        assert process.poll() is None, process.stdout.read()
        time.sleep(0.01)


def weights(out):
    [file] = out.glob("model/*.safetensors")
    return file


def curve(out, name):
    client = MlflowClient(f"sqlite:///{out.parent}/mlflow.db")
    points = client.get_metric_history(json.loads((out / "mlflow.json").read_text())["run_id"], name)
    return sorted((point.step, point.value) for point in points)


@pytest.mark.parametrize("kind", ["train.kl=0", "train.lora=null"], ids=["adapter", "full weights and KL"])
def test_a_killed_run_ends_with_the_weights_and_curves_of_an_unbroken_one(start, tmp_path, kind):
    unbroken, killed = tmp_path / "unbroken", tmp_path / "killed"
    with start(unbroken, *LONG, kind) as process:
        finish(process)
    with start(killed, *LONG, kind) as process:
        wait_for_checkpoint(process, killed)
        process.kill()
        finish(process, -signal.SIGKILL)
    assert not (killed / f"checkpoints/step-{STEPS}").exists()

    with start(killed, *LONG, kind) as process:
        assert "resumes from" in finish(process)

    assert weights(killed).read_bytes() == weights(unbroken).read_bytes()
    assert curve(killed, "grad_norm") == curve(unbroken, "grad_norm")
    assert [step for step, _ in curve(killed, "grad_norm")] == list(range(1, STEPS + 1))
    assert any(norm for _, norm in curve(killed, "grad_norm")[-3:])


def test_a_damaged_newest_checkpoint_costs_only_its_steps(tiny_config, tmp_path, caplog):
    out, overrides = (
        tmp_path / "run",
        ["train.steps=4", "train.checkpoint_every=2", "train.keep_after_training=true"],
    )
    ladder.run(tiny_config, out=out, overrides=overrides)
    expected = weights(out).read_bytes()
    shutil.rmtree(out / "weights")
    (out / "checkpoints/step-4/adapter_model.safetensors").write_bytes(expected[:100])
    caplog.set_level("INFO", "ladder")

    ladder.run(tiny_config, out=out, overrides=overrides)

    assert "step-4 is damaged" in caplog.text
    assert f"Training resumes from {out}/checkpoints/step-2" in caplog.text
    assert weights(out).read_bytes() == expected
    assert [step for step, _ in curve(out, "loss")] == [1, 2, 3, 4]


def test_the_trained_weights_leave_memory_before_evaluation_loads_more(tiny_config, tmp_path, monkeypatch):
    from ladder.trainer import grpo

    load, loaded = grpo.load_policy, []

    def watch(*arguments):
        model = load(*arguments)
        loaded.append(weakref.ref(model.get_input_embeddings().weight))
        return model

    monkeypatch.setattr(grpo, "load_policy", watch)
    alive = []
    monkeypatch.setattr(
        "ladder.runs.stages.evaluate", lambda *_: alive.extend(weight() is not None for weight in loaded)
    )
    gc.disable()
    try:
        ladder.run(tiny_config, out=tmp_path / "run", overrides=["train.steps=1"])
    finally:
        gc.enable()

    assert alive == [False]


@pytest.mark.parametrize(
    ("stop", "hardware"),
    [(signal.SIGINT, []), (signal.SIGTERM, []), (signal.SIGTERM, TWO_PROCESSES)],
    ids=["Ctrl-C", "SIGTERM", "SIGTERM on two processes"],
)
def test_a_signal_writes_a_checkpoint_of_the_step_under_way(start, tmp_path, stop, hardware):
    out = tmp_path / "run"
    with start(
        out, "train.steps=9999", "train.checkpoint_every=9999", "train.patience=9999", *hardware
    ) as process:
        next(line for line in process.stdout if line.startswith("Training"))
        process.send_signal(stop)
        assert "The same command resumes" in finish(process, 128 + stop)

    [checkpoint] = out.glob("checkpoints/step-*")
    assert checkpoint.name == f"step-{curve(out, 'loss')[-1][0]}"
    assert not (out / "model").exists()


@pytest.mark.cold
def test_training_processes_end_when_their_launcher_is_killed(start, tmp_path):
    out = tmp_path / "run"
    with start(
        out, "train.steps=9999", "train.checkpoint_every=1", "train.patience=9999", *TWO_PROCESSES
    ) as process:
        wait_for_checkpoint(process, out)
        children = psutil.Process(process.pid).children(recursive=True)
        process.kill()
        # The pipe closes once the last process that could write to it has ended.
        finish(process, -signal.SIGKILL)

    assert len(children) >= 2


RANK_SPY = """
import json, os, sys
from pathlib import Path
from safetensors.torch import save_file
from ladder.trainer.job import Job, work
from ladder.trainer.launch import run_launched
from ladder.trainer.step import TrainingLoop

def run_and_note(loop, run=TrainingLoop.run):
    yield from run(loop)
    mine = Path(__file__).with_name(f"rank-{os.environ['RANK']}")
    trained = {name: p.detach() for name, p in loop.policy.model.named_parameters() if p.requires_grad}
    save_file(trained, mine.with_suffix(".weights"))
    mine.with_suffix(".json").write_text(loop.history.model_dump_json(include={"tallies"}))

TrainingLoop.run = run_and_note
run_launched(lambda path: work(Job.model_validate_json(path.read_text())))
"""


def test_two_processes_agree_with_each_other_and_with_one(tiny_config, tmp_path, ranks_run):
    ranks_run(RANK_SPY)
    # Small packs, so that the ranks have different numbers of them.
    overrides = ["train.steps=4", "train.kl=0", "train.tokens_per_pass=120", "train.learning_rate=1e-4"]
    for name, hardware in (("one", []), ("two", TWO_PROCESSES)):
        run_stages(
            load_config(tiny_config, overrides + hardware), RunFolder(tmp_path / name), ["generate", "train"]
        )

    assert (tmp_path / "rank-0.weights").read_bytes() == (tmp_path / "rank-1.weights").read_bytes()
    assert any(w.any() for name, w in load_file(tmp_path / "rank-1.weights").items() if "lora_B" in name)
    tallies = [
        json.loads((tmp_path / file).read_text())["tallies"]
        for file in ("rank-0.json", "rank-1.json", "one/training.json")
    ]
    assert tallies[0] == tallies[1] == tallies[2] != {}
    one, two = ([norm for _, norm in curve(tmp_path / name, "grad_norm")] for name in ("one", "two"))
    assert two == pytest.approx(one, rel=1e-2)


THREAD_SPY = """
import gc, os
from pathlib import Path
from ladder.trainer.job import Job, work
from ladder.trainer.launch import run_launched

def note_threads(moment):
    names = "".join(name.read_text() for name in Path("/proc/self/task").glob("*/comm"))
    Path(__file__).with_name(f"{moment}-{os.environ['RANK']}").write_text(names)

def work_and_note(path):
    work(Job.model_validate_json(path.read_text()))
    note_threads("trained")

gc.disable()
run_launched(work_and_note)
note_threads("closed")
"""


@pytest.mark.skipif(sys.platform != "linux", reason="It reads the threads' names from /proc.")
def test_a_rank_ends_gloos_threads_before_a_destructor_can_hang_on_them(tiny_config, tmp_path, ranks_run):
    ranks_run(THREAD_SPY)
    config = load_config(tiny_config, ["train.steps=1", *TWO_PROCESSES])

    run_stages(config, RunFolder(tmp_path / "run"), ["generate", "train"])

    for rank in "01":
        assert "gloo" in (tmp_path / f"trained-{rank}").read_text()
        assert "gloo" not in (tmp_path / f"closed-{rank}").read_text()


def test_two_nodes_train_together(start, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        master = {"PET_MASTER_ADDR": "127.0.0.1", "PET_MASTER_PORT": str(probe.getsockname()[1])}
    out, overrides = tmp_path / "run", ["train.nodes=2", "train.gpus=0", "train.keep_after_training=true"]

    with (
        start(out, *overrides, PET_NODE_RANK="1", GLOO_SOCKET_IFNAME="lo", **master) as second,
        start(out, *overrides, PET_NODE_RANK="0", GLOO_SOCKET_IFNAME="lo", **master) as first,
    ):
        finish(first)
        finish(second)

    assert weights(out).exists()
    assert [step for step, _ in curve(out, "loss")] == [1, 2]

    # Alone, a node would wait for the others for ever.
    shutil.rmtree(out / "weights")
    with start(out, *overrides, PET_NODE_RANK="1", **master) as second:
        finish(second)
    with start(out, *overrides, "seed=1", PET_NODE_RANK="1", **master) as second:
        assert "seed: was 0, is 1" in finish(second, 1)


def test_an_error_in_a_training_process_is_one_message(start, tmp_path):
    with start(tmp_path / "run", "train.learning_rate=1e30", "train.steps=4", *TWO_PROCESSES) as process:
        assert finish(process, 1).count("Lower train.learning_rate.") == 1


def test_the_real_models_reward_rises(tmp_path):
    """Every step draws all eight problems, so a rise cannot come from drawing easier ones.

    All are exponentials. With so few of two kinds, the model would apply one kind's rule to both.
    """
    terms = [f"{a}*exp({k}*x)" for a in (7, 9) for k in (3, 4, 5, 8)]
    (tmp_path / "roots.txt").write_text("\n".join(terms))
    overrides = [f"data.train={tmp_path}/roots.txt", "variants.per_root=0", "train.steps=4"]

    run_stages(load_config("demo", overrides), RunFolder(tmp_path / "run"), ["generate", "train"])

    rewards = [reward for _, reward in curve(tmp_path / "run", "reward/accuracy")]
    assert fmean(rewards[-2:]) > rewards[0] + 0.25


def test_the_optimizers_and_the_adapters_keys_reach_training(tiny_config, tmp_path, monkeypatch):
    from ladder.trainer.grpo import GRPOPolicy

    seen, train = {}, GRPOPolicy.train

    def spy(self, **options):
        train(self, **options)
        decays = {group["weight_decay"] for group in self.optimizer.param_groups if group["params"]}
        seen.update(decays=decays, norm=self.args.max_grad_norm)

    monkeypatch.setattr(GRPOPolicy, "train", spy)
    keys = {"train.weight_decay": 0.1, "train.max_grad_norm": 0.5, "train.lora.target_modules": ["q_proj"]}
    config, out = load_config(tiny_config, keys), tmp_path / "run"
    misspelt = config.replace({"train.lora.target_modules": ["q_proj", "v_prj"]})
    with pytest.raises(ladder.LadderError, match=r"'v_prj', which the model lacks.*v_proj"):
        run_stages(misspelt, RunFolder(out), ["generate", "train"])
    run_stages(config, RunFolder(out), ["generate", "train"])

    assert seen == {"decays": {0.1}, "norm": 0.5}
    assert {name.split(".")[-3] for name in load_file(weights(out))} == {"q_proj"}
