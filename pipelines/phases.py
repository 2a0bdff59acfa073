"""The parts that the pipelines share. Their shape follows from how KFP's UI and its server behave:

- The UI finds a task by its key, over the whole run, and crashes on a layer in which one task has started and
  a namesake of another has run elsewhere. So no key is used twice, and a loop has just one task.
- It shows an empty loop as running for ever, and likewise a nested pipeline whose tasks were all skipped.
- No task can wait for a task inside an `If`. So what follows a branch stands in both branches.
- The server fails to collect from a loop whose shown name is not its key (kubeflow/pipelines#13239).
- A task takes two pods, a loop or a branch one, and an item of a loop one more. Each takes about 10 s.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from kfp import dsl

from ladder import components
from ladder.kubeflow.tasks import PARALLELISM
from pipelines import pods, sweep_tasks


@contextmanager
def named_loop(name: str, items: Any) -> Iterator[Any]:
    """A `ParallelFor` that has the name as its key too. The SDK's own `name` would leave it `for-loop-N`."""
    loop = dsl.ParallelFor(items, parallelism=PARALLELISM)
    with loop as item:
        loop.name = name
        yield item


def start(stages: str, **fields: object) -> dsl.PipelineTask:
    task = components.plan(
        stages=stages,
        name=dsl.PIPELINE_JOB_NAME_PLACEHOLDER,
        kfp_run=dsl.PIPELINE_JOB_ID_PLACEHOLDER,
        **fields,
    )
    # A mistake in the form does not go away, and should be reported soon.
    return pods.cpu(task, retries=1)


def learn(planned: dsl.PipelineTask) -> dsl.PipelineTask:
    """Write and screen the variants, train each arm, and score them. The base model is scored meanwhile."""
    run, shards = planned.outputs["run"], planned.outputs["Output"]
    base = pods.sampling(components.evaluate(run=run, arm="base")).set_display_name("evaluate-base")

    with named_loop("generate-shards", shards) as shard:
        generated = pods.sampling(components.generate(run=run, shard=shard))
    screened = pods.cpu(components.screen(run=run, parts=dsl.Collected(generated.outputs["part"])))

    with named_loop("train-arms", screened.outputs["Output"]) as arm:
        trained = pods.training(components.train(run=run, arm=arm, variants=screened.outputs["variants"]))
    models = dsl.Collected(trained.outputs["model"])
    return pods.sampling(components.evaluate_trained(run=run, models=models)).after(base)


def finish(planned: dsl.PipelineTask, scored: dsl.PipelineTask, *, registers: bool = False) -> None:
    """Run test-time RL if `scored` has left problems for it, and then report."""
    run, workers = planned.outputs["run"], scored.outputs["workers"]

    def conclude(previous: dsl.PipelineTask, suffix: str = "") -> None:
        reported = pods.cpu(components.report(run=run)).after(previous).set_display_name(f"report{suffix}")
        if registers:
            registered = pods.registering(components.register(run=run)).after(reported)
            registered.set_display_name(f"register{suffix}")

    with dsl.If(workers == 0, name="without-test-time-rl"):
        conclude(scored)
    with dsl.Else(name="with-test-time-rl") as otherwise:
        numbers, unsolved = scored.outputs["Output"], scored.outputs["unsolved"]
        with named_loop("ttrl-workers", numbers) as worker:
            tried = pods.training(components.ttrl(run=run, unsolved=unsolved, worker=worker, workers=workers))
        conclude(tried, "-after-ttrl")
    otherwise.parent_task_group.display_name = "finish"


def sweep_runs(**fields: object) -> None:
    """Do a sweep's runs stage by stage. The loops follow each other, so `PARALLELISM` limits them all."""
    name, kfp_run = dsl.PIPELINE_JOB_NAME_PLACEHOLDER, dsl.PIPELINE_JOB_ID_PLACEHOLDER
    planned = pods.cpu(sweep_tasks.plan(name=name, kfp_run=kfp_run, **fields), retries=1)
    handle = planned.outputs["handle"]

    with named_loop("shared-work", planned.outputs["Output"]) as work:
        prepared = pods.sampling(sweep_tasks.prepare(handle=handle, work=work))
    runs = pods.cpu(sweep_tasks.share(handle=handle)).after(prepared).output
    with named_loop("train-runs", runs) as run:
        trained = pods.training(sweep_tasks.train(handle=handle, run=run))
    with named_loop("evaluate-runs", runs) as run:
        scored = pods.sampling(sweep_tasks.evaluate(handle=handle, run=run)).after(trained)

    with dsl.If(planned.outputs["searches"] == 0, name="without-test-time-rl"):
        pods.registering(sweep_tasks.report(handle=handle)).after(scored)
    with dsl.Else(name="with-test-time-rl") as otherwise:
        with named_loop("ttrl-runs", runs) as run:
            tried = pods.training(sweep_tasks.ttrl(handle=handle, run=run)).after(scored)
        pods.registering(sweep_tasks.report(handle=handle)).after(tried).set_display_name("report-after-ttrl")
    otherwise.parent_task_group.display_name = "finish"
