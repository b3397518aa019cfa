"""Recognises columns that tell rows apart without describing them. A model could only memorise those.

Each function gives the reason to leave a column out, or the empty text.
"""

import heapq
import re
import statistics

import numpy as np
from numpy.typing import NDArray

MOST_LEVELS = 250

_FEW = 10  # so few values may all differ by chance
_DATE = re.compile(r"(\d{4}-\d\d-\d\d|\d\d?[/.]\d\d?[/.]\d{4})([T ].*)?")
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_NAMING = {"id", "uid", "key", "rowid"}
_NUMBERING = {"index", "idx", "row", "rownames", "unnamed", "serial"}
_MEASURING = {
    *("time", "year", "month", "week", "day", "date", "hour", "minute", "second", "period", "step", "trend"),
    *("age", "rank", "position", "distance", "depth", "size", "dose", "count", "t", "x", "y", "z"),
}


def in_text(counts: dict[str, int], rows: int) -> str:
    """`counts` says how often each text occurs, without the missing ones."""
    distinct, present = len(counts), sum(counts.values())
    if not counts:
        return "it is empty"
    if distinct == 1 and present == rows:
        return "it has one value only"
    if distinct > _FEW and all(map(_DATE.fullmatch, counts)):
        return "dates as text, which new rows would not share; send them as times or numbers"
    is_varied = distinct > _FEW and 2 * distinct > present
    is_scattered = 2 * sum(heapq.nlargest(MOST_LEVELS, counts.values())) < present
    is_improvised = 2 * distinct >= _FEW and 2 * list(counts.values()).count(1) >= distinct
    if not (is_varied or is_scattered or is_improvised):
        return ""
    if statistics.fmean(text.count(" ") + 1 for text in counts) >= 4:  # words
        return "free text"
    return f"an identifier, with {distinct:,} values in {present:,} rows" if is_varied or is_scattered else ""


def in_numbers(name: str, numbers: NDArray[np.float64]) -> str:
    """Values alone cannot tell a row number from the days of a series, so the name has a say."""
    count, words = len(numbers), [word.lower() for word in _WORD.findall(name)]
    is_named = bool(words) and (words[-1] in _NAMING or _NUMBERING.issuperset(words))
    # Row numbers run from 0 or 1, and are still close to that once a part of the rows is held out.
    is_compact = count > _FEW and numbers.min() >= 0 and numbers.max() <= 1.5 * count
    if not (is_named or (is_compact and _MEASURING.isdisjoint(word.removesuffix("s") for word in words))):
        return ""
    if (numbers != numbers.round()).any():
        return ""
    distinct = len(np.unique_values(numbers))
    if is_named and distinct > _FEW and 2 * distinct > count:
        return f"an identifier, with {distinct:,} values in {count:,} rows"
    if is_compact and distinct == count:
        return "row numbers; if it is a quantity, put a word such as time or rank in its name"
    return ""
