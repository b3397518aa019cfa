import os
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest

from svm_engine.errors import NotFoundError
from svm_engine.store.blobs import StoreError
from svm_engine.store.folder import Folder
from svm_engine.store.store import open_store


def test_one_of_many_racing_writers_wins_and_its_blob_is_whole(tmp_path):
    def create(writer):
        return Folder(tmp_path).create("kind/key", bytes([writer]) * 100_001)

    with ThreadPoolExecutor(8) as pool:
        won = list(pool.map(create, range(8)))
    assert won.count(True) == 1
    assert Folder(tmp_path).read("kind/key") == bytes([won.index(True)]) * 100_001
    assert [path.name for path in tmp_path.rglob("*") if path.is_file()] == ["key"]


def test_the_content_is_synced_before_it_has_a_name_and_the_name_after(tmp_path, monkeypatch):
    blobs, syncs = Folder(tmp_path), []
    blobs.create("kind/first", b"")
    monkeypatch.setattr(
        os,
        "fsync",
        lambda fd: syncs.append((stat.S_ISDIR(os.fstat(fd).st_mode), blobs.path("kind/key").exists())),
    )
    blobs.create("kind/key", b"content")
    assert syncs == [(False, False), (True, True)]


def test_a_deleted_blob_is_gone(tmp_path):
    blobs = Folder(tmp_path)
    blobs.create("kind/a", b"1")
    blobs.create("kind/b", b"2")
    blobs.delete("kind/a")
    assert blobs.names("kind") == ["b"]
    with pytest.raises(NotFoundError):
        blobs.read("kind/a")


def test_other_users_cannot_read_training_rows(tmp_path):
    Folder(tmp_path).create("datasets/rows", b"private")
    assert stat.S_IMODE((tmp_path / "datasets").stat().st_mode) == 0o700


def test_opening_clears_interrupted_writes_and_nothing_else(tmp_path):
    with open_store(tmp_path, 0):
        draft = tmp_path / ".svm-drafts" / "half"
        draft.write_bytes(b"ha")
        (tmp_path / "notes.txt").write_text("mine")
    with open_store(tmp_path, 0):
        assert not draft.exists()
        assert (tmp_path / "notes.txt").read_text() == "mine"


def test_a_store_of_a_later_format_is_refused(tmp_path):
    (tmp_path / "svm-store.json").write_text('{"format": 2}')
    with pytest.raises(StoreError, match="newer release"), open_store(tmp_path, 0):
        pass
