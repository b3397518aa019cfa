"""The corners benchmark gives both sides work that they can do, however fast that is."""

import time
from functools import partial

import pytest

from benchmarks import corners
from benchmarks.timing import best_seconds_elsewhere
from svm_client import Client

SLOW_TO_START = "gd", "kernel-gd", "cli-wide-parquet", "cli-start", "local-start"


@pytest.mark.filterwarnings("ignore:Liblinear failed to converge")
@pytest.mark.parametrize("name", sorted(corners.CORNERS.keys() - SLOW_TO_START))
def test_both_sides_can_do_the_work(name, server, tmp_path):
    with Client(server.address) as client:
        seconds, peer = corners.CORNERS[name].measure(client, 200, tmp_path)

    peer()
    assert seconds > 0


def test_a_row_marks_a_peer_that_was_stopped(monkeypatch):
    corner = corners.Corner(
        1, lambda client, rows, folder: (0.5, partial(time.sleep, 0 if rows == 1 else 60))
    )
    monkeypatch.setattr(corners, "CORNERS", {"nap": corner})

    row = corners.row("nap", None)

    assert (row["Ratio"], row["Peer, 10x rows"], row["Ratio, 10x rows"]) == ("0.0x", "> 2.00", "> 4.0x")


def test_a_peer_that_fails_is_not_taken_for_a_slow_one():
    with pytest.raises(SystemExit, match="failed with exit code 1"):
        best_seconds_elsewhere(partial(int, "one"), limit=60)
