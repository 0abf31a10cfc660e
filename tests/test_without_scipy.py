"""What stands in for SciPy where its import would be felt gives SciPy's answers."""

import numpy as np
import pytest
from scipy import sparse, special, stats

from topicsmith.engine import special as ours
from topicsmith.engine.averaging import plus
from topicsmith.likelihood.replicates import _student
from topicsmith.storage.sparse import Sparse


@pytest.mark.parametrize("name", ["gammaln", "digamma"])
def test_special_functions(name):
    function, exact = getattr(ours, name), getattr(special, name)
    values = np.concatenate([np.geomspace(1e-30, 1e30, 600), np.arange(1, 601) / 20]).reshape(2, -1)
    assert function(values.T) == pytest.approx(exact(values.T), rel=1e-14, abs=1e-14)
    assert function(3) == pytest.approx(exact(3))
    assert function(values.astype(np.float32)).dtype == np.float32


@pytest.mark.parametrize("name", ["softmax", "log_softmax"])
@pytest.mark.parametrize("axis", [0, 1])
def test_shares_from_logs(name, axis):
    logs = np.array([[1000, 999, -np.inf], [-2, 0, 3.5]])
    assert getattr(ours, name)(logs, axis) == pytest.approx(getattr(special, name)(logs, axis))


def test_log_chances_from_log_odds():
    odds = np.array([-np.inf, -1000, -2, 0, 1e-9, 40, 1000, np.inf])
    np.testing.assert_allclose(ours.log_expit(odds), special.log_expit(odds), rtol=1e-14)


@pytest.mark.parametrize("freedom", [1, 2, 7, 63, 5000])
def test_students_bound(freedom):
    assert _student(freedom) == pytest.approx(stats.t.ppf(0.975, freedom), rel=2e-5)


def test_a_sparse_table_is_its_dense_one():
    dense = np.random.default_rng(0).poisson(0.3, (300, 7))
    parts = [Sparse.of(sparse.csr_array(part)) for part in (dense[:9], dense[9:9], dense[9:])]
    whole = Sparse.stacked(parts)
    table = Sparse(whole.data, whole.indices.astype(np.uint8), whole.indptr, whole.shape)
    for found in table.toarray(), table.toarray(transposed=True).T, table.matrix().toarray():
        assert np.array_equal(found, dense)
    for axis in None, 0, 1:
        assert np.array_equal(table.sum(axis), dense.sum(axis))


def test_snapshots_add_up_even_as_their_table_grows():
    rng, total, expected = np.random.default_rng(0), None, np.zeros((9, 8))
    for shape in (6, 5), (6, 5), (6, 8), (9, 8):
        dense = rng.poisson(0.6, shape)
        expected[: shape[0], : shape[1]] += dense
        total = plus(Sparse.of(sparse.csr_array(dense)), total)
    assert np.array_equal(total.toarray(), expected)
    assert total.nnz == np.count_nonzero(expected)
