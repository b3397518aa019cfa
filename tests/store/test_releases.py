import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from svm_engine.errors import ConflictError, DamagedError, InvalidInputError, NotFoundError
from svm_engine.model.file import dumps
from svm_engine.store.changes import Origin
from svm_engine.store.folder import Folder
from svm_engine.store.models import Models
from tests.harness.engine import blobs, fit


@pytest.fixture
def reopen(tmp_path):
    return lambda: Models(Folder(tmp_path), 1 << 20)


@pytest.fixture
def models(reopen, model_file):
    """Versions 1 to 4 of `m`."""
    models = reopen()
    for number in range(1, 5):
        models.publish("m", Origin(job_id=f"job{number}", actor="trainer"), model_file)
    return models


def point(models, *numbers):
    for number in numbers:
        models.set_alias("m", "live", number, "")


def test_each_rollback_goes_one_step_further_back(models, reopen):
    point(models, 1, 3, 3, 2, 4)
    assert [reopen().rollback("m", "live", "") for _ in range(3)] == [2, 3, 1]
    with pytest.raises(ConflictError, match="no earlier version"):
        reopen().rollback("m", "live", "")
    assert reopen().find("m@live").number == 1


def test_a_rollback_passes_over_deleted_versions_and_undoes_a_removal(models):
    point(models, 1, 3, 2, 3)
    models.delete("m:2", "")
    assert models.rollback("m", "live", "") == 1
    models.remove_alias("m", "live", "")
    with pytest.raises(NotFoundError, match="no alias 'live'"):
        models.find("m@live")
    assert models.rollback("m", "live", "") == 1


def test_an_alias_moves_only_to_a_version_that_has_loaded(models, reopen, tmp_path):
    point(models, 1)
    (tmp_path / "models" / "job2.safetensors").write_bytes(b"rot")
    models = reopen()
    with pytest.raises(DamagedError, match="m:2"):
        point(models, 2)
    assert reopen().find("m@live").number == 1
    point(models, 3)
    assert models.loaded(models.find("m@live"))


def test_deleting_is_refused_while_an_alias_points_there(models):
    point(models, 2)
    for reference in "m", "m:2":
        with pytest.raises(ConflictError, match="'live' points at m:2"):
            models.delete(reference, "")
    assert len(models.versions("m")) == 4


def test_deleted_versions_leave_no_file_and_their_numbers_never_return(models, reopen, tmp_path, model_file):
    resolved = models.find("m")
    assert models.delete("m:4", "") == [4]
    assert models.find("m").number == 3
    with pytest.raises(NotFoundError, match="m:4 was deleted"):
        models.load(resolved)
    assert models.delete("m", "") == [1, 2, 3]
    assert (models.newest_versions(), len(models.cache), list((tmp_path / "models").iterdir())) == ([], 0, [])
    assert reopen().publish("m", Origin(job_id="job5"), model_file).number == 5


def test_a_delete_and_an_alias_that_race_never_both_win(models, reopen):
    def attempt(change):
        with suppress(ConflictError, NotFoundError, DamagedError):
            return change()

    for number in range(1, 5):
        one, other = reopen(), reopen()
        changes = [
            lambda m=one, n=number: m.set_alias("m", "live", n, ""),
            lambda m=other, n=number: m.delete(f"m:{n}", ""),
        ]
        with ThreadPoolExecutor(2) as pool:
            assert list(pool.map(attempt, changes[:: (-1) ** number])).count(None) == 1


def test_tags_are_merged_and_an_empty_value_removes_one(models, reopen):
    models.set_tags("m:2", {"team": "risk", "stage": "trial"}, "")
    assert models.set_tags("m:2", {"stage": "", "é": "=1\n"}, "") == {"team": "risk", "é": "=1\n"}
    models = reopen()
    assert [models.tags_of(version) for version in models.versions("m")[:2]] == [
        {},
        {"team": "risk", "é": "=1\n"},
    ]


def test_the_history_says_who_did_what_and_outlasts_the_versions(models, reopen, model_file):
    models.import_file("m", model_file, {}, "ann")
    point(models, 1, 5)
    models.rollback("m", "live", "bo")
    models.set_tags("m@live", {"a": "b"}, "cy")
    models.remove_alias("m", "live", "di")
    models.delete("m", "ed")
    assert [(e.action, e.actor, e.versions, e.alias) for e in reopen().history("m")[3:]] == [
        ("train", "trainer", [4], ""),
        ("import", "ann", [5], ""),
        ("alias", "", [1], "live"),
        ("alias", "", [5], "live"),
        ("rollback", "bo", [1], "live"),
        ("tag", "cy", [1], ""),
        ("unalias", "di", [1], "live"),
        ("delete", "ed", [1, 2, 3, 4, 5], ""),
    ]


def test_a_repeated_import_publishes_once(models, reopen, model_file):
    version = models.import_file("m", model_file, {"from": "lab"}, "", "r")
    assert reopen().import_file("m", model_file, {"from": "lab"}, "", "r") == version
    assert (models.export(version), models.tags_of(version)) == (model_file, {"from": "lab"})
    with pytest.raises(InvalidInputError, match=r"^request_id: .*another file"):
        models.import_file("m", dumps(fit(*blobs(1))), {}, "", "r")


@pytest.mark.parametrize(
    ("change", "error", "field"),
    [
        (lambda m: m.import_file("../m", b"", {}, ""), InvalidInputError, "name"),
        (lambda m: m.set_alias("m", "Live", 1, ""), InvalidInputError, "alias"),
        (lambda m: m.set_alias("m", "live", 0, ""), InvalidInputError, "version"),
        (lambda m: m.set_alias("m", "live", 9, ""), NotFoundError, "version"),
        (lambda m: m.rollback("m", "live", ""), NotFoundError, "alias"),
        (lambda m: m.remove_alias("m", "live", ""), NotFoundError, "alias"),
        (lambda m: m.delete("m@live", ""), InvalidInputError, "model"),
        (lambda m: m.delete("other", ""), NotFoundError, "model"),
        (lambda m: m.history("other"), NotFoundError, "name"),
        (lambda m: m.set_tags("m", {"": "x"}, ""), InvalidInputError, "tags"),
        (lambda m: m.set_tags("m", {"k": "x" * 1025}, ""), InvalidInputError, "tags"),
        (lambda m: m.set_tags("m", {str(n): "x" for n in range(65)}, ""), InvalidInputError, "tags"),
    ],
)
def test_a_bad_change_names_its_field_and_writes_nothing(models, tmp_path, change, error, field):
    before = set(tmp_path.rglob("*"))
    with pytest.raises(error, match=f"^{field}: "):
        change(models)
    assert set(tmp_path.rglob("*")) == before


@pytest.mark.parametrize("seed", range(3))
def test_after_any_changes_a_replay_gives_the_same_state_and_no_alias_dangles(
    models, reopen, model_file, seed
):
    def state(models):
        return [(v, models.aliases_of(v), models.tags_of(v)) for v in models.versions("m")]

    choices = random.Random(seed)
    for _ in range(80):
        alias, number = choices.choice("ab"), choices.randint(1, models.find("m").number)
        change, *arguments = choices.choice(
            [
                (models.import_file, "m", model_file, {}),
                (models.set_alias, "m", alias, number),
                (models.set_alias, "m", alias, number),
                (models.rollback, "m", alias),
                (models.remove_alias, "m", alias),
                (models.set_tags, f"m:{number}", {alias: choices.choice(["", "x"])}),
                (models.delete, f"m:{number + 1}"),
            ]
        )
        with suppress(ConflictError, NotFoundError):
            change(*arguments, "")
        with suppress(NotFoundError):
            pointed = models.find(f"m@{alias}")
            assert pointed in models.versions("m")
    assert state(reopen()) == state(models)
