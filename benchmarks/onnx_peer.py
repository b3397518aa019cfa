"""ONNX Runtime as a child process, and how both sides time a call. Its older Python imports this too."""

import contextlib
import json
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from benchmarks.timing import timed

ROOT = Path(__file__).resolve().parents[1]
PYTHON = ROOT / ".venv-onnxruntime" / "bin" / "python"
MISSING = "needs ONNX Runtime in .venv-onnxruntime, which `.ci/environment onnxruntime` makes"


@contextlib.contextmanager
def onnx_runtime() -> Iterator[Callable[..., dict[str, Any]]]:
    """Gives a function with the arguments and the result of `onnx_process.answer`."""
    command = [str(PYTHON), "-E", "-m", "benchmarks.onnx_process"]
    with subprocess.Popen(
        command, cwd=ROOT, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as peer:

        def ask(**request: Any) -> dict[str, Any]:
            assert peer.stdin and peer.stdout
            print(json.dumps(request), file=peer.stdin, flush=True)
            reply: dict[str, Any] = json.loads(peer.stdout.readline())
            if "error" in reply:
                raise RuntimeError(reply["error"])
            return reply

        yield ask


def typical_seconds(work: Callable[[], object], budget: float) -> float:
    """The median of as many calls as start within the budget."""
    end, runs = time.perf_counter() + budget, [timed(work).seconds]
    while time.perf_counter() < end:
        runs.append(timed(work).seconds)
    return statistics.median(runs)
