"""`svm evaluate`."""

from dataclasses import asdict
from itertools import starmap
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from svm_cli.commands.predict import read_examples
from svm_cli.files.examples import Reading
from svm_cli.options import AsJson, Connection, File, FileOptions, Reference
from svm_cli.output import note_once, print_json, print_line, print_table
from svm_cli.words import MOST_LISTED, counted, listed, plain_label, score, score_title
lazy from svm_cli.summary import warn_if_unconverged
lazy from svm_client import Client, Comparison, Evaluation, ModelInfo


def evaluate(
    ref: Reference,
    file: File,
    *,
    against: Annotated[
        str | None, Option(metavar="REF", help="Score another version beside it, on the same rows.")
    ] = None,
    positive: Annotated[
        str | None, Option(metavar="LABEL", help="Of two classes, the one to detect. Default: the second.")
    ] = None,
    as_json: AsJson = False,
    file_options: FileOptions,
    connection: Connection,
) -> None:
    """Score a model, or two side by side, on a file that has the true labels or values."""
    reading = Reading(**asdict(file_options))
    with connection.open() as client:
        models = [client.describe(each) for each in (ref, against) if each is not None]
        results = [_judge(client, model, file, reading, positive) for model in models]
    comparison = Comparison.of(*results) if len(results) == 2 else None
    if as_json:
        print_json(_record(results[0]) | ({"against": _rival_record(comparison)} if comparison else {}))
    else:
        _print_results(results, comparison)
    for result in results:
        _warn_of_unknown_labels(result)
        warn_if_unconverged(result.model)


def _judge(
    client: Client, model: ModelInfo, file: Path, reading: Reading, positive: str | None
) -> Evaluation:
    examples = read_examples(file, reading, model, labelled=True)
    label = {str(plain_label(label)): label for label in model.labels}.get(positive or "", positive)
    return client.evaluate(model.ref, examples.features, examples.targets, positive=label)


def _record(result: Evaluation) -> dict[str, Any]:
    record = {"model": result.model.ref, "converged": result.model.converged, **result}
    if result.confusion is None:
        return record
    by_class = [{"label": label, **scores} for label, scores in result.by_class.items()]
    return record | {
        "positive": result.positive,
        "labels": result.labels,
        "confusion_matrix": result.confusion,
        "by_class": by_class,
    }


def _rival_record(comparison: Comparison) -> dict[str, Any]:
    return _record(comparison.second) | {
        "rows_better": comparison.second_better,
        "rows_worse": comparison.first_better,
        "p_value": comparison.p_value,
    }


def _print_results(results: list[Evaluation], comparison: Comparison | None) -> None:
    names = dict.fromkeys(name for result in results for name in result)
    rows = [
        [score_title(name), *(score(name, result[name]) if name in result else "" for result in results)]
        for name in sorted(names, key="rows".__eq__)
    ]
    if any(result.positive is not None for result in results):
        rows.append(["Positive class", *(listed({result.positive} - {None}) for result in results)])
    print_table(["", *(result.model.ref for result in results)], rows, right={1, 2})
    for result in results:
        _print_classes(result, suffix=f" of {result.model.ref}" if comparison else "")
    if comparison:
        _print_verdict(comparison)


def _print_classes(result: Evaluation, suffix: str) -> None:
    if result.confusion is None:
        return
    labels = [str(plain_label(label)) for label in result.labels]
    if len(labels) <= MOST_LISTED:
        rows = [
            [label, *(f"{n:,}" for n in counts)]
            for label, counts in zip(labels, result.confusion, strict=True)
        ]
        right = range(1, len(labels) + 1)
        print_table(["True \\ predicted", *labels], rows, right=right, title=f"Confusion matrix{suffix}")
    if len(labels) > 2:
        each = list(result.by_class.values())
        rows = [[label, *starmap(score, scores.items())] for label, scores in zip(labels, each, strict=True)]
        right = range(1, len(each[0]) + 1)
        print_table(["Class", *map(score_title, each[0])], rows, right=right, title=f"Classes{suffix}")


def _print_verdict(comparison: Comparison) -> None:
    first, second = comparison.first.model.ref, comparison.second.model.ref
    print_line("")
    print_line(
        f"{first} does better on {counted(comparison.first_better, 'row')} and {second} on "
        f"{comparison.second_better:,} (sign test: p = {comparison.p_value:.2g})."
    )


def _warn_of_unknown_labels(result: Evaluation) -> None:
    if unknown := result.labels[len(result.model.labels) :]:
        note_once(
            f"Warning: {result.model.ref} has no class {listed(unknown)}, so those rows count as wrong.",
            "yellow",
        )
