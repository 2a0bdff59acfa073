import re
import shutil
import subprocess
import sys
from contextlib import nullcontext
from pathlib import Path
from types import SimpleNamespace

import pytest

import ladder
from ladder.errors import LadderError
from ladder.kubeflow import handle, tasks
from ladder.kubeflow.form import Form
from ladder.results.stage_runs import STAGE
from ladder.results.tracker import children
from ladder.storage.files import read_record

pytestmark = pytest.mark.slow

SHORT = "train.steps=1 train.problems_per_step=2 variants.per_root=2 prompt.max_new_tokens=4"
GENERATE = """
from types import SimpleNamespace
from ladder.kubeflow import tasks
tasks.generate(SimpleNamespace(path="run"), 0, part=SimpleNamespace(path="part"))
"""
OTHER_SHARD = """
import sys
from types import SimpleNamespace
from ladder.kubeflow import tasks
tasks.generate(SimpleNamespace(path=sys.argv[1]), 1, part=SimpleNamespace(path=sys.argv[2]))
"""


@pytest.fixture
def artifact(tmp_path):
    return lambda name: SimpleNamespace(path=str(tmp_path / name), metadata={})


@pytest.fixture
def scores(artifact):
    return tasks.Scores(*map(artifact, ("attempts", "metrics", "unsolved")), artifact("workers").path)


@pytest.fixture
def plan(s3, tracking, tiny_config, artifact, monkeypatch):
    """The tasks run in this process, so they leave its logging and its signals alone."""
    monkeypatch.setenv("LADDER_RUNS", s3.uri)
    monkeypatch.setattr(handle, "as_a_program", nullcontext)

    def start(overrides="", shards=1, name="mine", stages="generate train report", **fields):
        form = Form(str(tiny_config), overrides=overrides, **fields)
        outputs = {"run": artifact("run"), "links": artifact("links")}
        return tasks.plan(
            form, stages=stages.split(), shards=shards, name=name, kfp_run="0123456789", **outputs
        )

    return start


def test_the_plan_makes_no_more_shards_than_roots_and_a_plain_folder_name(plan, s3, tmp_path):
    assert plan(shards=9, name="../My run (2)") == [0, 1]
    assert read_record(tmp_path / "run", handle.RunHandle).folder == f"{s3.uri}/My-run-2-01234567"


@pytest.mark.parametrize(
    ("overrides", "cause"),
    [
        ("train.stepz=1", "train.steps"),
        ("data.test=s3://ladder/absent.csv", "absent.csv"),
        ("model=s3://ladder/absent", "holds no model"),
        ("train.gpus=2", r"needs 2 GPU\(s\) for training.*tasks.training.gpus"),
        ("train.nodes=2", "multiNode.enabled=true"),
    ],
)
def test_the_plan_refuses_what_a_gpu_task_would_fail_on(plan, monkeypatch, overrides, cause):
    monkeypatch.setenv("LADDER_TRAINING_GPUS", "1")
    with pytest.raises(LadderError, match=cause):
        plan(overrides)


def test_a_failed_task_marks_the_run_failed_and_its_retry_goes_on_with_it(plan, artifact, tracking, tmp_path):
    plan()
    run, run_id = artifact("run"), read_record(tmp_path / "run", handle.RunHandle).mlflow_run

    def statuses():
        stage = children(tracking, run_id, STAGE)["generate"]
        return tracking.get_run(run_id).info.status, stage.info.status

    def run_out_of_memory(task):
        raise MemoryError

    with pytest.raises(LadderError, match="MemoryError"):
        handle.run_task(run, "generate", "shard-0", run_out_of_memory)
    assert statuses() == ("FAILED", "FAILED")

    tasks.generate(run, 0, part=artifact("part"))
    assert statuses() == ("RUNNING", "FINISHED")


def test_the_task_that_trains_ladder_also_trains_the_control_that_needs_its_time(plan, artifact, scores, s3):
    plan(f"controls.grpo_only=true train.hindsight={{}} train.growth={{}} {SHORT}")
    run, variants = artifact("run"), artifact("variants")
    tasks.generate(run, 0, part=artifact("part"))
    [arm] = tasks.screen(run, [artifact("part")], variants=variants)
    tasks.train(run, arm, variants, model=artifact("model"))

    assert tasks.evaluate_trained(run, [artifact("model")], scores) == []
    assert {"base_accuracy", "ladder_accuracy", "grpo_only_accuracy"} <= scores.metrics.metadata.keys()
    assert "accuracy" not in scores.metrics.metadata

    for name in ("grown.jsonl", "evaluation/ladder.jsonl", "evaluation/grpo_only.jsonl"):
        assert s3.get(f"mine-01234567/{name}")

    handle.write_reference(artifact("model"), "s3://ladder/another/weights/ladder-1", arm="ladder")
    with pytest.raises(LadderError, match=r"is not a model that .* has now"):
        tasks.evaluate_trained(run, [artifact("model")], scores)
    with pytest.raises(LadderError, match="The input `variants` is not"):
        tasks.train(run, arm, artifact("part"), model=artifact("model"))


def test_the_shard_that_finishes_last_tops_up_the_trees_of_one_that_began_after_it(
    plan, artifact, s3, monkeypatch
):
    roots = s3.put("kin.txt", b"3*x**2 + 4*cos(2*x) + exp(3*x)\n3*x**2 + 4*cos(2*x) + sin(x)\n")
    run, parts = artifact("run"), [artifact("part-0"), artifact("part-1")]
    generate_shard = tasks.generate_shard

    def let_the_other_overtake(config, *, shard, **rest):
        if shard.index == 0:
            subprocess.run([sys.executable, "-c", OTHER_SHARD, run.path, parts[1].path], check=True)
        generate_shard(config, shard=shard, **rest)

    assert plan(shards=2, name="sharded", train_data=roots) == [0, 1]
    with monkeypatch.context() as patch:
        patch.setattr(tasks, "generate_shard", let_the_other_overtake)
        tasks.generate(run, 0, part=parts[0])
    assert plan(shards=2, name="sharded", train_data=roots) == [0], "only top-ups can be left"
    tasks.screen(run, parts, variants=artifact("sharded"))
    plan(train_data=roots)
    tasks.generate(run, 0, part=parts[0])
    tasks.screen(run, parts[:1], variants=artifact("whole"))

    kept = Path(artifact("sharded").path).read_text()
    assert kept == Path(artifact("whole").path).read_text()
    assert len(kept.splitlines()) == 2 + 2 * 8


def test_with_nothing_to_write_or_to_train_on_each_loop_has_one_task_that_loads_no_model(
    plan, artifact, scores, tiny_model, s3, tmp_path
):
    model = shutil.copytree(tiny_model, tmp_path / "model-copy")
    leaks = s3.put("leaks.txt", b"x*log(x)\nlog(x)*x\n")
    assert plan("variants.per_root=0", shards=2, model=str(model), train_data=leaks) == [0]
    (model / "model.safetensors").unlink()
    run = artifact("run")

    tasks.generate(run, 0, part=artifact("part"))
    assert tasks.screen(run, [artifact("part")], variants=artifact("variants")) == ["ladder"]
    tasks.train(run, "ladder", artifact("variants"), model=artifact("model"))

    assert s3.get("mine-01234567/screened.jsonl").count(b'"status":"leak"') == 2
    assert (tmp_path / "variants").read_text() == "", "a leak is not offered as a variant"
    assert read_record(tmp_path / "model", handle.Reference).uri == ""


def test_test_time_rl_has_no_more_workers_than_the_chart_allows_however_many_problems_are_left(
    plan, artifact, scores, s3, tmp_path, monkeypatch
):
    monkeypatch.setenv("LADDER_PARALLELISM", "3")
    problems = s3.put("many.csv", "\n".join(["problem", *(f"x**{n}*log(x)" for n in range(2, 22))]).encode())
    plan("ttrl.enabled=true prompt.max_new_tokens=2", stages="evaluate ttrl report", test_data=problems)

    assert tasks.evaluate(artifact("run"), "", scores) == [0, 1, 2]
    assert (tmp_path / "workers").read_text() == "3"
    assert len((tmp_path / "unsolved").read_text().splitlines()) == 20


@pytest.mark.parametrize("field", ["out", "from_run"])
@pytest.mark.parametrize("folder", ["runs/mine", "/tmp/mine", "minio://mlpipeline/mine"])
def test_the_plan_refuses_a_folder_that_would_be_lost_with_its_pod(plan, field, folder):
    with pytest.raises(LadderError, match=f"The field `{field.removesuffix('_run')}` is .* an s3:// URI"):
        plan(**{field: folder})


def test_the_plans_errors_name_the_object_and_the_forms_fields(plan, s3):
    uri = s3.put("exam.csv", b"id,task\n1,x\n")

    with pytest.raises(LadderError) as refusal:
        plan(test_data=uri)

    assert str(refusal.value).startswith(f"{uri} has no header row")
    assert str(refusal.value).endswith("add data.columns.NAME=problem in `overrides`.")


def test_a_task_refuses_a_folder_that_another_run_has_planned_anew(plan, artifact, s3):
    plan()
    s3.put("mine-01234567/plan/roots.jsonl", b'{"id": "1", "problem": "x"}\n')

    with pytest.raises(LadderError, match="Another run has taken"):
        tasks.generate(artifact("run"), 0, part=artifact("part"))


def test_the_form_branches_from_a_run_in_s3_and_redoes_one(plan, tiny_config, s3):
    first = f"{s3.uri}/first"
    ladder.run(tiny_config, out=first, overrides=SHORT.split())
    weights = s3.get("first/model/adapter_model.safetensors")

    assert plan(f"{SHORT} evaluation.samples=2", name="same", from_run=first) == [0]
    assert s3.get("same-01234567/model/adapter_model.safetensors") == weights

    with pytest.raises(LadderError, match=r"train\.kl: was"):
        plan(f"{SHORT} train.kl=0", out=first)
    plan(f"{SHORT} train.kl=0", out=first, redo=True)
    left = {name.split("/")[1] for name in s3.names() if name.startswith("first/")}
    assert "screened.jsonl" in left
    assert not left & {"model", "model.json", "progress", "training.json"}
    assert s3.get("first/earlier/1/training.json")


def test_the_plan_shows_what_the_run_needs_and_warns_of_a_pod_that_may_be_too_small(
    plan, monkeypatch, tmp_path
):
    monkeypatch.setenv("LADDER_TRAINING_MEMORY", "100Mi")
    plan("train.learning_rate=1e-6")

    above, _, estimate = (tmp_path / "links").read_text().partition("What it is estimated to need:")
    block = estimate.splitlines()
    assert re.search(r"The run's folder.*`out`:\n\n    s3://\S+/mine-01234567\n", above)
    assert all(line.startswith("    ") for line in block if line)
    assert ["training", "32", "1,536"] in [line.split() for line in block]
    memory, rate = (line for line in block if "Warning" in line)
    assert "host memory" in memory
    assert "train.learning_rate" in rate


def test_the_plan_refuses_a_pod_that_is_surely_too_small_before_it_redoes_anything(plan, monkeypatch, s3):
    plan()
    s3.put("mine-01234567/variants.jsonl", b'{"id": "1", "problem": "x", "root": "1"}\n')
    monkeypatch.setenv("LADDER_TRAINING_MEMORY", "1Ki")

    with pytest.raises(
        LadderError, match=r"^Training needs at least .*tasks.training.resources.limits.memory"
    ):
        plan("variants.depth=1", redo=True)
    assert "mine-01234567/variants.jsonl" in s3.names()


def test_the_plan_goes_on_without_an_estimate(plan, monkeypatch, tmp_path):
    monkeypatch.setenv("LADDER_TRAINING_MEMORY", "much")

    assert plan() == [0]
    assert "No estimate could be made" in (tmp_path / "links").read_text()


def test_the_tasks_import_the_forms_module_and_no_file(plan, artifact, tmp_path, monkeypatch):
    (tmp_path / "in_image.py").write_text("def check(problem, answer, key): return answer == key")
    (tmp_path / "set.csv").write_text("problem,key\nheld out,a\n")
    (tmp_path / "own.csv").write_text("problem,key\neasier,b\n")
    data = f"data.test={tmp_path / 'set.csv'} data.variants={tmp_path / 'own.csv'}"
    with pytest.raises(LadderError, match="only from its image"):
        plan(f"domain={tmp_path / 'in_image.py'}:check {data}")

    monkeypatch.syspath_prepend(tmp_path)
    plan(f"domain=in_image:check {data}")
    # As in a pod, this process has not seen the form.
    subprocess.run([sys.executable, "-c", GENERATE], cwd=tmp_path, check=True)
    tasks.screen(artifact("run"), [artifact("part")], variants=artifact("variants"))

    assert '"columns":{"key":"b"}' in (tmp_path / "variants").read_text()
