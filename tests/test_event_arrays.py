import numpy as np
import pytest
from scipy import ndimage, sparse
from scipy.sparse.csgraph import connected_components

from topicsmith.events.arrays import blurred, components, number_keys, ranked
from topicsmith.events.warble.bursts import _Signs
from topicsmith.events.windows import window_sums


def test_keys_are_numbered_in_order_of_appearance_and_of_size():
    keys = np.random.default_rng(0).integers(-300, 300, 2000) << 40
    numbers, distinct = number_keys(keys)
    assert distinct.tolist() == list(dict.fromkeys(keys.tolist()))
    assert np.array_equal(distinct[numbers], keys)
    assert all(map(np.array_equal, ranked(keys), np.unique(keys, return_inverse=True)))


def test_components_are_scipys():
    a, b = np.random.default_rng(0).integers(300, size=(2, 200))
    links = sparse.coo_array((np.ones(200), (a, b)), (300, 300))
    assert np.array_equal(components(300, a, b), connected_components(links, directed=False)[1])


@pytest.mark.parametrize("width", [1.3, 20])
@pytest.mark.parametrize(
    ("mode", "theirs"), [("constant", "constant"), ("wrap", "wrap"), ("symmetric", "reflect")]
)
def test_blurring_is_scipys(width, mode, theirs):
    values = np.random.default_rng(0).random((30, 2))
    expected = ndimage.gaussian_filter1d(values, width, axis=0, mode=theirs)
    assert np.allclose(blurred(values, width, mode), expected)


def test_window_sums_are_those_of_brute_force():
    rng = np.random.default_rng(0)
    seconds, weights = np.sort(rng.integers(50, size=100)).astype(float), rng.random(100)
    post, keys = np.sort(rng.integers(100, size=300, dtype=np.int32)), rng.integers(9, size=300)
    same = (keys[:, None] == keys) * weights[post]
    is_near = abs(seconds[post][:, None] - seconds[post]) <= 4
    inside, outside = window_sums(keys.astype(np.int32), seconds, weights, 4, post)
    assert np.allclose(inside, (same * is_near).sum(axis=1), atol=1e-5)
    assert np.allclose(outside, (same * ~is_near).sum(axis=1), atol=1e-5)


@pytest.mark.parametrize("seed", range(3))
def test_each_keys_best_burst_is_that_of_brute_force(seed):
    rng, n = np.random.default_rng(seed), 200
    seconds, keys = np.sort(rng.integers(300, size=n)).astype(float), rng.integers(5, size=n)
    weights, share = rng.choice([0, 0.5, 1], n), rng.uniform(1e-3, 1e-2, n).astype(np.float32)
    opening, due = seconds - np.array([[5], [20], [80]]), np.ones((n, 8), np.float32)
    due[:, :3] = 1, 4, 16
    is_in = (opening[:, :, None] <= seconds) & (seconds <= seconds[:, None])
    count, expected = (is_in & (keys[:, None] == keys)) @ weights + 1e-9, due.T[:3] * share
    exact = (count - 1) * np.log(count / expected) - (count - expected)
    exact = (exact * (count > np.maximum(1.9, 2 * expected)) * (weights > 0)).max(axis=0)

    signs = _Signs(keys.astype(np.int32), np.arange(n, dtype=np.int32), np.arange(n))
    scores, sizes, posts = signs.bursts(share, seconds, weights, opening, due)
    key_of_burst = keys[posts[np.cumsum(sizes) - 1]]
    for key in range(5):
        assert scores[key_of_burst == key].max() == pytest.approx(exact[keys == key].max(), 1e-5)
