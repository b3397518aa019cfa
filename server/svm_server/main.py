"""The `svm-server` command."""

import importlib
import os
import sys
from typing import NoReturn

lazy import uvloop

from svm_engine.errors import EngineError
from svm_server.logs import start_logging
from svm_server.settings import StartError, read_settings
lazy from svm_server.health import is_ready
lazy from svm_server.server import serve

_NUMPY_SWITCH = "NPY_DISABLE_CPU_FEATURES"


def main() -> NoReturn:
    settings = read_settings()
    if settings.check_health:
        sys.exit(0 if is_ready(settings) else f"svm-server: nothing is serving at {settings.listen}")
    start_logging(settings.log_format, settings.log_level)
    _load_numpy_without_avx512()
    try:
        uvloop.run(serve(settings))
    except (StartError, EngineError) as error:
        sys.exit(f"svm-server: {error}")
    os._exit(0)  # all is stored; do not wait for a thread that is compiling, or predicting for nobody


def _load_numpy_without_avx512() -> None:
    """NumPy uses it even on one number, and a Xeon then runs the rest of the call at a lower clock."""
    if os.environ.keys().isdisjoint((_NUMPY_SWITCH, "NPY_ENABLE_CPU_FEATURES")):
        os.environ[_NUMPY_SWITCH] = "X86_V4 AVX512_ICL AVX512_SPR"  # other processors ignore these
        importlib.import_module("numpy")
        del os.environ[_NUMPY_SWITCH]  # workers keep it all
