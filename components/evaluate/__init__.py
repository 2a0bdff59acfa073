from kfp.dsl import Artifact, Dataset, Input, Metrics, Output

from components.images import on_gpu


@on_gpu
def evaluate(
    run: Input[Artifact], attempts: Output[Dataset], metrics: Output[Metrics], arm: str = ""
) -> None:
    """Scores one arm on the test problems.

    Args:
        run: From plan.
        attempts: The final attempt at each problem, with its verdict.
        metrics: Accuracy with its interval, the counts, and pass@k.
        arm: base, or an arm that has been trained. Empty scores base and all that the run has trained.
    """
    from ladder.kubeflow import tasks

    tasks.evaluate(run, arm, attempts=attempts, metrics=metrics)
