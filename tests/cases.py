"""Small random problems, and the forms in which users hand them over."""

import numpy as np
import scipy.sparse as sp

LOSSES = ["squared", "huber", "poisson", "logistic", "softmax", "hinge", "squared_hinge"]


def csr(X, index=np.int32):
    matrix = sp.csr_array(X)
    matrix.indices, matrix.indptr = matrix.indices.astype(index), matrix.indptr.astype(index)
    return matrix


def unsorted(X):
    flipped = sp.csr_array(X[:, ::-1])
    return sp.csr_array((flipped.data, X.shape[1] - 1 - flipped.indices, flipped.indptr), X.shape)


def duplicated(X):
    matrix = sp.csr_array(X)
    return sp.csr_array((np.repeat(matrix.data / 2, 2), np.repeat(matrix.indices, 2), 2 * matrix.indptr), X.shape)


def scrambled(X):
    """COO with each entry in two halves, in no order."""
    matrix = duplicated(X).tocoo()
    order = np.random.default_rng(0).permutation(matrix.nnz)
    return sp.coo_array((matrix.data[order], (matrix.row[order], matrix.col[order])), X.shape)


def padded(X):
    """A view whose neighbours in memory would spoil any result that read them."""
    room = np.full((len(X) + 1, X.shape[1] + 3), np.nan, X.dtype)
    room[:-1, 1:-2] = X
    return room[:-1, 1:-2]


LAYOUTS = {
    "C": np.ascontiguousarray,
    "F": np.asfortranarray,
    "padded": padded,
    "padded F": lambda X: padded(X.T).T,
    "csr": csr,
    "csr64": lambda X: csr(X, np.int64),
    "csc": sp.csc_array,
    "unsorted": unsorted,
    "duplicated": duplicated,
    "coo": scrambled,
}


def problem(loss, n, d, *, extras=False, classes=3, density=0.7, seed=0):
    """X, y, a start and the objective's keywords. X is exact in float32."""
    rng = np.random.default_rng([seed, n, d])
    X = (rng.normal(size=(n, d)) * (rng.random((n, d)) < density) / d**0.5).astype(np.float32).astype(float)
    shape = (classes,) if loss == "softmax" else ()
    if loss in ("squared", "huber"):
        y = 2 * rng.normal(size=n)
    else:
        y = rng.integers(0, {"poisson": 4, "softmax": classes}.get(loss, 2), n)
    options = {"loss": "logistic" if shape else loss}
    if extras:
        weights = rng.integers(0, 4, n) * 0.5
        weights[0] = 1
        offset = rng.normal(size=(n, *shape)) / 2
        options |= {"l2": 0.1, "l1": 0.02, "intercept": True, "sample_weight": weights, "offset": offset}
    w = (rng.normal(size=(*shape, d + extras)) / 2).astype(np.float32).astype(float)
    return X, y, w, options


def plain(X, y, w, options):
    """The same problem as lists, for the reference."""
    lists = {name: value.tolist() if isinstance(value, np.ndarray) else value for name, value in options.items()}
    return X.tolist(), y.tolist(), np.atleast_2d(w).tolist(), lists


def _nearly_sorted(rng, n):
    scores = np.sort(rng.normal(size=n))
    scores[n // 3] = 9
    return scores


SCORES = {
    "uniform": lambda rng, n: rng.random(n),
    "normal": lambda rng, n: rng.normal(size=n),
    "float32": lambda rng, n: rng.normal(size=n).astype(np.float32),
    "few": lambda rng, n: rng.integers(-3, 4, n) * rng.choice([-1.0, 1.0], n),  # with both zeros
    "thousands": lambda rng, n: rng.integers(0, 3000, n),
    "constant": lambda rng, n: np.full(n, 0.25),
    "mostly zero": lambda rng, n: rng.normal(size=n) * (rng.random(n) < 0.2),
    "sorted": lambda rng, n: np.sort(rng.normal(size=n).round(4)),
    "falling": lambda rng, n: -np.sort(rng.normal(size=n)),
    "nearly sorted": _nearly_sorted,
    "every exponent": lambda rng, n: rng.choice([-1, 1, np.inf], n) * 2.0 ** rng.integers(-1074, 1023, n),
    "crowded": lambda rng, n: np.where(rng.random(n) < 0.9, 1 + rng.integers(0, n, n) * 2e-16, rng.lognormal(0, 99, n)),
}


def scored(kind, n):
    """Labels with both classes, and scores."""
    rng = np.random.default_rng(n)
    y = rng.integers(0, 2, n)
    y[:2] = 0, 1
    return y, SCORES[kind](rng, n)
