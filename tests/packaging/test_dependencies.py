"""The source, pyproject.toml and the lock file agree."""

import ast
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[2]
CONFIG = tomllib.loads((ROOT / "pyproject.toml").read_text())
PACKAGES = [ROOT / path for path in CONFIG["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]]
EXTRAS = CONFIG["project"].get("optional-dependencies", {}).values()
FOR_USERS = [Requirement(line) for lines in (CONFIG["project"]["dependencies"], *EXTRAS) for line in lines]
FOR_DEVELOPERS = [Requirement(line) for line in CONFIG["dependency-groups"]["dev"]]


def locked():
    lines = (ROOT / "requirements.lock").read_text().splitlines()
    return [Requirement(line) for line in lines if not line.startswith("#")]


def imported_modules(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield node.module.partition(".")[0]


def test_the_lock_holds_exact_versions_and_no_addresses():
    assert all([pin.operator for pin in requirement.specifier] == ["=="] for requirement in locked())
    assert "://" not in (ROOT / "requirements.lock").read_text()


def test_the_lock_satisfies_pyproject():
    versions = {pin.name: next(iter(pin.specifier)).version for pin in locked()}
    for requirement in FOR_USERS + FOR_DEVELOPERS:
        version = versions.get(canonicalize_name(requirement.name))
        assert version and version in requirement.specifier, f"{requirement}: run `make lock`"


def test_every_library_that_the_source_imports_is_declared():
    """A development environment has more installed than a user's, and would hide the omission."""
    declared = {canonicalize_name(requirement.name) for requirement in FOR_USERS}
    modules = {
        name for package in PACKAGES for path in package.rglob("*.py") for name in imported_modules(path)
    }
    libraries = modules - sys.stdlib_module_names - {package.name for package in PACKAGES}
    providers = packages_distributions()
    undeclared = {name for name in libraries if declared.isdisjoint(map(canonicalize_name, providers[name]))}
    assert "numpy" in libraries
    assert not undeclared
