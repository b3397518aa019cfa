"""Short-lived certificates for loopback, made by openssl."""

import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

import pytest


class Identity(NamedTuple):
    cert: Path
    key: Path


def certificate(folder, name, signer=None):
    """Without a signer it is an authority's."""
    if not shutil.which("openssl"):
        pytest.skip("needs openssl")
    made = Identity(folder / f"{name}.pem", folder / f"{name}.key")
    command = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"]
    command += ["-days", "2", "-subj", f"/CN={name}", "-out", made.cert, "-keyout", made.key]
    if signer:
        command += ["-CA", signer.cert, "-CAkey", signer.key, "-addext", "basicConstraints=CA:FALSE"]
        command += ["-addext", "subjectAltName=DNS:localhost,IP:127.0.0.1"]
    subprocess.run(command, check=True, capture_output=True)
    return made
