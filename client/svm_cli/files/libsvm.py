"""LIBSVM text: on each line an optional label, then index:value pairs.

scikit-learn's reader is not used: it names no line in its errors, needs labels, and takes longer to
import than most files take to read.
"""

import re
from dataclasses import dataclass

import numpy as np
lazy from scipy.sparse import csr_array

from svm_cli.errors import InputError, quoted
from svm_cli.files.examples import Column, Examples, Expected, Features, Reading
from svm_cli.files.notation import whole_if_possible

_NUMBER = r"[-+]?+(?:[0-9]++\.?+[0-9]*+|\.[0-9]++)(?:[eE][-+]?+[0-9]++)?+"
_PAIR = rf"[0-9]{{1,9}}+:{_NUMBER}"
_LINE = re.compile(rf"(?:({_NUMBER})(?:[ \t]++|$))?(?:qid:[0-9]++[ \t]*+)?((?:{_PAIR}(?:[ \t]++|$))*+)")
# Two pairs in a row or a whole line, so that a table's times of day are not taken for pairs.
_SIGN_OF_FORMAT = re.compile(
    rf"^[ \t]*(?:{_NUMBER} +)?(?:qid:\d+ +)?(?:\d+:[^\s,;]* +\d+:|{_PAIR}[ \t]*(?:#|$))"
    rf"|^{_NUMBER}\t1:\S+\s2:",
    re.MULTILINE,
)

INDEX_BASE_TAG = "libsvm_index_base"


@dataclass(frozen=True)
class _Entries:
    lines: Column
    """Each row's line number."""
    labels: Column | None
    rows: Column
    indices: Column
    values: Column


def is_libsvm(text: str) -> bool:
    return _SIGN_OF_FORMAT.search(text, endpos=text.find("\n", 1 << 16) + 1 or len(text)) is not None


def training_matrix(text: str, reading: Reading, *, labelled: bool) -> Examples:
    entries = _parse(text, reading, labelled)
    base = min(1, int(entries.indices.min())) if reading.index_base is None else reading.index_base
    features = _matrix(entries, base, width=int(entries.indices.max()) + 1 - base)
    return Examples(features, entries.labels if labelled else None, tags={INDEX_BASE_TAG: str(base)})


def prediction_matrix(text: str, reading: Reading, model: Expected, *, labelled: bool) -> Examples:
    entries = _parse(text, reading, labelled)
    notes: list[str] = []
    base = _base_for(model, entries.indices, notes) if reading.index_base is None else reading.index_base
    examples = Examples(_matrix(entries, base, model.n_features), entries.labels, notes=notes)
    if entries.indices.max() > (last := model.n_features - 1 + base):
        examples.notes.append(f"Features beyond index {last} were not seen in training, and are left out.")
    return examples


def _base_for(model: Expected, indices: Column, notes: list[str]) -> int:
    if (tag := model.tags.get(INDEX_BASE_TAG)) in ("0", "1"):
        return int(tag)
    if indices.min() > 0 and indices.max() < model.n_features:
        notes.append("The indices were taken to count from 1, as LIBSVM's do; --index-base 0 says otherwise.")
    return min(1, int(indices.min()))


def _parse(text: str, reading: Reading, labelled: bool) -> _Entries:
    if (
        reading.target
        or reading.weight
        or reading.groups
        or reading.ignore
        or reading.categorical
        or reading.keep
    ):
        raise InputError(
            "a LIBSVM file has no columns to choose: its label comes first. Leave the column options out."
        )
    lines, labels, pairs = [], [], []
    for number, line in enumerate(text.split("\n"), 1):
        if content := line.partition("#")[0].strip():
            if not (match := _LINE.fullmatch(content)):
                raise InputError(
                    f"line {number} has {quoted(_fault(content))}. Write: label index:value index:value"
                )
            lines.append(number)
            labels.append(match[1])
            pairs.append(match[2])
    if None in labels and (labelled or any(labels)):
        raise InputError(f"line {lines[labels.index(None)]} has no label before its index:value pairs.")
    numbers = np.fromstring(" ".join(pairs).replace(":", " "), sep=" ")
    return _Entries(
        lines=np.array(lines),
        labels=None if None in labels else whole_if_possible(np.array(labels, dtype=np.float64)),
        rows=np.repeat(np.arange(len(lines)), [row.count(":") for row in pairs]),
        indices=numbers[0::2].astype(np.int64),
        values=numbers[1::2],
    )


def _fault(line: str) -> str:
    first, *rest = line.split()
    if not _LINE.fullmatch(first):
        return first
    return next((token for token in rest if not re.fullmatch(rf"{_PAIR}|qid:\d+", token)), line)


def _matrix(entries: _Entries, base: int, width: int) -> Features:
    _check_indices(entries, base)
    known = entries.indices - base < width
    rows, columns, values = entries.rows[known], entries.indices[known] - base, entries.values[known]
    shape = len(entries.lines), width
    if 2 * len(values) < shape[0] * width:
        return csr_array((values, (rows, columns)), shape=shape)
    dense = np.zeros(shape)
    dense[rows, columns] = values
    return dense


def _check_indices(entries: _Entries, base: int) -> None:
    if entries.indices.min() < base:
        line = entries.lines[entries.rows[entries.indices.argmin()]]
        raise InputError(
            f"line {line} has index 0, but the model's indices start at 1. "
            "If this file counts from 0, pass --index-base 0."
        )
    places = np.sort(entries.rows << 32 | entries.indices, kind="stable")
    if (repeats := places[1:][places[1:] == places[:-1]]).size:
        row, index = divmod(int(repeats[0]), 1 << 32)
        raise InputError(f"line {entries.lines[row]} has index {index} twice.")
