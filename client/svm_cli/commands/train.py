"""`svm train`."""

import warnings
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from svm_cli.errors import InputError
from svm_cli.files.examples import Reading
from svm_cli.options import AsJson, Connection, File, FileOptions, file_option, parse_tags
from svm_cli.output import note, print_json
from svm_cli.train_options import TrainOptions
lazy from svm_cli.files.reader import read_for_training
lazy from svm_cli.progress import follow
lazy from svm_cli.summary import print_summary, warn_if_unconverged
lazy from svm_client import ConvergenceWarning, Job, ModelInfo

_INTERRUPTED = 130


def train(
    name: Annotated[str, Argument(metavar="NAME", help="The model's name. Each training adds a version.")],
    file: File,
    *,
    file_options: FileOptions,
    weight: Annotated[
        str | None, file_option("A column of row weights: k counts as k copies.", metavar="COLUMN")
    ] = None,
    groups: Annotated[
        str | None,
        file_option("Rows with one value here stay in one cross-validation fold.", metavar="COLUMN"),
    ] = None,
    ignore: Annotated[
        list[str] | None, file_option("Leave a column out. Repeatable.", metavar="COLUMN")
    ] = None,
    categorical: Annotated[
        list[str] | None,
        file_option("Read a column as categories, not numbers. Repeatable.", metavar="COLUMN"),
    ] = None,
    options: TrainOptions,
    tag: Annotated[
        list[str] | None, Option(metavar="KEY=VALUE", help="Label the new version. Repeatable.")
    ] = None,
    no_wait: Annotated[bool, Option("--no-wait", help="Print the job's id and return at once.")] = False,
    as_json: AsJson = False,
    connection: Connection,
) -> None:
    """Train a model on a file.

    No option is needed. The target is the column named target, label or class, or else the last one.
    """
    if no_wait and isinstance(connection.resolved(), Path):
        raise InputError(
            "--no-wait needs a server that stays up, and that of --local ends with this command."
        )
    given, tags = options.given(), parse_tags(tag or ())
    reading = Reading(
        **asdict(file_options),
        weight=weight,
        groups=groups,
        ignore=ignore or (),
        categorical=categorical or (),
    )
    examples = read_for_training(file, reading, labelled=options.task != "one_class")
    for line in examples.notes:
        note(line)
    targets = None if examples.targets is None else {examples.target_name: examples.targets}
    with connection.open() as client:
        job = client.submit(
            name,
            examples.features,
            targets,
            sample_weight=examples.weights,
            groups=examples.groups,
            tags=examples.tags | tags,
            **(given | examples.options),
        )
        if no_wait:
            _print_job(job, as_json)
        else:
            _print_model(_awaited(job), as_json)


def _awaited(job: Job) -> ModelInfo:
    try:
        follow(job)
    except KeyboardInterrupt:
        note(f"Interrupted: cancelling job {job.id}.")
        status = job.cancel()
        note(
            f"It had already published {status.name}:{status.version}."
            if status.version
            else "Nothing was published."
        )
        raise Exit(_INTERRUPTED) from None
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # said below, in our words
        return job.result()


def _print_job(job: Job, as_json: bool) -> None:
    if as_json:
        print_json(job.status)
    else:
        print(job.id)
        note("The job is queued. `svm jobs` shows it, and `svm cancel` stops it.")


def _print_model(model: ModelInfo, as_json: bool) -> None:
    if as_json:
        print_json(model)
    else:
        print_summary(model)
    warn_if_unconverged(model)
