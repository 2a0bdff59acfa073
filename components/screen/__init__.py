from typing import List

from kfp.dsl import Artifact, Dataset, Input, Output

from ladder.components.images import on_cpu


@on_cpu
def screen(run: Input[Artifact], parts: Input[List[Dataset]], variants: Output[Dataset]) -> List[str]:
    """Joins the trees of all shards, and gives each variant a status: kept, or why not.

    Args:
        run: From plan.
        parts: From generate, by dsl.Collected.
        variants: The kept roots and variants. The run's screened.jsonl has the others too.

    Returns:
        The arms to train, to loop over: ladder, and the config's controls.
    """
    from ladder.kubeflow import tasks

    return tasks.screen(run, parts, variants=variants)
