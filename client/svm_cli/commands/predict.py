"""`svm predict`: a model applied to a file."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from svm_cli.files.examples import Column, Examples, Expected, Features, Reading
from svm_cli.options import AsJson, Connection, File, FileOptions, Reference
from svm_cli.output import note_once, print_csv, print_json
from svm_cli.words import plain_label
lazy from svm_cli.files.reader import read_for_model
lazy from svm_cli.summary import warn_if_unconverged
lazy from svm_client import Client, ModelInfo


def predict(
    ref: Reference,
    file: File,
    *,
    keep: Annotated[
        list[str] | None,
        Option(metavar="COLUMN", help="Copy a column of the file to the output. Repeatable."),
    ] = None,
    decision_values: Annotated[
        bool, Option("--decision-values", help="Add each row's decision values.")
    ] = False,
    probabilities: Annotated[
        bool, Option("--probabilities", help="Add each class's probability. Train with --probability.")
    ] = False,
    as_json: AsJson = False,
    file_options: FileOptions,
    connection: Connection,
) -> None:
    """Print a prediction for each row of a file, as CSV in the file's order."""
    with connection.open() as client:
        model = client.describe(ref)
        examples = read_examples(file, Reading(**asdict(file_options), keep=keep or ()), model)
        answers = {"prediction": _predictions(client, model, examples.features)}
        if decision_values:
            answers |= _by_class("decision", model, client.decision_function(model.ref, examples.features))
        if probabilities:
            answers |= _by_class("probability", model, client.predict_proba(model.ref, examples.features))
    kept = {_apart_from(answers, name): column.tolist() for name, column in examples.kept.items()}
    columns = kept | answers
    if as_json:
        print_json([dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)])
    else:
        print_csv(columns)
    warn_if_unconverged(model)


def read_examples(file: Path, reading: Reading, model: ModelInfo, *, labelled: bool = False) -> Examples:
    """A file's rows as the model takes them."""
    kinds = {column.name: column.kind for column in model.columns}
    levels = {column.name: column.levels for column in model.columns if column.levels}
    classes = [] if model.classes is None else model.classes.tolist()
    examples = read_for_model(
        file,
        reading,
        Expected(model.n_features, kinds, model.target, classes, model.tags, levels),
        labelled=labelled,
    )
    for line in examples.notes:
        note_once(line)
    return examples


def _predictions(client: Client, model: ModelInfo, features: Features) -> list[Any]:
    values = client.predict(model.ref, features).tolist()
    return list(values if model.task == "regress" else map(plain_label, values))


def _by_class(title: str, model: ModelInfo, values: Column) -> dict[str, list[Any]]:
    if values.ndim == 1 or model.classes is None:
        return {title: values.tolist()}
    names = (f"{title}_{plain_label(label)}" for label in model.classes.tolist())
    return dict(zip(names, values.T.tolist(), strict=True))


def _apart_from(answers: dict[str, list[Any]], name: str) -> str:
    return f"input_{name}" if name in answers else name
