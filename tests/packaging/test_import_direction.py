"""Imports point down the list in docs/architecture.md, and the numeric core stays valid Python 3.12."""

import ast
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
ENGINE = ["jobs", "store", "interchange", "training", "model", "solvers", "kernels"]
FOLDERS = {
    "svm_cli": "client/svm_cli",
    "svm_client": "client/svm_client",
    "svm_server": "server/svm_server",
    "svm_api": "protos/svm_api",
    **{f"svm_engine.{layer}": f"svm_engine/{layer}" for layer in ENGINE},
}
ALSO_FORBIDDEN = {"svm_cli": ["svm_server"], "svm_client": ["svm_server"], "svm_api": ["svm_engine"]}


def imports(folder):
    """Each imported name in full, whether the import is lazy, and its file."""
    for path in sorted((ROOT / folder).rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                yield from ((f"{prefix}{alias.name}.", node.is_lazy, path.name) for alias in node.names)


@pytest.mark.parametrize("package", FOLDERS)
def test_imports_point_down(package):
    forbidden = [*list(FOLDERS)[: list(FOLDERS).index(package)], *ALSO_FORBIDDEN.get(package, [])]
    forbidden += ["grpc"] * package.startswith("svm_engine")
    prefixes = tuple(f"{name}." for name in forbidden)
    assert [(file, name) for name, _, file in imports(FOLDERS[package]) if name.startswith(prefixes)] == []


def test_the_sdk_needs_the_engine_only_lazily():
    found = imports(FOLDERS["svm_client"])
    assert [file for name, is_lazy, file in found if name.startswith("svm_engine.") and not is_lazy] == []


@pytest.mark.parametrize("layer", ["kernels", "solvers"])
def test_the_numeric_core_imports_nothing_that_needs_a_later_python(layer):
    allowed = tuple(f"svm_engine.{name}." for name in ("kernels", "solvers", "control", "errors", "threads"))
    ours = [name for name, _, _ in imports(f"svm_engine/{layer}") if name.startswith("svm_")]
    assert [name for name in ours if not name.startswith(allowed)] == []
