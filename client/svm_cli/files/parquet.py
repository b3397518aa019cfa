"""Parquet files."""

import re

import duckdb

from svm_cli.errors import InputError
from svm_cli.files.sheet import Cells, Sheet

_NOT_TEXT = re.compile(r"U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|FLOAT|DOUBLE|DECIMAL\([\d, ]+\)|BOOLEAN")
_PANDAS_INDEX = "__index_level_0__"


def load_parquet(content: bytes) -> Sheet:
    try:
        cells = Cells(content, lambda database, path: database.read_parquet(path))
    except duckdb.Error as error:
        raise InputError("the Parquet file is damaged or cut short. Export it again.") from error
    sheet = Sheet(
        cells,
        header=["" if name == _PANDAS_INDEX else name for name in cells.names],
        locate=lambda row: f"row {row + 1}",
        declared={
            at: "time" if kind.startswith(("DATE", "TIMESTAMP")) else "text"
            for at, kind in enumerate(cells.types)
            if not _NOT_TEXT.fullmatch(kind)
        },
    )
    if not sheet.numbers.size:
        raise InputError("the file has no rows of data.")
    return sheet
