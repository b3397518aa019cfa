"""Figures as Markdown or JSON, with the machine that gave them."""

import dataclasses
import json
import os
import platform
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import llvmlite.binding
import psutil

from svm_engine.threads import usable_cores

VECTOR_UNITS = {"avx512f": "AVX-512", "avx2": "AVX2", "neon": "NEON"}


def table(rows: Sequence[Mapping[str, str]]) -> str:
    """The first row's keys are the header. Later rows may leave cells out."""
    header = list(rows[0])
    lines = [header, ["---"] * len(header), *([row.get(key, "") for key in header] for row in rows)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def seconds(value: float) -> str:
    return f"{value:#.3g}".rstrip(".")


def milliseconds(value: float) -> str:
    return f"{value * 1000:,.0f} ms"


def times(ratio: float) -> str:
    return f"{ratio:.1f}x"


def machine() -> str:
    """The processor as LLVM names it, and any setting that changes how BLAS uses it."""
    features = llvmlite.binding.get_host_cpu_features()
    vectors = next((name for flag, name in VECTOR_UNITS.items() if features.get(flag)), "other vectors")
    facts = [
        f"{usable_cores()} cores ({platform.machine()}, {llvmlite.binding.get_host_cpu_name()}, {vectors})",
        f"{psutil.virtual_memory().total / 2**30:.0f} GiB",
        f"{platform.system()}, Python {platform.python_version()}",
        *(f"{key}={value}" for key, value in os.environ.items() if key.startswith(("OPENBLAS_", "OMP_"))),
    ]
    return ", ".join(facts)


def write_json(path: Path, **figures: Any) -> None:
    text = json.dumps({"machine": machine(), **figures}, indent=2, default=dataclasses.asdict)
    path.write_text(text + "\n")
