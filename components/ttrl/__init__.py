from kfp.dsl import Artifact, Input, Metrics, Output

from components.images import on_gpu


@on_gpu
def ttrl(run: Input[Artifact], position: int, metrics: Output[Metrics]) -> None:
    """Tries to solve one problem by test-time RL, and by best-of-n for as many tokens.

    Args:
        run: From plan.
        position: One of those from list-unsolved.
        metrics: Whether each solved it, and at what cost.
    """
    from ladder.kubeflow import tasks

    tasks.ttrl(run, position, metrics=metrics)
