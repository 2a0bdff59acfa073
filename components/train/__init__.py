from kfp.dsl import Artifact, Input, Model, Output

from components.images import on_gpu


@on_gpu
def train(run: Input[Artifact], model: Output[Model], arm: str = "ladder") -> None:
    """Trains one arm with GRPO, from its newest complete checkpoint in S3.

    Args:
        run: From plan.
        model: Holds the weights' URI, not the weights.
        arm: One of those from list-arms.
    """
    from ladder.kubeflow import tasks

    tasks.train(run, arm, model=model)
