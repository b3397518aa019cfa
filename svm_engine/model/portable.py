"""Pickles that work on another processor."""

from dataclasses import dataclass, fields
from typing import Any, override


@dataclass(frozen=True, repr=False)
class Portable:
    """A pickle holds only the fields. What prediction caches is laid out for this processor's vectors."""

    @override
    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}
