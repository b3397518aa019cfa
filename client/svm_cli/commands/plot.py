"""`svm plot`: a picture of a model."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

from svm_cli.commands.predict import read_examples
from svm_cli.errors import InputError
from svm_cli.files.examples import Reading
from svm_cli.options import Connection, FileOptions, Reference
from svm_cli.output import note
lazy from svm_cli.summary import warn_if_unconverged
lazy from svm_client import plots

_FORMATS = ".png", ".svg", ".pdf"


def plot(
    ref: Reference,
    file: Annotated[
        Path | None,
        Argument(metavar="FILE", help="Labelled rows to draw the model on.", show_default=False),
    ] = None,
    *,
    out: Annotated[Path, Option(metavar="PICTURE", help="The PNG, SVG or PDF file to write.")],
    kind: Annotated[
        Literal["boundary", "tube", "confusion", "predictions", "decisions", "tuning", "loss"] | None,
        Option(help="Draw only this picture. Default: those that suit the model.", show_default=False),
    ] = None,
    file_options: FileOptions,
    connection: Connection,
) -> None:
    """Draw a model: its boundary or its errors on a file, its tuning scores and its loss curve."""
    if out.suffix.lower() not in _FORMATS:
        raise InputError(f"--out must end in {', '.join(_FORMATS[:-1])} or {_FORMATS[-1]}.")
    with connection.open() as client:
        model = client.describe(ref)
        rows: tuple[Any, ...] = ()
        if file:
            labelled = model.task != "one_class" or file_options.target is not None
            examples = read_examples(file, Reading(**asdict(file_options)), model, labelled=labelled)
            rows = examples.features, examples.targets
        plots.draw(client, model.ref, *rows, kind=kind).savefig(out)
    note(f"Wrote {out}.")
    warn_if_unconverged(model)
