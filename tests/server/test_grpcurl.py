"""Runs the grpcurl commands of docs/api.md, in order, against a real server."""

import json
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.harness.server import PATIENCE

MANUAL = Path(__file__).parents[2] / "docs" / "api.md"
EXAMPLE = re.compile(r"```sh\n(grpcurl .*?)\n```\n(?:\n```json\n(.*?)```)?", re.DOTALL)


@pytest.mark.skipif(not shutil.which("grpcurl"), reason="needs grpcurl")
def test_the_manuals_commands_work_and_give_what_it_shows(start_server):
    server, examples = start_server(), EXAMPLE.findall(MANUAL.read_text())
    assert len(examples) == MANUAL.read_text().count("\ngrpcurl ") > 5
    job_id = ""
    for command, shown in examples:
        typed = (
            command.replace("\\\n", "").replace("127.0.0.1:50051", server.address).replace("JOB_ID", job_id)
        )
        result = subprocess.run(shlex.split(typed), capture_output=True, text=True, timeout=PATIENCE)
        assert result.returncode == 0, f"{command}\n{result.stderr}"
        if command.endswith("/Train"):
            job_id = json.loads(result.stdout)["job"]["id"]
        if shown:
            assert json.loads(result.stdout) == json.loads(shown)
