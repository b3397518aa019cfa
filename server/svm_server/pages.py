"""Cuts a list into pages. A token names the last item given, so new items never shift a page."""

import bisect
from collections.abc import Callable, Sequence

from svm_engine.errors import InvalidInputError, quoted

_DEFAULT_SIZE, _LARGEST_SIZE = 100, 1000
_AFTER = "after-"


def page[T](
    items: Sequence[T], token_of: Callable[[T], str], size: int, token: str, *, ordered: bool = False
) -> tuple[Sequence[T], str]:
    """The page after `token`, and the token for the next one.

    Where the items are `ordered` by their tokens, a token still works after its item has been deleted.
    """
    if size < 0:
        raise InvalidInputError(
            f"page_size: {size} is negative. Give up to {_LARGEST_SIZE}, or leave it out."
        )
    start = 0
    if token.startswith(_AFTER) and ordered:
        start = bisect.bisect_right(items, token.removeprefix(_AFTER), key=token_of)
    elif token:
        start = _position(items, token_of, token) + 1
    end = start + min(size or _DEFAULT_SIZE, _LARGEST_SIZE)
    return items[start:end], _AFTER + token_of(items[end - 1]) if end < len(items) else ""


def _position[T](items: Sequence[T], token_of: Callable[[T], str], token: str) -> int:
    for position, item in enumerate(items):
        if _AFTER + token_of(item) == token:
            return position
    raise InvalidInputError(
        f"page_token: {quoted(token)} is not from this list. Pass the previous page's next_page_token."
    )
