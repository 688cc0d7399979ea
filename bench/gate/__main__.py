"""Fail if the working tree is slower than a baseline commit: python bench/gate [--baseline REVISION]

Both are built, then timed by pytest-benchmark in one process, turn by turn. A case fails only when it is too slow in
two separate runs.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections import defaultdict
from operator import truediv
from pathlib import Path
from statistics import median

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
ALLOWED = 1.25


def git(*arguments):
    return subprocess.run(["git", "-C", ROOT, *arguments], check=True, stdout=subprocess.PIPE).stdout


def build(source, target):
    subprocess.run([sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--target", target, source], check=True)


def ratios(builds, report):
    """For each case that both builds have, the candidate's best time over the baseline's, in the median turn."""
    command = [sys.executable, "-m", "pytest", "-q", HERE / "cases.py", "--confcutdir", HERE, "--benchmark-quiet"]
    environment = os.environ | {"FASTGD_GATE_BUILDS": str(builds), "OPENBLAS_NUM_THREADS": "1"}
    subprocess.run([*command, f"--benchmark-json={report}"], env=environment, check=True)
    best = defaultdict(lambda: defaultdict(list))
    for timing in json.loads(report.read_text())["benchmarks"]:
        best[timing["params"]["case"]][timing["params"]["side"]].append(timing["stats"]["min"])
    return {
        case: median(map(truediv, times["candidate"], times["baseline"], strict=True))
        for case, times in best.items()
        if "baseline" in times
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--baseline", help="by default HEAD if the tree has changes, and else its parent")
    parser.add_argument("--candidate", default=ROOT, help="a source tree or a wheel; by default the working tree")
    parser.add_argument("--builds", type=Path, help="a folder in which to keep the two builds, and to reuse them from")
    options = parser.parse_args()
    baseline = options.baseline or ("HEAD" if git("status", "--porcelain") else "HEAD~")
    with tempfile.TemporaryDirectory() as scratch:
        builds = (options.builds or Path(scratch)).resolve()
        if not (builds / "baseline").exists():
            (source := Path(scratch, "source")).mkdir()
            subprocess.run(["tar", "-x", "-C", source], input=git("archive", baseline), check=True)
            build(source, builds / "baseline")
        if not (builds / "candidate").exists():
            build(options.candidate, builds / "candidate")
        runs = [ratios(builds, Path(scratch, "first.json"))]
        if max(runs[0].values()) > ALLOWED:
            runs.append(ratios(builds, Path(scratch, "second.json")))
    slower = [case for case in runs[0] if min(run[case] for run in runs) > ALLOWED]
    print(f"\nTime over that of {baseline}:")
    for case in runs[0]:
        print(f"  {case:24}", *(f"{run[case]:5.2f}" for run in runs), "SLOWER" * (case in slower))
    return bool(slower)


if __name__ == "__main__":
    sys.exit(main())
