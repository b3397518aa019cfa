"""Opens a file and hands it to the reader of its format, which is told by content, not by name."""

import bz2
import gzip
import lzma
import sys
import zlib
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

lazy import charset_normalizer

from svm_cli.errors import InputError, quoted
from svm_cli.files.examples import Examples, Expected, Reading
from svm_cli.files.libsvm import is_libsvm, prediction_matrix, training_matrix
lazy from svm_cli.files.delimited import load_delimited
lazy from svm_cli.files.matching import prediction_table
lazy from svm_cli.files.parquet import load_parquet
lazy from svm_cli.files.sheet import Sheet
lazy from svm_cli.files.tables import training_table

_DECOMPRESSORS: dict[str, Callable[[bytes], bytes]] = {
    ".gz": gzip.decompress,
    ".bz2": bz2.decompress,
    ".xz": lzma.decompress,
}
# A table has too little prose to tell one 8-bit encoding from another, so only the commonest is tried.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def read_for_training(path: Path, reading: Reading, *, labelled: bool = True) -> Examples:
    with _blamed_on(path):
        source, notes = _open(path, reading, known=())
        if isinstance(source, str):
            return training_matrix(source, reading, labelled=labelled)
        return training_table(source, reading, notes, labelled=labelled)


def read_for_model(path: Path, reading: Reading, model: Expected, *, labelled: bool = False) -> Examples:
    with _blamed_on(path):
        source, notes = _open(path, reading, known=model.needed)
        if isinstance(source, str):
            return prediction_matrix(source, reading, model, labelled=labelled)
        return prediction_table(source, reading, model, notes, labelled=labelled)


@contextmanager
def _blamed_on(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def _open(path: Path, reading: Reading, known: Collection[str]) -> tuple[Sheet | str, list[str]]:
    """A table's cells or LIBSVM text, and notes for the user."""
    content = _content(path)
    notes: list[str] = []
    if content.startswith(b"PAR1\x15"):
        return load_parquet(content), notes
    text = _decoded(content, reading.encoding, notes).replace("\r\n", "\n").replace("\r", "\n")
    return text if is_libsvm(text) else load_delimited(text, reading, known, notes), notes


def _content(path: Path) -> bytes:
    try:
        content = _standard_input() if str(path) == "-" else path.read_bytes()
        return _DECOMPRESSORS.get(path.suffix.lower(), bytes)(content)
    except (OSError, EOFError, ValueError, lzma.LZMAError, zlib.error) as error:
        raise InputError(f"cannot be read: {getattr(error, 'strerror', None) or error}.") from error


@cache
def _standard_input() -> bytes:
    """Kept, since it may be read for two models."""
    return sys.stdin.buffer.read()


def _decoded(content: bytes, encoding: str | None, notes: list[str]) -> str:
    if encoding:
        try:
            return content.decode(encoding).removeprefix("\ufeff")
        except (LookupError, ValueError) as error:
            raise InputError(f"cannot be read with --encoding {quoted(encoding)}: {error}.") from error
    match = charset_normalizer.from_bytes(
        content, cp_isolation=_ENCODINGS, threshold=1, preemptive_behaviour=False
    ).best()
    if match is None or content.startswith(_WORKBOOKS) or "\0" in str(match)[:2]:
        raise InputError(
            "this is not a CSV, TSV, Parquet or LIBSVM file in a usual encoding. "
            "Save it as CSV in UTF-8, or name its encoding with --encoding."
        )
    if match.encoding == "cp1252":
        notes.append("The text was read as Windows-1252; --encoding names another encoding.")
    return str(match)
