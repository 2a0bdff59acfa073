from typing import List

from kfp.dsl import Artifact, Input

from components.images import on_cpu


@on_cpu
def list_arms(run: Input[Artifact]) -> List[str]:
    """Lists the arms that screening left something to train on: ladder, and the config's controls.

    Args:
        run: From plan.

    Returns:
        The arms' names, to loop over. There may be none.
    """
    from ladder.kubeflow import tasks

    return tasks.list_arms(run)
