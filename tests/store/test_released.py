"""Stores that releases have written. If one fails to open, change the code, and never the store."""

import json
import shutil
from pathlib import Path

import pytest

from svm_client import Client
from tests.harness.server import PATIENCE
from tests.store.released.write import in_form

FOLDER = Path(__file__).parent / "released"


@pytest.mark.parametrize("release", ["0.1"])
def test_a_released_store_opens_and_answers_as_it_did(start_server, tmp_path, release):
    expected = json.loads((FOLDER / release / "expected.json").read_text())
    server = start_server(store=shutil.copytree(FOLDER / release / "store", tmp_path / "store"))
    with Client(server.address) as svm:
        for form, job_id in expected["unfinished"].items():
            info = svm.job(job_id).result(PATIENCE)
            assert (info.version, info.n_rows, info.tags) == (1, 30, {"form": form})

        for name, answers in expected["answers"].items():
            rows = in_form(expected["forms"][name], expected["probes"])
            for ask, answer in answers.items():
                found = getattr(svm, ask)(name, rows).tolist()
                assert found == [pytest.approx(row, abs=1e-4) for row in answer], (name, ask)

        assert [(info.version, list(info.aliases), info.tags) for info in svm.versions("released")] == [
            (1, [], {"team": "risk", "approved": "yes"}),
            (2, ["production"], {}),
            (3, [], {}),
        ]
        assert svm.rollback("released", "production") == 1
        assert svm.upload("released", svm.export("table")).version == 5
    assert "ERROR" not in server.log()
