"""Aliases, tags, copies and deletion."""

import grpc
import numpy as np
import pytest
from sklearn.svm import SVC

from svm_client import ConflictError, InvalidInputError, NotFoundError, UnavailableError

X = [[0], [1], [8], [9]]


def train_versions(svm, name, count):
    """Each version predicts its own number for the row [0]."""
    for version in range(1, count + 1):
        svm.train(name, X, [version, version, 0, 0], tags={"run": version})


def test_a_release_from_start_to_end(svm):
    train_versions(svm, "sdk-release", 3)
    for version in np.arange(1, 4):
        svm.set_alias("sdk-release", "production", version)
    assert svm.rollback("sdk-release", "production") == 2
    assert svm.predict("sdk-release@production", [[0]]).tolist() == [2]
    assert [info.aliases for info in svm.versions("sdk-release")] == [(), ("production",), ()]
    assert svm.set_tags("sdk-release@production", {"owner": "ops"}) == {"owner": "ops", "run": "2"}
    assert (
        svm.set_tags("sdk-release:2", {"run": None}) == svm.describe("sdk-release:2").tags == {"owner": "ops"}
    )
    with pytest.raises(ConflictError, match="production"):
        svm.delete("sdk-release:2")
    svm.remove_alias("sdk-release", "production")
    assert (svm.delete("sdk-release:2"), svm.delete("sdk-release")) == ([2], [1, 3])
    with pytest.raises(NotFoundError):
        svm.describe("sdk-release")
    actions = [event.action for event in svm.history("sdk-release")]
    assert actions == ["train"] * 3 + ["alias"] * 3 + [
        "rollback",
        "tag",
        "tag",
        "unalias",
        "delete",
        "delete",
    ]


def test_a_rollback_whose_answer_is_lost_is_not_repeated(svm, relay, relayed):
    def lose_the_answer(context, answer):
        answer()
        context.abort(grpc.StatusCode.UNAVAILABLE, "from the relay")

    train_versions(svm, "sdk-once", 3)
    for version in 1, 2, 3:
        svm.set_alias("sdk-once", "live", version)
    relay.faults["SetAlias"].append(lose_the_answer)
    with pytest.raises(UnavailableError, match="history shows"):
        relayed.rollback("sdk-once", "live")
    assert svm.describe("sdk-once@live").version == 2


def test_every_kind_of_model_uploads(svm, iris, iris_model, monkeypatch):
    monkeypatch.setattr("svm_client.calls.PART_BYTES", 500)
    expected = svm.decision_function(iris_model.ref, iris[0])
    downloaded = svm.download(iris_model.ref)
    for model in downloaded, downloaded.model, svm.export(iris_model.ref):
        copy = svm.upload("sdk-copy", model, tags={"from": iris_model.ref})
        np.testing.assert_array_equal(svm.decision_function(copy.ref, iris[0]), expected)
    assert (copy.version, copy.tags) == (3, {"from": iris_model.ref})
    peer = SVC().fit(*iris)
    imported = svm.upload("sdk-copy", peer)
    assert svm.predict(imported.ref, iris[0]).tolist() == peer.predict(iris[0]).tolist()
    assert "NOT CONVERGED" not in repr(imported)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda svm: svm.set_alias("sdk-iris", "live", "1"), "version must be a whole number"),
        (lambda svm: svm.set_alias("sdk-iris", "live", 0), "version must be a whole number"),
        (lambda svm: svm.set_tags("sdk-iris", ["a"]), "tags must map"),
        (lambda svm: svm.upload("sdk-copy", b"no model"), "model file"),
        (lambda svm: svm.upload("sdk-copy", "model.svm"), "read_bytes"),
    ],
)
def test_a_wrong_argument_is_named(svm, call, cause):
    with pytest.raises(InvalidInputError, match=cause):
        call(svm)
