"""The parts that the pipelines share.

A loop that may be empty stands in a pipeline of its own, on which later tasks can wait: KFP can neither
collect from such a loop nor depend on it. The local runner hands such a pipeline its artifacts only if it
also takes a parameter, hence `unused`.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from typing import Any

from kfp import dsl
from kfp.dsl import Artifact, Input

from components.count import count
from components.evaluate import evaluate
from components.generate import generate
from components.list_arms import list_arms
from components.list_unsolved import list_unsolved
from components.merge import merge
from components.plan import plan
from components.screen import screen
from components.train import train
from components.train_on_nodes import train_on_nodes
from components.ttrl import ttrl
from pipelines import pods

# The most pods of one loop at a time. The chart sets its own.
PARALLELISM = 4


def start(stages: str, **fields: object) -> dsl.PipelineTask:
    task = plan(
        stages=stages,
        name=dsl.PIPELINE_JOB_NAME_PLACEHOLDER,
        kfp_run=dsl.PIPELINE_JOB_ID_PLACEHOLDER,
        **fields,
    )
    # A mistake in the form does not go away, and should be reported soon.
    return pods.cpu(task, retries=1)


def learn(planned: dsl.PipelineTask) -> list[dsl.PipelineTask]:
    """Write and screen the variants, then train and score each arm. The base model is scored meanwhile."""
    run, shards = planned.outputs["run"], planned.outputs["Output"]
    base = pods.sampling(evaluate(run=run, arm="base"))
    with dsl.ParallelFor(shards, parallelism=PARALLELISM) as shard:
        generated_part = pods.sampling(generate(run=run, shard=shard))
    variants = pods.cpu(merge(run=run, stage="generate", parts=dsl.Collected(generated_part.outputs["part"])))
    with dsl.ParallelFor(shards, parallelism=PARALLELISM) as shard:
        screened_part = pods.cpu(screen(run=run, variants=variants.outputs["variants"], shard=shard))
    screened = pods.cpu(merge(run=run, stage="screen", parts=dsl.Collected(screened_part.outputs["part"])))
    trained = train_arms(run=run, nodes=planned.outputs["nodes"]).set_caching_options(False)
    return [base, trained.after(screened)]


def nested(pipeline: Any, run: Artifact) -> dsl.PipelineTask:
    return pipeline(run=run, unused=True).set_caching_options(False)


def renamed(component: Any, name: str) -> Any:
    """Given three tasks of one name across nested pipelines, KFP does not always label them alike."""
    twin = deepcopy(component)
    twin.name = twin.component_spec.name = name
    return twin


@contextmanager
def each(listed: dsl.PipelineTask) -> Iterator[Any]:
    """Loop over a task's list, unless it is empty: KFP's UI shows an empty loop as running for ever."""
    with (
        dsl.If(pods.cpu(count(items=listed.output)).output > 0),
        dsl.ParallelFor(listed.output, parallelism=PARALLELISM) as item,
    ):
        yield item


@dsl.pipeline
def train_arms(run: Input[Artifact], nodes: int) -> None:
    with each(pods.cpu(list_arms(run=run))) as arm:
        with dsl.If(nodes == 1):
            trained = pods.training(train(run=run, arm=arm))
            pods.sampling(evaluate(run=run, arm=arm)).after(trained)
        with dsl.Else():
            trained = pods.following(train_on_nodes(run=run, arm=arm))
            pods.sampling(renamed(evaluate, "evaluate-after-nodes")(run=run, arm=arm)).after(trained)


@dsl.pipeline
def ttrl_on_unsolved(run: Input[Artifact], unused: bool) -> None:
    with each(pods.cpu(list_unsolved(run=run))) as position:
        pods.training(ttrl(run=run, position=position))
