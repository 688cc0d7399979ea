"""Process-wide settings: the thread count and the instruction set."""

import math
import os
from contextlib import suppress

from . import _core
from ._inputs import integer


def get_num_threads() -> int:
    """Return the most threads that one call may use.

    Examples
    --------
    >>> fastgd.get_num_threads() >= 1
    True
    """
    return _core.get_num_threads()


def set_num_threads(n: int) -> None:
    """Set the most threads that one call may use, for the whole process. Results do not depend on it.

    Parameters
    ----------
    n : int
        At least 1. More than 256 counts as 256.

    Examples
    --------
    >>> before = fastgd.get_num_threads()
    >>> fastgd.set_num_threads(1)
    >>> fastgd.get_num_threads()
    1
    >>> fastgd.set_num_threads(before)
    """
    _core.set_num_threads(min(integer(n, "n", 1), 2**30))


def show_config() -> None:
    """Print the instruction set, the BLAS and the thread count in use.

    Examples
    --------
    >>> fastgd.show_config()
    instruction set: ...
    BLAS: ...
    threads: ...
    """
    import scipy

    blas = scipy.show_config(mode="dicts")["Build Dependencies"]["blas"]
    print(f"instruction set: {_core.get_isa()} (this CPU runs {', '.join(_core.instruction_sets())})")
    print(f"BLAS: {blas['name']} {blas['version']}, from SciPy {scipy.__version__}")
    print(f"threads: {get_num_threads()}")


def _read_words(path: str) -> list[str]:
    with open(path) as file:
        return file.read().split()


def _quota_cpus(root: str = "/sys/fs/cgroup", membership: str = "/proc/self/cgroup") -> float:
    """The tightest CPU quota of this process's cgroup and its ancestors, in CPUs."""
    groups = {""}
    with suppress(OSError):
        for line in _read_words(membership):
            parts = line.rpartition(":")[2].split("/")
            groups.update("/".join(parts[: depth + 1]) for depth in range(len(parts)))
    cpus = math.inf
    for group in groups:
        version_1 = [f"{root}/cpu{group}/cpu.cfs_quota_us", f"{root}/cpu{group}/cpu.cfs_period_us"]
        for files in ([f"{root}{group}/cpu.max"], version_1):
            with suppress(OSError, ValueError):  # no such controller, or the quota is "max"
                quota, period = (int(word) for path in files for word in _read_words(path))
                if quota > 0:
                    cpus = min(cpus, quota / period)
    return cpus


def _default_threads() -> int:
    if text := os.environ.get("FASTGD_NUM_THREADS", "").strip():
        if not text.isdecimal() or int(text) < 1:
            raise ValueError(f"FASTGD_NUM_THREADS must be a positive integer, not {text!r}")
        return int(text)
    # OpenMP allows one count per nesting level, and a value meant for another library is not our error.
    text = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    if text.isdecimal() and int(text) > 0:
        return int(text)
    return math.ceil(min(os.process_cpu_count() or 1, _quota_cpus()))


def _default_isa() -> str:
    """The best set that the CPU runs, or the lower one that FASTGD_ISA names."""
    available = _core.instruction_sets()
    wanted = os.environ.get("FASTGD_ISA", "").strip().lower()
    known = ("baseline", "sse2", "neon", "avx2", "avx512")
    if wanted and wanted not in known:
        raise ValueError(f"FASTGD_ISA must be one of {', '.join(known)}, not {wanted!r}")
    if wanted == "baseline":
        return available[0]
    return wanted if wanted in available else available[-1]


set_num_threads(_default_threads())
_core.set_isa(_default_isa())
