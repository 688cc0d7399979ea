"""Seeded data for the benchmarks, and the descent that several of them time."""

import numpy as np
import scipy.sparse as sp


def size(n):
    """10⁶ for a million, 2,000 for what is no power of ten."""
    power = len(str(n)) - 1
    return "10" + "⁰¹²³⁴⁵⁶⁷⁸⁹"[power] if n == 10**power > 1000 else f"{n:,}"


def shape(X):
    kind = f" {X.format.upper()}" if sp.issparse(X) else " Fortran" if not X.flags.c_contiguous else ""
    return f"{size(X.shape[0])} × {size(X.shape[1])}{kind}" + " float32" * (X.dtype == np.float32)


def scores(n, kind="balanced", seed=0):
    rng = np.random.default_rng(seed)
    y = rng.random(n) < (0.005 if kind == "rare positives" else 0.5)
    y[:2] = False, True
    values = 1 / (1 + np.exp(-rng.normal(size=n) - y))
    if kind == "few distinct":
        values = values.round(2)
    if kind == "constant":
        values[:] = 0.5
    if kind == "subnormal":
        values = (values * 2.0**50).astype(np.int64).view(np.float64)
    if kind == "heavy tails":
        values = rng.standard_cauchy(n) ** 3 + y
    order = np.argsort(values) if kind == "sorted" else slice(None)
    return y[order], values[order].astype(np.float32 if kind == "float32" else np.float64)


def table(n, d, dtype="f8", layout="C", seed=0):
    """Columns of unit variance, or 30 values a row for layout "sparse", and labels that depend on them."""
    rng = np.random.default_rng(seed)
    if layout == "sparse":
        X = sp.random_array((n, d), density=30 / d, format="csr", dtype=dtype, rng=rng)
    else:
        X = rng.random((n, d) if layout == "C" else (d, n), dtype)
        X -= 0.5
        X *= 12**0.5
        X = X if layout == "C" else X.T
    z = X @ (rng.normal(size=d) / (5 if layout == "sparse" else d**0.5)).astype(dtype)
    return X, (z + rng.logistic(size=n) > 0).astype(dtype)


def embeddings(n, d, classes, dtype, seed=0):
    """Rows of length 1 whose variances fall as 1/rank along turned axes, and classes that depend on them."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, d)) / np.sqrt(np.arange(1, d + 1)) @ np.linalg.qr(rng.normal(size=(d, d)))[0]
    X += rng.normal(size=d) / 20
    X /= np.linalg.norm(X, axis=1, keepdims=True)
    z = (X - X.mean(axis=0)) @ rng.normal(size=(d, classes))
    return X.astype(dtype), (3 * z / z.std() + rng.gumbel(size=z.shape)).argmax(axis=1) * 1.0


def documents(n, words, classes=2, seed=0):
    """Rows of tf-idf for texts of 100 words with Zipf's law, and topics that depend on them."""
    rng = np.random.default_rng(seed)
    chances = 1 / np.arange(3, words + 3)
    rows, columns = np.arange(100 * n, dtype=np.int32) // 100, rng.choice(words, 100 * n, p=chances / chances.sum())
    X = sp.csr_matrix((np.ones(100 * n), (rows, columns.astype(np.int32))), (n, words))
    X.data *= np.log(n / np.bincount(X.indices).clip(1))[X.indices]
    X.data /= np.repeat(sp.linalg.norm(X, axis=1), np.diff(X.indptr))
    effects = 10 * rng.normal(size=(words, classes)) * (rng.random((words, classes)) < 0.2)
    return X, (X @ effects + rng.gumbel(size=(n, classes))).argmax(axis=1)


def run(method, X, y, **options):
    w = np.zeros(X.shape[1] + options.get("intercept", False), y.dtype)
    method(X, y, w, **options)
    return w


def numpy_gd(X, y, loss, step, count):
    w = np.zeros(X.shape[1], X.dtype)
    for _ in range(count):
        z = X @ w
        if loss == "logistic":
            np.negative(z, out=z)
            np.exp(z, out=z)
            z += 1
            np.reciprocal(z, out=z)
        z -= y
        w -= step / len(y) * (z @ X)
    return w
