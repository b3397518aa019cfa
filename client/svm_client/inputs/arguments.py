"""Names, references, versions and tags. Only their types are checked here; their spelling is the server's."""

from collections.abc import Mapping
from numbers import Integral

from svm_api.codec.errors import quoted
from svm_client.errors import InvalidInputError


def as_text(value: object, parameter: str) -> str:
    if not isinstance(value, str) or not value or not value.isprintable():
        raise InvalidInputError(f"{parameter} must be printable text that is not empty, not {quoted(value)}")
    return value


def as_version(value: object) -> int:
    if not isinstance(value, Integral) or isinstance(value, bool) or not 0 < int(value) < 2**31:
        raise InvalidInputError(f"version must be a whole number from 1, not {quoted(value)}")
    return int(value)


def as_tags(tags: object) -> dict[str, str]:
    """Values are written as text. None is the empty text, which removes a tag."""
    if tags is None:
        return {}
    if not isinstance(tags, Mapping):
        raise InvalidInputError(f"tags must map names to values, not {quoted(tags)}")
    return {as_text(key, "a tag's name"): "" if value is None else str(value) for key, value in tags.items()}
