"""Seeded data for the benchmarks."""

import numpy as np
import scipy.sparse as sp


def size(n):
    """10⁶ for a million, 2,000 for what is no power of ten."""
    power = len(str(n)) - 1
    return "10" + "⁰¹²³⁴⁵⁶⁷⁸⁹"[power] if n == 10**power > 1000 else f"{n:,}"


def shape(X):
    kind = " sparse" if sp.issparse(X) else " Fortran" if not X.flags.c_contiguous else ""
    return f"{size(X.shape[0])} × {size(X.shape[1])}{kind}" + " float32" * (X.dtype == np.float32)


def scores(n, kind="balanced", seed=0):
    rng = np.random.default_rng(seed)
    y = rng.random(n) < (0.005 if kind == "rare positives" else 0.5)
    y[:2] = False, True
    values = 1 / (1 + np.exp(-rng.normal(size=n) - y))
    if kind == "few distinct":
        values = values.round(2)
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
