"""The real server, as a child process on a private socket."""

import os
import select
import shutil
import subprocess
import sys
import tempfile
import weakref
from pathlib import Path

from svm_client.errors import ServerError

_START_SECONDS = 120
_STOP_SECONDS = 15
_LOG_LINES = 15
_ACCESS_SETTINGS = ("SVM_TLS", "SVM_TOKEN", "SVM_CREATE_TOKENS")
"""These are meant for other servers: the private folder guards this one."""


class LocalServer:
    """Ends on `stop`, when it is collected, and when this process ends in any way."""

    def __init__(self, store: str | os.PathLike[str], *flags: str) -> None:
        folder = Path(tempfile.mkdtemp(prefix="svm-"))  # only its owner may enter
        self.address = f"unix:{folder / 'socket'}"
        self._log = folder / "log"
        settings = ["--store", str(Path(store).expanduser().absolute()), "--listen", self.address, *flags]
        with self._log.open("wb") as log:
            self._process = subprocess.Popen(
                # -P: a user's script named like a library must not be imported in its place.
                [
                    sys.executable,
                    "-P",
                    "-m",
                    "svm_server",
                    *settings,
                    "--metrics",
                    "off",
                    "--exit-with-stdin",
                ],
                env={
                    name: value for name, value in os.environ.items() if not name.startswith(_ACCESS_SETTINGS)
                },
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                start_new_session=True,  # Ctrl-C is for the caller, who may well go on afterwards
            )
        self.stop = weakref.finalize(self, _stop, self._process, folder, os.getpid())
        try:
            self._await_ready()
        except BaseException:
            self.stop()
            raise

    def raise_if_dead(self) -> None:
        if self._process.poll() is not None:
            raise self._failure(f"ended with status {self._process.returncode}")

    def _await_ready(self) -> None:
        output = self._process.stdout
        assert output is not None
        if not select.select([output], [], [], _START_SECONDS)[0]:
            raise self._failure(f"was not ready after {_START_SECONDS} s")
        if not output.readline().startswith(b"listening on "):
            raise self._failure("did not start")

    def _failure(self, what: str) -> ServerError:
        lines = self._log.read_text(errors="replace").splitlines()[-_LOG_LINES:]
        return ServerError("\n".join([f"the local server {what}", *lines]))


def _stop(process: subprocess.Popen[bytes], folder: Path, owner: int) -> None:
    if os.getpid() != owner:
        return
    with process:
        process.terminate()  # closing its input is not enough: a forked child may hold that pipe too
        try:
            process.wait(_STOP_SECONDS)
        except subprocess.TimeoutExpired:
            process.kill()
    shutil.rmtree(folder, ignore_errors=True)
