"""Adds `svm_api`, which lies beside this folder in a checkout and inside it in a source archive."""

from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class AddApi(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        inside, beside = Path(self.root, "svm_api"), Path(self.root, "../protos/svm_api")
        build_data["force_include"][str(inside if inside.is_dir() else beside.resolve())] = "svm_api"
