"""Cuts a list into pages. A token names the last item given, so new items never shift a page."""

from collections.abc import Callable, Sequence

from svm_engine.errors import InvalidInputError, quoted

_DEFAULT_SIZE, _LARGEST_SIZE = 100, 1000


def page[T](
    items: Sequence[T], token_of: Callable[[T], str], size: int, token: str
) -> tuple[Sequence[T], str]:
    """The page after `token`, and the token for the next one."""
    if size < 0:
        raise InvalidInputError(
            f"page_size: {size} is negative. Give up to {_LARGEST_SIZE}, or leave it out."
        )
    start = _position(items, token_of, token) + 1 if token else 0
    end = start + min(size or _DEFAULT_SIZE, _LARGEST_SIZE)
    return items[start:end], token_of(items[end - 1]) if end < len(items) else ""


def _position[T](items: Sequence[T], token_of: Callable[[T], str], token: str) -> int:
    for position, item in enumerate(items):
        if token_of(item) == token:
            return position
    raise InvalidInputError(
        f"page_token: {quoted(token)} is not from this list. Pass the previous page's next_page_token."
    )
