"""Everything that is printed passes here, so that users' text is never markup, an escape or a formula."""

import csv
import functools
import json
import math
import re
import sys
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any

lazy from rich.console import Console
lazy from rich.table import Table
lazy from rich.text import Text

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_FORMULA = re.compile(r"[=@\t\r]|[-+](?!(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?\Z|\Z)")
_UNWRAPPED = 10_000


@functools.cache
def console(*, stderr: bool = False) -> Console:
    is_terminal = (sys.stderr if stderr else sys.stdout).isatty()
    return Console(
        stderr=stderr, markup=False, emoji=False, highlight=False, width=None if is_terminal else _UNWRAPPED
    )


def visible(text: str) -> str:
    """Text with its control characters spelled out."""
    return _CONTROL.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def styled(text: str, style: str = "") -> Text:
    return Text(visible(text), style)


def note(message: str, style: str = "") -> None:
    """A line on standard error, which stays out of piped results."""
    console(stderr=True).print(styled(message, style), soft_wrap=True)


@functools.cache
def note_once(message: str, style: str = "") -> None:
    """For what may hold of both versions in a comparison."""
    note(message, style)


def print_line(text: str) -> None:
    print(visible(text))


def print_fields(fields: Mapping[str, str | Text]) -> None:
    """Those that are empty are left out."""
    _print_pairs((name, value) for name, value in fields.items() if value)


def print_list(title: str, items: Sequence[str]) -> None:
    if items:
        _print_title(title)
        _print_pairs((("-", item) for item in items), gap=1)


def _print_pairs(rows: Iterable[tuple[str, str | Text]], gap: int = 2) -> None:
    table = Table.grid(padding=(0, gap))
    table.add_column(style="bold", no_wrap=True)
    table.add_column(overflow="fold")
    for row in rows:
        table.add_row(*map(_cell, row))
    _print_trimmed(table)


def _print_trimmed(table: Table) -> None:
    """Without the spaces that pad each line to the longest."""
    with console().capture() as captured:
        console().print(table)
    print("\n".join(line.rstrip() for line in captured.get().splitlines()), flush=True)


def _print_title(title: str) -> None:
    console().line()
    console().print(styled(title, "underline"))


def print_table(
    headings: Sequence[str],
    rows: Iterable[Sequence[str | Text]],
    *,
    right: Collection[int] = (),
    whole: Collection[int] = (),
    title: str = "",
) -> None:
    """`right` holds the positions of the columns of numbers, and `whole` of those to be copied unbroken."""
    table = Table(box=None, pad_edge=False)
    for at, heading in enumerate(headings):
        table.add_column(
            styled(heading), justify="right" if at in right else "left", overflow="fold", no_wrap=at in whole
        )
    for row in rows:
        table.add_row(*map(_cell, row))
    if title:
        _print_title(title)
    _print_trimmed(table)


def print_json(value: Any) -> None:
    print(json.dumps(_jsonable(value), indent=2, allow_nan=False))


def print_csv(columns: Mapping[str, list[Any]]) -> None:
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(_as_text(list(columns)))
    writer.writerows(zip(*map(_as_text, columns.values()), strict=True))


def _as_text(cells: list[Any]) -> list[Any]:
    """A leading apostrophe keeps a spreadsheet from running a cell as a formula."""
    if not cells or not isinstance(cells[0], str):
        return cells
    safe = {cell: f"'{cell}" if _FORMULA.match(cell) else cell for cell in set(cells)}
    if sys.stdout.isatty():
        safe = {cell: visible(text) for cell, text in safe.items()}
    return [safe[cell] for cell in cells]


def _cell(value: str | Text) -> Text:
    return styled(value) if isinstance(value, str) else value


def _jsonable(value: Any) -> Any:
    match value:
        case float() if not math.isfinite(value):
            return None if math.isnan(value) else json.dumps(value)  # "Infinity", as protobuf's JSON has it
        case str() | int() | float() | None:
            return value
        case Mapping():
            return {str(key): _jsonable(item) for key, item in value.items()}
        case list() | tuple():
            return [_jsonable(item) for item in value]
        case datetime():
            return value.isoformat()
    return _jsonable(value.tolist() if hasattr(value, "tolist") else vars(value))
