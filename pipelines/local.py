"""Runs a compiled pipeline on KFP's local runner, with a process in place of each pod.

python -m pipelines.local charts/ladder/pipelines/ladder.yaml preset=smoke shards=2
"""

import argparse
import os
import sys
import warnings
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from threading import Event

from kfp import local
from kfp.components import load_component_from_file
from pydantic import TypeAdapter

from pipelines import servers

READERS: dict[str, Callable[[str], object]] = {
    "String": str,
    "Integer": int,
    "Boolean": TypeAdapter(bool).validate_python,
}


def run(compiled: Path, fields: Sequence[str], root: Path) -> None:
    """`fields` are the form's, as `NAME=VALUE`. The tasks take their servers from the environment."""
    pipeline = load_component_from_file(str(compiled))
    kinds = {name: READERS[spec.type] for name, spec in pipeline.component_spec.inputs.items()}
    pairs = [field.partition("=")[::2] for field in fields]
    if unknown := [name for name, _ in pairs if name not in kinds]:
        sys.exit(f"{compiled.name} has no field {unknown[0]!r}. It has: {', '.join(kinds)}.")
    values = {}
    for name, text in pairs:
        try:
            values[name] = kinds[name](text)
        except ValueError:
            sys.exit(
                f"{name} is {text!r}. Give {'a whole number' if kinds[name] is int else 'true or false'}."
            )
    # They say that images, GPUs and limits mean nothing here.
    warnings.simplefilter("ignore")
    local.init(runner=local.SubprocessRunner(use_venv=False), pipeline_root=str(root))
    try:
        pipeline(**values)
    except RuntimeError as failure:
        sys.exit(str(failure))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("compiled", type=Path)
    parser.add_argument("fields", nargs="*", metavar="NAME=VALUE")
    parser.add_argument("--home", type=Path, default=Path("runs/pipeline-demo"), help="where all is kept")
    parser.add_argument("--servers", action="store_true", help="start SeaweedFS and MLflow for it")
    arguments = parser.parse_args()
    home = arguments.home.resolve()
    with ExitStack() as stack:
        if arguments.servers:
            print("Starting SeaweedFS and MLflow.")
            for server, env in (servers.seaweedfs(home / "s3"), servers.mlflow(home / "mlflow")):
                stack.enter_context(server.running())
                os.environ |= env
            os.environ |= servers.QUIET | {"LADDER_RUNS": f"s3://{servers.BUCKET}/runs"}
        run(arguments.compiled, arguments.fields, home / "kfp")
        if arguments.servers and sys.stdin.isatty():
            print(f"\nThe run is at {os.environ['MLFLOW_TRACKING_URI']}. Ctrl-C stops the servers.")
            with suppress(KeyboardInterrupt):
                Event().wait()


if __name__ == "__main__":
    main()
