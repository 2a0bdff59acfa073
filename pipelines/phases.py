"""The parts that the pipelines share.

A loop that may be empty stands in a pipeline of its own, on which later tasks can wait: KFP can neither
collect from such a loop nor depend on it. The local runner hands such a pipeline its artifacts only if it
also takes a parameter, hence `unused`.
"""

from typing import Any

from kfp import dsl
from kfp.dsl import Artifact, Input

from components.evaluate import evaluate
from components.generate import generate
from components.list_arms import list_arms
from components.list_unsolved import list_unsolved
from components.merge import merge
from components.plan import plan
from components.screen import screen
from components.train import train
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
        grown = pods.sampling(generate(run=run, shard=shard))
    variants = pods.cpu(merge(run=run, stage="generate", parts=dsl.Collected(grown.outputs["part"])))
    with dsl.ParallelFor(shards, parallelism=PARALLELISM) as shard:
        sifted = pods.cpu(screen(run=run, variants=variants.outputs["variants"], shard=shard))
    screened = pods.cpu(merge(run=run, stage="screen", parts=dsl.Collected(sifted.outputs["part"])))
    return [base, nested(train_arms, run).after(screened)]


def nested(pipeline: Any, run: Artifact) -> dsl.PipelineTask:
    return pipeline(run=run, unused=True).set_caching_options(False)


@dsl.pipeline
def train_arms(run: Input[Artifact], unused: bool) -> None:
    arms = pods.cpu(list_arms(run=run))
    with dsl.ParallelFor(arms.output, parallelism=PARALLELISM) as arm:
        trained = pods.training(train(run=run, arm=arm))
        pods.sampling(evaluate(run=run, arm=arm)).after(trained)


@dsl.pipeline
def attack_unsolved(run: Input[Artifact], unused: bool) -> None:
    unsolved = pods.cpu(list_unsolved(run=run))
    with dsl.ParallelFor(unsolved.output, parallelism=PARALLELISM) as position:
        pods.training(ttrl(run=run, position=position))
