"""The benchmark harness: each test is one race between fastgd, its peers and the hardware's limit.

pytest-benchmark times every contender. The summary gives, per workload, the ratio to the fastest peer, to the
pure-Python reference and to the limit, and marks a missed floor. It never fails on a time.
"""

import collections
import contextlib
import dataclasses
import json
import math
import sys
import time
from pathlib import Path

import pytest
from threadpoolctl import threadpool_limits

IDLE = 0.12  # seconds for another library's idle threads to stop spinning
BUDGET = 0.3  # seconds of repeats per contender and thread count
HOPELESS = 3  # a slow peer this many times slower than another is timed only once
SLOW = 3  # seconds beyond which any contender is timed only once
OWN_THREADS = {"scors", "rapidstats", "polars-ds", "MLstatkit"}  # whose thread count cannot be set at run time
ROWS = []
REPORTS = collections.defaultdict(list)


@dataclasses.dataclass
class Row:
    call: str
    workload: str
    seconds: float
    peers: dict
    floor: float | None
    reference: float | None
    limit: tuple | None


def pytest_addoption(parser):
    parser.addoption("--ratios", type=Path, help="also write the results to this JSON file")


def show_time(seconds):
    unit, size = next((u, s) for u, s in [("s", 1), ("ms", 1e-3), ("µs", 1e-6)] if seconds >= s or u == "µs")
    return f"{seconds / size:.3g} {unit}"


@contextlib.contextmanager
def one_thread():
    numba = sys.modules.get("numba")
    with threadpool_limits(1), contextlib.ExitStack() as stack:
        if numba:
            stack.callback(numba.set_num_threads, numba.get_num_threads())
            numba.set_num_threads(1)
        yield


@pytest.fixture
def best_time(request, benchmark):
    """Time a function with pytest-benchmark, under its own name, and return (seconds, its result)."""
    session = request.config._benchmarksession

    def measure(name, function, rival=math.inf):
        time.sleep(IDLE)
        start = time.perf_counter()
        result = function()
        first = time.perf_counter() - start
        # A fixture times one function only, so each contender gets a new one.
        timer = type(benchmark)(
            request.node,
            add_stats=session.benchmarks.append,
            logger=session.logger,
            warner=request.node.warn,
            disabled=False,
            **session.options | {"max_time": BUDGET},
        )
        timer.group, timer.name, timer.fullname = request.node.name, name, f"{request.node.nodeid}::{name}"
        if first < 0.01:
            timer(function)
        elif first < SLOW and (first < HOPELESS * rival or first < 0.1):
            timer.pedantic(function, rounds=max(1 if first > 1 else 3, int(BUDGET / first)))
        return min(first, timer.stats.stats.min if timer.stats else first), result

    benchmark.skipped = True  # only its class is used
    return measure


@pytest.fixture
def race(best_time):
    """Time `ours` beside `peers`, a dict of functions, and record one row of the summary.

    `agree(our_result, peer_result)` asserts that the answers match. Each peer gets its better time of one
    thread and all threads. `limit` is (name, function), and `reference` the pure-Python function.
    """

    def run(call, workload, ours, peers, *, agree, floor=None, reference=None, limit=None):
        seconds, answer = best_time("fastgd", ours)
        times = {}
        for name, peer in peers.items():
            rival = min(times.values(), default=math.inf)
            threaded, result = best_time(name, peer, rival)
            agree(answer, result)
            times[name] = threaded
            if name not in OWN_THREADS:
                with one_thread():
                    times[name] = min(threaded, best_time(f"{name}, one thread", peer, rival)[0])
        if reference:
            reference, result = best_time("reference", reference)
            agree(answer, result)
        if limit:
            limit = limit[0], best_time(*limit)[0]
        ROWS.append(Row(call, workload, seconds, times, floor, reference, limit))

    return run


@pytest.fixture
def report():
    """Add a line to the summary's table that has this heading."""
    return lambda heading, line: REPORTS[heading].append(line)


def table(rows):
    yield "| Call | Workload | fastgd | Fastest peer | Speed-up | Floor | Over Python | Time ÷ limit |"
    yield "|---|---|---|---|---|---|---|---|"
    for row in rows:
        peer = min(row.peers, key=row.peers.get)
        ratio = row.peers[peer] / row.seconds
        cells = [
            f"`{row.call}`",
            row.workload,
            show_time(row.seconds),
            f"{peer}, {show_time(row.peers[peer])}",
            f"{ratio:.1f}×",
            f"{row.floor:g}×" + " **missed**" * (ratio < row.floor) if row.floor else "",
            f"{row.reference / row.seconds:,.0f}×" if row.reference else "",
            f"{row.seconds / row.limit[1]:.2f} × {row.limit[0]}" if row.limit else "",
        ]
        yield f"| {' | '.join(cells)} |"


def pytest_terminal_summary(terminalreporter, config):
    for heading, lines in REPORTS.items():
        terminalreporter.line(f"\n| {heading} |\n" + "|---" * (1 + heading.count("|")) + "|")
        for line in lines:
            terminalreporter.line(f"| {line} |")
    if ROWS:
        terminalreporter.section("ratios")
        for line in table(ROWS):
            terminalreporter.line(line)
        if path := config.getoption("--ratios"):
            path.write_text(json.dumps([dataclasses.asdict(row) for row in ROWS], indent=1) + "\n")
