"""`ladder submit` and `ladder upload`."""

from pathlib import Path
from typing import Annotated

import typer

from ladder.cli.arguments import From, Overrides, Redo, Seeds, Source, Swept
from ladder.config.sections import plain_url
from ladder.errors import LadderError
from ladder.kubeflow.client import SUCCEEDED, Server
from ladder.kubeflow.package import Package
from ladder.kubeflow.submit import form_fields
from ladder.process.output import console
from ladder.storage.fetch import local_file, naming_objects

Host = Annotated[
    str, typer.Option(metavar="URL", envvar="KF_PIPELINES_ENDPOINT", help="The Kubeflow Pipelines server.")
]
Namespace = Annotated[str | None, typer.Option(help="Your profile, on a multi-user Kubeflow.")]


def submit(
    source: Source,
    host: Host,
    overrides: Overrides = None,
    out: Annotated[
        str | None, typer.Option(metavar="URI", help="The run's folder in S3.", show_default="a new one")
    ] = None,
    other: From = None,
    redo: Redo = False,
    swept: Swept = None,
    seeds: Seeds = None,
    pipeline: Annotated[
        str | None,
        typer.Option(help="The registered pipeline to run.", show_default="ladder, or ladder-sweep"),
    ] = None,
    shards: Annotated[int | None, typer.Option(min=1, help="The most pods that write variants.")] = None,
    name: Annotated[str | None, typer.Option(help="The run's name.", show_default="the preset's")] = None,
    experiment: Annotated[str, typer.Option(help="The KFP experiment, made if need be.")] = "ladder",
    namespace: Namespace = None,
    service_account: Annotated[str | None, typer.Option(help="What the pods run as.")] = None,
    wait: Annotated[
        bool, typer.Option("--wait", help="Follow the run, and exit with 1 if it fails.")
    ] = False,
) -> None:
    """Start a run on a Kubeflow Pipelines server, and print its URL."""
    fields = form_fields(source, overrides or [], out, other, swept or (), seeds)
    pipeline = pipeline or ("ladder-sweep" if "sweep" in fields else "ladder")
    fields |= {name: value for name, value in (("shards", shards), ("redo", redo)) if value}
    server = _server(host, namespace)
    title = name or Path(source).stem
    run = server.start(pipeline, fields, title=title, experiment=experiment, account=service_account)
    typer.echo(server.page(run))
    if wait:
        try:
            state = server.follow(run)
        except (KeyboardInterrupt, SystemExit):
            console.print("The run continues without this command.")
            raise
        if state != SUCCEEDED:
            raise LadderError(f"The run ended as {state}. Its tasks' logs are at {server.page(run)}")


def upload(
    files: Annotated[list[str], typer.Argument(metavar="FILE...", help="Compiled pipelines.")],
    host: Host,
    namespace: Namespace = None,
    release: Annotated[
        str, typer.Option(help="The chart's pipeline, whose pods ladder's components get.")
    ] = "ladder",
) -> None:
    """Register compiled pipelines. One whose newest version has the same content is left as it is."""
    with naming_objects():
        packages = [Package.read(local_file(file)) for file in files]
    server = _server(host, namespace)
    for package in packages:
        if package.lacks_pods:
            package = package.with_pods_of(server.release(release))
        version, is_new = server.upload(package)
        typer.echo(f"{package.name}: {'added' if is_new else 'has'} the version {version}")


def _server(host: str, namespace: str | None) -> Server:
    try:
        plain_url(host)
    except ValueError as error:
        raise LadderError(f"--host: {error}.") from None
    return Server(host, namespace)
