"""The tasks of `ladder-sweep`. They are of no use in another pipeline, and so are not in `ladder.components`.

The chart finds the tasks `plan` and `train` by those names. The rules of `components/__init__.py` hold here.
"""

from kfp.dsl import HTML, Artifact, Input, Markdown, Output, OutputPath

from ladder.components.images import on_cpu, on_gpu


@on_cpu
def plan(
    name: str,
    kfp_run: str,
    handle: Output[Artifact],
    links: Output[Markdown],
    searches: OutputPath(int),  # type: ignore[valid-type]
    preset: str,
    sweep: str,
    seeds: str,
    model: str,
    train_data: str,
    test_data: str,
    overrides: str,
    register_as: str,
    out: str,
    from_run: str,
    redo: bool,
    defaults: str = "",
) -> list[str]:
    """Checks every combination before any GPU is taken, starts the runs, and lists their shared work."""
    from ladder.kubeflow import sweep as tasks
    from ladder.kubeflow.form import Form

    form = Form(
        preset,
        model,
        train_data,
        test_data,
        overrides,
        out,
        register_as,
        defaults,
        from_run,
        redo,
        sweep,
        seeds,
    )
    return tasks.plan(form, name=name, kfp_run=kfp_run, sweep=handle, links=links, searches=searches)


@on_gpu
def prepare(handle: Input[Artifact], work: str) -> None:
    """Writes one set of variants, or scores the base model once, for all the runs that share that."""
    from ladder.kubeflow import sweep

    sweep.prepare(handle, work)


@on_cpu
def share(handle: Input[Artifact]) -> list[str]:
    """Screens the variants, gives each run its copy, and lists the runs."""
    from ladder.kubeflow import sweep

    return sweep.share(handle)


@on_gpu
def train(handle: Input[Artifact], run: str) -> None:
    """Trains one run's arms in turn, each from its newest checkpoint."""
    from ladder.kubeflow import sweep

    sweep.train(handle, run)


@on_gpu
def evaluate(handle: Input[Artifact], run: str) -> None:
    """Scores one run's models on the validation and the test problems."""
    from ladder.kubeflow import sweep

    sweep.evaluate(handle, run)


@on_gpu
def ttrl(handle: Input[Artifact], run: str) -> None:
    """Tries the test problems that one run leaves unsolved, by test-time RL and by best-of-n."""
    from ladder.kubeflow import sweep

    sweep.ttrl(handle, run)


@on_cpu
def report(
    handle: Input[Artifact], page: Output[HTML], summary: Output[Artifact], links: Output[Markdown]
) -> None:
    """Reports and registers each run, compares them, and chooses the best on the validation problems."""
    from ladder.kubeflow import sweep

    sweep.report(handle, page=page, summary=summary, links=links)
