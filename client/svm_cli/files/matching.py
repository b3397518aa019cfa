"""Finds the columns that a model takes in a file: by name where both have names, and else in order."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from svm_cli.errors import InputError, quoted
from svm_cli.files.columns import as_flags, as_labels, as_numbers, as_numbers_or_times, as_text
from svm_cli.files.examples import Column, Examples, Expected, Reading
from svm_cli.files.names import folded, folded_value, position_in
from svm_cli.files.notation import is_word
from svm_cli.files.sheet import Sheet
from svm_cli.files.tables import TARGET_PLACE_TAG, USUAL_TARGETS, content_columns

_READERS = {"number": as_numbers_or_times, "boolean": as_flags}


def prediction_table(
    sheet: Sheet, reading: Reading, model: Expected, notes: list[str], *, labelled: bool
) -> Examples:
    target = sheet.names.choose(reading.target, "--target") if reading.target else None
    if _matches_by_name(sheet, model):
        positions = _named_positions(sheet, model)
        target = _named_target(sheet, model) if target is None else target
    else:
        if target is None and sheet.header:
            target = _named_target(sheet, model)
        positions, target = _ordered_positions(sheet, model, target, notes)

    kept = [sheet.names.choose(choice, "--keep") for choice in reading.keep]
    examples = Examples(
        _features(sheet, model, positions, notes),
        kept={sheet.names.all[at]: sheet.texts(at) for at in kept},
        notes=notes,
    )
    if labelled:
        if target is None:
            name = f" {quoted(model.target)}" if model.target else ""
            raise InputError(f"there is no target column{name} to compare with. Name it with --target.")
        examples.targets = as_labels(sheet, target, model.classes)
        if examples.targets.dtype == object:
            examples.targets = _respelled(sheet.names.all[target], examples.targets, model.classes, notes)
    return examples


def _matches_by_name(sheet: Sheet, model: Expected) -> bool:
    if not model.kinds:
        return False
    if any(position_in(name) is None for name in model.kinds):
        return sheet.header is not None
    # The model was trained without a header, so its names are places in a file of that shape.
    places = [position_in(name) or 0 for name in (*model.kinds, model.target)]
    has_names = all(sheet.names.find(name) is not None for name in model.needed)
    return has_names and (sheet.header is not None or max(places) < sheet.width)


def _named_target(sheet: Sheet, model: Expected) -> int | None:
    return sheet.names.find(model.target) if model.target else None


def _named_positions(sheet: Sheet, model: Expected) -> list[int]:
    found = {name: sheet.names.find(name) for name in model.needed}
    if missing := [name for name, at in found.items() if at is None]:
        raise InputError(
            f"the model needs the columns {quoted(missing)}, but the file has {quoted(sheet.names.all)}."
        )
    return [at for at in found.values() if at is not None]


def _ordered_positions(
    sheet: Sheet, model: Expected, target: int | None, notes: list[str]
) -> tuple[list[int], int | None]:
    """The needed columns, and the target. The file has all the model's columns, or just the needed."""
    full, least = len(model.kinds) or model.n_features, len(model.needed) or model.n_features
    positions = list(range(sheet.width)) if sheet.width in (full, least) else content_columns(sheet, notes)
    if target is None and len(positions) in (full + 1, least + 1):
        if len(positions) == full:
            _refuse_if_labelled(sheet, model, positions)
        else:
            target = _spare_column(sheet, model, positions, notes)
    features = [at for at in positions if at != target]
    if len(features) == least:
        return features, target
    if len(features) == full:
        return [
            at for at, kind in zip(features, model.kinds.values(), strict=True) if kind != "ignored"
        ], target
    reason = "the file has no header with its names" if model.kinds else "the model has no names for them"
    raise InputError(
        f"the model takes {full} columns, with or without a target, but the file has "
        f"{len(positions)}. They are matched in order, because {reason}."
    )


def _refuse_if_labelled(sheet: Sheet, model: Expected, positions: list[int]) -> None:
    """The file has one column to spare, which is the model's ignored one unless it could be the target."""
    if not model.classes or any(_holds_classes(sheet, at, model) for at in positions):
        [ignored] = model.kinds.keys() - model.needed
        raise InputError(
            f"one column could be either the target or {quoted(ignored)}, which the model ignores. "
            "Add a header, or give that column's number with --target."
        )


def _spare_column(sheet: Sheet, model: Expected, positions: list[int], notes: list[str]) -> int:
    """The one column that can be the target. A wrong choice would shift the features, so none is guessed."""
    named = [at for at in positions if folded(sheet.names.all[at]) in USUAL_TARGETS]
    labels = [at for at in positions if _holds_classes(sheet, at, model)]
    as_trained = _as_in_training(sheet, model, positions, labels)
    if len(candidates := named or as_trained or labels) != 1:
        raise InputError(
            f"the file has one column more than the model's {len(positions) - 1}. "
            f"Say which is the target: --target 1 for the first, --target {positions[-1] + 1} for the last."
        )
    if not named and candidates != labels:
        notes.append(
            f"Column {candidates[0] + 1} was taken for the target, as in training; --target chooses another."
        )
    return candidates[0]


def _as_in_training(sheet: Sheet, model: Expected, positions: list[int], labels: list[int]) -> list[int]:
    """The column that stands where the target stood, unless its cells say that it is something else."""
    tag = model.tags.get(TARGET_PLACE_TAG, "")
    place = int(tag) - 1 if tag.isdecimal() else position_in(model.target)
    if place is None or not 0 <= place <= len(model.kinds):
        return []
    if len(positions) <= len(model.kinds):  # the file lacks the ignored columns
        place -= list(model.kinds.values())[:place].count("ignored")
    at = positions[place]
    return [at] if not model.classes or at in labels or not any(as_text(sheet, at)) else []


def _holds_classes(sheet: Sheet, at: int, model: Expected) -> bool:
    are_words = all(isinstance(label, str) and is_word(label) for label in model.classes)
    if are_words and not (model.classes and np.isnan(sheet.numbers[at]).all()):  # spares reading it as text
        return False
    try:
        labels = {label for label in as_labels(sheet, at, model.classes).tolist() if label == label} - {""}
    except InputError:
        return False
    return bool(labels) and labels <= set(model.classes)


def _features(
    sheet: Sheet, model: Expected, positions: list[int], notes: list[str]
) -> dict[str, Column] | Column:
    if not model.kinds:
        return np.column_stack([as_numbers(sheet, at) for at in positions])
    columns = zip(model.needed, positions, strict=True)
    table = {name: _READERS.get(model.kinds[name], as_text)(sheet, at) for name, at in columns}
    return table | {
        name: _respelled(name, table[name], levels, notes) for name, levels in model.levels.items()
    }


def _respelled(name: str, cells: Column, levels: Sequence[str], notes: list[str]) -> Column:
    """Otherwise "Female" would count as no known level, where "female" is the one that it can mean."""
    meanings = defaultdict(list)
    for level in filter(None, levels):
        meanings[folded_value(level)].append(level)
    unseen = sorted(set(cells) - set(levels))
    meant = {cell: alike[0] for cell in unseen if len(alike := meanings[folded_value(cell)]) == 1}
    if not meant:
        return cells
    notes.append(
        f"In column {quoted(name)}, {quoted(list(meant))} was read as {quoted(list(meant.values()))}."
    )
    return np.array([meant.get(cell, cell) for cell in cells], dtype=object)
