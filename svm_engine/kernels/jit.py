"""How the engine's loops are compiled: without the GIL, and once for each state of the sources."""

import functools
import hashlib
import inspect
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

import numba
import numpy as np
from filelock import FileLock
from numba.core.caching import UserWideCacheLocator
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import overload_method
from numba.misc.appdirs import user_cache_dir


@functools.cache
def _cache_folder(package: Path) -> Path:
    """numba misses an edit to a function that another file calls, so the folder is named after them all."""
    ours = [source.read_bytes() for source in sorted(Path(__file__).parent.glob("*.py"))]
    theirs = [source.read_bytes() for source in sorted(package.glob("*.py"))]
    digest = hashlib.sha256(b"".join(ours + [text for text in theirs if __name__.encode() in text]))
    return Path(os.environ.get("NUMBA_CACHE_DIR") or user_cache_dir("svm-engine"), digest.hexdigest()[:16])


class Locator(UserWideCacheLocator):  # type: ignore[misc]
    """Keeps compiled code by what the sources hold, so that every copy of them shares it."""

    def get_cache_path(self) -> str:
        return str(_cache_folder(Path(self._py_file).parent))


@functools.cache
def _folder_lock(folder: str) -> FileLock:
    return FileLock(Path(folder, "lock"))


def compiled[F: Callable[..., Any]](function: F) -> F:
    """For functions that Python calls."""
    theirs, numba.config.CACHE_LOCATOR_CLASSES = numba.config.CACHE_LOCATOR_CLASSES, f"{__name__}.Locator"
    try:
        dispatcher = numba.njit(function, nogil=True, cache=True, error_model="numpy")
    finally:
        numba.config.CACHE_LOCATOR_CLASSES = theirs
    load_or_compile = dispatcher.compile

    def one_process_at_a_time(signature: Any) -> Any:
        """Two that compile at once do the work twice, and can leave numba's index naming the wrong code."""
        with global_compiler_lock, _folder_lock(dispatcher.stats.cache_path):
            return load_or_compile(signature)

    dispatcher.compile = one_process_at_a_time
    return cast(F, dispatcher)


def leaf[F: Callable[..., Any]](function: F) -> F:
    """For functions that only compiled code calls and that allocate nothing.

    They count no references, which threads that share an array would otherwise fight over. So they must not
    return an array.
    """
    options = {"_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(F, numba.njit(function, error_model="numpy", forceinline=True, **options))


def summing[F: Callable[..., Any]](function: F) -> F:
    """A leaf that may add in any order, so that its sums are vectorised."""
    return cast(F, numba.njit(function, error_model="numpy", _nrt=False, fastmath={"reassoc", "contract"}))


def with_methods[C: type](named_tuple: C) -> C:
    """Lets compiled code call its public methods. No two such classes may have one of the same name."""

    def expose(name: str, method: Any) -> None:
        @functools.wraps(method)  # numba goes by the signature
        def source(self: Any, *_: Any) -> Any:
            return method if self.instance_class is named_tuple else None

        overload_method(numba.types.BaseNamedTuple, name, jit_options={"error_model": "numpy"})(source)

    for name, member in vars(named_tuple).items():
        if inspect.isfunction(method := getattr(member, "py_func", member)) and not name.startswith("_"):
            expose(name, method)
    return named_tuple


def mutable(**fields: float) -> Any:
    """Named numbers that compiled code can change, which those of a tuple it cannot."""
    layout = np.dtype((np.record, [(name, type(value)) for name, value in fields.items()]))
    return np.array([tuple(fields.values())], layout)[0]
