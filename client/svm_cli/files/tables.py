"""Chooses a sheet's columns: all of them for training, and those that a model takes for prediction."""

from collections.abc import Iterator

import numpy as np

from svm_cli.errors import InputError, quoted
from svm_cli.files.columns import as_flags, as_found, as_labels, as_numbers, as_targets, as_text
from svm_cli.files.examples import Column, Examples, Expected, Reading
from svm_cli.files.names import folded, position_in
from svm_cli.files.sheet import Sheet

_USUAL_TARGETS = ("target", "label", "class")
_READERS = {"number": as_numbers, "boolean": as_flags}


def training_table(sheet: Sheet, reading: Reading, notes: list[str], *, labelled: bool) -> Examples:
    names = sheet.names
    ignored = {names.choose(choice, "--ignore") for choice in reading.ignore}
    categorical = {names.choose(choice, "--categorical") for choice in reading.categorical}
    weight = names.choose(reading.weight, "--weight") if reading.weight else None
    target = names.choose(reading.target, "--target") if reading.target else None
    if target is not None and target in {weight, *ignored}:
        raise InputError(f"column {quoted(names.all[target])} is the target, so it cannot have another role.")
    if sheet.header is None and reading.header is None:
        notes.append("The file has no header, so its first row is data; --header says otherwise.")
    usable = [at for at in _content(sheet, notes) if at != weight and at not in ignored]
    if labelled and target is None and usable:
        target = _usual_target(sheet, usable)
        notes.append(f"The target is column {quoted(names.all[target])}; --target chooses another.")

    features = {
        names.all[at]: (as_text if at in categorical else as_found)(sheet, at)
        for at in usable
        if at != target and names.find(names.all[at]) == at  # `find` refuses a repeated name
    }
    if not features:
        raise InputError(
            "no column is left to learn from. Cells are separated by commas, semicolons or tabs."
        )
    examples = Examples(features, notes=notes)
    if weight is not None:
        examples.weights = as_numbers(sheet, weight)
    if labelled and target is not None:
        examples.targets = (as_text if target in categorical else as_targets)(sheet, target)
        examples.target_name = names.all[target]
        notes += _spelling_notes({examples.target_name: examples.targets})
    notes += _spelling_notes(features)
    return examples


def prediction_table(
    sheet: Sheet, reading: Reading, model: Expected, notes: list[str], *, labelled: bool
) -> Examples:
    target = sheet.names.choose(reading.target, "--target") if reading.target else None
    if target is None and model.target:
        target = sheet.names.find(model.target)
    if _matches_by_name(sheet, model):
        positions = _named_positions(sheet, model)
    else:
        positions, target = _ordered_positions(sheet, model, target, notes)

    kept = [sheet.names.choose(choice, "--keep") for choice in reading.keep]
    examples = Examples(
        _features(sheet, model, positions),
        kept={sheet.names.all[at]: sheet.texts(at) for at in kept},
        notes=notes,
    )
    if labelled:
        if target is None:
            name = f" {quoted(model.target)}" if model.target else ""
            raise InputError(f"there is no target column{name} to compare with. Name it with --target.")
        examples.targets = as_labels(sheet, target, model.classes)
    return examples


def _content(sheet: Sheet, notes: list[str]) -> list[int]:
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
    return next((at for at in positions if folded(sheet.names.all[at]) in _USUAL_TARGETS), positions[-1])


def _spelling_notes(columns: dict[str, Column]) -> Iterator[str]:
    for name, values in columns.items():
        spellings: dict[str, str] = {}
        for value in dict.fromkeys(values) if values.dtype == object else ():
            if (other := spellings.setdefault(folded(value).rstrip("."), value)) != value:
                yield f"In column {quoted(name)}, {quoted(other)} and {quoted(value)} count as different."
                break


def _matches_by_name(sheet: Sheet, model: Expected) -> bool:
    if not model.kinds:
        return False
    if any(position_in(name) is None for name in model.kinds):
        return sheet.header is not None
    # The model was trained without a header, so its names are places in a file of that shape.
    places = [position_in(name) or 0 for name in (*model.kinds, model.target)]
    return max(places) < sheet.width and all(sheet.names.find(name) is not None for name in model.kinds)


def _named_positions(sheet: Sheet, model: Expected) -> list[int]:
    found = {name: sheet.names.find(name) for name in model.kinds}
    if missing := [name for name, at in found.items() if at is None]:
        raise InputError(
            f"the model needs the columns {quoted(missing)}, but the file has {quoted(sheet.names.all)}."
        )
    return [at for at in found.values() if at is not None]


def _ordered_positions(
    sheet: Sheet, model: Expected, target: int | None, notes: list[str]
) -> tuple[list[int], int | None]:
    """The features in the file's order, and the target if there is a column to spare."""
    positions = list(range(sheet.width)) if sheet.width == model.n_features else _content(sheet, notes)
    if len(positions) == model.n_features and sheet.header is None:
        return positions, None
    if len(positions) == model.n_features + 1 and target is None:
        target = _spare_column(sheet, model, positions)
    features = [at for at in positions if at != target]
    if len(features) != model.n_features:
        reason = "the file has no header with its names" if model.kinds else "the model has no names for them"
        raise InputError(
            f"the model takes {model.n_features} columns, with or without a target, but the file has "
            f"{len(positions)}. They are matched in order, because {reason}."
        )
    return features, target


def _spare_column(sheet: Sheet, model: Expected, positions: list[int]) -> int:
    """The one column that can be the target. A wrong choice would shift the features, so none is guessed."""
    if (place := position_in(model.target)) is not None and place < len(positions):
        return positions[place]
    named = [at for at in positions if folded(sheet.names.all[at]) in _USUAL_TARGETS]
    candidates = named or [at for at in positions if _holds_classes(sheet, at, model)]
    if len(candidates) != 1:
        raise InputError(
            f"the file has one column more than the model's {model.n_features}. "
            f"Say which is the target: --target 1 for the first, --target {positions[-1] + 1} for the last."
        )
    return candidates[0]


def _holds_classes(sheet: Sheet, at: int, model: Expected) -> bool:
    try:
        labels = set(as_labels(sheet, at, model.classes).tolist()) - {""}
    except InputError:
        return False
    return bool(labels) and labels <= set(model.classes)


def _features(sheet: Sheet, model: Expected, positions: list[int]) -> dict[str, Column] | Column:
    if not model.kinds:
        return np.column_stack([as_numbers(sheet, at) for at in positions])
    columns = zip(model.kinds.items(), positions, strict=True)
    return {name: _READERS.get(kind, as_text)(sheet, at) for (name, kind), at in columns}
