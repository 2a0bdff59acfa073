from kfp.dsl import Artifact, Dataset, Input, Output

from ladder.components.images import on_gpu


@on_gpu
def generate(run: Input[Artifact], shard: int, part: Output[Dataset]) -> None:
    """Writes a tree of variants under each root of one shard. The last to finish tops up all trees.

    Args:
        run: From plan.
        shard: One of plan's numbers.
        part: The trees, for screen.
    """
    from ladder.kubeflow import tasks

    tasks.generate(run, shard, part=part)
