"""`svm describe` and `svm models`."""

from typing import Annotated

from typer import Argument
lazy from rich.text import Text

from svm_cli.options import AsJson, Connection, Reference
from svm_cli.output import note, print_json, print_table
from svm_cli.words import listed, moment
lazy from svm_cli.summary import convergence, print_description, warn_if_unconverged
lazy from svm_client import ModelInfo


def describe(ref: Reference, *, as_json: AsJson = False, connection: Connection) -> None:
    """Show what a model takes, how it was trained, and whether it converged."""
    with connection.open() as client:
        model = client.describe(ref)
    if as_json:
        print_json(model)
    else:
        print_description(model)
    warn_if_unconverged(model)


def models(
    name: Annotated[str | None, Argument(metavar="[NAME]", help="List every version of this model.")] = None,
    *,
    as_json: AsJson = False,
    connection: Connection,
) -> None:
    """List the newest version of each model, or every version of one."""
    with connection.open() as client:
        found = client.versions(name) if name else client.models()
    if as_json:
        print_json(found)
    elif found:
        print_table(
            ["Model", "Task", "Kernel", "Rows", "Training", "Created", "Aliases"], map(_row, found), right={3}
        )
    else:
        note("No models yet. `svm train NAME FILE` makes one.")


def _row(model: ModelInfo) -> list[str | Text]:
    kernel = model.params.get("kernel", "")
    return [
        model.ref,
        model.task,
        kernel,
        f"{model.n_rows:,}",
        convergence(model),
        moment(model.create_time),
        listed(model.aliases),
    ]
