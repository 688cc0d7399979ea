"""How long a call can be deaf to Ctrl-C: the longest gap between two runs of a signal handler that is always due."""

import itertools
import signal
import time

import numpy as np
import pytest
from conftest import show_time
from workloads import scores, table

import fastgd


def badly_scaled():
    X, y = table(500, 20_000)
    X[:, :3] *= 1e9
    return X, y


CALLS = {
    "`auc`, 10⁸": (lambda: scores(10**8), fastgd.auc),
    "`roc_curve`, 3·10⁷": (lambda: scores(3 * 10**7), fastgd.roc_curve),
    "`gd`, 10⁶ × 100": (lambda: table(10**6, 100), lambda X, y: fastgd.gd(X, y, np.zeros(100), tol=0)),
    "`sgd`, 10⁶ × 100": (lambda: table(10**6, 100), lambda X, y: fastgd.sgd(X, y, np.zeros(100))),
    "`fit`, 3,000,000 × 100": (lambda: table(3 * 10**6, 100), lambda X, y: fastgd.fit(X, y, loss="logistic")),
    "`fit`, 4,000 × 3,000": (lambda: table(4000, 3000), lambda X, y: fastgd.fit(X.cumsum(axis=1, out=X), y)),
    "`fit`, 500 × 20,000, badly scaled": (badly_scaled, fastgd.fit),
    "`Online.update`, 10⁶ × 100": (lambda: table(10**6, 100), lambda X, y: fastgd.Online(100).update(X, y)),
}


@pytest.mark.parametrize("name", CALLS)
def test_deafness(report, name):
    make, call = CALLS[name]
    data = make()
    fastgd.fit(np.eye(99), np.arange(99.0))  # loads BLAS
    heard = [time.perf_counter()]
    before = signal.signal(signal.SIGALRM, lambda *_: heard.append(time.perf_counter()))
    signal.setitimer(signal.ITIMER_REAL, 0.005, 0.005)
    try:
        call(*data)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)
    heard.append(time.perf_counter())
    longest = max(b - a for a, b in itertools.pairwise(heard))
    report(
        "Call | Time | Longest wait for Ctrl-C", f"{name} | {show_time(heard[-1] - heard[0])} | {show_time(longest)}"
    )
