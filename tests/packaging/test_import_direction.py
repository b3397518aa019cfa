"""Imports point down the list in docs/architecture.md, and the numeric core stays valid Python 3.12."""

import ast
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
FOLDERS = ["client/svm_cli", "client/svm_client", "server/svm_server", "protos/svm_api", "svm_engine"]


def in_engine(*names):
    return [f"svm_engine.{name}" for name in names]


LAYERS = [
    *("svm_cli", "svm_client", "svm_server", "svm_api"),
    *in_engine("jobs", "store", "interchange", "limits", "training", "model", "solvers", "kernels"),
    *in_engine("control", "data", "devices", "record", "threads", "errors", "__init__"),
]
ALSO_FORBIDDEN = {
    "svm_cli": ["svm_server"],
    "svm_client": ["svm_server"],
    "svm_api": ["svm_engine"],
    "svm_engine": ["grpc", "grpc_health", "grpc_reflection", "google.protobuf"],
    **{name: in_engine("interchange") for name in ["svm_server", *in_engine("jobs", "store")]},
}
NUMERIC_CORE = in_engine("kernels", "solvers", "control", "errors", "threads", "__init__")


def within(name, packages):
    return next((package for package in packages if f"{name}.".startswith(f"{package}.")), None)


def imports(module, source):
    """Each imported name in full, and whether the import is lazy."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from ((alias.name, node.is_lazy) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            origin = resolve_name("." * node.level + (node.module or ""), module.rpartition(".")[0])
            yield from ((f"{origin}.{alias.name}", node.is_lazy) for alias in node.names)


def wrong_imports(module, source):
    layer = within(module, LAYERS)
    assert layer, f"{module} has no place among the layers"
    forbidden = LAYERS[: LAYERS.index(layer)]
    forbidden += [
        name for owner in ALSO_FORBIDDEN if within(module, [owner]) for name in ALSO_FORBIDDEN[owner]
    ]
    if layer in NUMERIC_CORE:
        forbidden += [name for name in LAYERS if name not in NUMERIC_CORE]
    only_lazily = ["svm_engine"] if layer == "svm_client" else []
    return [
        name
        for name, is_lazy in imports(module, source)
        if within(name, forbidden) or (within(name, only_lazily) and not is_lazy)
    ]


@pytest.mark.parametrize("folder", FOLDERS)
def test_imports_point_down(folder):
    package = ROOT / folder
    sources = {
        ".".join(path.relative_to(package.parent).with_suffix("").parts): path.read_text()
        for path in package.rglob("*.py")
    }
    assert sources
    assert [(module, name) for module in sources for name in wrong_imports(module, sources[module])] == []


@pytest.mark.parametrize(
    ("module", "source"),
    [
        ("svm_engine.model.file", "from svm_engine import store"),
        ("svm_engine.model.file", "from ..training import plan"),
        ("svm_engine.model.file", "def late():\n    import svm_engine.limits"),
        ("svm_engine.data", "lazy from svm_api import svm_pb2"),
        ("svm_engine.limits", "import grpc"),
        ("svm_engine.solvers.smo", "import svm_engine.data"),
        ("svm_api.codec.columns", "import svm_engine.errors"),
        ("svm_server.imports", "from svm_engine.interchange import from_libsvm"),
        ("svm_client.client", "lazy import svm_server"),
        ("svm_client.client", "import svm_engine.model"),
    ],
)
def test_a_wrong_import_is_found(module, source):
    assert wrong_imports(module, source)
