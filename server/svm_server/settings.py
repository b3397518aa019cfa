"""The server's settings. Each is a flag and an environment variable: `--store` is `SVM_STORE`."""

import argparse
import functools
import ipaddress
import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from svm_engine.limits import Limits, flag_of

type Group = argparse._ArgumentGroup
type Reader = Callable[[str], Any]

_HOST_AND_PORT = re.compile(r"(\[[^\]]+\]|[^:/\s]+):([0-9]{1,5})")


class StartError(Exception):
    """The server cannot start with these settings."""


@dataclass(frozen=True)
class Settings:
    store: str
    listen: str
    metrics: str | None
    workers: int | None
    dask: str | None
    cache_mb: int
    drain_seconds: int
    log_format: str
    log_level: str
    tokens: Path | None
    create_tokens: bool
    allow_anonymous: bool
    tls_cert: Path | None
    tls_key: Path | None
    tls_client_ca: Path | None
    limits: Limits
    exit_with_stdin: bool
    check_health: bool


def read_settings(arguments: Sequence[str] | None = None) -> Settings:
    parser = argparse.ArgumentParser(
        prog="svm-server",
        description="Trains and serves support vector machines over gRPC.",
        epilog="A setting can also be an environment variable: --max-message-mb is SVM_MAX_MESSAGE_MB.",
        allow_abbrev=False,
    )
    _add_service(parser.add_argument_group("service"))
    _add_access(parser.add_argument_group("access"))
    _add_limits(parser.add_argument_group("limits"))
    parser.add_argument("--exit-with-stdin", action="store_true", help="stop when standard input closes")
    parser.add_argument(
        "--check-health", action="store_true", help="exit with 0 if the server at --listen is ready, else 1"
    )
    given = vars(parser.parse_args(arguments))
    limits = Limits(**{limit.name: given.pop(f"max_{limit.name}") for limit in fields(Limits)})
    return Settings(limits=limits, **given)


def _add_service(group: Group) -> None:
    add = functools.partial(_add, group)
    add("--store", "DIR", str, "svm-data", "a folder or s3://BUCKET/PREFIX, for models and jobs")
    add("--listen", "ADDRESS", _listen_address, "127.0.0.1:50051", "HOST:PORT or unix:PATH, for gRPC")
    add("--metrics", "ADDRESS", _metrics_address, "127.0.0.1:9464", "HOST:PORT for Prometheus, or off")
    add("--workers", "N", _whole(1, 1024), None, "jobs that train at once (default: the cores, up to 4)")
    add(
        "--dask",
        "ADDRESS",
        _dask_address,
        None,
        "tcp://HOST:PORT or tls://HOST:PORT of a Dask scheduler to train on",
    )
    add("--cache-mb", "N", _whole(0, 2**30), "1024", "memory for loaded models")
    add("--drain-seconds", "N", _whole(0, 86400), "8", "how long calls may take to finish at shutdown")
    add("--log-format", "FORM", _one_of("text", "json"), "text", "text or json")
    add("--log-level", "LEVEL", _one_of("info", "warning"), "info", "info, or warning for trouble only")


def _add_access(group: Group) -> None:
    add = functools.partial(_add, group)
    add("--tokens", "FILE", Path, None, "bearer tokens, one on each line as NAME read|write TOKEN")
    _add_switch(group, "--create-tokens", "if that file is absent, write a random token of each role to it")
    _add_switch(group, "--allow-anonymous", "listen beyond loopback even without tokens")
    add("--tls-cert", "FILE", Path, None, "the server's certificate chain, as PEM")
    add("--tls-key", "FILE", Path, None, "its private key, as PEM")
    add("--tls-client-ca", "FILE", Path, None, "admit only callers with a certificate from these authorities")


def _add_limits(group: Group) -> None:
    for limit in fields(Limits):
        read = _whole(1, limit.metadata["most"])
        _add(group, flag_of(limit.name), "N", read, str(limit.default), limit.metadata["about"])


def _add(group: Group, flag: str, value: str, read: Reader, default: str | None, about: str) -> None:
    about += f" (default: {default})" if default else ""
    group.add_argument(flag, metavar=value, type=read, default=_variable(flag) or default, help=about)


def _add_switch(group: Group, flag: str, about: str) -> None:
    def read(text: str) -> bool:
        return _one_of("true", "1", "false", "0")(text) in ("true", "1")

    default = _variable(flag) or "false"
    group.add_argument(flag, nargs="?", metavar="BOOL", const=True, type=read, default=default, help=about)


def _variable(flag: str) -> str | None:
    return os.environ.get("SVM_" + flag.removeprefix("--").replace("-", "_").upper())


def check_access(settings: Settings) -> None:
    """Refuses settings that would leave the server more open than they seem to."""
    if bool(settings.tls_cert) != bool(settings.tls_key) or (
        settings.tls_client_ca and not settings.tls_cert
    ):
        raise StartError("TLS needs both --tls-cert and --tls-key.")
    if settings.create_tokens and not settings.tokens:
        raise StartError("--create-tokens needs --tokens FILE.")
    if not (settings.tokens or settings.allow_anonymous or is_local(settings.listen)):
        raise StartError(
            f"Anyone who can reach {settings.listen} could read and delete every model. Give --tokens FILE "
            "(--create-tokens writes one), or listen on 127.0.0.1, or say --allow-anonymous."
        )


def is_local(address: str) -> bool:
    """Whether only this machine can connect. What any other host name resolves to can change."""
    if address.startswith("unix:"):
        return True
    host = split_address(address)[0].strip("[]")
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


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


def _dask_address(text: str) -> str:
    if not re.fullmatch(rf"(tcp://|tls://)?{_HOST_AND_PORT.pattern}", text):
        raise argparse.ArgumentTypeError(f"{text!r} is not tcp://HOST:PORT or tls://HOST:PORT")
    if not find_spec("distributed"):
        raise argparse.ArgumentTypeError("it needs Dask. Install svm-service[cluster]")
    return text


def _whole(least: int, most: int) -> Callable[[str], int]:
    def read(text: str) -> int:
        if not text.isdecimal() or not least <= int(text) <= most:
            raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from {least} to {most}")
        return int(text)

    return read


def _one_of(*choices: str) -> Callable[[str], str]:
    def read(text: str) -> str:
        if text.lower() not in choices:
            raise argparse.ArgumentTypeError(f"{text!r} is not one of {', '.join(choices)}")
        return text.lower()

    return read
