import numpy as np
import pytest

from svm_engine.kernels import cache
from svm_engine.kernels.function import Kernel
from svm_engine.kernels.gram import RowGram
from svm_engine.kernels.points import Embedding
from tests.harness.engine import kernel_matrix


@pytest.mark.parametrize("room", [0, 100_000, 10**8])
def test_kept_lines_give_the_same_matrix_however_much_room_there_is(room, monkeypatch):
    monkeypatch.setattr(cache, "_BYTES", room)
    random = np.random.default_rng(0)
    X, rows = random.normal(size=(900, 80)), random.permutation(900)[:700]
    K = kernel_matrix(X, X, gamma=0.01)
    operator = cache.remembering(RowGram(Embedding(Kernel("rbf", 0.01), X, centred=True), X).exact, rows)
    assert isinstance(operator, cache.CachedOperator)
    for count in 600, 100, 500, 30:
        some, centres = (random.choice(rows, size, replace=False) for size in (count, 90))
        weights, out = random.normal(size=90), np.zeros(count)
        operator.product(some, centres, weights, out, threads=2)
        np.testing.assert_allclose(out, K[np.ix_(some, centres)] @ weights, atol=1e-12)
        np.testing.assert_allclose(operator.block(some)[:, :count], K[np.ix_(some, some)], atol=1e-13)
