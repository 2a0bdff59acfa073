from typing import List

from kfp.dsl import Artifact, Dataset, Input, Output

from components.images import on_cpu


@on_cpu
def merge(run: Input[Artifact], stage: str, parts: Input[List[Dataset]], variants: Output[Dataset]) -> None:
    """Joins the parts of all shards into the file that one machine would have written.

    Args:
        run: From plan.
        stage: Which component wrote the parts: generate or screen.
        parts: One from each shard, by dsl.Collected.
        variants: variants.jsonl or screened.jsonl.
    """
    from ladder.kubeflow import tasks

    tasks.merge(run, stage, parts, variants=variants)
