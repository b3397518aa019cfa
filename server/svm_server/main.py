"""The `svm-server` command."""

import logging
import os
import sys
from typing import NoReturn

lazy import uvloop

from svm_engine.errors import EngineError
from svm_server.settings import StartError, read_settings
lazy from svm_server.health import is_serving
lazy from svm_server.server import serve


def main() -> NoReturn:
    settings = read_settings()
    if settings.check_health:
        sys.exit(0 if is_serving(settings.listen) else f"svm-server: nothing is serving at {settings.listen}")
    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(levelname)s %(message)s")
    for package in ("svm_engine", "svm_server"):
        logging.getLogger(package).setLevel(logging.INFO)
    try:
        uvloop.run(serve(settings))
    except (StartError, EngineError) as error:
        sys.exit(f"svm-server: {error}")
    os._exit(0)  # all is stored; do not wait for a thread that is compiling, or predicting for nobody
