"""The definitions, in plain loops. The tests check the core against these, so nothing here imports fastgd.

X is a list of rows, and w a list of rows of coefficients, one per output.
"""

import itertools
import math
from fractions import Fraction


def pointwise(loss, y, z, delta=1.35):
    """The loss of one row, and its derivative in each of the row's margins."""
    if len(z) > 1:
        total = sum(math.exp(v - max(z)) for v in z)
        slopes = [math.exp(v - max(z)) / total - (c == y) for c, v in enumerate(z)]
        return max(z) + math.log(total) - z[int(y)], slopes
    (z,) = z
    r, t = z - y, 1 if y > 0 else -1
    gap = max(0, 1 - t * z)
    if loss == "squared" or (loss == "huber" and abs(r) <= delta):
        return r * r / 2, [r]
    if loss == "huber":
        return delta * (abs(r) - delta / 2), [math.copysign(delta, r)]
    if loss == "poisson":
        return math.exp(z) - y * z, [math.exp(z) - y]
    if loss == "logistic":
        value = max(0, -t * z) + math.log1p(math.exp(-abs(z)))
        return value, [-t * math.exp(-max(0, t * z)) / (1 + math.exp(-abs(z)))]
    if loss == "hinge":
        return gap, [-t * (gap > 0)]
    return gap * gap, [-2 * t * gap]


def risk_and_gradient(
    X,
    y,
    w,
    rows=None,
    *,
    loss="squared",
    l2=0,
    l1=0,
    intercept=False,
    sample_weight=None,
    offset=None,
    delta=1.35,
):
    """Over all rows, or the unbiased estimate from a batch of `rows`."""
    n, d = len(X), len(X[0])
    rows = range(n) if rows is None else rows
    weights = [1] * n if sample_weight is None else sample_weight
    unit = n / sum(weights) / len(rows)
    risk = sum(l2 / 2 * v * v + l1 * abs(v) for row in w for v in row[:d])
    gradient = [[l2 * v for v in row[:d]] + [0] * intercept for row in w]
    for i in rows:
        x = X[i] + [1] * intercept
        z = [sum(a * b for a, b in zip(x, row, strict=True)) for row in w]
        if offset is not None:
            z = [v + o for v, o in zip(z, offset[i] if len(w) > 1 else [offset[i]], strict=True)]
        value, slopes = pointwise(loss, y[i], z, delta)
        risk += unit * weights[i] * value
        for row, slope in zip(gradient, slopes, strict=True):
            for j, a in enumerate(x):
                row[j] += unit * weights[i] * slope * a
    return risk, gradient


def descend(X, y, w, batches, *, step, decay=0, momentum=0, nesterov=False, average=False, **objective):
    """The start and the result of each update. A batch of None is every row."""
    w = [list(row) for row in w]
    velocity, total = ([[0] * len(row) for row in w] for _ in range(2))
    path = [[list(row) for row in w]]
    for k, rows in enumerate(batches):
        size = (step[k] if isinstance(step, list) else step) * (k + 1) ** -decay
        gradient = risk_and_gradient(X, y, w, rows, **objective)[1]
        for c, j in itertools.product(range(len(w)), range(len(w[0]))):
            velocity[c][j] = momentum * velocity[c][j] + gradient[c][j]
            w[c][j] -= size * (gradient[c][j] + momentum * velocity[c][j] if nesterov else velocity[c][j])
            if j < len(X[0]):
                w[c][j] = math.copysign(max(0, abs(w[c][j]) - size * objective.get("l1", 0)), w[c][j])
            total[c][j] += w[c][j]
        path.append([[v / (k + 1) for v in row] for row in total] if average else [list(row) for row in w])
    return path


def splitmix64(seed):
    while True:
        bits = seed = (seed + 0x9E3779B97F4A7C15) % 2**64
        bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        bits = (bits ^ bits >> 27) * 0x94D049BB133111EB % 2**64
        yield bits ^ bits >> 31


def batches(n, batch_size, sampling, seed, epochs):
    bits, order = splitmix64(seed), list(range(n))
    for _ in range(epochs):
        if sampling == "replace":
            order = [next(bits) * n >> 64 for _ in range(-(-n // batch_size) * batch_size)]
        for i in range(n if sampling == "shuffle" else 0):
            j = i + (next(bits) * (n - i) >> 64)
            order[i], order[j] = order[j], order[i]
        for first in range(0, len(order), batch_size):
            yield order[first : first + batch_size]


def auc(y, scores, weights=None, ties=0.5):
    """The share of positive-negative pairs in the right order, as an exact fraction rounded once."""
    rows = list(zip(y, scores, [1] * len(y) if weights is None else map(Fraction, weights), strict=True))
    positives, negatives = [row[1:] for row in rows if row[0]], [row[1:] for row in rows if not row[0]]
    wins = sum(u * v for a, u in positives for b, v in negatives if a > b)
    draws = sum(u * v for a, u in positives for b, v in negatives if a == b)
    return float((wins + Fraction(ties) * draws) / (sum(u for _, u in positives) * sum(v for _, v in negatives)))
