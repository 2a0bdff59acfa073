from typing import List

from kfp.dsl import Artifact, Input

from components.images import on_cpu


@on_cpu
def list_unsolved(run: Input[Artifact]) -> List[int]:
    """Lists the test problems that are left for test-time RL, as judged by the verifier alone.

    Args:
        run: From plan.

    Returns:
        Positions in the test set, to loop over. There are none unless ttrl.enabled is set.
    """
    from ladder.kubeflow import tasks

    return tasks.list_unsolved(run)
