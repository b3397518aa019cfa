"""The server's settings. Each is a flag and an environment variable: `--store` is `SVM_STORE`."""

import argparse
import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

_HOST_AND_PORT = re.compile(r"(\[[^\]]+\]|[^:/\s]+):([0-9]{1,5})")


class StartError(Exception):
    """The server cannot start with these settings."""


@dataclass(frozen=True)
class Settings:
    store: Path
    listen: str
    metrics: str | None
    workers: int | None
    max_message_mb: int
    cache_mb: int
    drain_seconds: int
    exit_with_stdin: bool
    check_health: bool


def read_settings(arguments: Sequence[str] | None = None) -> Settings:
    parser = argparse.ArgumentParser(
        prog="svm-server",
        description="Trains and serves support vector machines over gRPC.",
        epilog="A setting can also be an environment variable: --max-message-mb is SVM_MAX_MESSAGE_MB.",
        allow_abbrev=False,
    )

    def setting(flag: str, value: str, read: Callable[[str], Any], default: str | None, about: str) -> None:
        variable = "SVM_" + flag.removeprefix("--").replace("-", "_").upper()
        about += f" (default: {default})" if default else ""
        parser.add_argument(
            flag, metavar=value, type=read, default=os.environ.get(variable) or default, help=about
        )

    setting("--store", "DIR", Path, "svm-data", "the folder for models and jobs")
    setting("--listen", "ADDRESS", _listen_address, "127.0.0.1:50051", "HOST:PORT or unix:PATH, for gRPC")
    setting("--metrics", "ADDRESS", _metrics_address, "127.0.0.1:9464", "HOST:PORT for Prometheus, or off")
    setting("--workers", "N", _whole(1, 1024), None, "jobs that train at once (default: the cores, up to 4)")
    setting("--max-message-mb", "N", _whole(1, 2047), "256", "the largest request")
    setting("--cache-mb", "N", _whole(0, 2**30), "1024", "memory for loaded models")
    setting("--drain-seconds", "N", _whole(0, 86400), "8", "how long calls may take to finish at shutdown")
    parser.add_argument("--exit-with-stdin", action="store_true", help="stop when standard input closes")
    parser.add_argument(
        "--check-health", action="store_true", help="exit with 0 if the server at --listen is serving, else 1"
    )
    return Settings(**vars(parser.parse_args(arguments)))


def split_address(address: str) -> tuple[str, int]:
    found = _HOST_AND_PORT.fullmatch(address)
    if not found or int(found[2]) > 65535:
        raise argparse.ArgumentTypeError(f"{address!r} is not HOST:PORT, such as 127.0.0.1:50051")
    return found[1], int(found[2])


def _listen_address(text: str) -> str:
    if not text.startswith("unix:"):
        split_address(text)
    return text


def _metrics_address(text: str) -> str | None:
    if text == "off":
        return None
    split_address(text)
    return text


def _whole(least: int, most: int) -> Callable[[str], int]:
    def read(text: str) -> int:
        if not text.isdecimal() or not least <= int(text) <= most:
            raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from {least} to {most}")
        return int(text)

    return read
