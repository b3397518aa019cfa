"""What goes through the codec and over the wire comes out the same; what is malformed is named."""

import numpy as np
import pytest
from google.protobuf import json_format
from scipy import sparse

from svm_api import codec
from svm_api import svm_pb2 as pb

INT64 = np.iinfo(np.int64)


def sent(message):
    return type(message).FromString(message.SerializeToString())


def round_trip(features):
    return codec.decode_features(sent(codec.encode_features(features)))


@pytest.mark.parametrize("rows", [1, 200, 201, 5_000])
@pytest.mark.parametrize(
    ("field", "pool"),
    [
        ("numbers", np.array([0.0, -0.0, 0.1, np.nan, np.inf, 5e-324])),
        ("integers", np.array([0, 1, 127, 128, 2**14, 2**35, INT64.max])),
        ("integers", np.array([-1, 1, INT64.min])),
        ("integers", np.array([0])),
        ("flags", np.array([True, False])),
        ("texts", np.array(["", "a", "ünï\n\x00", "猫"], object)),
    ],
)
def test_a_column_is_sent_as_protobuf_itself_would_send_it(field, pool, rows):
    values = np.random.default_rng(rows).choice(pool, rows)
    message = codec.encode_column(values, "x")
    assert message.SerializeToString() == pb.Column(name="x", **{field: values.tolist()}).SerializeToString()
    np.testing.assert_array_equal(codec.decode_column(sent(message)), values, strict=True)


@pytest.mark.parametrize("dtype", ["i1", "u1", ">i4", "u8", "f2", "f4", ">f8"])
@pytest.mark.parametrize("rows", [5, 500])
def test_other_number_types_and_strides_keep_their_values(dtype, rows):
    values = (np.arange(2 * rows) % 100 - (50 if "u" not in dtype else 0)).astype(dtype)[::-2]
    assert codec.decode_column(codec.encode_column(values)).tolist() == values.tolist()


def test_repeated_text_is_sent_once_only_on_request():
    values = np.array(["spam", "ham"] * 500, object)
    compact = codec.encode_column(values, compact=True)
    assert compact.texts == ["spam", "ham"]
    np.testing.assert_array_equal(codec.decode_column(sent(compact)), values)
    assert len(codec.encode_column(values).texts) == 1000


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        (np.ones((2, 2)), "shape"),
        (np.array([2**63], np.uint64), "64 signed bits"),
        (np.array([1j]), "complex"),
        (np.array(["a", 1], object), "Unicode text"),
        (np.array(["\ud800"], object), "Unicode text"),
    ],
)
def test_values_without_a_place_in_a_column_are_refused(values, cause):
    with pytest.raises(codec.MalformedError, match=f"column 'x' .*{cause}"):
        codec.encode_column(values, "x")


@pytest.mark.parametrize("dtype", ["f4", "f8", ">f8", "i8", "?"])
@pytest.mark.parametrize("view", [np.asarray, np.asfortranarray, lambda X: X[::-2, 1::2], lambda X: X[:0]])
def test_a_dense_matrix_survives_any_layout(dtype, view):
    X = view(np.random.default_rng(0).normal(0, 3, (9, 6)).astype(dtype))
    decoded = round_trip(X)
    np.testing.assert_array_equal(decoded, X)
    assert decoded.dtype == (np.float32 if dtype == "f4" else np.float64)
    assert isinstance(decoded.base, bytes)


@pytest.mark.parametrize("seed", range(12))
def test_a_sparse_matrix_survives(seed):
    rng = np.random.default_rng(seed)
    X = sparse.random_array(rng.integers(1, 400, 2), density=seed / 30, format="csr", rng=rng)
    X.indices, X.indptr = X.indices.astype(np.int64), X.indptr.astype(np.int64)
    decoded = round_trip(X)
    decoded.check_format()
    assert decoded.indices.dtype == decoded.indptr.dtype == np.int32
    np.testing.assert_array_equal(decoded.toarray(), X.toarray())


def test_sparse_indices_come_out_sorted_and_distinct():
    message = pb.SparseMatrix(columns=3, row_starts=[0, 3], indices=[2, 0, 2], values=[1, 2, 4])
    decoded = codec.decode_features(pb.Features(sparse=message))
    assert (decoded.indices.tolist(), decoded.data.tolist()) == ([0, 2], [2, 5])


def test_a_table_keeps_its_order_and_types():
    table = {"z": np.array([0.5, np.nan]), "a": np.array(["x", "x"], object), "m": np.array([True, False])}
    decoded = round_trip(table)
    assert list(decoded) == list(table)
    for name in table:
        np.testing.assert_array_equal(decoded[name], table[name], strict=True)


def test_hand_typed_rows_become_a_matrix():
    message = json_format.Parse('{"rows": [{"values": [1, 2]}, {"values": [3, 4.5]}]}', pb.Features())
    np.testing.assert_array_equal(codec.decode_features(message), [[1, 2], [3, 4.5]], strict=True)


def csr(**changes):
    return {"sparse": {"columns": 3, "row_starts": [0, 1, 2], "indices": [0, 2], "values": [1, 1]} | changes}


def table(*columns):
    return {"table": {"columns": columns}}


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({}, "features is empty"),
        ({"rows": [{"values": [1]}], **csr()}, "both rows and sparse"),
        ({"rows": [{}]}, r"rows\[0\] has no values"),
        ({"rows": [{"values": [1, 2]}, {"values": [1]}]}, r"rows\[1\] has 1 values, but the first row has 2"),
        ({"dense": {"rows": 2**32 - 1, "columns": 2**32 - 1, "data": bytes(8)}}, "dense.data has 8 bytes"),
        ({"dense": {"rows": 1, "columns": 1, "data": bytes(16)}}, "dense.data has 16 bytes"),
        ({"dense": {"rows": 2**32 - 1}}, "dense.columns is 0"),
        ({"dense": {"rows": 1, "columns": 1, "data": bytes(8), "type": 9}}, "dense.type is 9"),
        (csr(columns=0), "sparse.columns"),
        (csr(columns=2**31), "sparse.columns"),
        (csr(values=[1]), "2 indices but 1 values"),
        (csr(indices=[0, 3]), "indices holds 3"),
        (csr(indices=[0, 2**32 - 1]), "indices holds 4294967295"),
        *[(csr(row_starts=starts), "row_starts") for starts in ([], [1, 2], [0, 1], [0, 3], [0, 2**31, 2])],
        (table(), "no columns"),
        (table({"numbers": [1]}), r"columns\[0\] has no name"),
        (table({"name": "a", "numbers": [1]}, {"name": "a", "numbers": [1]}), "two columns named 'a'"),
        (table({"name": "a", "numbers": [1]}, {"name": "b"}), "'b' has 0 values, but 'a' has 1"),
        (table({"name": "a", "numbers": [1], "texts": ["x"]}), "'a' has numbers and texts"),
        (table({"name": "a", "texts": ["x"], "codes": [0, 1]}), "code 1 but 1 texts"),
        (table({"name": "a", "numbers": [1], "codes": [0]}), "code 0 but 0 texts"),
        (table({"name": "long" * 1000, "numbers": [1], "flags": [True]}), r"^.{,200}$"),
    ],
)
def test_malformed_features_are_named(fields, cause):
    with pytest.raises(codec.MalformedError, match=cause):
        codec.decode_features(pb.Features(**fields))


def test_any_sparse_message_is_refused_or_sound():
    rng, accepted = np.random.default_rng(0), 0
    for _ in range(2_000):
        count = rng.integers(4)
        starts = [0, *rng.integers(4, size=rng.integers(3)).tolist()]
        fields = csr(row_starts=starts, indices=rng.integers(4, size=count).tolist(), values=[1] * count)
        try:
            matrix = codec.decode_features(pb.Features(**fields))
        except codec.MalformedError:
            continue
        matrix.check_format()
        assert matrix.sum() == count
        accepted += 1
    assert 100 < accepted < 1_900
