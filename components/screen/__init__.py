from kfp.dsl import Artifact, Dataset, Input, Output

from components.images import on_cpu


@on_cpu
def screen(run: Input[Artifact], variants: Input[Dataset], shard: int, part: Output[Dataset]) -> None:
    """Gives each variant of one shard a status: kept, or why not.

    Args:
        run: From plan.
        variants: From the merge of generate's parts.
        shard: One of plan's numbers.
        part: The shard's rows, for merge.
    """
    from ladder.kubeflow import tasks

    tasks.screen(run, variants, shard, part=part)
