"""Time, and peak memory beyond the inputs, at two sizes. Each runs in a process of its own, on Linux."""

import subprocess
import sys
from pathlib import Path

import pytest
from conftest import show_time

SCRIPT = """
import re, timeit, numpy as np, scipy.linalg, fastgd
from workloads import scores, table
def kilobytes(field):
    return int(re.search(field + r":\\s*(\\d+)", open("/proc/self/status").read())[1])
k = {factor}
{setup}
fastgd.fit(np.eye(99), np.arange(99.0))  # loads BLAS
open("/proc/self/clear_refs", "w").write("5")
before = kilobytes("VmRSS")
seconds = min(timeit.repeat(lambda: {call}, number=1, repeat=2))
print(seconds, (kilobytes("VmHWM") - before) * 1024, X.nbytes)
"""
TABLE, SCORES = "X, y = table(500_000 * k, 100)", "y, X = scores(10**7 * k)"
CALLS = {
    "`auc`": (SCORES, "fastgd.auc(y, X)"),
    "`auc`, float32": ("y, X = scores(10**7 * k, 'float32')", "fastgd.auc(y, X)"),
    "`roc_curve`": (SCORES, "fastgd.roc_curve(y, X)"),
    "`gd`, squared, 100 columns": (TABLE, "fastgd.gd(X, y, np.zeros(100), max_iter=100, tol=0)"),
    "`gd`, logistic, 100 columns": (TABLE, "fastgd.gd(X, y, np.zeros(100), loss='logistic', max_iter=9, tol=0)"),
    "`sgd`, 100 columns": (TABLE, "fastgd.sgd(X, y, np.zeros(100), loss='logistic', epochs=2)"),
    "`fit`, logistic, 100 columns": (TABLE, "fastgd.fit(X, y, loss='logistic')"),
    "`fit`, ridge, 500 rows": ("X, y = table(500, 10**5 * k)", "fastgd.fit(X, y, l2=1)"),
    "`Online`, 100 columns": (TABLE, "fastgd.Online(100).update(X, y)"),
}


@pytest.mark.parametrize("name", CALLS)
def test_growth(report, name):
    cells, (setup, call) = [name], CALLS[name]
    for factor in (1, 10):
        command = [sys.executable, "-c", SCRIPT.format(setup=setup, call=call, factor=factor)]
        seconds, extra, size = map(float, subprocess.check_output(command, cwd=Path(__file__).parent).split())
        cells += [f"{size / 1e6:,.0f} MB", show_time(seconds), f"{extra / size:.1%}"]
    report("Call | Input | Time | Peak beyond it | Ten times the input | Time | Peak beyond it", " | ".join(cells))
