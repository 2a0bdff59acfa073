from kfp.dsl import Artifact, Input, Model, Output

from components.images import on_cpu


@on_cpu
def train_on_nodes(run: Input[Artifact], model: Output[Model], arm: str = "ladder") -> None:
    """Has a Job train one arm on train.nodes pods, and follows it. It needs no GPU itself.

    Args:
        run: From plan.
        model: Holds the weights' URI, not the weights.
        arm: One of those from list-arms.
    """
    from ladder.kubeflow import tasks

    tasks.train(run, arm, model=model)
