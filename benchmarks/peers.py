"""Races the peers on one problem, each library in a process of its own."""

import contextlib
import json
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse

from benchmarks.datasets import Split
from benchmarks.timing import was_stopped

ROOT = Path(__file__).resolve().parents[1]
DEFAULT_PYTHON = ROOT / ".venv-peers" / "bin" / "python"

type Lanes = Mapping[str, tuple[str, str]]
"""For each peer, the module of its estimators and the dtype that it is given."""

# The one that is usually fastest comes first, because it sets the time limit of the others.
PEERS: Lanes = {
    "intelex float32": ("sklearnex.svm", "float32"),
    "intelex float64": ("sklearnex.svm", "float64"),
    "scikit-learn": ("sklearn.svm", "float64"),
}
PACKAGES = "scikit-learn", "scikit-learn-intelex"
GRACE_SECONDS = 0.5  # so that a hiccup cannot stop a short fit


@dataclass(frozen=True)
class Finished:
    train_seconds: float
    predict_seconds: float
    score: float


@dataclass(frozen=True)
class Stopped:
    stopped_after_seconds: float


type Race = dict[str, Finished | Stopped]


def finishers(race: Race) -> dict[str, Finished]:
    return {name: result for name, result in race.items() if isinstance(result, Finished)}


class Peers:
    """A fit that takes `patience` times as long as the fastest one so far is stopped; 0 stops none."""

    def __init__(self, lanes: Lanes, processes: Mapping[str, subprocess.Popen[str]], patience: float) -> None:
        self._lanes = lanes
        self._processes = processes
        self._patience = patience

    def race(
        self,
        estimator: str,
        params: Mapping[str, Any],
        split: Split,
        *,
        names: Sequence[str] | None = None,
        limit: float = 0,
    ) -> Race:
        """Among all the peers, or those named. No fit gets more than `limit` seconds, unless that is 0."""
        race: Race = {}
        with tempfile.TemporaryDirectory() as folder:
            for key, array in split._asdict().items():
                if isinstance(array, np.ndarray):
                    np.save(Path(folder, key), array)
                else:
                    scipy.sparse.save_npz(Path(folder, key), array, compressed=False)
            for name in self._lanes if names is None else names:
                library, dtype = self._lanes[name]
                request = {"estimator": estimator, "params": params, "folder": folder, "dtype": dtype}
                seconds = min(filter(None, (limit, self._limit(race))), default=0)
                race[name] = self._trial(library, request | {"limit": seconds}, split)
        return race

    def _limit(self, race: Race) -> float:
        times = [result.train_seconds for result in finishers(race).values()]
        return self._patience * min(times) + GRACE_SECONDS if times and self._patience else 0

    def _trial(self, library: str, request: Mapping[str, Any], split: Split) -> Finished | Stopped:
        process = self._processes[library]
        print(json.dumps(request), file=process.stdin, flush=True)
        if was_stopped(int(_answer(process))):
            return Stopped(request["limit"])
        with np.load(Path(request["folder"], "result.npz")) as result:
            return Finished(float(result["fit"]), float(result["predict"]), split.score(result["predicted"]))


@contextlib.contextmanager
def start_peers(python: Path, patience: float, lanes: Lanes | None = None) -> Iterator[Peers]:
    lanes = lanes or PEERS
    with contextlib.ExitStack() as stack:
        processes = {}
        for library in {library for library, _ in lanes.values()}:
            command = [str(python.absolute()), "-m", "benchmarks.peer_process", library]
            processes[library] = stack.enter_context(
                subprocess.Popen(command, cwd=ROOT, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
            )
        for process in processes.values():
            _answer(process)  # no import may overlap a measurement
        yield Peers(lanes, processes, patience)


def peer_versions(python: Path, names: Sequence[str] = PACKAGES) -> dict[str, str]:
    script = "import importlib.metadata, sys; print(*map(importlib.metadata.version, sys.argv[1:]))"
    versions = subprocess.check_output([python, "-c", script, *names], text=True).split()
    return dict(zip(names, versions, strict=True))


def _answer(process: subprocess.Popen[str]) -> str:
    assert process.stdout
    if line := process.stdout.readline():
        return line
    raise SystemExit("A peer's process ended early; its own message is above.")
