"""Options that several commands share."""

import functools
import inspect
import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, is_dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

from svm_cli.errors import InputError, quoted
lazy from svm_client import Client

DEFAULT_SERVER = "127.0.0.1:50051"

Reference = Annotated[
    str, Argument(metavar="REF", help="NAME (its newest version), NAME:VERSION or NAME@ALIAS.")
]
Name = Annotated[str, Argument(metavar="NAME", help="The model's name.")]
File = Annotated[
    Path, Argument(metavar="FILE", help="A CSV, TSV, Parquet or LIBSVM file, or - for standard input.")
]
AsJson = Annotated[bool, Option("--json", envvar="SVM_JSON", help="Print JSON, for programs.")]


def option(panel: str, description: str, *names: str, **settings: Any) -> Any:
    """An option under its own heading in the help."""
    return Option(*names, help=description, rich_help_panel=panel, show_default=False, **settings)


_where = functools.partial(option, "Server")
_pem = functools.partial(_where, metavar="FILE")
file_option = functools.partial(option, "Reading the file")


@dataclass(frozen=True)
class Connection:
    server: Annotated[
        str | None,
        _where(f"The server to use. Default: $SVM_SERVER, or {DEFAULT_SERVER}.", metavar="HOST:PORT"),
    ] = None
    local: Annotated[
        Path | None,
        _where("Run a private server on this folder of models. Default: $SVM_LOCAL.", metavar="DIR"),
    ] = None
    token: Annotated[
        str | None,
        _where("Your token. The variable keeps it out of process lists.", envvar="SVM_TOKEN", metavar="TEXT"),
    ] = field(default=None, repr=False)
    tls: Annotated[bool, _where("Use TLS, trusting the public authorities.", "--tls", envvar="SVM_TLS")] = (
        False
    )
    tls_ca: Annotated[Path | None, _pem("Use TLS, trusting this authority.", envvar="SVM_TLS_CA")] = None
    tls_cert: Annotated[Path | None, _pem("Your certificate, for mutual TLS.", envvar="SVM_TLS_CERT")] = None
    tls_key: Annotated[Path | None, _pem("Its private key.", envvar="SVM_TLS_KEY")] = None

    def resolved(self) -> str | Path:
        """An address or a folder. Either option overrides both variables."""
        server, local = self.server, self.local
        if not server and not local:
            server, folder = os.environ.get("SVM_SERVER"), os.environ.get("SVM_LOCAL")
            local = Path(folder) if folder else None
        if server and local:
            raise InputError("give only one of --server (SVM_SERVER) and --local (SVM_LOCAL).")
        return local or server or DEFAULT_SERVER

    def open(self) -> Client:
        place = self.resolved()
        if isinstance(place, Path):
            return Client.local(place)
        return Client(
            place,
            token=self.token,
            tls=self.tls,
            tls_ca=self.tls_ca,
            tls_cert=self.tls_cert,
            tls_key=self.tls_key,
        )


@dataclass(frozen=True)
class FileOptions:
    target: Annotated[
        str | None,
        file_option("The column of labels or values: a name, or a number from 1.", metavar="COLUMN"),
    ] = None
    header: Annotated[
        bool | None,
        file_option("Whether the first row holds names. Default: as it looks.", "--header/--no-header"),
    ] = None
    decimal: Annotated[
        Literal[".", ","] | None, file_option("The decimal mark, if the numbers leave it open.")
    ] = None
    encoding: Annotated[
        str | None, file_option("The encoding, if not Unicode or Windows-1252.", metavar="NAME")
    ] = None
    index_base: Annotated[
        Literal[0, 1] | None, file_option("The first feature's index in a LIBSVM file.")
    ] = None


def parse_tags(pairs: Iterable[str]) -> dict[str, str]:
    tags = {}
    for pair in pairs:
        key, sign, value = pair.partition("=")
        if not (key and sign and value):
            raise InputError(f"a tag is written KEY=VALUE, but got {quoted(pair)}.")
        tags[key] = value
    return tags


def with_option_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Lets a command take a dataclass of options as one parameter, by showing Typer its fields."""
    parameters = inspect.signature(command).parameters
    groups: dict[str, Any] = {
        name: each.annotation for name, each in parameters.items() if is_dataclass(each.annotation)
    }
    fields = {name: inspect.signature(group).parameters for name, group in groups.items()}

    def run(**values: Any) -> None:
        for name, group in groups.items():
            values[name] = group(**{key: values.pop(key) for key in fields[name]})
        command(**values)

    spread = [
        parameter
        for name, each in parameters.items()
        for parameter in (fields[name].values() if name in groups else [each])
    ]
    run.__name__, run.__doc__ = command.__name__, command.__doc__
    run.__annotations__ = {each.name: each.annotation for each in spread}
    run.__signature__ = inspect.Signature([each.replace(kind=each.KEYWORD_ONLY) for each in spread])  # type: ignore[attr-defined]
    return run
