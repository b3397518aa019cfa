"""How the engine's loops are compiled: without the GIL, and once for each state of the sources."""

import functools
import hashlib
import inspect
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

import numba
from numba.misc.appdirs import user_cache_dir


@functools.cache
def _cache_folder(package: Path) -> str:
    """numba misses an edit to a function that another file calls, so the folder is named after them all."""
    sources = sorted({*package.glob("*.py"), *Path(__file__).parent.glob("*.py")})
    digest = hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()[:16]
    return str(Path(os.environ.get("NUMBA_CACHE_DIR") or user_cache_dir("svm-engine"), digest))


def compiled[F: Callable[..., Any]](function: F) -> F:
    """For functions that Python calls."""
    theirs, numba.config.CACHE_DIR = (
        numba.config.CACHE_DIR,
        _cache_folder(Path(inspect.getfile(function)).parent),
    )
    try:
        return cast(F, numba.njit(function, nogil=True, cache=True, error_model="numpy"))
    finally:
        numba.config.CACHE_DIR = theirs


def leaf[F: Callable[..., Any]](function: F) -> F:
    """For functions that only compiled code calls and that allocate nothing.

    They count no references, which threads that share an array would otherwise fight over.
    """
    options = {"_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(F, numba.njit(function, error_model="numpy", forceinline=True, **options))


def summing[F: Callable[..., Any]](function: F) -> F:
    """A leaf that may add in any order, so that its sums are vectorised."""
    return cast(F, numba.njit(function, error_model="numpy", _nrt=False, fastmath={"reassoc", "contract"}))
