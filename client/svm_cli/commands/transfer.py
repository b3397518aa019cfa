"""`svm export` and `svm import`."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option
lazy import joblib

from svm_cli.errors import InputError, quoted
from svm_cli.options import AsJson, Connection, Reference
from svm_cli.output import note, print_json
lazy from svm_cli.files.libsvm import INDEX_BASE_TAG
lazy from svm_cli.summary import print_description, warn_if_unconverged
lazy from svm_engine import interchange
lazy from svm_engine.errors import EngineError
lazy from svm_engine.model.file import dumps, loads

_FORMAT_OF_SUFFIX = {".onnx": "onnx", ".model": "libsvm", ".libsvm": "libsvm"}


def export(
    ref: Reference,
    file: Annotated[Path, Argument(metavar="FILE", help="Where to write the model.")],
    *,
    kind: Annotated[
        Literal["svm", "onnx", "libsvm"] | None,
        Option("--format", help="Default: onnx for .onnx, libsvm for .model and .libsvm, otherwise svm."),
    ] = None,
    float32: Annotated[bool, Option("--float32", help="ONNX: compute in single precision.")] = False,
    force: Annotated[bool, Option("--force", help="Replace files that exist.")] = False,
    connection: Connection,
) -> None:
    """Save a model for another server, for ONNX runtimes, or for LIBSVM (with its scaling in FILE.range)."""
    chosen = kind or _FORMAT_OF_SUFFIX.get(file.suffix.lower(), "svm")
    if float32 and chosen != "onnx":
        raise InputError("--float32 applies only to ONNX.")
    paths = [file, _range_beside(file)] if chosen == "libsvm" else [file]
    if not force and (taken := next((path for path in paths if path.exists()), None)):
        raise InputError(f"{taken} exists. Choose another name, or replace it with --force.")
    with connection.open() as client:
        info = client.describe(ref)
        data = client.export(info.ref)
    with _as_input_error():
        contents = _contents(data, chosen, float32, index_base=int(info.tags.get(INDEX_BASE_TAG) != "0"))
    for path, content in zip(paths, contents, strict=True):
        if content is None:
            path.unlink(missing_ok=True)  # an earlier model's ranges would be taken for this one's
        else:
            path.write_bytes(content)
            note(f"Wrote {path} from {info.ref}.")
    warn_if_unconverged(info)


def import_(
    name: Annotated[str, Argument(metavar="NAME", help="The model becomes this name's next version.")],
    file: Annotated[Path, Argument(metavar="FILE", help="What `svm export` or LIBSVM's svm-train saved.")],
    *,
    kind: Annotated[
        Literal["svm", "libsvm", "pickle"] | None,
        Option(
            "--format",
            help="Default: svm or libsvm, as it looks. pickle is scikit-learn's; loading one runs its code.",
        ),
    ] = None,
    ranges: Annotated[
        Path | None,
        Option(
            "--range", metavar="FILE", help="LIBSVM: svm-scale's file. Default: FILE.range, if it exists."
        ),
    ] = None,
    features: Annotated[
        int | None, Option(help="LIBSVM: how many there are, if the files do not mention the last.")
    ] = None,
    as_json: AsJson = False,
    connection: Connection,
) -> None:
    """Publish a model that was trained elsewhere: on another server, by LIBSVM or by scikit-learn."""
    data = file.read_bytes()
    chosen = kind or _format_of(data, file)
    if chosen != "libsvm" and (ranges or features is not None):
        raise InputError("--range and --features apply only to LIBSVM models.")
    tags = {}
    with _as_input_error():
        if chosen == "libsvm":
            tags[INDEX_BASE_TAG] = "0" if b" 0:" in data else "1"
            data = dumps(interchange.from_libsvm(_text(data), _ranges(file, ranges), n_features=features))
        elif chosen == "pickle":
            data = dumps(interchange.from_scikit_learn(_unpickled(data, file)))
    with connection.open() as client:
        info = client.upload(name, data, tags=tags)
    if as_json:
        print_json(info)
    else:
        print_description(info)
    warn_if_unconverged(info)


def _contents(data: bytes, kind: str, float32: bool, index_base: int) -> list[bytes | None]:
    if kind == "libsvm":
        texts = interchange.to_libsvm(loads(data), index_base=index_base)
        return [None if text is None else text.encode() for text in texts]
    return [interchange.to_onnx(loads(data), float32=float32) if kind == "onnx" else data]


def _format_of(data: bytes, file: Path) -> str:
    """Never pickle."""
    if data[4:9] == b"\0\0\0\0{":  # safetensors: the length of a JSON header, then the header
        return "svm"
    if _text(data[:100]).lstrip().startswith(("svm_type", "solver_type")):
        return "libsvm"
    raise InputError(
        f"{file} is neither this service's model file nor LIBSVM's. If it is a pickled scikit-learn model "
        "from a source that you trust, add --format pickle: loading it runs any code that it holds."
    )


def _ranges(model: Path, given: Path | None) -> str | None:
    if given is None and not _range_beside(model).exists():
        note("Features will be used as they come. If svm-scale prepared the training data, add --range FILE.")
        return None
    path = given or _range_beside(model)
    text = _text(path.read_bytes())
    note(f"Features will be scaled by {path}.")
    return text


def _range_beside(model: Path) -> Path:
    return model.with_name(f"{model.name}.range")


def _text(data: bytes) -> str:
    return data.decode("utf-8-sig", errors="replace")


def _unpickled(data: bytes, file: Path) -> Any:
    try:
        return joblib.load(io.BytesIO(data))
    except Exception as error:  # a pickle can raise anything
        raise InputError(f"{file} cannot be unpickled: {quoted(error)}") from error


@contextmanager
def _as_input_error() -> Iterator[None]:
    try:
        yield
    except EngineError as error:
        raise InputError(str(error)) from None
