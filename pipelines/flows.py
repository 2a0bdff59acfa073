"""The pipelines. A docstring is what the KFP UI shows, and the source of the generated reference."""

from collections.abc import Callable
from typing import Any

from kfp import dsl

from ladder import components
from ladder.config.grid import MAX_RUNS
from ladder.config.loading import PRESETS
from pipelines import pods
from pipelines.phases import finish, learn, start, sweep_runs

FIELDS = {
    "preset": f"{', '.join(PRESETS)}, or a config's or a run's s3:// URI.",
    "model": "A name on the Hugging Face hub, or an s3:// or models:/ URI. Empty keeps the preset's.",
    "train_data": (
        "The hard problems to learn from, called roots: an s3:// file or pattern, or a shipped set. A file "
        "has a column `problem`, or one problem a line. Empty keeps the preset's."
    ),
    "test_data": (
        "The problems to score on, which training never sees: an s3:// file or pattern, or a shipped set. A "
        "file has a column `problem`, and may have `answer`. Empty keeps the preset's."
    ),
    "overrides": "Config keys, with spaces between them, such as: seed=1 train.steps=100 ttrl.enabled=true",
    "out": "The run's s3:// folder. Empty makes a new one; that of an earlier run resumes it.",
    "from_run": "An earlier run's s3:// folder, whose variants and model are copied where they stay valid.",
    "redo": "With an earlier run as `out`, make again what the settings invalidate. The old is kept.",
    "sweep": (
        "Config keys with their values, and spaces between the keys, such as: train.learning_rate=1e-5,1e-4 "
        f"train.group_size=8,16. Each combination is a run with each seed, up to {MAX_RUNS} runs."
    ),
    "seeds": "Such as 0,1,2. Empty keeps the config's. With an earlier sweep as `out`, new runs join it.",
    "shards": "The most pods that write variants.",
    "register_as": "The model's name in MLflow's registry. Empty keeps the config's, or registers nothing.",
}


def pipeline(name: str) -> Callable[[Callable[..., None]], Any]:
    """Compile the function, with each parameter described as in `FIELDS`.

    The UI's form shows no parameter's description, so the pipeline's own repeats them.
    """

    def described(function: Callable[..., None]) -> Any:
        summary = function.__doc__ or ""
        fields = [field for field in function.__annotations__ if field != "return"]
        function.__doc__ = "\n".join([summary, "", "Args:", *(f"    {f}: {FIELDS[f]}" for f in fields)])
        guide = [f"- `{field.removesuffix('_run')}`: {FIELDS[field]}" for field in fields]
        return dsl.pipeline(function, name=name, description="\n".join([summary, "", *guide]))

    return described


@pipeline("ladder")
def ladder(
    preset: str = "demo",
    model: str = "",
    train_data: str = "",
    test_data: str = "",
    overrides: str = "",
    shards: int = 2,
    register_as: str = "",
    out: str = "",
    from_run: str = "",
    redo: bool = False,
) -> None:
    """Trains a model on its own easier variants of hard problems, scores it, and registers it."""
    planned = start(
        "generate screen train evaluate ttrl report register",
        preset=preset,
        model=model,
        train_data=train_data,
        test_data=test_data,
        overrides=overrides,
        shards=shards,
        register_as=register_as,
        out=out,
        from_run=from_run,
        redo=redo,
    )
    finish(planned, learn(planned), registers=True)


@pipeline("ladder-ablation")
def ablation(
    preset: str = "demo",
    model: str = "",
    train_data: str = "",
    test_data: str = "",
    overrides: str = "",
    shards: int = 2,
    out: str = "",
    from_run: str = "",
    redo: bool = False,
) -> None:
    """Compares base pass@k, RL on the hard problems alone, LADDER, and each of controls.variants=[N,M]."""
    planned = start(
        "generate screen train evaluate ttrl report",
        defaults="controls.roots_only=true evaluation.samples=10",
        preset=preset,
        model=model,
        train_data=train_data,
        test_data=test_data,
        overrides=overrides,
        shards=shards,
        out=out,
        from_run=from_run,
        redo=redo,
    )
    finish(planned, learn(planned))


@pipeline("ladder-ttrl")
def ttrl(
    preset: str = "smoke",
    model: str = "",
    test_data: str = "",
    overrides: str = "",
    out: str = "",
    from_run: str = "",
    redo: bool = False,
) -> None:
    """Tries each test problem that a model leaves unsolved, by test-time RL and by best-of-n."""
    planned = start(
        "evaluate ttrl report",
        defaults="ttrl.enabled=true",
        preset=preset,
        model=model,
        test_data=test_data,
        overrides=overrides,
        out=out,
        from_run=from_run,
        redo=redo,
    )
    finish(planned, pods.sampling(components.evaluate(run=planned.outputs["run"])))


@pipeline("ladder-evaluate")
def evaluation(
    preset: str = "demo",
    model: str = "",
    test_data: str = "",
    overrides: str = "",
    out: str = "",
    from_run: str = "",
    redo: bool = False,
) -> None:
    """Scores any model on any set of problems. The preset supplies the prompt."""
    planned = start(
        "evaluate report",
        preset=preset,
        model=model,
        test_data=test_data,
        overrides=overrides,
        out=out,
        from_run=from_run,
        redo=redo,
    )
    run = planned.outputs["run"]
    pods.cpu(components.report(run=run)).after(pods.sampling(components.evaluate(run=run)))


@pipeline("ladder-sweep")
def sweeping(
    preset: str = "demo",
    sweep: str = "",
    seeds: str = "0,1",
    model: str = "",
    train_data: str = "",
    test_data: str = "",
    overrides: str = "",
    register_as: str = "",
    out: str = "",
    from_run: str = "",
    redo: bool = False,
) -> None:
    """Makes a run for each combination of settings and seeds, and chooses the best on validation problems."""
    sweep_runs(
        preset=preset,
        sweep=sweep,
        seeds=seeds,
        model=model,
        train_data=train_data,
        test_data=test_data,
        overrides=overrides,
        register_as=register_as,
        out=out,
        from_run=from_run,
        redo=redo,
    )


PIPELINES = (ladder, ablation, sweeping, ttrl, evaluation)
