"""Writes the secrets of Compose's cluster profile into a folder. Those that are there already stay."""

import json
import os
import secrets
import sys
from pathlib import Path

from svm_engine.store.folder import create_file
from svm_server.access import create_tokens


def create_s3_key(folder: Path) -> None:
    """In two forms: for SeaweedFS, and for a shell to give to a server."""
    if (folder / "s3.env").exists():
        return
    key, secret = secrets.token_hex(10), secrets.token_hex(20)
    identity = {
        "name": "svm",
        "credentials": [{"accessKey": key, "secretKey": secret}],
        "actions": ["Admin", "Read", "Write", "List"],  # Admin lets the first write make the bucket
    }
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    line = f"export AWS_ACCESS_KEY_ID={key} AWS_SECRET_ACCESS_KEY={secret}\n"
    create_file(folder / "s3.env", [line.encode()], drafts=folder)


if __name__ == "__main__":
    os.umask(0o077)
    create_tokens(Path(sys.argv[1], "tokens"))
    create_s3_key(Path(sys.argv[1]))
