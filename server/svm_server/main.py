"""The `svm-server` command."""

import os
import sys
from typing import NoReturn

lazy import uvloop

from svm_engine.errors import EngineError
from svm_server.logs import start_logging
from svm_server.settings import StartError, read_settings
lazy from svm_server.health import is_ready
lazy from svm_server.server import serve


def main() -> NoReturn:
    settings = read_settings()
    if settings.check_health:
        sys.exit(0 if is_ready(settings) else f"svm-server: nothing is serving at {settings.listen}")
    start_logging(settings.log_format, settings.log_level)
    try:
        uvloop.run(serve(settings))
    except (StartError, EngineError) as error:
        sys.exit(f"svm-server: {error}")
    os._exit(0)  # all is stored; do not wait for a thread that is compiling, or predicting for nobody
