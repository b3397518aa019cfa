"""Lists the commands, and turns their failures into one line and an exit status."""

import io
import sys
from collections.abc import Callable

import typer

from svm_cli.commands import evaluate, jobs, models, plot, predict, releases, train, transfer
from svm_cli.errors import InputError
from svm_cli.options import with_option_groups
from svm_cli.output import note
lazy import svm_client

_COMMANDS: tuple[Callable[..., None], ...] = (
    train.train,
    predict.predict,
    evaluate.evaluate,
    plot.plot,
    models.describe,
    models.models,
    releases.alias,
    releases.rollback,
    releases.tag,
    releases.delete,
    releases.history,
    jobs.jobs,
    jobs.cancel,
    transfer.export,
    transfer.import_,
)


def _app(arguments: list[str]) -> typer.Typer:
    """Typer is slow to prepare a command's options, so it is shown only the one that is asked for."""
    app = typer.Typer(
        help="Train support vector machines on your files, and predict with them.",
        epilog="No server is needed: svm train iris iris.csv --local svm-data",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(lambda: None)  # keeps a lone command a subcommand
    commands = {command.__name__.removesuffix("_"): command for command in _COMMANDS}
    for name in commands.keys() & arguments[:1] or commands:
        app.command(name)(with_option_groups(commands[name]))
    return app


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    try:
        _app(sys.argv[1:])(prog_name="svm")
    except Exception as error:  # naming the SDK's errors here would import it on every exit, --help's too
        if not isinstance(error, InputError | OSError | MemoryError | svm_client.SvmError):
            raise
        _report(error)
        sys.exit(1)


def _report(error: Exception) -> None:
    for line in f"Error: {str(error) or 'out of memory.'}".split("\n"):
        note(line, style="red")
    if isinstance(error, svm_client.UnavailableError):
        note("Start one with `svm-server`, name another with --server HOST:PORT, or do without: --local DIR.")
    elif isinstance(error, svm_client.AccessError):
        note("Give a token in SVM_TOKEN, or with --token.")
