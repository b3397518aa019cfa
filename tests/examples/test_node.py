import json
import shutil
import subprocess
from pathlib import Path

import pytest

EXAMPLE = Path(__file__).parents[2] / "examples" / "node"


@pytest.mark.skipif(
    not (shutil.which("node") and (EXAMPLE / "node_modules").is_dir()),
    reason="needs Node.js, and `npm ci` in examples/node",
)
def test_node_trains_predicts_and_describes(server):
    output = subprocess.check_output(["node", EXAMPLE / "main.js", server.address], text=True, timeout=400)
    *lines, last = output.splitlines()
    assert lines == [
        "trained parcels:1",
        "500 km by air: on time",
        "500 km by road: late",
        "columns: km (number), by (category)",
    ]
    assert "support vectors, converged, gap" in last


def test_the_lock_has_checksums_and_names_no_registry():
    packages = json.loads((EXAMPLE / "package-lock.json").read_text())["packages"]
    assert (
        packages.pop("")["dependencies"] == json.loads((EXAMPLE / "package.json").read_text())["dependencies"]
    )
    assert all("integrity" in package and "resolved" not in package for package in packages.values())
