"""The `ladder` command."""

import typer

from ladder.cli.check import check
from ladder.cli.clean import clean
from ladder.cli.compare import compare
from ladder.cli.export import export
from ladder.cli.kubeflow import submit, upload
from ladder.cli.rollouts import rollouts
from ladder.cli.run import finish, report, run, stage_command, ttrl
from ladder.cli.screen import screen
from ladder.cli.solve import solve
from ladder.cli.tree import tree
from ladder.cli.verify import verify
from ladder.process.output import as_a_program

app = typer.Typer(
    help="A language model teaches itself problems that it cannot yet solve.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command()(run)
app.command()(check)
app.command("generate", help="Write and screen the variants.")(stage_command(["generate"]))
app.command("train", help="Train, after writing the variants if there are none yet.")(
    stage_command(["generate", "train"])
)
app.command("evaluate", help="Score any model or endpoint, and what the run has trained.")(
    stage_command(["evaluate"])
)
app.command()(ttrl)
app.command()(finish)
app.command()(report)
app.command()(compare)
app.command()(clean)
app.command()(solve)
app.command()(tree)
app.command()(rollouts)
app.command()(screen)
app.command()(verify)
app.command()(export)
app.command()(submit)
app.command()(upload)


def main() -> None:
    with as_a_program():
        app()
