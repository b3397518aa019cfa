"""Numbers, labels, lists and times, as people read them."""

import math
from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any

MOST_LISTED = 30
_SHARES = ("accuracy", "sensitivity", "specificity")
_SPELLINGS = {
    "cv": "cross-validated",
    "train": "training",
    "r2": "R²",
    **{word: word.upper() for word in ("auc", "f1", "mae", "mcc", "rmse", "roc")},
}


def score_title(name: str) -> str:
    title = " ".join(_SPELLINGS.get(word, word) for word in name.split("_"))
    return title[:1].upper() + title[1:]


def score(name: str, value: float) -> str:
    if name == "rows":
        return f"{value:,}"
    if math.isnan(value):
        return "n/a"
    if name.endswith(_SHARES) or name == "precision":
        return f"{value:.2%}"
    if 0 < abs(value) < 0.01:
        return f"{value:.3g}"
    return f"{value:.4f}" if abs(value) < 100 else f"{value:,.1f}"


def number(value: Any) -> str:
    return f"{value:.6g}" if isinstance(value, float) else str(value)


def plain_label(label: Any) -> Any:
    """Whole labels are floats only because their column had gaps."""
    return int(label) if isinstance(label, float) and label.is_integer() else label


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(items: Iterable[Any]) -> str:
    texts = [str(plain_label(item)) for item in items]
    more = len(texts) - MOST_LISTED
    return ", ".join(texts[:MOST_LISTED]) + (f" and {more:,} more" if more > 0 else "")


def pairs(values: Mapping[str, Any]) -> str:
    return " ".join(
        f"{name}={f'({pairs(value)})' if isinstance(value, Mapping) else number(value)}"
        for name, value in values.items()
    )


def moment(time: datetime | None) -> str:
    return time.astimezone().strftime("%Y-%m-%d %H:%M") if time else ""
