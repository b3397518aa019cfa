"""Gives each column of a training file its role."""

from collections.abc import Iterator

import numpy as np

from svm_cli.errors import InputError, quoted
from svm_cli.files.columns import as_found, as_numbers, as_targets, as_text
from svm_cli.files.examples import Column, Examples, Reading
from svm_cli.files.names import folded, folded_value
from svm_cli.files.sheet import Sheet

USUAL_TARGETS = ("target", "label", "class")
TARGET_PLACE_TAG = "target_column"
"""Where the target stood among the model's columns, counted from 1."""


def training_table(sheet: Sheet, reading: Reading, notes: list[str], *, labelled: bool) -> Examples:
    names = sheet.names
    ignored = {names.choose(choice, "--ignore") for choice in reading.ignore}
    categorical = {names.choose(choice, "--categorical") for choice in reading.categorical}
    weight = names.choose(reading.weight, "--weight") if reading.weight else None
    groups = names.choose(reading.groups, "--groups") if reading.groups else None
    target = names.choose(reading.target, "--target") if reading.target else None
    if target is not None and target in {weight, groups, *ignored}:
        raise InputError(f"column {quoted(names.all[target])} is the target, so it cannot have another role.")
    if sheet.header is None and reading.header is None:
        notes.append("The file has no header, so its first row is data; --header says otherwise.")
    columns = [at for at in content_columns(sheet, notes) if at not in (weight, groups)]
    if labelled and target is None and (usable := [at for at in columns if at not in ignored]):
        target = _usual_target(sheet, usable)
        notes.append(f"The target is column {quoted(names.all[target])}; --target chooses another.")

    examples = _features(sheet, [at for at in columns if at != target], ignored, categorical)
    if weight is not None:
        examples.weights = as_numbers(sheet, weight)
    if groups is not None:
        examples.groups = as_text(sheet, groups)
    if labelled and target is not None:
        examples.targets = (as_text if target in categorical else as_targets)(sheet, target)
        examples.target_name = names.all[target]
        examples.tags = {TARGET_PLACE_TAG: str(1 + sum(at < target for at in columns))}
        notes += _spelling_notes({examples.target_name: examples.targets})
    examples.notes[:0] = notes
    return examples


def _features(sheet: Sheet, positions: list[int], ignored: set[int], categorical: set[int]) -> Examples:
    if ignored.issuperset(positions):
        raise InputError(
            "no column is left to learn from. Cells are separated by commas, semicolons or tabs."
        )
    # Of an ignored column only the name is sent: its cells may be private.
    blank = np.zeros(sheet.numbers.shape[1], bool)
    name_of = {at: sheet.names.all[at] for at in positions}
    for name in name_of.values():
        sheet.names.find(name)  # refuses a repeated one
    features = {
        name: blank if at in ignored else (as_text if at in categorical else as_found)(sheet, at)
        for at, name in name_of.items()
    }
    roles = {"ignore": ignored, "categorical": categorical - ignored}
    options = {
        role: [name_of[at] for at in sorted(chosen) if at in name_of] for role, chosen in roles.items()
    }
    return Examples(features, options=options, notes=list(_spelling_notes(features)))


def content_columns(sheet: Sheet, notes: list[str]) -> list[int]:
    """The columns, without the row numbers and empty edges that exports add."""
    positions = list(range(sheet.width))
    header = sheet.header or [""] * sheet.width
    while positions and not header[positions[-1]] and _is_blank(sheet, positions[-1]):
        positions.pop()
    for at in {*positions[:1], *positions[-1:]} if sheet.header else ():
        if not header[at] and _is_row_index(sheet, at):
            positions.remove(at)
            notes.append(f"Column {at + 1} has no name and was taken for the row index, so it is left out.")
    return positions


def _is_blank(sheet: Sheet, at: int) -> bool:
    return not any(sheet.texts(at))


def _is_row_index(sheet: Sheet, at: int) -> bool:
    cells = sheet.texts(at)
    return len(set(cells)) == len(cells) and not np.any(sheet.numbers[at] % 1 > 0)


def _usual_target(sheet: Sheet, positions: list[int]) -> int:
    return next((at for at in positions if folded(sheet.names.all[at]) in USUAL_TARGETS), positions[-1])


def _spelling_notes(columns: dict[str, Column]) -> Iterator[str]:
    for name, values in columns.items():
        spellings: dict[str, str] = {}
        for value in dict.fromkeys(values) if values.dtype == object else ():
            if (other := spellings.setdefault(folded_value(value), value)) != value:
                yield f"In column {quoted(name)}, {quoted(other)} and {quoted(value)} count as different."
                break
