"""Peak memory beyond the inputs, each call in a process of its own. It reads Linux's high-water mark."""

import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = """
import re, numpy as np, scipy.linalg, fastgd
from workloads import scores, table
def kilobytes(field):
    return int(re.search(field + r":\\s*(\\d+)", open("/proc/self/status").read())[1])
{setup}
fastgd.fit(np.eye(99), np.arange(99.0))  # loads BLAS
open("/proc/self/clear_refs", "w").write("5")
before = kilobytes("VmRSS")
{call}
print((kilobytes("VmHWM") - before) * 1024, X.nbytes)
"""
TABLE = "X, y = table(500_000, 100)"


@pytest.mark.parametrize(
    ("name", "setup", "call"),
    [
        ("`auc`, 3·10⁷ float64", "y, X = scores(3 * 10**7)", "fastgd.auc(y, X)"),
        ("`auc`, 3·10⁷ float32", "y, X = scores(3 * 10**7, 'float32')", "fastgd.auc(y, X)"),
        ("`gd`, 500,000 × 100", TABLE, "fastgd.gd(X, y, np.zeros(100), max_iter=100, tol=0)"),
        ("`sgd`, 500,000 × 100", TABLE, "fastgd.sgd(X, y, np.zeros(100), loss='logistic')"),
        ("`fit`, logistic, 500,000 × 100", TABLE, "fastgd.fit(X, y, loss='logistic')"),
        ("`fit`, ridge, 500 × 100,000", "X, y = table(500, 10**5)", "fastgd.fit(X, y, l2=1)"),
        ("`Online`, 500,000 × 100", TABLE, "fastgd.Online(100).update(X, y)"),
    ],
)
def test_memory(report, name, setup, call):
    command = [sys.executable, "-c", SCRIPT.format(setup=setup, call=call)]
    extra, size = map(int, subprocess.check_output(command, cwd=Path(__file__).parent).split())
    report(
        "Call | Input | Peak beyond it | Share",
        f"{name} | {size / 1e6:.0f} MB | {extra / 1e6:.1f} MB | {extra / size:.1%}",
    )
