"""fastgd.dask on two worker processes, at two sizes. The larger is beyond their combined memory limit."""

import os
import pickle
import re
import time
from pathlib import Path
from unittest import mock

import dask.array as da
import numpy as np
import pytest
from distributed import Client, LocalCluster

import fastgd.dask

LIMIT = 400e6  # bytes per worker
HEADING = "Call | Data | Time | Peak per worker | Sent by workers | Of that, to the client"


@pytest.mark.parametrize("count", [3, 30])
@pytest.mark.parametrize(("call", "columns"), [("auc", 1), ("fit", 40)])
def test_cluster(report, call, columns, count, tmp_path):
    rows = 2**22 // (1 + columns) // 2

    def make(number):
        """A chunk of labels and then columns, made afresh whenever it is needed."""
        block = np.random.default_rng(number).random((rows, 1 + columns))
        block[:, 0] = block[:, 0] < block[:, 1]
        return block

    data = da.arange(2 * count, chunks=1)[:, None].map_blocks(
        lambda number: make(number.item()), chunks=(rows, 1 + columns), meta=np.empty((0, 0))
    )
    settings = {"n_workers": 2, "threads_per_worker": 1, "memory_limit": LIMIT, "dashboard_address": None}
    with (
        mock.patch.dict(os.environ),  # Dask sets OMP_NUM_THREADS=1 here, for every later process
        LocalCluster(**settings, host="127.0.0.1", local_directory=str(tmp_path)) as cluster,
        Client(cluster) as client,
    ):
        client.run(lambda: __import__("fastgd.dask") and None)
        processes, received, gather = client.run(os.getpid), [], client.gather
        client.gather = lambda *args, **kwargs: received.append(gather(*args, **kwargs)) or received[-1]
        start = time.perf_counter()
        if call == "auc":
            assert fastgd.dask.auc(data[:, 0], data[:, 1]) == pytest.approx(5 / 6, abs=1e-3)
        else:
            assert fastgd.dask.fit(data[:, 1:], data[:, 0], loss="logistic").converged
        seconds = time.perf_counter() - start
        assert client.run(os.getpid) == processes, "a worker was restarted, so its peak is lost"
        statuses = client.run(lambda: Path("/proc/self/status").read_text()).values()
        peak = max(int(re.search(r"VmHWM:\s*(\d+)", status)[1]) for status in statuses) * 1024
        moved = sum(client.run(lambda dask_worker: dask_worker.transfer_outgoing_bytes_total).values())
    sizes = " | ".join(f"{size / 1e6:,.1f} MB" for size in (peak, moved, len(pickle.dumps(received))))
    report(
        HEADING, f"`{call}` | {data.shape[0]:,} × {columns}, {data.nbytes / 1e6:,.0f} MB | {seconds:.1f} s | {sizes}"
    )
